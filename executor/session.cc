#include "executor/session.h"

#include <list>
#include <mutex>

#include "executor/endpoints.h"
#include "executor/executable.h"
#include "executor/free_list.h"
#include "executor/partition_graph.h"
#include "graph/link.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr size_t kMaxCachedCallables = 64;

class PlannedCallable final : public Callable {
 public:
  PlannedCallable(std::shared_ptr<Model> model, Executable executable, AttachedEndpoints endpoints)
      : model_(std::move(model)),
        executable_(std::move(executable)),
        feeds_(std::move(endpoints.feeds)),
        num_fetches_(endpoints.boundary.outputs.size()) {}

  absl::StatusOr<std::vector<Tensor>> Run(std::span<const Tensor> feeds,
                                          const RunOptions& options) const override {
    if (feeds.size() != feeds_.size()) {
      return Invalid("the run takes ", feeds_.size(), " feeds, but has ", feeds.size());
    }
    for (size_t i = 0; i < feeds.size(); ++i) RETURN_IF_ERROR(feeds_[i].Check(feeds[i]));
    std::unique_ptr<RunState> state = idle_states_.Take();
    if (state == nullptr) state = std::make_unique<RunState>(executable_.plan->NewRunner());
    state->inputs.clear();
    for (const Tensor& feed : feeds) state->inputs.push_back(&feed);

    const ScopedFlushToZero flush;
    std::vector<Tensor> results(num_fetches_);
    RunContext context{options, state->buffers, options.trace};
    state->buffers.BeginRun();
    absl::Status status = state->runner->Run(state->inputs, results, context);
    state->buffers.EndRun(results);
    idle_states_.Give(std::move(state));
    if (!status.ok()) return status;
    return results;
  }

  GraphSpec PartitionGraph() const override { return PartitionGraphOf(*executable_.graph); }
  const OptimizerReport& report() const override { return executable_.report; }

 private:
  struct RunState {
    std::unique_ptr<Step::Runner> runner;
    std::vector<const Tensor*> inputs;
    BufferPool buffers;
  };

  const std::shared_ptr<Model> model_;
  const Executable executable_;
  const std::vector<FeedType> feeds_;
  const size_t num_fetches_;
  mutable FreeList<RunState> idle_states_;
};

absl::StatusOr<std::shared_ptr<const Callable>> MakeCallable(Graph graph,
                                                             const Endpoints& endpoints,
                                                             const std::shared_ptr<Model>& model) {
  if (endpoints.fetches.empty() && endpoints.targets.empty()) {
    return Invalid("a run needs a fetch or a target");
  }
  ASSIGN_OR_RETURN(AttachedEndpoints attached, AttachEndpoints(graph, endpoints));
  ASSIGN_OR_RETURN(Executable executable,
                   Executable::Make(std::move(graph), attached.boundary,
                                    ClusteringFor(model->options.jit), /*scope=*/"", *model));
  return std::make_shared<PlannedCallable>(model, std::move(executable), std::move(attached));
}

}  // namespace

SessionOptions SessionOptions::Unoptimized() {
  SessionOptions options{.jit = Jit::kOff};
  for (const std::string_view pass : PassNames()) {
    if (pass != "inline") options.disabled.emplace(pass);
  }
  return options;
}

struct Session::State {
  std::shared_ptr<const Callable> FindCached(const Endpoints& endpoints) {
    const std::scoped_lock lock(cache_mutex);
    const auto found = std::ranges::find(cache, endpoints, &CacheEntry::first);
    if (found == cache.end()) return nullptr;
    cache.splice(cache.begin(), cache, found);
    return found->second;
  }

  using CacheEntry = std::pair<Endpoints, std::shared_ptr<const Callable>>;

  std::shared_ptr<Model> model = std::make_shared<Model>();
  // Held while a callable is made, so that concurrent first runs optimize once. Cached callables
  // are served meanwhile.
  std::mutex graph_mutex;
  Graph graph;
  std::mutex cache_mutex;
  std::list<CacheEntry> cache;  // The last used comes first.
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
  if (auto cached = state_->FindCached(endpoints)) return cached;
  const std::scoped_lock graph_lock(state_->graph_mutex);
  if (auto cached = state_->FindCached(endpoints)) return cached;
  ASSIGN_OR_RETURN(auto callable, MakeCallable(state_->graph.Clone(), endpoints, state_->model));
  const std::scoped_lock cache_lock(state_->cache_mutex);
  state_->cache.emplace_front(endpoints, callable);
  if (state_->cache.size() > kMaxCachedCallables) state_->cache.pop_back();
  return callable;
}

}  // namespace graphopt
