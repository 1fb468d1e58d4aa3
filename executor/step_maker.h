#ifndef EXECUTOR_STEP_MAKER_H_
#define EXECUTOR_STEP_MAKER_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "executor/model.h"
#include "executor/region.h"
#include "executor/step.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// Chooses the kind of step for each region of a graph. `model` must outlive the steps.
class StepMaker {
 public:
  // `clustering` is for the bodies of functions, and `scope` as in Surroundings.
  StepMaker(std::shared_ptr<const Graph> graph, Clustering clustering, std::string_view scope,
            Model& model)
      : graph_(std::move(graph)), clustering_(clustering), scope_(scope), model_(model) {}

  absl::StatusOr<std::unique_ptr<Step>> operator()(const Region& region) const;

 private:
  std::string UniqueName(const Node& node) const;
  absl::StatusOr<std::unique_ptr<Step>> OnHost(const Node& node) const;
  std::unique_ptr<Step> OnItsDevice(Node* node, std::unique_ptr<Step> on_host) const;

  std::shared_ptr<const Graph> graph_;
  Clustering clustering_;
  std::string_view scope_;
  Model& model_;
};

}  // namespace graphopt

#endif  // EXECUTOR_STEP_MAKER_H_
