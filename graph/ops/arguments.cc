#include "graph/ops/arguments.h"

#include <algorithm>

#include "graph/status_macros.h"

namespace graphopt {

std::string_view ArgumentName(const ShapeContext& ctx, int input) {
  return ctx.op().InputName(ctx.attrs(), input);
}

absl::Status CheckRankAtLeast(const ShapeContext& ctx, int input, int rank) {
  const Shape& shape = ctx.shape(input);
  if (!shape.has_rank() || shape.rank() >= rank) return absl::OkStatus();
  return Invalid(ArgumentName(ctx, input), " must have rank ", rank, " or more, but has shape ",
                 shape);
}

absl::Status CheckSingleElement(const ShapeContext& ctx, int input) {
  const Shape& shape = ctx.shape(input);
  if (shape.rank() <= 0 || shape.Admits(Dims{1})) return absl::OkStatus();
  return Invalid(ArgumentName(ctx, input), " must be a scalar, but has shape ", shape);
}

absl::Status CheckInteger(const ShapeContext& ctx, int input) {
  const DType dtype = ctx.dtype(input);
  if (IsInteger(dtype) || dtype == DType::kUnknown) return absl::OkStatus();
  return Invalid(ArgumentName(ctx, input), " must hold integers, but is ", dtype);
}

absl::StatusOr<Dim> IntegerArgument(ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(CheckSingleElement(ctx, input));
  ASSIGN_OR_RETURN(const std::optional<DimVector> elements, ListArgument(ctx, input));
  return elements ? elements->front() : Dim();
}

absl::StatusOr<std::optional<DimVector>> VectorArgument(ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(input, 1).status());
  return ListArgument(ctx, input);
}

absl::StatusOr<std::optional<DimVector>> ListArgument(ShapeContext& ctx, int input) {
  RETURN_IF_ERROR(CheckInteger(ctx, input));
  if (ctx.shape(input).rank() > 1) return ctx.ShapeOfRank(input, 1).status();
  return ctx.Elements(input);
}

absl::StatusOr<DimVector> PerAxisArgument(ShapeContext& ctx, int input, int rank) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> elements, VectorArgument(ctx, input));
  if (elements && std::ssize(*elements) != rank) {
    return Invalid(ArgumentName(ctx, input), " must have ", rank,
                   " elements, one for each axis, but has ", elements->size());
  }
  return elements.value_or(DimVector(rank));
}

absl::StatusOr<Shape> ShapeArgument(ShapeContext& ctx, int input) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> sizes, ListArgument(ctx, input));
  if (!sizes) return Shape();
  if (sizes->size() > kMaxRank) return Invalid("rank ", sizes->size(), " is over ", kMaxRank);
  for (const Dim size : *sizes) {
    if (size.known() && size.value() < 0) {
      return Invalid(ArgumentName(ctx, input), " has the negative size ", size);
    }
  }
  return Shape(*sizes);
}

absl::StatusOr<std::vector<Margin>> MarginsArgument(ShapeContext& ctx, int input, int count) {
  RETURN_IF_ERROR(CheckInteger(ctx, input));
  if (!ctx.shape(input).Admits(Dims{count, 2})) {
    return Invalid(ArgumentName(ctx, input), " must have shape [", count, ",2], but has shape ",
                   ctx.shape(input));
  }
  std::vector<Margin> margins(count);
  const Tensor* constant = ctx.Constant(input);
  if (constant == nullptr) return margins;
  const Dims values = constant->Integers();
  for (int row = 0; row < count; ++row) {
    const int64_t before = values[2 * row];
    const int64_t after = values[(2 * row) + 1];
    if (before < 0 || after < 0) {
      return Invalid(ArgumentName(ctx, input), " must not be negative, but row ", row, " is [",
                     before, ",", after, "]");
    }
    margins[row] = {before, after};
  }
  return margins;
}

absl::StatusOr<std::vector<bool>> NamedAxes(std::span<const Dim> axes, int rank) {
  std::vector<bool> named(rank);
  for (const Dim given : axes) {
    if (!given.known()) continue;
    ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given.value(), rank));
    if (named[axis]) return Invalid("axis ", axis, " is given twice");
    named[axis] = true;
  }
  return named;
}

bool AllKnown(std::span<const Dim> dims) { return std::ranges::all_of(dims, &Dim::known); }

absl::StatusOr<Dim> AddSizes(Dim a, Dim b) {
  const Dim sum = a + b;
  if (a.known() && b.known() && !sum.known()) return Invalid("size ", a, " + ", b, " overflows");
  return sum;
}

absl::StatusOr<Dim> MultiplySizes(Dim a, Dim b) {
  const Dim product = a * b;
  if (a.known() && b.known() && !product.known()) {
    return Invalid("size ", a, " * ", b, " overflows");
  }
  return product;
}

absl::StatusOr<Dim> DivideSize(Dim size, Dim divisor, std::string_view what) {
  if (divisor.Is(1)) return size;
  if (!size.known() || !divisor.known()) return Dim();
  if (size.value() % divisor.value() != 0) {
    return Invalid(what, " is ", size, ", which is not divisible by ", divisor);
  }
  return Dim(size.value() / divisor.value());
}

absl::StatusOr<bool> IsChannelsFirst(const AttrMap& attrs) {
  const std::string& format = attrs.String("data_format");
  if (format == "NHWC" || format == "NCHW") return format == "NCHW";
  if (format == "NCHW_VECT_C") return absl::UnimplementedError("NCHW_VECT_C is not supported");
  return Invalid("data_format must be NHWC or NCHW, but is \"", format, "\"");
}

absl::Status UnchangedShape(ShapeContext& ctx) { return ctx.SetShape(ctx.shape(0)); }

absl::Status BroadcastShape(ShapeContext& ctx) {
  Shape result = ctx.shape(0);
  for (int i = 1; i < ctx.num_inputs(); ++i) {
    std::optional<Shape> both = Broadcast(result, ctx.shape(i));
    if (!both) return Invalid("shapes ", result, " and ", ctx.shape(i), " do not broadcast");
    result = *std::move(both);
  }
  return ctx.SetShape(std::move(result));
}

absl::StatusOr<Shape> CommonShape(const ShapeContext& ctx, int first) {
  Shape result = ctx.shape(first);
  for (int i = first + 1; i < ctx.num_inputs(); ++i) {
    std::optional<Shape> both = Unify(result, ctx.shape(i));
    if (!both) return Invalid("shapes ", result, " and ", ctx.shape(i), " must be equal");
    result = *std::move(both);
  }
  return result;
}

absl::Status EqualShapes(ShapeContext& ctx) {
  if (ctx.num_inputs() == 0) return Invalid("it needs at least one input");
  ASSIGN_OR_RETURN(Shape shape, CommonShape(ctx, 0));
  return ctx.SetShape(std::move(shape));
}

}  // namespace graphopt
