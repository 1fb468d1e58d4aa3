#ifndef GRAPH_OPS_EXAMPLES_H_
#define GRAPH_OPS_EXAMPLES_H_

// What a node that parses tf.Example records asks for, and which of its results are what. The six
// ops differ in their signatures but agree on the arguments' names, so one description serves all.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/op.h"

namespace graphopt {

// One input or result of a node.
struct Slot {
  int index;
  DType dtype;
};

// Those of the argument `name`. None if there is no such argument.
std::vector<Slot> SlotsOf(std::span<const ArgDef> arguments, const AttrMap& attrs,
                          std::string_view name);

struct SparseFeature {
  Slot indices, values, shape;
};

struct DenseFeature {
  Slot values;
  Dims item;            // The sizes for one record, or for one step of a feature list.
  bool has_any_length;  // Whether there are any number of items, padded to the longest run.
  std::optional<Slot> fallback;  // The input with the default. A feature list has none.
  std::optional<Slot> lengths;   // The result with the number of steps of each record.
};

struct RaggedFeature {
  Slot values;
  Slot record_splits;
  std::optional<Slot> step_splits;  // Of a feature list.
};

// The features of one part of a record.
struct FeatureGroup {
  std::string prefix;  // Of the names of its arguments and attrs.
  bool has_steps = false;
  std::vector<SparseFeature> sparse;
  std::vector<DenseFeature> dense;
  std::vector<RaggedFeature> ragged;
};

// One group for an Example. The context and the feature lists for a SequenceExample.
absl::StatusOr<std::vector<FeatureGroup>> FeatureGroupsOf(const OpDef& op, const AttrMap& attrs);

// Whether the op takes serialized records in a tensor of this rank.
absl::Status CheckRankOfRecords(const OpDef& op, int rank);

}  // namespace graphopt

#endif  // GRAPH_OPS_EXAMPLES_H_
