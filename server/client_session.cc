#include "server/client_session.h"

#include "absl/strings/numbers.h"
#include "graph/link.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using Names = absl::flat_hash_set<std::string>;

// Adds the functions of `graph` to `functions`, and checks that each node has an op or one of them.
absl::Status CheckOps(const GraphSpec& graph, Names& functions) {
  for (const auto& [name, function] : graph.header.library.functions) functions.insert(name);
  for (const NodeSpec& node : graph.nodes) {
    if (FindOp(node.op) == nullptr && !functions.contains(node.op)) {
      return WithContext(UnknownOpError(node.op), DescribeNode(node.name, node.op));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckDevices(const GraphSpec& graph, Placement placement, int gpus) {
  for (const NodeSpec& node : graph.nodes) {
    const absl::Status status = CheckDevice(node.device, placement, gpus);
    if (!status.ok()) return WithContext(status, DescribeNode(node.name, node.op));
  }
  return absl::OkStatus();
}

absl::Status UnknownCallable(int64_t handle) { return Invalid("there is no callable ", handle); }

}  // namespace

absl::StatusOr<std::shared_ptr<ClientSession>> ClientSession::Create(GraphSpec graph,
                                                                     SessionOptions options,
                                                                     Placement placement) {
  Names functions;
  RETURN_IF_ERROR(CheckOps(graph, functions));
  const int gpus = options.usable_gpus();
  RETURN_IF_ERROR(CheckDevices(graph, placement, gpus));
  ASSIGN_OR_RETURN(Graph linked, Link(std::move(graph)));
  auto session = std::make_shared<ClientSession>(std::move(linked), std::move(options));
  session->function_names_ = std::move(functions);
  session->placement_ = placement;
  session->gpu_count_ = gpus;
  return session;
}

absl::StatusOr<int64_t> ClientSession::Extend(GraphSpec more, int64_t version) {
  const std::scoped_lock lock(graph_mutex_);
  if (version != version_) {
    return absl::AbortedError(
        absl::StrCat("the graph is at version ", version_, ", not ", version));
  }
  Names functions = function_names_;
  RETURN_IF_ERROR(CheckOps(more, functions));
  RETURN_IF_ERROR(CheckDevices(more, placement_, gpu_count_));
  RETURN_IF_ERROR(session_.Extend(std::move(more)));
  function_names_ = std::move(functions);
  return ++version_;
}

absl::StatusOr<DeclaredRun> ClientSession::Declare(Endpoints endpoints, const RunWishes& wishes,
                                                   std::span<const Connection> connections) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Callable> callable,
                   session_.PrepareConnected(endpoints, connections));
  return DeclaredRun{std::move(endpoints), std::move(callable), wishes};
}

int64_t ClientSession::Keep(DeclaredRun run) {
  const std::scoped_lock lock(mutex_);
  callables_[next_handle_] = std::make_shared<const DeclaredRun>(std::move(run));
  return next_handle_++;
}

absl::StatusOr<std::shared_ptr<const DeclaredRun>> ClientSession::Find(int64_t handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = callables_.find(handle);
  if (found == callables_.end()) return UnknownCallable(handle);
  return found->second;
}

absl::Status ClientSession::Release(int64_t handle) {
  const std::scoped_lock lock(mutex_);
  return callables_.erase(handle) == 1 ? absl::OkStatus() : UnknownCallable(handle);
}

absl::StatusOr<std::string> ClientSession::SetUpPartialRun(const Endpoints& endpoints) {
  ASSIGN_OR_RETURN(std::shared_ptr<PartialRun> run, session_.SetUpPartialRun(endpoints));
  const std::scoped_lock lock(mutex_);
  if (partial_runs_.size() == kMaxPartialRuns) partial_runs_.erase(partial_runs_.begin());
  partial_runs_[next_partial_run_] = std::move(run);
  return absl::StrCat(next_partial_run_++);
}

absl::StatusOr<std::vector<Tensor>> ClientSession::StepPartialRun(std::string_view handle,
                                                                  const Endpoints& endpoints,
                                                                  std::span<const Tensor> feeds,
                                                                  const RunOptions& options) {
  std::unique_lock lock(mutex_);
  int64_t number = 0;
  if (!absl::SimpleAtoi(handle, &number) || !partial_runs_.contains(number)) {
    return Invalid("there is no partial run \"", handle,
                   "\": it was not set up, has ended, or was the oldest of over ", kMaxPartialRuns);
  }
  const std::shared_ptr<PartialRun> run = partial_runs_[number];
  lock.unlock();
  absl::StatusOr<std::vector<Tensor>> results = run->Step(endpoints, feeds, options);
  lock.lock();
  if (run->ended()) partial_runs_.erase(number);
  return results;
}

absl::Status ClientSession::Admit(int64_t request_id) {
  constexpr size_t kRequestsToRemember = 4096;
  if (request_id == 0) return absl::OkStatus();
  const std::scoped_lock lock(mutex_);
  if (!recent_requests_.insert(request_id).second) {
    return absl::AbortedError(absl::StrCat("request ", request_id, " was received before"));
  }
  request_order_.push_back(request_id);
  if (request_order_.size() > kRequestsToRemember) {
    recent_requests_.erase(request_order_.front());
    request_order_.pop_front();
  }
  return absl::OkStatus();
}

}  // namespace graphopt
