// TensorFlow's checkpoints: PREFIX.index, and the shards PREFIX.data-00000-of-00002 and so on.

#ifndef GRAPH_IO_CHECKPOINT_H_
#define GRAPH_IO_CHECKPOINT_H_

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/io/sorted_table.h"
#include "graph/io/tensor_part.h"

namespace graphopt {

// Gives the path under which a file is opened, or refuses it.
using PathGuard = std::function<absl::StatusOr<std::string>(const std::string&)>;

class CheckpointReader {
 public:
  // Reads the index only.
  static absl::StatusOr<CheckpointReader> Open(std::string prefix, PathGuard guard);

  // The whole tensor or a part of it, however it was stored. Its bytes go straight from the file
  // into the result, and their checksum is verified. Errors name the checkpoint and the tensor.
  absl::StatusOr<Tensor> Read(const std::string& name,
                              const std::optional<TensorPart>& part = {}) const;

  int shards() const { return shards_; }
  const SortedTable& index() const { return index_; }

 private:
  absl::StatusOr<Tensor> Assemble(const std::string& name,
                                  const std::optional<TensorPart>& part) const;
  absl::StatusOr<Tensor> ReadEntry(const std::string& key, DType dtype, const Dims& dims) const;

  std::string prefix_;
  PathGuard guard_;
  int shards_ = 0;
  SortedTable index_;
};

struct CheckpointItem {
  std::string name;
  Tensor value;
  std::optional<TensorPart> part;  // Of the tensor of that name, if the value is not all of it.
};

// Writes one shard, and makes its folder if need be. If the writing fails, older files stay.
absl::Status WriteCheckpoint(const std::string& prefix, std::span<const CheckpointItem> items,
                             const PathGuard& guard);

// Makes one checkpoint of several, whose files it takes.
absl::Status MergeCheckpoints(std::span<const std::string> prefixes, const std::string& merged,
                              const PathGuard& guard);

std::string ShardPath(std::string_view prefix, int shard, int shards);

}  // namespace graphopt

#endif  // GRAPH_IO_CHECKPOINT_H_
