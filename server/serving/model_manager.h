#ifndef SERVER_SERVING_MODEL_MANAGER_H_
#define SERVER_SERVING_MODEL_MANAGER_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/serving/config.h"
#include "server/serving/served_model.h"

namespace graphopt {

struct ServingOptions {
  ModelConfigs models;  // Unless there is a file.
  std::string config_file;
  ModelOptions model;
  absl::Duration version_poll = absl::Seconds(1);  // For both, zero is never.
  absl::Duration config_poll;
  bool allows_dangling_labels = false;
};

// Which version a caller asks for: by default the highest.
struct VersionChoice {
  std::string_view model;
  std::variant<std::monostate, int64_t, std::string_view> version;  // A number or a label.
};

struct ServedVersion {
  int64_t number;
  std::shared_ptr<ServedModel> model;  // Stays whole for as long as it is held.
};

struct VersionStatus {
  enum class State : uint8_t { kLoading, kAvailable, kEnded };

  State state;
  absl::Status error;
};

// The highest first.
using VersionStatuses = std::map<int64_t, VersionStatus, std::greater<>>;

// Keeps the served versions in step with the configuration and the folders. A version is loaded and
// warmed before it takes another's place, and nothing is dropped for one that fails. Thread-safe.
class ModelManager {
 public:
  // Returns once the versions that exist are loaded.
  static absl::StatusOr<std::unique_ptr<ModelManager>> Start(ServingOptions options);

  // Takes effect whole, or on an error not at all. Its warm-up ends if the caller gives up.
  absl::Status Configure(const ModelConfigs& configs, std::function<bool()> is_abandoned = nullptr);
  // Ends any warm-up, now and later.
  void StopLoading() { is_stopping_ = true; }

  absl::StatusOr<ServedVersion> Find(const VersionChoice& choice) const;
  // Of all versions that have been seen, unless one is chosen.
  absl::StatusOr<VersionStatuses> StatusOf(const VersionChoice& choice) const;
  // Whether each model has a version to serve.
  bool IsReady() const;

 private:
  using Versions = std::map<int64_t, std::shared_ptr<ServedModel>, std::greater<>>;
  struct Model {
    ModelConfig config;
    Versions versions;
  };
  using Models = std::map<std::string, Model, std::less<>>;
  // What is known of a folder that is not being served.
  struct Sighting {
    size_t fingerprint = 0;
    absl::Status failure;
    int failures = 0;
    absl::Time next_try;
  };

  explicit ModelManager(ServingOptions options) : options_(std::move(options)) {}
  void Poll();
  absl::Status CheckChange(const std::string& name, const Model& model) const;
  absl::StatusOr<Versions> ChooseVersions(const std::string& name, const ModelConfig& config,
                                          bool waits_for_rest);
  absl::StatusOr<std::shared_ptr<ServedModel>> TryToLoad(const std::string& name, int64_t number,
                                                         const std::string& folder,
                                                         bool waits_for_rest);
  absl::StatusOr<Models> Prepare(const ModelConfigs& configs);
  void Publish(Models models);
  void Note(const std::string& name, int64_t number, VersionStatus status);
  absl::StatusOr<std::optional<int64_t>> NumberOf(const VersionChoice& choice) const;
  void RereadConfig();
  std::jthread Every(absl::Duration period, void (ModelManager::*work)());

  const ServingOptions options_;
  std::atomic<bool> is_stopping_ = false;

  std::mutex update_mutex_;  // Held through a change. Guards the next three.
  std::map<std::string, Sighting> sightings_;
  // Versions that are served though their folder was gone. One that comes back is a new one.
  std::set<std::pair<std::string, int64_t>> orphans_;
  std::function<bool()> is_abandoned_;

  // What the config file last said, and when to try that again if it was refused.
  ModelConfigs configs_of_file_;
  absl::Duration config_pause_;
  absl::Time config_retry_ = absl::InfiniteFuture();

  mutable std::mutex mutex_;  // Guards the next two, which only a change writes.
  Models models_;
  std::map<std::string, VersionStatuses, std::less<>> statuses_;

  std::jthread version_poller_;
  std::jthread config_poller_;
};

}  // namespace graphopt

#endif  // SERVER_SERVING_MODEL_MANAGER_H_
