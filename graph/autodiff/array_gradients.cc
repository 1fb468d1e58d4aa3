// Gradients of the ops that move elements, and of reads of variables.

#include <numeric>

#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

constexpr DType kInt32 = DType::kInt32;

// The op that undoes this one, on dy and the op's other inputs.
Terms Undo(const Backward& op, std::string_view inverse) {
  Terms inputs = op.xs();
  inputs[0] = op.dy();
  return {op.Like(inverse, inputs)};
}

// For any op whose results are copies of elements of the inputs `data`. It numbers those elements,
// runs the op on the numbers to learn where each one goes, and sums the gradients by number.
Terms Reroute(const Backward& op, const std::vector<int>& data) {
  Builder& b = op.builder();
  Terms inputs = op.xs();
  Terms counts;
  Term total = b.Int(0);
  for (const int i : data) {
    counts.push_back(CountOf(op.x(i)));
    inputs[i] = Reshape(Range(counts.back()) + total, ShapeOf(op.x(i)));
    total = total + counts.back();
  }
  const Term origins = op.Like(op.node().op().name, inputs);
  Terms sums;
  for (int port = 0; port < op.node().num_outputs(); ++port) {
    if (!op.HasDy(port)) continue;
    sums.push_back(Op("UnsortedSegmentSum", {op.dy(port), origins.Result(port), total}));
  }
  const Term parts =
      Op("SplitV", {AddN(sums), Op("Pack", counts), b.Int(0)}, {{"num_split", std::ssize(data)}});
  Terms dxs(inputs.size());
  for (int n = 0; n < std::ssize(data); ++n) {
    dxs[data[n]] = Reshape(parts.Result(n), ShapeOf(op.x(data[n])));
  }
  return dxs;
}

Terms IdentityGrad(const Backward& op) {
  Terms dxs(op.node().num_outputs());
  for (int port = 0; port < std::ssize(dxs); ++port) {
    if (op.HasDy(port)) dxs[port] = op.dy(port);
  }
  return dxs;
}

Terms SelfAdjointGrad(const Backward& op) { return Undo(op, op.node().op().name); }
Terms FirstInputMovesGrad(const Backward& op) { return Reroute(op, {0}); }

// Shapes and layouts.

Terms ReshapeGrad(const Backward& op) { return {Reshape(op.dy(), ShapeOf(op.x()))}; }
Terms BroadcastToGrad(const Backward& op) { return {op.SumTo(0, op.dy())}; }
Terms FillGrad(const Backward& op) { return {{}, op.SumTo(1, op.dy())}; }
Terms RollGrad(const Backward& op) { return {Op("Roll", {op.dy(), -op.x(1), op.x(2)})}; }
Terms SpaceToDepthGrad(const Backward& op) { return Undo(op, "DepthToSpace"); }
Terms DepthToSpaceGrad(const Backward& op) { return Undo(op, "SpaceToDepth"); }
Terms SpaceToBatchGrad(const Backward& op) { return Undo(op, "BatchToSpace"); }
Terms BatchToSpaceGrad(const Backward& op) { return Undo(op, "SpaceToBatch"); }
Terms SpaceToBatchNdGrad(const Backward& op) { return Undo(op, "BatchToSpaceND"); }
Terms BatchToSpaceNdGrad(const Backward& op) { return Undo(op, "SpaceToBatchND"); }

Terms TransposeGrad(const Backward& op) {
  const Term inverse = Op("InvertPermutation", {FromFront(op.x(1), op.x())});
  return {Op(op.node().op().name, {op.dy(), inverse})};
}

// Each axis is split into (copy, index), and the copies are summed.
Terms TileGrad(const Backward& op) {
  const Term pairs = Op("Pack", {Cast(op.x(1), kInt32), ShapeOf(op.x())}, {{"axis", 1}});
  const Term split = Reshape(op.dy(), Reshape(pairs, op.builder().Ints({-1})));
  return {Sum(split, 2 * Range(RankOf(op.x())))};
}

Terms TileGradGrad(const Backward& op) { return Undo(op, "Tile"); }

// Joining and splitting.

Terms ParallelConcatGrad(const Backward& op) {
  const int count = op.node().num_inputs();
  return Op("Split", {op.builder().Int(0), op.dy()}, {{"num_split", count}}).Results(count);
}

Terms PackGrad(const Backward& op) {
  const int count = op.node().num_inputs();
  return op.Like("Unpack", {op.dy()}, {{"num", count}}).Results(count);
}

Terms UnpackGrad(const Backward& op) { return {op.Like("Pack", op.dys())}; }

Terms SplitLike(const Backward& op, std::span<const Term> parts, Term given_axis) {
  const Term axis = FromFront(given_axis, op.dy());
  Terms sizes;
  for (const Term& part : parts)
    sizes.push_back(Op("GatherV2", {ShapeOf(part), axis, op.builder().Int(0)}));
  const int count = static_cast<int>(parts.size());
  return Op("SplitV", {op.dy(), Op("Pack", sizes), axis}, {{"num_split", count}}).Results(count);
}

Terms ConcatV2Grad(const Backward& op) {
  const Terms xs = op.xs();
  return SplitLike(op, std::span(xs).first(xs.size() - 1), xs.back());
}

Terms ConcatGrad(const Backward& op) {
  const Terms xs = op.xs();
  Terms dxs = SplitLike(op, std::span(xs).subspan(1), xs.front());
  dxs.insert(dxs.begin(), Term());
  return dxs;
}

Term Join(const Backward& op, Term axis) {
  Terms inputs = op.dys();
  if (inputs.size() == 1) return inputs[0];
  inputs.push_back(axis);
  return Op("ConcatV2", inputs);
}

Terms SplitGrad(const Backward& op) { return {{}, Join(op, op.x(0))}; }
Terms SplitVGrad(const Backward& op) { return {Join(op, op.x(2))}; }

// Slices and padding.

Terms SliceGrad(const Backward& op) {
  const Term before = Cast(op.x(1), kInt32);
  const Term after = ShapeOf(op.x()) - ShapeOf(op.dy()) - before;
  return {Op("Pad", {op.dy(), Op("Pack", {before, after}, {{"axis", 1}})})};
}

Terms PadGrad(const Backward& op) {
  const Term before = Op("Unpack", {Cast(op.x(1), kInt32)}, {{"num", 2}, {"axis", 1}});
  return {Op("Slice", {op.dy(), before, ShapeOf(op.x())})};
}

Terms PadV2Grad(const Backward& op) {
  const Term padding = Op("PadV2", {Op("ZerosLike", {op.x()}), op.x(1), Number(1, op.x())});
  return {PadGrad(op)[0], {}, op.SumTo(2, padding * op.dy())};
}

Terms MirrorPadGrad(const Backward& op) { return Undo(op, "MirrorPadGrad"); }
Terms MirrorPadGradGrad(const Backward& op) { return Undo(op, "MirrorPad"); }

Terms StridedSliceGrad(const Backward& op) {
  const Term sizes = Cast(ShapeOf(op.x()), op.x(1).dtype());
  return {op.Like("StridedSliceGrad", {sizes, op.x(1), op.x(2), op.x(3), op.dy()})};
}

Terms StridedSliceUpdateGrad(const Backward& op) { return Reroute(op, {0, 4}); }

Terms StridedSliceGradGrad(const Backward& op) {
  return {{}, {}, {}, {}, op.Like("StridedSlice", {op.dy(), op.x(1), op.x(2), op.x(3)})};
}

// Gather and scatter. The gradients are dense.

Terms GatherRowsGrad(const Backward& op) {
  return {Op("UnsortedSegmentSum", {op.dy(), op.x(1), SizeOf(op.x(), 0)})};
}

Terms GatherV2Grad(const Backward& op) {
  const Tensor* axis = op.x(2).value.constant();
  const bool takes_rows = axis != nullptr && axis->Integers() == Dims{0};
  return takes_rows && op.attrs().Int("batch_dims") == 0 ? GatherRowsGrad(op) : Reroute(op, {0});
}

Terms GatherNdGrad(const Backward& op) {
  return {Op("ScatterNd", {op.x(1), op.dy(), Cast(ShapeOf(op.x()), op.x(1).dtype())})};
}

Terms ScatterNdGrad(const Backward& op) { return {{}, Op("GatherNd", {op.dy(), op.x()})}; }
Terms TensorScatterUpdateGrad(const Backward& op) { return Reroute(op, {0, 2}); }
Terms OneHotGrad(const Backward& op) { return Reroute(op, {2, 3}); }

Terms TensorScatterAddGrad(const Backward& op) {
  return {op.dy(), {}, Op("GatherNd", {op.dy(), op.x(1)})};
}

Terms TensorScatterSubGrad(const Backward& op) {
  return {op.dy(), {}, -Op("GatherNd", {op.dy(), op.x(1)})};
}

Term GradientOfUpdatedRows(const Backward& op) {
  const Term rows = Op("FloorMod", {op.x(1), SizeOf(op.x(), 0)});
  return Op("GatherV2", {op.dy(), rows, op.builder().Int(0)});
}

Terms InplaceAddGrad(const Backward& op) { return {op.dy(), {}, GradientOfUpdatedRows(op)}; }
Terms InplaceSubGrad(const Backward& op) { return {op.dy(), {}, -GradientOfUpdatedRows(op)}; }

// Of rows with one index the last is kept. A row that no index names is zero, which is no copy, so
// its gradient must not reach element 0.
Terms DynamicStitchGrad(const Backward& op) {
  const int count = op.node().num_inputs() / 2;
  Terms ones = op.xs();
  for (int i = count; i < 2 * count; ++i) ones[i] = Op("OnesLike", {ones[i]});
  std::vector<int> data(count);
  std::iota(data.begin(), data.end(), count);
  Node& node = *op.y().value.node;
  return Reroute(Backward(op.builder(), node, {op.dy() * Op("DynamicStitch", ones)}), data);
}

// Diagonals.

Terms DiagGrad(const Backward& op) { return Undo(op, "DiagPart"); }
Terms DiagPartGrad(const Backward& op) { return Undo(op, "Diag"); }
Terms MatrixDiagGrad(const Backward& op) { return Undo(op, "MatrixDiagPart"); }
Terms PaddedMatrixDiagGrad(const Backward& op) { return Reroute(op, {0, 4}); }
Terms PaddedMatrixDiagPartGrad(const Backward& op) { return Reroute(op, {0, 2}); }
Terms MatrixSetDiagGrad(const Backward& op) { return Reroute(op, {0, 1}); }

// Variables. The gradient of a handle is that of the variable's value.

Terms ResourceGatherGrad(const Backward& op) {
  Builder& b = op.builder();
  if (op.attrs().Int("batch_dims") != 0) {
    return {b.Fail(absl::UnimplementedError("it has no gradient unless batch_dims is 0"))};
  }
  const Term rows = Op("GatherV2", {Op("VariableShape", {op.x()}), b.Int(0), b.Int(0)});
  return {Op("UnsortedSegmentSum", {op.dy(), op.x(1), rows})};
}

}  // namespace

GradientRules ArrayGradients() {
  // clang-format off
  return {
      {"CheckNumerics", SelfAdjointGrad}, {"EnsureShape", IdentityGrad}, {"Identity", IdentityGrad},
      {"IdentityN", IdentityGrad}, {"PlaceholderWithDefault", IdentityGrad}, {"Snapshot", IdentityGrad},
      {"CheckNumericsV2", SelfAdjointGrad}, {"DeepCopy", IdentityGrad},
      {"GuaranteeConst", IdentityGrad}, {"Print", IdentityGrad},

      {"BatchToSpace", BatchToSpaceGrad}, {"BatchToSpaceND", BatchToSpaceNdGrad},
      {"BroadcastTo", BroadcastToGrad}, {"Reverse", SelfAdjointGrad},
      {"ConjugateTranspose", TransposeGrad}, {"DepthToSpace", DepthToSpaceGrad},
      {"ExpandDims", ReshapeGrad}, {"Fill", FillGrad}, {"Reshape", ReshapeGrad},
      {"ReverseSequence", SelfAdjointGrad}, {"ReverseV2", SelfAdjointGrad}, {"Roll", RollGrad},
      {"SpaceToBatch", SpaceToBatchGrad}, {"SpaceToBatchND", SpaceToBatchNdGrad},
      {"SpaceToDepth", SpaceToDepthGrad}, {"Squeeze", ReshapeGrad}, {"Tile", TileGrad},
      {"TileGrad", TileGradGrad}, {"Transpose", TransposeGrad},

      {"Concat", ConcatGrad}, {"ConcatV2", ConcatV2Grad}, {"Pack", PackGrad}, {"Split", SplitGrad},
      {"ParallelConcat", ParallelConcatGrad}, {"SplitV", SplitVGrad}, {"Unpack", UnpackGrad},

      {"MirrorPad", MirrorPadGrad}, {"MirrorPadGrad", MirrorPadGradGrad}, {"Pad", PadGrad},
      {"PadV2", PadV2Grad}, {"Slice", SliceGrad}, {"StridedSlice", StridedSliceGrad},
      {"StridedSliceGrad", StridedSliceGradGrad},
      {"TensorStridedSliceUpdate", StridedSliceUpdateGrad},

      {"DynamicPartition", FirstInputMovesGrad}, {"DynamicStitch", DynamicStitchGrad},
      {"Gather", GatherRowsGrad}, {"GatherNd", GatherNdGrad}, {"GatherV2", GatherV2Grad},
      {"OneHot", OneHotGrad}, {"ParallelDynamicStitch", DynamicStitchGrad},
      {"ScatterNd", ScatterNdGrad},
      {"TensorScatterAdd", TensorScatterAddGrad}, {"TensorScatterSub", TensorScatterSubGrad},
      {"TensorScatterUpdate", TensorScatterUpdateGrad}, {"InplaceUpdate", TensorScatterUpdateGrad},
      {"InplaceAdd", InplaceAddGrad}, {"InplaceSub", InplaceSubGrad},
      {"ScatterNdNonAliasingAdd", TensorScatterAddGrad},

      {"Diag", DiagGrad}, {"DiagPart", DiagPartGrad}, {"MatrixBandPart", SelfAdjointGrad},
      {"MatrixDiag", MatrixDiagGrad}, {"MatrixDiagPart", FirstInputMovesGrad},
      {"MatrixDiagPartV3", PaddedMatrixDiagPartGrad}, {"MatrixDiagV3", PaddedMatrixDiagGrad},
      {"MatrixDiagPartV2", PaddedMatrixDiagPartGrad}, {"MatrixDiagV2", PaddedMatrixDiagGrad},
      {"MatrixSetDiag", MatrixSetDiagGrad}, {"MatrixSetDiagV2", MatrixSetDiagGrad},
      {"MatrixSetDiagV3", MatrixSetDiagGrad},

      {"ReadVariableOp", IdentityGrad}, {"ResourceGather", ResourceGatherGrad},
  };
  // clang-format on
}

}  // namespace graphopt::autodiff
