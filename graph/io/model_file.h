#ifndef GRAPH_IO_MODEL_FILE_H_
#define GRAPH_IO_MODEL_FILE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph_spec.h"
#include "graph/io/checkpoint.h"

namespace graphopt {

// A way to call a model. A sparse or composite tensor has a key for each of its parts, such as
// "ids/values" or "ids/0".
struct Signature {
  std::map<std::string, std::string> inputs;   // From a key to a tensor.
  std::map<std::string, std::string> outputs;  // To a tensor, or to a node that has no result.
  std::map<std::string, Tensor> defaults;      // For inputs that a caller leaves out.
};

// The nodes through which a graph's state goes to and from a checkpoint.
struct Saver {
  // For Python, which wraps each in an object.
  struct Variable {
    std::string node;
    std::string initializer;
    std::string value;
    bool is_resource = false;
  };

  std::string prefix_tensor;
  std::string save_tensor;
  std::string restore_node;
  std::vector<Variable> variables;  // Only written.
};

// A GraphDef, a MetaGraphDef, or one meta graph of a SavedModel.
struct ModelFile {
  enum class Kind : uint8_t { kGraph, kMetaGraph, kSavedModel };

  std::string AssetPath(const std::string& file) const { return folder + "/assets/" + file; }

  // Whether the file, with its links resolved, is in the model's folder. If saved_model.pb is a
  // link too, as in a download cache, the folder of its target counts as well.
  bool Owns(const std::string& path) const;

  Kind kind = Kind::kGraph;
  GraphSpec graph;
  std::map<std::string, Signature> signatures;
  std::optional<Saver> saver;
  std::string checkpoint;  // Its prefix, or empty if there is none.
  std::string init_node;   // Runs after the checkpoint is restored. May be empty.
  std::string folder;      // Of a SavedModel.
  std::map<std::string, std::string> assets;  // From a tensor to the file whose path it is fed.
  std::string description;  // A serialized MetaGraphDef, with the tags and signatures only.
};

// `path` is a file of any of the three kinds, binary or text, or a SavedModel's folder. Without
// `tags`, a SavedModel gives its only meta graph, or else that with the tag "serve". The checkpoint
// of NAME.meta is NAME, if that exists. Errors name the file.
absl::StatusOr<ModelFile> ReadModelFile(const std::string& path,
                                        const std::set<std::string>& tags = {});

// Writes a SavedModel with `state` as its checkpoint, and copies of the model's assets. The folder
// appears whole or not at all. It may replace only an empty folder or another SavedModel.
absl::Status WriteSavedModel(const ModelFile& model, std::span<const CheckpointItem> state,
                             const std::string& folder);

}  // namespace graphopt

#endif  // GRAPH_IO_MODEL_FILE_H_
