// Ops that parse tf.Example and tf.SequenceExample records.

#include "graph/ops/examples.h"

#include "absl/strings/match.h"
#include "graph/ops/families.h"
#include "graph/shape_context.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status CheckValueTypes(std::span<const Slot> values) {
  for (const Slot& slot : values) {
    if (slot.dtype != DType::kFloat && slot.dtype != DType::kInt64 &&
        slot.dtype != DType::kString) {
      return Invalid("a feature must be f32, i64 or string, but one is ", slot.dtype);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckOneForEach(size_t features, size_t count, std::string_view what) {
  if (count == features) return absl::OkStatus();
  return Invalid("there are ", count, " ", what, " for ", features, " features");
}

class GroupReader {
 public:
  GroupReader(const OpDef& op, const AttrMap& attrs, std::string prefix, bool has_steps)
      : op_(op), attrs_(attrs), group_{std::move(prefix), has_steps} {}

  absl::StatusOr<FeatureGroup> Read() && {
    RETURN_IF_ERROR(ReadSparse());
    RETURN_IF_ERROR(ReadDense());
    RETURN_IF_ERROR(ReadRagged());
    return std::move(group_);
  }

 private:
  std::vector<Slot> Results(const char* name) const {
    return SlotsOf(op_.outputs, attrs_, group_.prefix + name);
  }

  absl::Status ReadSparse() {
    const std::vector<Slot> indices = Results("sparse_indices");
    const std::vector<Slot> values = Results("sparse_values");
    const std::vector<Slot> shapes = Results("sparse_shapes");
    RETURN_IF_ERROR(CheckOneForEach(indices.size(), values.size(), "sparse types"));
    for (size_t i = 0; i < values.size(); ++i) {
      group_.sparse.push_back({indices[i], values[i], shapes[i]});
    }
    return CheckValueTypes(values);
  }

  absl::Status ReadDense() {
    const std::vector<Slot> values = Results("dense_values");
    const std::vector<Slot> lengths = Results("dense_lengths");
    const std::vector<Slot> defaults =
        SlotsOf(op_.inputs, attrs_, group_.prefix + "dense_defaults");
    const std::vector<Shape>& shapes = attrs_.List(group_.prefix + "dense_shapes").shapes;
    RETURN_IF_ERROR(CheckOneForEach(values.size(), shapes.size(), "dense shapes"));
    if (!lengths.empty()) {
      RETURN_IF_ERROR(CheckOneForEach(lengths.size(), values.size(), "dense types"));
    }
    for (size_t i = 0; i < values.size(); ++i) {
      DenseFeature& feature = group_.dense.emplace_back(values[i], shapes[i].Sizes(), false);
      // Only an Example, whose group has no prefix, may leave the first size open.
      feature.has_any_length =
          group_.prefix.empty() && !feature.item.empty() && feature.item[0] < 0;
      if (feature.has_any_length) feature.item.erase(feature.item.begin());
      if (!shapes[i].has_rank() || !CheckedByteSize(DType::kInt8, feature.item).ok()) {
        return Invalid("a dense feature cannot have the shape ", shapes[i]);
      }
      if (!defaults.empty()) feature.fallback = defaults[i];
      if (!lengths.empty()) feature.lengths = lengths[i];
    }
    return CheckValueTypes(values);
  }

  absl::Status ReadRagged() {
    const std::vector<Slot> values = Results("ragged_values");
    const std::vector<Slot> outer =
        Results(group_.has_steps ? "ragged_outer_splits" : "ragged_row_splits");
    const std::vector<Slot> inner = Results("ragged_inner_splits");
    RETURN_IF_ERROR(CheckOneForEach(values.size(), outer.size(), "ragged split types"));
    for (size_t i = 0; i < values.size(); ++i) {
      if (!IsIndex(outer[i].dtype)) {
        return Invalid("ragged splits must be i32 or i64, but are ", outer[i].dtype);
      }
      RaggedFeature& feature = group_.ragged.emplace_back(values[i], outer[i]);
      if (group_.has_steps) feature.step_splits = inner[i];
    }
    return CheckValueTypes(values);
  }

  const OpDef& op_;
  const AttrMap& attrs_;
  FeatureGroup group_;
};

// `records` is the shape of the serialized input.
void SetGroupShapes(ShapeContext& ctx, const FeatureGroup& group, const Shape& records) {
  auto set = [&](Slot slot, Shape shape) { ctx.output(slot.index).shape = std::move(shape); };
  const Dim sparse_rank = records.has_rank() ? records.rank() + (group.has_steps ? 2 : 1) : Dim();
  for (const SparseFeature& feature : group.sparse) {
    set(feature.indices, {Dim(), sparse_rank});
    set(feature.values, Shape::OfRank(1));
    set(feature.shape, {sparse_rank});
  }
  for (const DenseFeature& feature : group.dense) {
    if (!records.has_rank()) break;
    DimVector dims = records.dims();
    if (group.has_steps || feature.has_any_length) dims.emplace_back();
    dims.insert(dims.end(), feature.item.begin(), feature.item.end());
    set(feature.values, Shape(dims));
    if (feature.lengths) set(*feature.lengths, records);
  }
  for (const RaggedFeature& feature : group.ragged) {
    set(feature.values, Shape::OfRank(1));
    set(feature.record_splits, {records.rank() == 1 ? records[0] + 1 : Dim()});
    if (feature.step_splits) set(*feature.step_splits, Shape::OfRank(1));
  }
}

// Nothing if the op takes both scalars and vectors.
std::optional<int> RankOfRecords(const OpDef& op) {
  if (op.name.ends_with("V2")) return std::nullopt;
  return op.name.starts_with("ParseSingle") ? 0 : 1;
}

absl::Status ParseShape(ShapeContext& ctx) {
  Shape records = ctx.shape(0);
  if (records.has_rank()) {
    RETURN_IF_ERROR(CheckRankOfRecords(ctx.op(), records.rank()));
  } else if (const std::optional<int> rank = RankOfRecords(ctx.op())) {
    records = Shape::OfRank(*rank);
  }
  ASSIGN_OR_RETURN(const std::vector<FeatureGroup> groups, FeatureGroupsOf(ctx.op(), ctx.attrs()));
  for (const FeatureGroup& group : groups) SetGroupShapes(ctx, group, records);
  return absl::OkStatus();
}

}  // namespace

std::vector<Slot> SlotsOf(std::span<const ArgDef> arguments, const AttrMap& attrs,
                          std::string_view name) {
  std::vector<Slot> slots;
  int first = 0;
  for (const ArgDef& argument : arguments) {
    const int count = static_cast<int>(argument.Count(attrs));
    if (argument.name == name) {
      for (int i = 0; i < count; ++i) slots.push_back({first + i, argument.TypeOf(attrs, i)});
    }
    first += count;
  }
  return slots;
}

absl::StatusOr<std::vector<FeatureGroup>> FeatureGroupsOf(const OpDef& op, const AttrMap& attrs) {
  const bool is_sequence = absl::StrContains(op.name, "Sequence");
  std::vector<FeatureGroup> groups(is_sequence ? 2 : 1);
  ASSIGN_OR_RETURN(groups[0], GroupReader(op, attrs, is_sequence ? "context_" : "", false).Read());
  if (is_sequence) {
    ASSIGN_OR_RETURN(groups[1], GroupReader(op, attrs, "feature_list_", true).Read());
  }
  return groups;
}

absl::Status CheckRankOfRecords(const OpDef& op, int rank) {
  const std::optional<int> only = RankOfRecords(op);
  if (only ? rank == *only : rank <= 1) return absl::OkStatus();
  return Invalid("serialized must have rank ", only ? absl::StrCat(*only) : "0 or 1",
                 ", but has rank ", rank);
}

OpSpecs ExampleOps() {
  return {
      {"ParseExample", ParseShape},         {"ParseExampleV2", ParseShape},
      {"ParseSequenceExample", ParseShape}, {"ParseSequenceExampleV2", ParseShape},
      {"ParseSingleExample", ParseShape},   {"ParseSingleSequenceExample", ParseShape},
  };
}

}  // namespace graphopt
