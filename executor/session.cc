#include "executor/session.h"

#include <list>
#include <mutex>

#include "executor/cache_counters.h"
#include "executor/endpoints.h"
#include "executor/partial_run.h"
#include "executor/planned_callable.h"
#include "graph/link.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr size_t kMaxCachedCallables = 64;
constexpr size_t kMaxCachedPartialPlans = 16;

// Keeps what was made for the endpoints that were last used. Thread-safe.
template <typename Item>
class EndpointsCache {
 public:
  explicit EndpointsCache(size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<Item> Find(const Endpoints& endpoints) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(entries_, endpoints, &Entry::first);
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->second;
  }

  void Add(const Endpoints& endpoints, std::shared_ptr<Item> item) {
    const std::scoped_lock lock(mutex_);
    entries_.emplace_front(endpoints, std::move(item));
    if (entries_.size() > capacity_) entries_.pop_back();
  }

 private:
  using Entry = std::pair<Endpoints, std::shared_ptr<Item>>;

  const size_t capacity_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // The last used comes first.
};

}  // namespace

SessionOptions SessionOptions::Unoptimized() {
  SessionOptions options{.jit = Jit::kOff};
  for (const std::string_view pass : PassNames()) {
    if (pass != "inline") options.disabled.emplace(pass);
  }
  return options;
}

struct Session::State {
  // Needs `graph_mutex`.
  absl::StatusOr<std::shared_ptr<const Callable>> MakeCallable(
      const Endpoints& endpoints, std::span<const Connection> connections) const {
    Graph copy = graph.Clone();
    ASSIGN_OR_RETURN(AttachedEndpoints attached, AttachEndpoints(copy, endpoints, connections));
    return PlanCallable(std::move(copy), std::move(attached), model);
  }

  std::shared_ptr<Model> model = std::make_shared<Model>();
  // Held while a callable is made, so that concurrent first runs optimize once. Cached callables
  // are served meanwhile.
  std::mutex graph_mutex;
  Graph graph;
  EndpointsCache<const Callable> callables{kMaxCachedCallables};
  EndpointsCache<PartialPlan> partial_plans{kMaxCachedPartialPlans};
};

Session::Session(Graph graph, SessionOptions options) : state_(std::make_unique<State>()) {
  state_->graph = std::move(graph);
  if (options.variables == nullptr) options.variables = std::make_shared<ResourceStore>();
  state_->model->options = std::move(options);
}

Session::~Session() = default;

absl::Status Session::Extend(GraphSpec more) {
  const std::scoped_lock lock(state_->graph_mutex);
  Graph extended = state_->graph.Clone();
  // A session that began empty learns its producer's version only now.
  if (extended.size() == 0) extended = Graph(GraphHeader{extended.library(), more.header.producer});
  extended.library().functions.merge(more.header.library.functions);
  extended.library().gradients.merge(more.header.library.gradients);
  RETURN_IF_ERROR(LinkInto(extended, std::move(more.nodes)));
  state_->graph = std::move(extended);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Callable>> Session::Prepare(const Endpoints& endpoints) {
  std::shared_ptr<const Callable> known = state_->callables.Find(endpoints);
  cache_counters.plans.Count(known != nullptr);
  if (known != nullptr) return known;
  const std::scoped_lock lock(state_->graph_mutex);
  if (auto cached = state_->callables.Find(endpoints)) return cached;
  ASSIGN_OR_RETURN(auto callable, state_->MakeCallable(endpoints, {}));
  state_->callables.Add(endpoints, callable);
  return callable;
}

absl::StatusOr<std::shared_ptr<const Callable>> Session::PrepareConnected(
    const Endpoints& endpoints, std::span<const Connection> connections) {
  if (connections.empty()) return Prepare(endpoints);
  const std::scoped_lock lock(state_->graph_mutex);
  return state_->MakeCallable(endpoints, connections);
}

absl::StatusOr<std::unique_ptr<PartialRun>> Session::SetUpPartialRun(const Endpoints& endpoints) {
  std::shared_ptr<PartialPlan> plan = state_->partial_plans.Find(endpoints);
  if (plan == nullptr) {
    const std::scoped_lock lock(state_->graph_mutex);
    ASSIGN_OR_RETURN(plan, MakePartialPlan(state_->graph.Clone(), endpoints, state_->model));
    state_->partial_plans.Add(endpoints, plan);
  }
  return StartPartialRun(std::move(plan));
}

}  // namespace graphopt
