// The MODEL operand, and the flags that say how to read it.

#ifndef TOOLS_CLI_MODEL_FLAGS_H_
#define TOOLS_CLI_MODEL_FLAGS_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "executor/models/frozen_model.h"
#include "tools/cli/command.h"
#include "tools/verify/trial.h"

namespace graphopt {

inline constexpr Flag kSignatureFlag = {
    "signature", "KEY",
    "The signature of a SavedModel whose keys name tensors. The default is serving_default."};
inline constexpr Flag kTagsFlag = {
    "tags", "TAG,...",
    "Which meta graph of a SavedModel to take. The default is its only one, or serve."};
inline constexpr Flag kCheckpointFlag = {
    "checkpoint", "PREFIX",
    "Restore this checkpoint. The default is the SavedModel's own, or NAME for NAME.meta."};
inline constexpr Flag kFileRootFlag = {
    "file-root", "FOLDER",
    "Let ops read and write the files under this folder. Without it, only a model's own."};

// `flags`, and then the four above.
std::vector<Flag> WithModelFlags(std::vector<Flag> flags);

absl::StatusOr<FileAccess> FileRootsFrom(const Arguments& arguments);

absl::StatusOr<ModelFile> ReadModel(const Arguments& arguments, const std::string& path);

struct LoadedModel {
  // The tensor of a key of the signature. Any other name stands for itself.
  std::string Input(const std::string& name) const;
  template <typename Value>
  std::map<std::string, Value> ByInput(const std::map<std::string, Value>& by_name) const {
    std::map<std::string, Value> by_tensor;
    for (const auto& [name, value] : by_name) by_tensor.emplace(Input(name), value);
    return by_tensor;
  }

  // What a trial needs to set up the model's state.
  Loading loading() const { return {frozen.Initializers(), frozen.AssetFeeds(), files}; }

  Graph graph;
  FrozenModel frozen;  // Without its graph.
  Signature signature;
  Endpoints endpoints;  // Those that were asked for, by their tensors and in their order, then any
                        // others.
  FileAccess files;
};

// What a model with signatures keeps besides the endpoints that are asked for.
enum class Keep : uint8_t {
  kSignatureIfNoOther,  // The chosen signature, if no fetch or target is asked for.
  kAllSignatures,
};

// A GraphDef is linked as it is. Another model is restored and frozen.
absl::StatusOr<LoadedModel> LoadModel(const Arguments& arguments, const std::string& path,
                                      Endpoints asked, Keep keep = Keep::kSignatureIfNoOther);

}  // namespace graphopt

#endif  // TOOLS_CLI_MODEL_FLAGS_H_
