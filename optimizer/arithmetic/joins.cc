// Ops that join tensors, and those that take them apart.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/ops/slicing.h"
#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {
namespace {

constexpr Decline kOtherAxis{"the axes differ, or are unknown"};

std::span<const Value> PartsOf(const Node& concat) {
  return concat.inputs().first(concat.num_inputs() - 1);
}

std::optional<int> ConcatAxis(const Node& concat) {
  return AxisOf(concat.inputs().back(), concat.type().shape);
}

Value WholeOf(const Node& split) { return split.input(split.Is("Split") ? 1 : 0); }

std::optional<int> SplitAxis(const Node& split) {
  return AxisOf(split.input(split.Is("Split") ? 0 : 2), WholeOf(split).shape());
}

Value EmitConcat(Patch& patch, std::vector<Value> parts, std::string_view role = {}) {
  if (parts.size() == 1) return parts[0];
  parts.push_back(patch.root().inputs().back());
  return patch.Emit("ConcatV2", parts, {}, role);
}

// Whether they agree in all sizes but those of `axis`.
bool FitTogether(std::span<const Value> parts, int axis) {
  auto across = [&](Value part) {
    Shape shape = part.shape();
    if (shape.rank() > axis) shape[axis] = 0;
    return shape;
  };
  return std::ranges::all_of(
      parts, [&](Value part) { return ProvablyEqual(across(part), across(parts[0])); });
}

bool AreAllResultsOf(std::span<const Value> values, Node& node) {
  return std::ssize(values) == node.num_outputs() && std::ranges::equal(values, ResultsOf(node)) &&
         IsTransparent(node);
}

Outcome MergeConcats(const Match& m, Patch& patch) {
  const std::optional<int> axis = ConcatAxis(m.root());
  auto is_alike = [&](const Node& node) {
    return node.Is("ConcatV2") && axis && ConcatAxis(node) == axis;
  };
  std::optional<std::vector<Value>> parts = Flatten(patch, is_alike, PartsOf);
  if (!parts) return kNoMatch;
  return EmitConcat(patch, *std::move(parts));
}

Outcome RemoveEmptyConcatPart(const Match& m, Patch& patch) {
  const std::optional<int> axis = ConcatAxis(m.root());
  if (!axis) return kNoMatch;
  const std::span<const Value> all = PartsOf(m.root());
  std::vector<Value> parts(all.begin(), all.end());
  const size_t dropped = std::erase_if(
      parts, [&](Value part) { return part.shape().rank() > *axis && part.shape()[*axis].Is(0); });
  if (dropped == 0 || parts.empty()) return kNoMatch;
  if (!FitTogether(all, *axis)) return Decline{"it checks the shapes"};
  return EmitConcat(patch, std::move(parts));
}

Outcome FoldConcatConstants(const Match& m, Patch& patch) {
  const std::span<const Value> all = PartsOf(m.root());
  const Tensor* axis = m.root().inputs().back().constant();
  // One that others use would be stored twice.
  auto is_foldable = [&](Value part) {
    return part.constant() != nullptr &&
           (part.constant()->size() <= ValueType::kMaxElements || patch.HasOneUse(part));
  };
  std::vector<Value> parts;
  for (auto next = all.begin(); axis != nullptr && next != all.end();) {
    const auto end = std::find_if_not(next, all.end(), is_foldable);
    if (end - next < 2) {
      parts.push_back(*next++);
      continue;
    }
    std::vector<Tensor> constants;
    for (; next != end; ++next) constants.push_back(*next->constant());
    constants.push_back(*axis);
    const std::optional<Value> joined = patch.EmitFolded("ConcatV2", constants, "constants");
    if (!joined) return Decline{"it fails, which is for a run to report"};
    parts.push_back(*joined);
  }
  if (parts.empty() || parts.size() == all.size()) return kNoMatch;
  return EmitConcat(patch, std::move(parts));
}

Outcome RemoveSingleSplit(const Match& m, Patch& /*patch*/) {
  if (m.root().num_outputs() != 1) return kNoMatch;
  if (!SplitAxis(m.root()) || (m.root().Is("SplitV") && !CannotFail(m.root())))
    return Decline{"it checks the shape"};
  return WholeOf(m.root());
}

Outcome CancelConcatOfSplit(const Match& m, Patch& patch) {
  Node& split = *m[kX].node;
  if ((!split.Is("Split") && !split.Is("SplitV")) || !AreAllResultsOf(PartsOf(m.root()), split))
    return kNoMatch;
  const std::optional<int> axis = SplitAxis(split);
  if (!axis || axis != ConcatAxis(m.root())) return kOtherAxis;
  const bool has_known_sizes = split.Is("Split") || split.input(1).constant() != nullptr;
  if (!WholeOf(split).shape()[*axis].known() || !has_known_sizes)
    return Decline{"the split may fail"};
  patch.Absorb(split);
  return WholeOf(split);
}

Outcome CancelSplitOfConcat(const Match& m, Patch& patch) {
  const Node& split = m.root();
  const Node* concat = patch.LookThrough(WholeOf(split), "ConcatV2");
  if (concat == nullptr || std::ssize(PartsOf(*concat)) != split.num_outputs()) return kNoMatch;
  const std::span<const Value> parts = PartsOf(*concat);
  const std::optional<int> axis = SplitAxis(split);
  if (!axis || axis != ConcatAxis(*concat)) return kOtherAxis;
  for (int port = 0; port < split.num_outputs(); ++port) {
    if (!ProvablyEqual(parts[port].shape(), split.type(port).shape))
      return Decline{"it may cut elsewhere"};
  }
  if (!FitTogether(parts, *axis)) return Decline{"it checks the shapes"};
  return Results(parts.begin(), parts.end());
}

bool StackAlike(const Node& pack, const Node& unpack) {
  const std::optional<int> axis = AxisOf(pack.attrs().Int("axis"), pack.type().shape);
  return axis && axis == AxisOf(unpack.attrs().Int("axis"), unpack.input(0).shape());
}

Outcome CancelUnpackOfPack(const Match& m, Patch& /*patch*/) {
  const Node& pack = *m[kInner].node;
  if (!StackAlike(pack, m.root())) return kOtherAxis;
  if (!HaveOneShape(pack.inputs())) return Decline{"it checks the shapes"};
  return Results(pack.inputs().begin(), pack.inputs().end());
}

Outcome CancelPackOfUnpack(const Match& m, Patch& /*patch*/) {
  Node& unpack = *m[kInner].node;
  if (!AreAllResultsOf(m.root().inputs(), unpack)) return Decline{"it drops or moves a part"};
  if (!StackAlike(m.root(), unpack)) return kOtherAxis;
  if (!ProvablyEqual(m[kX].shape(), m.root().type().shape))
    return Decline{"it checks the number of parts"};
  return m[kX];
}

// The one index that a slice takes along `axis`, if it takes all of the other axes.
std::optional<int64_t> IndexTaken(const Node& slice, int axis) {
  const Shape& shape = slice.input(0).shape();
  const std::optional<Dims> begin = IntegersOf(slice.input(1));
  const std::optional<Dims> end = IntegersOf(slice.input(2));
  const std::optional<Dims> strides = IntegersOf(slice.input(3));
  if (!begin || !end || !strides) return std::nullopt;
  // An unknown size stands in as a huge one, of which only a mask takes everything.
  constexpr int64_t kHuge = std::numeric_limits<int64_t>::max() / 4;
  Dims sizes = shape.Sizes();
  std::ranges::replace(sizes, -1, kHuge);
  const auto axes = StridedSliceAxes(slice.attrs(), sizes, *begin, *end, *strides);
  if (!axes.ok() || (*axes)[axis].size != 1) return std::nullopt;
  for (int other = 0; other < shape.rank(); ++other) {
    if (other != axis && ((*axes)[other].size != sizes[other] || (*axes)[other].stride != 1))
      return std::nullopt;
  }
  return (*axes)[axis].begin;
}

Value EmitExpanded(Patch& patch, Value part, int64_t axis) {
  return patch.Emit("ExpandDims",
                    {part, patch.EmitScalar(DType::kInt32, static_cast<double>(axis), "axis")});
}

Outcome RemoveSliceOfPack(const Match& m, Patch& patch) {
  constexpr Decline kNotOnePart{"it may not take just one of the parts"};
  const Node& pack = *m[kInner].node;
  const std::optional<int> axis = AxisOf(pack.attrs().Int("axis"), pack.type().shape);
  const std::optional<int64_t> index = axis ? IndexTaken(m.root(), *axis) : std::nullopt;
  if (!index || !HaveOneShape(pack.inputs())) return kNotOnePart;
  const Value part = pack.input(static_cast<int>(*index));
  const Shape& shape = m.root().type().shape;
  const Value result =
      shape.rank() == part.shape().rank() ? part : EmitExpanded(patch, part, *axis);
  return ProvablyEqual(result.shape(), shape) ? Outcome(result) : kNotOnePart;
}

Outcome ReplaceSinglePack(const Match& m, Patch& patch) {
  if (m.root().num_inputs() != 1) return kNoMatch;
  if (m[kX].shape().rank() < 1) return Decline{"it may pack a size, which is as cheap as it is"};
  return EmitExpanded(patch, m[kX], m.root().attrs().Int("axis"));
}

bool IsSameUnary(const Node& a, const Node& b) {
  return &a.op() == &b.op() && a.Has(Trait::kElementwise) && a.num_inputs() == 1 &&
         a.attrs() == b.attrs() && IsTransparent(a);
}

Outcome HoistUnaryOutOfConcat(const Match& m, Patch& patch) {
  const Node& first = *m[kInner].node;
  std::vector<Value> parts;
  for (const Value part : PartsOf(m.root())) {
    if (!IsSameUnary(*part.node, first)) return kNoMatch;
    if (!patch.HasOneUse(part)) return kShared;
    const Node& source = *parts.emplace_back(part.node->input(0)).node;
    if (source.Is("BiasAdd") ||
        source.Has(Trait::kProduct | Trait::kConvolution | Trait::kBatchNorm)) {
      return Decline{"the op is free at the end of a layer"};
    }
    patch.Absorb(*part.node);
  }
  if (!IsCommonNumber(parts[0].dtype())) return kNoKernel;
  const Value joined = EmitConcat(patch, std::move(parts), "joined");
  return patch.Emit(first.op().name, {joined}, first.attrs());
}

// Each part's op is rewritten by itself, and the copies of the split are then merged.
Outcome HoistUnaryAboveSplit(const Match& m, Patch& patch) {
  constexpr int kMostParts = 16;
  const Node& node = m.root();
  const Value part = m[kX];
  Node& split = *part.node;
  if ((!split.Is("Split") && !split.Is("SplitV")) || node.num_inputs() != 1 ||
      !IsTransparent(split) || split.num_outputs() > kMostParts ||
      node.type().dtype != part.dtype()) {
    return kNoMatch;
  }
  auto does_the_same = [&](Use use) { return IsSameUnary(*use.user, node); };
  const std::span<const Use> whole_uses = WholeOf(split).node->uses();
  const bool has_begun = std::ranges::any_of(
      whole_uses.first(std::min<size_t>(whole_uses.size(), 2 * kMostParts)),
      [&](Use use) { return does_the_same(use) && use.user->input(0) == WholeOf(split); });
  const bool is_on_all = std::ssize(split.uses()) == split.num_outputs() &&
                         std::ranges::all_of(split.uses(), does_the_same);
  if (patch.IsKept(split) || (!has_begun && !is_on_all))
    return Decline{"not every part gets the same op"};
  patch.Absorb(split);
  std::vector<Value> inputs(split.inputs().begin(), split.inputs().end());
  inputs[split.Is("Split") ? 1 : 0] =
      patch.Emit(node.op().name, {WholeOf(split)}, node.attrs(), "whole");
  return patch.Emit("Identity", {patch.EmitLike(split, inputs).node->output(part.port)});
}

OpSet Splits() { return {"Split", "SplitV"}; }

}  // namespace

Rules JoinRules() {
  using enum Numerics;
  return {
      {"CancelConcatOfSplit", kExact, "A concatenation of all parts of a split is the whole.",
       Op("ConcatV2", {kX}), CancelConcatOfSplit},
      {"MergeConcats", kExact, "Nested concatenations along one axis become one.", Op("ConcatV2"),
       MergeConcats},
      {"RemoveEmptyConcatPart", kExact, "A concatenation drops its empty parts.", Op("ConcatV2"),
       RemoveEmptyConcatPart},
      {"FoldConcatConstants", kExact, "Constant parts next to each other become one.",
       Op("ConcatV2"), FoldConcatConstants},
      {"HoistUnaryOutOfConcat", kExact,
       "An op that every part has runs once, after the concatenation.",
       Op("ConcatV2", {Op(Trait::kElementwise).As(kInner)}), HoistUnaryOutOfConcat},
      {"RemoveSingleSplit", kExact, "A split into one part goes.", Op(Splits()), RemoveSingleSplit},
      {"CancelSplitOfConcat", kExact, "A split at the seams of a concatenation gives its parts.",
       Op(Splits()), CancelSplitOfConcat},
      {"HoistUnaryAboveSplit", kExact, "An op that every part gets runs once, before the split.",
       Op(Trait::kElementwise, {kX}), HoistUnaryAboveSplit},
      {"CancelUnpackOfPack", kExact, "An Unpack of a Pack gives its parts.",
       Op("Unpack", {Op("Pack").As(kInner)}), CancelUnpackOfPack},
      {"CancelPackOfUnpack", kExact, "A Pack of all results of an Unpack is the whole.",
       Op("Pack", {Op("Unpack", {kX}).As(kInner)}), CancelPackOfUnpack},
      {"ReplaceSinglePack", kExact, "A Pack of one tensor is an ExpandDims, which copies nothing.",
       Op("Pack", {kX}), ReplaceSinglePack},
      {"RemoveSliceOfPack", kExact, "A StridedSlice of one part of a Pack is that part.",
       Op("StridedSlice", {Op("Pack").As(kInner)}), RemoveSliceOfPack},
  };
}

}  // namespace graphopt
