// Ops that move blocks of space to the depth or the batch, and back.

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status DepthBlockShape(ShapeContext& ctx, bool to_depth) {
  ASSIGN_OR_RETURN(const bool channels_first, IsChannelsFirst(ctx.attrs()));
  ASSIGN_OR_RETURN(Shape shape, ctx.ShapeOfRank(0, 4));
  const int64_t block = ctx.attrs().Int("block_size");
  if (block < 2) return Invalid("block_size must be 2 or more, but is ", block);
  ASSIGN_OR_RETURN(const Dim area, MultiplySizes(block, block));
  Dim& depth = shape[channels_first ? 1 : 3];
  ASSIGN_OR_RETURN(depth,
                   to_depth ? MultiplySizes(depth, area) : DivideSize(depth, area, "the depth"));
  for (const int axis : {0, 1}) {
    Dim& size = shape[axis + (channels_first ? 2 : 1)];
    ASSIGN_OR_RETURN(size, to_depth
                               ? DivideSize(size, block, axis == 0 ? "the height" : "the width")
                               : MultiplySizes(size, block));
  }
  return ctx.SetShape(std::move(shape));
}

absl::Status SpaceToDepthShape(ShapeContext& ctx) { return DepthBlockShape(ctx, true); }
absl::Status DepthToSpaceShape(ShapeContext& ctx) { return DepthBlockShape(ctx, false); }

// The number of elements in a block.
absl::StatusOr<Dim> BlockVolume(const DimVector& block) {
  constexpr int kMaxBlockedAxes = 4;  // As in TensorFlow.
  int blocked_axes = 0;
  Dim volume = 1;
  for (const Dim size : block) {
    if (size.known() && size.value() < 1) return Invalid("block_shape has the size ", size);
    if (size.known() && size.value() > 1 && ++blocked_axes > kMaxBlockedAxes) {
      return Invalid("block_shape has more than ", kMaxBlockedAxes, " sizes above 1");
    }
    ASSIGN_OR_RETURN(volume, MultiplySizes(volume, size));
  }
  return volume;
}

absl::StatusOr<Dim> PaddedBlockCount(Dim size, Dim block, Margin padding) {
  ASSIGN_OR_RETURN(size, AddSizes(size, padding.before));
  ASSIGN_OR_RETURN(size, AddSizes(size, padding.after));
  return DivideSize(size, block, "a padded size");
}

absl::StatusOr<Dim> CroppedSize(Dim blocks, Dim block, Margin crop) {
  ASSIGN_OR_RETURN(const Dim size, MultiplySizes(blocks, block));
  ASSIGN_OR_RETURN(const Dim cropped, AddSizes(crop.before, crop.after));
  if (!cropped.known()) return Dim();
  if (size.known() && cropped.value() > size.value()) {
    return Invalid("cannot crop ", cropped, " elements from a size of ", size);
  }
  return size + -cropped.value();
}

// The older ops, of two inputs, take square blocks of images.
absl::StatusOr<std::optional<DimVector>> BlockSizes(ShapeContext& ctx) {
  if (ctx.num_inputs() > 2) return VectorArgument(ctx, 1);
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 4).status());
  const int64_t block = ctx.attrs().Int("block_size");
  if (block < 2) return Invalid("block_size must be 2 or more, but is ", block);
  return DimVector{block, block};
}

absl::Status BatchBlockShape(ShapeContext& ctx, bool to_batch) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> block, BlockSizes(ctx));
  Shape shape = ctx.shape(0);
  if (!shape.has_rank()) return absl::OkStatus();
  if (!block) return ctx.SetShape(Shape::OfRank(shape.rank()));
  const int count = static_cast<int>(block->size());
  RETURN_IF_ERROR(CheckRankAtLeast(ctx, 0, count + 1));
  ASSIGN_OR_RETURN(const std::vector<Margin> margins,
                   MarginsArgument(ctx, ctx.num_inputs() - 1, count));
  ASSIGN_OR_RETURN(const Dim volume, BlockVolume(*block));
  ASSIGN_OR_RETURN(shape[0], to_batch ? MultiplySizes(shape[0], volume)
                                      : DivideSize(shape[0], volume, "the batch size"));
  const auto resize = to_batch ? PaddedBlockCount : CroppedSize;
  for (int i = 0; i < count; ++i) {
    ASSIGN_OR_RETURN(shape[i + 1], resize(shape[i + 1], (*block)[i], margins[i]));
  }
  return ctx.SetShape(std::move(shape));
}

absl::Status SpaceToBatchShape(ShapeContext& ctx) { return BatchBlockShape(ctx, true); }
absl::Status BatchToSpaceShape(ShapeContext& ctx) { return BatchBlockShape(ctx, false); }

}  // namespace

OpSpecs BlockOps() {
  return {
      {"SpaceToDepth", SpaceToDepthShape, Trait::kCompilable | Trait::kRearranges},
      {"DepthToSpace", DepthToSpaceShape, Trait::kCompilable | Trait::kRearranges},
      {"SpaceToBatch", SpaceToBatchShape, Trait::kCompilable},
      {"BatchToSpace", BatchToSpaceShape, Trait::kCompilable | Trait::kRearranges},
      {"SpaceToBatchND", SpaceToBatchShape, Trait::kCompilable},
      {"BatchToSpaceND", BatchToSpaceShape, Trait::kCompilable | Trait::kRearranges},
  };
}

}  // namespace graphopt
