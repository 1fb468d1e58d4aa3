#include "executor/partial_run.h"

#include <atomic>
#include <map>
#include <mutex>

#include "executor/partial_graph.h"
#include "executor/planned_callable.h"
#include "graph/names.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Numbers tensors by name, however port 0 is spelt.
class TensorIndex {
 public:
  // Returns whether the name is new.
  bool Add(std::string_view name) { return numbers_.emplace(Key(name), size()).second; }
  int size() const { return static_cast<int>(numbers_.size()); }

  absl::StatusOr<int> Find(std::string_view role, std::string_view name) const {
    const auto found = numbers_.find(Key(name));
    if (found != numbers_.end()) return found->second;
    return Invalid(role, " \"", name, "\" was not specified in partial_run_setup");
  }

 private:
  static std::pair<std::string, int> Key(std::string_view name) {
    const TensorName parsed = TensorName::Parse(name);
    return {std::string(parsed.node), parsed.port};
  }

  absl::flat_hash_map<std::pair<std::string, int>, int> numbers_;
};

// A Stage, with a plan in place of its graph.
struct PlannedStage {
  std::shared_ptr<const Callable> callable;
  std::vector<Carried> taken;
  std::vector<Carried> given;
  std::set<Carried> needed_later;
};

}  // namespace

class PartialPlan {
 public:
  PartialPlan(PartialGraph whole, TensorIndex feed_index, TensorIndex fetch_index,
              std::shared_ptr<Model> model)
      : graph(std::move(whole)),
        feeds(std::move(feed_index)),
        fetches(std::move(fetch_index)),
        model_(std::move(model)) {}

  absl::StatusOr<std::shared_ptr<const PlannedStage>> StageFor(const GoalSet& finished,
                                                               const GoalSet& due) {
    const std::scoped_lock lock(mutex_);
    std::pair key(finished, due);
    if (const auto found = stages_.find(key); found != stages_.end()) return found->second;
    ASSIGN_OR_RETURN(Stage stage, graph.Cut(finished, due));
    ASSIGN_OR_RETURN(auto callable,
                     PlanCallable(std::move(stage.graph), std::move(stage.endpoints), model_));
    auto planned =
        std::make_shared<const PlannedStage>(std::move(callable), std::move(stage.taken),
                                             std::move(stage.given), std::move(stage.needed_later));
    // Runs go through their stages in a cycle, so evicting the oldest would lose every one.
    if (stages_.size() < kMaxCachedStages) stages_.emplace(std::move(key), planned);
    return planned;
  }

  const PartialGraph graph;
  const TensorIndex feeds;
  const TensorIndex fetches;

 private:
  static constexpr size_t kMaxCachedStages = 256;

  const std::shared_ptr<Model> model_;
  std::mutex mutex_;
  std::map<std::pair<GoalSet, GoalSet>, std::shared_ptr<const PlannedStage>> stages_;
};

namespace {

class StagedRun final : public PartialRun {
 public:
  explicit StagedRun(std::shared_ptr<PartialPlan> plan)
      : plan_(std::move(plan)), fed_(plan_->feeds.size()), finished_(plan_->graph.num_goals()) {}

  absl::StatusOr<std::vector<Tensor>> Step(const Endpoints& endpoints,
                                           std::span<const Tensor> feeds,
                                           const RunOptions& options) override {
    const std::scoped_lock lock(mutex_);
    if (ended_) return Invalid("the partial run has ended");
    ASSIGN_OR_RETURN(const Request request, Check(endpoints, feeds));
    ASSIGN_OR_RETURN(const auto stage, plan_->StageFor(finished_, request.due));

    for (size_t i = 0; i < feeds.size(); ++i) {
      carried_[plan_->graph.CarrierOfFeed(request.feeds[i])] = feeds[i];
    }
    fed_ = request.fed;
    for (size_t goal = 0; goal < finished_.size(); ++goal) {
      if (request.due[goal]) finished_[goal] = true;
    }
    const absl::StatusOr<std::vector<Tensor>> outputs = Run(*stage, options);
    ended_ = !outputs.ok() || (All(fed_) && All(finished_));
    RETURN_IF_ERROR(outputs.status());

    std::vector<Tensor> results;
    results.reserve(request.fetches.size());
    for (const int goal : request.fetches) {
      results.push_back(
          (*outputs)[std::count(request.due.begin(), request.due.begin() + goal, true)]);
    }
    return results;
  }

  bool ended() const override { return ended_; }

 private:
  struct Request {
    std::vector<int> feeds;
    std::vector<int> fetches;
    std::vector<bool> fed;  // With this step's feeds.
    GoalSet due;            // Its fetches, and the targets that have their feeds now.
  };

  static bool All(const std::vector<bool>& flags) {
    return std::ranges::all_of(flags, std::identity());
  }

  // Null if the goal has all its feeds.
  const FeedType* MissingFeed(int goal, const std::vector<bool>& fed) const {
    for (const int feed : plan_->graph.FeedsOfGoal(goal)) {
      if (!fed[feed]) return &plan_->graph.feed_type(feed);
    }
    return nullptr;
  }

  absl::StatusOr<Request> Check(const Endpoints& endpoints, std::span<const Tensor> values) const {
    if (values.size() != endpoints.feeds.size()) {
      return Invalid("the step names ", endpoints.feeds.size(), " feeds, but has ", values.size());
    }
    Request request{.fed = fed_, .due = GoalSet(finished_.size())};
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string& name = endpoints.feeds[i];
      ASSIGN_OR_RETURN(const int feed, plan_->feeds.Find("feed", name));
      if (request.fed[feed]) return Invalid("feed \"", name, "\" has already been fed");
      RETURN_IF_ERROR(plan_->graph.feed_type(feed).Check(values[i]));
      request.fed[feed] = true;
      request.feeds.push_back(feed);
    }
    for (const std::string& name : endpoints.fetches) {
      ASSIGN_OR_RETURN(const int goal, plan_->fetches.Find("fetch", name));
      if (finished_[goal]) return Invalid("fetch \"", name, "\" has already been fetched");
      if (const FeedType* missing = MissingFeed(goal, request.fed)) {
        return Invalid("fetch \"", name, "\" can't be computed from the feeds so far: it needs \"",
                       missing->name, "\"");
      }
      request.due[goal] = true;
      request.fetches.push_back(goal);
    }
    for (int goal = plan_->fetches.size(); goal < std::ssize(finished_); ++goal) {
      request.due[goal] = !finished_[goal] && MissingFeed(goal, request.fed) == nullptr;
    }
    return request;
  }

  absl::StatusOr<std::vector<Tensor>> Run(const PlannedStage& stage, const RunOptions& options) {
    std::vector<Tensor> inputs;
    inputs.reserve(stage.taken.size());
    for (const Carried carried : stage.taken) inputs.push_back(carried_[carried]);
    std::erase_if(carried_,
                  [&](const auto& entry) { return !stage.needed_later.contains(entry.first); });
    ASSIGN_OR_RETURN(std::vector<Tensor> outputs, stage.callable->Run(inputs, options));
    const std::span<Tensor> given = std::span(outputs).last(stage.given.size());
    for (size_t i = 0; i < given.size(); ++i) carried_[stage.given[i]] = std::move(given[i]);
    return outputs;
  }

  const std::shared_ptr<PartialPlan> plan_;
  std::atomic<bool> ended_ = false;
  std::mutex mutex_;  // Guards the rest.
  std::vector<bool> fed_;
  GoalSet finished_;
  std::map<Carried, Tensor> carried_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<PartialPlan>> MakePartialPlan(Graph graph, Endpoints endpoints,
                                                             std::shared_ptr<Model> model) {
  TensorIndex feeds;
  for (const std::string& name : endpoints.feeds) feeds.Add(name);
  TensorIndex fetches;
  for (std::string& name : std::exchange(endpoints.fetches, {})) {
    if (fetches.Add(name)) endpoints.fetches.push_back(std::move(name));
  }
  ASSIGN_OR_RETURN(PartialGraph whole, PartialGraph::Make(std::move(graph), endpoints));
  return std::make_shared<PartialPlan>(std::move(whole), std::move(feeds), std::move(fetches),
                                       std::move(model));
}

std::unique_ptr<PartialRun> StartPartialRun(std::shared_ptr<PartialPlan> plan) {
  return std::make_unique<StagedRun>(std::move(plan));
}

}  // namespace graphopt
