#ifndef EXECUTOR_MODELS_FROZEN_MODEL_H_
#define EXECUTOR_MODELS_FROZEN_MODEL_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/session.h"
#include "graph/io/model_file.h"

namespace graphopt {

// A model whose checkpoint has been read. It has only the nodes that its endpoints and its init
// node need. The variables that those only read are constants, unless they are too large for a
// GraphDef.
struct FrozenModel {
  // Something that keeps its state: a variable, or a table.
  struct Holder {
    std::string node;
    std::string op;
    std::vector<CheckpointItem> values;  // Each is named after the constant that holds it.
  };

  // `endpoints` with what loading needs, for the optimizer.
  Endpoints WithLoading(Endpoints endpoints) const;
  // The nodes that give a new session its state, in their order.
  std::vector<std::string> Initializers() const;
  // The asset tensors with their paths, which those nodes are fed.
  std::map<std::string, Tensor> AssetFeeds() const;

  ModelFile file;  // Without a saver or a checkpoint.
  std::vector<Holder> holders;
};

// The tensors and nodes of these signatures. A name that the graph lacks is left out, as TensorFlow
// loads a model with a broken signature too.
Endpoints EndpointsOf(const ModelFile& model, std::span<const std::string> signatures);

// Lets ops reach the model's own files.
absl::Status AddFilesOf(const ModelFile& model, FileAccess& files);

absl::StatusOr<FrozenModel> Freeze(ModelFile model, const Endpoints& endpoints);

// Runs the initializers. The session has the model's graph, optimized or not, and may reach its
// files.
absl::Status Initialize(const FrozenModel& model, Session& session);

// For a GraphDef, which has no list of assets: each asset's tensor defaults to its absolute path.
void GiveAssetsTheirPaths(const FrozenModel& model, GraphSpec& graph);

// Writes a SavedModel with `graph`, which was made from the model's. What keeps state gets a saver
// and a checkpoint.
absl::Status WriteFrozenModel(const FrozenModel& model, GraphSpec graph, const std::string& folder);

}  // namespace graphopt

#endif  // EXECUTOR_MODELS_FROZEN_MODEL_H_
