#ifndef SERVER_SERVING_SERVED_MODEL_H_
#define SERVER_SERVING_SERVED_MODEL_H_

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "server/serving/batcher.h"

namespace graphopt {

struct ModelOptions {
  SessionOptions session;
  std::set<std::string> tags;  // As for ReadModelFile.
  std::optional<BatchingOptions> batching;
  bool warms_up = true;
};

using NamedTensors = std::map<std::string, Tensor>;

struct ServedSignature {
  struct Port {
    bool has_open_rows() const {
      return !shape.has_rank() || (shape.rank() > 0 && !shape[0].known());
    }

    std::string tensor;
    DType dtype = DType::kUnknown;
    Shape shape;      // As the graph, or else the signature, declares it.
    Tensor fallback;  // Valid for an input that a caller may leave out.
  };

  std::string name;
  std::map<std::string, Port> inputs;
  std::map<std::string, Port> outputs;
  std::vector<std::string> targets;  // Outputs that are nodes with no result.
};

// One version of a model, in memory. Thread-safe.
class ServedModel {
 public:
  static constexpr std::string_view kDefaultSignature = "serving_default";

  // Restores a SavedModel and plans its signatures. It is an error if the default one cannot run,
  // or, where there is no default, if none can. The others give their errors when they are called.
  static absl::StatusOr<std::shared_ptr<ServedModel>> Load(const std::string& folder,
                                                           const ModelOptions& options);
  ServedModel(const ServedModel&) = delete;
  ServedModel& operator=(const ServedModel&) = delete;
  ~ServedModel();

  const std::map<std::string, ServedSignature, std::less<>>& signatures() const {
    return signatures_;
  }
  // An empty name stands for the default. An unknown one is FAILED_PRECONDITION.
  absl::StatusOr<const ServedSignature*> Find(std::string_view name) const;
  // A serialized MetaGraphDef with the signatures.
  const std::string& description() const { return description_; }

  // Gives the outputs that `filter` names, or all if it is empty. A run that waits for compilation
  // joins no batch.
  absl::StatusOr<NamedTensors> Run(const ServedSignature& signature, NamedTensors inputs,
                                   std::span<const std::string> filter, const RunOptions& options);

  // Whether it can run, and a run leaves no trace: it writes no state and moves no seeded sequence.
  bool IsRepeatable(const ServedSignature& signature);

 private:
  struct Route {
    std::shared_ptr<const Callable> callable;
    bool is_repeatable = false;
    bool may_batch = false;
  };
  // The signature, the keys of the outputs, and whether inputs may have any shape.
  using RouteKey = std::tuple<const ServedSignature*, std::vector<std::string>, bool>;

  ServedModel();
  absl::Status PlanSignatures();
  absl::StatusOr<Route> RouteFor(const RouteKey& key);
  absl::StatusOr<Route> Plan(const RouteKey& key);

  std::map<std::string, ServedSignature, std::less<>> signatures_;
  std::string description_;
  std::optional<Session> session_;
  std::optional<Batcher> batcher_;
  std::mutex mutex_;
  std::map<RouteKey, Route> routes_;
};

}  // namespace graphopt

#endif  // SERVER_SERVING_SERVED_MODEL_H_
