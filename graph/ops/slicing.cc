#include "graph/ops/slicing.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// What a StridedSlice asks of one input axis. The default takes all of it.
struct AxisRequest {
  std::optional<Dim> begin;  // Absent if masked.
  std::optional<Dim> end;
  Dim stride = 1;
  bool shrink = false;
};

// A StridedSlice with its masks spelt out.
struct SliceRequest {
  static constexpr int kNewAxis = -1;

  void Add(const AxisRequest& axis) {
    if (!axis.shrink) result_axes.push_back(static_cast<int>(input_axes.size()));
    input_axes.push_back(axis);
  }

  std::vector<AxisRequest> input_axes;
  std::vector<int> result_axes;  // An input axis, or kNewAxis.
};

absl::StatusOr<SliceRequest> ExpandMasks(const AttrMap& attrs, int rank, const DimVector& begin,
                                         const DimVector& end, const DimVector& strides) {
  constexpr int kMaskBits = 32;
  const int count = static_cast<int>(strides.size());
  if (begin.size() != count || end.size() != count || count >= kMaskBits) {
    return Invalid("begin, end and strides must have one length below ", kMaskBits, ", but have ",
                   begin.size(), ", ", end.size(), " and ", count, " elements");
  }
  if (std::popcount(static_cast<uint32_t>(attrs.Int("ellipsis_mask"))) > 1) {
    return Invalid("there is more than one ellipsis");
  }
  auto masked = [&](std::string_view mask, int i) { return ((attrs.Int(mask) >> i) & 1) != 0; };
  int indexed = 0;
  for (int i = 0; i < count; ++i) {
    if (!masked("ellipsis_mask", i) && !masked("new_axis_mask", i)) ++indexed;
  }
  if (indexed > rank) return Invalid(indexed, " axes are indexed, but input has rank ", rank);
  SliceRequest request;
  for (int i = 0; i < count; ++i) {
    if (masked("ellipsis_mask", i)) {
      for (int whole = indexed; whole < rank; ++whole) request.Add({});
    } else if (masked("new_axis_mask", i)) {
      request.result_axes.push_back(SliceRequest::kNewAxis);
    } else {
      AxisRequest axis{.stride = strides[i], .shrink = masked("shrink_axis_mask", i)};
      if (axis.shrink || !masked("begin_mask", i)) axis.begin = begin[i];
      if (!axis.shrink && !masked("end_mask", i)) axis.end = end[i];
      request.Add(axis);
    }
  }
  while (std::ssize(request.input_axes) < rank) request.Add({});
  return request;
}

bool IsKnown(const AxisRequest& request) {
  return request.begin.value_or(0).known() && request.end.value_or(0).known() &&
         request.stride.known();
}

// For a known request.
absl::StatusOr<SliceAxis> Resolve(const AxisRequest& request, int64_t size) {
  const int64_t stride = request.stride.value();
  if (stride == 0) return Invalid("a stride is 0");
  auto from_front = [&](Dim index) { return index.value() + (index.value() < 0 ? size : 0); };
  if (request.shrink) {
    if (stride < 0) return Invalid("a single index cannot have a negative stride");
    const int64_t index = from_front(*request.begin);
    if (index < 0 || index >= size) {
      return Invalid("index ", *request.begin, " is out of bounds for an axis of size ", size);
    }
    return SliceAxis{index, 1, 1};
  }
  const bool forward = stride > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = low + size;
  auto bound = [&](std::optional<Dim> index, int64_t whole) {
    return index ? std::clamp(from_front(*index), low, high) : whole;
  };
  const int64_t begin = bound(request.begin, forward ? low : high);
  const int64_t end = bound(request.end, forward ? high : low);
  const int64_t span = forward ? end - begin : begin - end;
  if (span <= 0) return SliceAxis{0, 1, 0};
  const int64_t count = std::abs((span - 1) / stride) + 1;
  return SliceAxis{begin, count > 1 ? stride : 1, count};
}

absl::StatusOr<Dim> SlicedSize(const AxisRequest& request, Dim size) {
  if (IsKnown(request) && size.known()) {
    ASSIGN_OR_RETURN(const SliceAxis axis, Resolve(request, size.value()));
    return Dim(axis.size);
  }
  const bool all_forward = request.stride.Is(1) && request.begin.value_or(0).Is(0) &&
                           (!request.end || ProvablyEqual(*request.end, size));
  const bool all_backward = request.stride.Is(-1) && !request.begin && !request.end;
  return all_forward || all_backward ? size : Dim();
}

void FollowSlice(ShapeContext& ctx, const SliceAxis& axis) {
  const std::optional<DimVector> elements = ctx.ElementsToFollow(0);
  if (!elements) return;
  DimVector taken;
  for (int64_t i = 0; i < axis.size; ++i) {
    taken.push_back((*elements)[axis.begin + (i * axis.stride)]);
  }
  ctx.SetElements(0, std::move(taken));
}

// The shape of the slice that inputs 1 to 3 take of `input`. `request` is set if its rank is known.
absl::StatusOr<Shape> SlicedShape(ShapeContext& ctx, const Shape& input, SliceRequest& request) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> begin, VectorArgument(ctx, 1));
  ASSIGN_OR_RETURN(const std::optional<DimVector> end, VectorArgument(ctx, 2));
  ASSIGN_OR_RETURN(const std::optional<DimVector> strides, VectorArgument(ctx, 3));
  if (!input.has_rank() || !begin || !end || !strides) return Shape();
  ASSIGN_OR_RETURN(request, ExpandMasks(ctx.attrs(), input.rank(), *begin, *end, *strides));
  DimVector sizes(input.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    ASSIGN_OR_RETURN(sizes[axis], SlicedSize(request.input_axes[axis], input[axis]));
  }
  DimVector dims;
  for (const int axis : request.result_axes) {
    dims.push_back(axis == SliceRequest::kNewAxis ? Dim(1) : sizes[axis]);
  }
  return Shape(std::move(dims));
}

absl::Status StridedSliceShape(ShapeContext& ctx) {
  const Shape& input = ctx.shape(0);
  SliceRequest request;
  ASSIGN_OR_RETURN(ctx.output(0).shape, SlicedShape(ctx, input, request));
  if (request.input_axes.size() == 1 && input[0].known() && IsKnown(request.input_axes[0])) {
    ASSIGN_OR_RETURN(const SliceAxis axis, Resolve(request.input_axes[0], input[0].value()));
    FollowSlice(ctx, axis);
  }
  return absl::OkStatus();
}

absl::Status StridedSliceGradShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 1).status());
  ASSIGN_OR_RETURN(Shape whole, ShapeArgument(ctx, 0));
  SliceRequest request;
  ASSIGN_OR_RETURN(const Shape slice, SlicedShape(ctx, whole, request));
  if (!Unify(slice, ctx.shape(4))) {
    return Invalid("dy has shape ", ctx.shape(4), ", but the slice has shape ", slice);
  }
  return ctx.SetShape(std::move(whole));
}

absl::Status StridedSliceUpdateShape(ShapeContext& ctx) {
  SliceRequest request;
  ASSIGN_OR_RETURN(const Shape slice, SlicedShape(ctx, ctx.shape(0), request));
  const Shape& value = ctx.shape(4);
  if (!slice.has_rank() || slice.ElementCount().Is(0)) return UnchangedShape(ctx);
  for (int axis = -value.rank(); axis < 0; ++axis) {
    if (!Unify(value[axis], 1) && (-axis > slice.rank() || !Unify(value[axis], slice[axis]))) {
      return Invalid("cannot broadcast value from ", value, " to the slice's shape ", slice);
    }
  }
  return UnchangedShape(ctx);
}

// The size of a Slice along `axis`. A `size` of -1 takes the rest.
absl::StatusOr<Dim> SliceSize(int axis, Dim whole, Dim begin, Dim size) {
  auto least = [](Dim dim) { return dim.known() ? dim.value() : 0; };
  const bool negative = least(begin) < 0 || least(size) < -1;
  if (negative ||
      (whole.known() && std::max<int64_t>(least(size), 0) > whole.value() - least(begin))) {
    return Invalid("begin ", begin, " and size ", size, " do not fit axis ", axis,
                   ", whose size is ", whole);
  }
  if (!size.Is(-1)) return size;
  return begin.known() ? whole + -begin.value() : Dim();
}

absl::Status SliceShape(ShapeContext& ctx) {
  Shape result = ctx.shape(0);
  if (!result.has_rank()) {
    ASSIGN_OR_RETURN(const std::optional<DimVector> sizes, VectorArgument(ctx, 2));
    if (!sizes || sizes->size() > kMaxRank) return absl::OkStatus();
    result = Shape::OfRank(static_cast<int>(sizes->size()));
  }
  ASSIGN_OR_RETURN(const DimVector begin, PerAxisArgument(ctx, 1, result.rank()));
  ASSIGN_OR_RETURN(const DimVector size, PerAxisArgument(ctx, 2, result.rank()));
  for (int axis = 0; axis < result.rank(); ++axis) {
    ASSIGN_OR_RETURN(result[axis], SliceSize(axis, result[axis], begin[axis], size[axis]));
  }
  ctx.output(0).shape = result;
  if (result.rank() == 1 && result[0].known() && begin[0].known()) {
    FollowSlice(ctx, {begin[0].value(), 1, result[0].value()});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<SliceAxis>> StridedSliceAxes(const AttrMap& attrs, const Dims& input,
                                                        const Dims& begin, const Dims& end,
                                                        const Dims& strides) {
  auto known = [](const Dims& values) { return DimVector(values.begin(), values.end()); };
  const int rank = static_cast<int>(input.size());
  ASSIGN_OR_RETURN(const SliceRequest request,
                   ExpandMasks(attrs, rank, known(begin), known(end), known(strides)));
  std::vector<SliceAxis> axes(rank);
  for (int axis = 0; axis < rank; ++axis) {
    ASSIGN_OR_RETURN(axes[axis], Resolve(request.input_axes[axis], input[axis]));
  }
  return axes;
}

absl::StatusOr<Dims> StridedSliceSourceStrides(const AttrMap& attrs, int rank, int indices,
                                               const Dims& value) {
  const DimVector any(indices);
  ASSIGN_OR_RETURN(const SliceRequest request, ExpandMasks(attrs, rank, any, any, any));
  const Dims dense = DenseStrides(value);
  Dims strides(rank);
  for (size_t back = 1; back <= std::min(value.size(), request.result_axes.size()); ++back) {
    const int axis = request.result_axes[request.result_axes.size() - back];
    const size_t own = value.size() - back;
    if (axis != SliceRequest::kNewAxis && value[own] != 1) strides[axis] = dense[own];
  }
  return strides;
}

OpSpecs SlicingOps() {
  return {
      {"Slice", SliceShape, Trait::kCompilable | Trait::kRearranges | Trait::kTrustsValues},
      {"StridedSlice", StridedSliceShape,
       Trait::kCompilable | Trait::kRearranges | Trait::kTrustsValues},
      {"StridedSliceGrad", StridedSliceGradShape, Trait::kCompilable | Trait::kTrustsValues},
      {"TensorStridedSliceUpdate", StridedSliceUpdateShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
