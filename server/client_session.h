#ifndef SERVER_CLIENT_SESSION_H_
#define SERVER_CLIENT_SESSION_H_

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "executor/session.h"

namespace graphopt {

// What a client wants of a run besides its results.
struct RunWishes {
  bool step_stats = false;
  bool partition_graphs = false;
  absl::Duration timeout = absl::InfiniteDuration();
};

struct DeclaredRun {
  Endpoints endpoints;
  std::shared_ptr<const Callable> callable;
  RunWishes wishes;
};

// A session, with what its client has set up in earlier calls. Thread-safe.
class ClientSession {
 public:
  // As in TensorFlow, an unknown op is NOT_FOUND here and in Extend, even if no run needs it.
  // Devices are checked there too, under `placement`.
  static absl::StatusOr<std::shared_ptr<ClientSession>> Create(
      GraphSpec graph, SessionOptions options, Placement placement = Placement::kKeep);
  ClientSession(Graph graph, SessionOptions options)
      : session_(std::move(graph), std::move(options)) {}

  // `version` must be the current one, which starts at 0. Returns the next.
  absl::StatusOr<int64_t> Extend(GraphSpec more, int64_t version);
  absl::StatusOr<DeclaredRun> Declare(Endpoints endpoints, const RunWishes& wishes,
                                      std::span<const Connection> connections = {});

  // Callables, by handles that count from 0.
  int64_t Keep(DeclaredRun run);
  absl::StatusOr<std::shared_ptr<const DeclaredRun>> Find(int64_t handle);
  absl::Status Release(int64_t handle);

  // A client cannot give up a partial run, so one more than this ends the oldest.
  static constexpr size_t kMaxPartialRuns = 1024;
  // Returns a handle, which is good until the run ends.
  absl::StatusOr<std::string> SetUpPartialRun(const Endpoints& endpoints);
  absl::StatusOr<std::vector<Tensor>> StepPartialRun(std::string_view handle,
                                                     const Endpoints& endpoints,
                                                     std::span<const Tensor> feeds,
                                                     const RunOptions& options);

  // Refuses the retry of a recent request, which may have had its effects. 0 stands for no id.
  absl::Status Admit(int64_t request_id);

  void Close() { closed_ = true; }
  bool closed() const { return closed_; }

  int gpu_count() const { return gpu_count_; }

 private:
  Session session_;
  Placement placement_ = Placement::kKeep;
  int gpu_count_ = 0;
  std::atomic<bool> closed_ = false;

  std::mutex graph_mutex_;  // Guards the next two.
  int64_t version_ = 0;
  absl::flat_hash_set<std::string> function_names_;

  std::mutex mutex_;  // Guards the rest.
  int64_t next_handle_ = 0;
  absl::flat_hash_map<int64_t, std::shared_ptr<const DeclaredRun>> callables_;
  int64_t next_partial_run_ = 0;
  std::map<int64_t, std::shared_ptr<PartialRun>> partial_runs_;
  absl::flat_hash_set<int64_t> recent_requests_;
  std::deque<int64_t> request_order_;
};

}  // namespace graphopt

#endif  // SERVER_CLIENT_SESSION_H_
