// Ops that make a tensor from a few values.

#include <cmath>
#include <limits>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::Status FillShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckSingleElement(ctx, 1));
  ASSIGN_OR_RETURN(Shape shape, ShapeArgument(ctx, 0));
  return ctx.SetShape(std::move(shape));
}

absl::Status EmptyShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(ctx.ShapeOfRank(0, 1).status());
  ASSIGN_OR_RETURN(Shape shape, ShapeArgument(ctx, 0));
  return ctx.SetShape(std::move(shape));
}

template <typename T>
absl::Status CheckRange(T start, T limit, T delta) {
  if (delta == 0) return Invalid("delta must not be 0");
  if (delta > 0 ? start <= limit : start >= limit) return absl::OkStatus();
  return Invalid("steps of ", delta, " do not lead from ", start, " to ", limit);
}

absl::StatusOr<Dim> IntegerRangeSize(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim start, IntegerArgument(ctx, 0));
  ASSIGN_OR_RETURN(const Dim limit, IntegerArgument(ctx, 1));
  ASSIGN_OR_RETURN(const Dim delta, IntegerArgument(ctx, 2));
  if (!AllKnown({{start, limit, delta}})) return start.Is(0) && delta.Is(1) ? limit : Dim();
  RETURN_IF_ERROR(CheckRange(start.value(), limit.value(), delta.value()));
  auto distance = [](int64_t a, int64_t b) {
    return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
  };
  const uint64_t span = distance(start.value(), limit.value());
  const uint64_t size = span == 0 ? 0 : ((span - 1) / distance(delta.value(), 0)) + 1;
  if (size > std::numeric_limits<int64_t>::max()) return Invalid("the range is too long");
  return Dim(static_cast<int64_t>(size));
}

absl::StatusOr<Dim> FloatingRangeSize(ShapeContext& ctx) {
  double values[3];
  for (int input = 0; input < 3; ++input) {
    RETURN_IF_ERROR(CheckSingleElement(ctx, input));
    const Tensor* constant = ctx.Constant(input);
    if (constant == nullptr) return Dim();
    values[input] = constant->DoubleAt(0);
  }
  const auto [start, limit, delta] = values;
  RETURN_IF_ERROR(CheckRange(start, limit, delta));
  // Each step rounds to the dtype, which decides whether the last element is in.
  auto round = [&](double value) { return Tensor::ScalarOf(ctx.dtype(0), value).DoubleAt(0); };
  const double size = std::ceil(std::abs(round(round(limit - start) / delta)));
  if (!(size < 0x1p63)) return Invalid("the range is too long");
  return Dim(static_cast<int64_t>(size));
}

absl::Status RangeShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim size,
                   IsFloating(ctx.dtype(0)) ? FloatingRangeSize(ctx) : IntegerRangeSize(ctx));
  ctx.output(0).shape = Shape{size};
  // Axes are often written as Range(0, Rank(x)).
  const std::optional<DimVector> start = ctx.ElementsToFollow(0);
  const std::optional<DimVector> delta = ctx.ElementsToFollow(2);
  if (start && delta && size.known() && size.value() <= ValueType::kMaxElements) {
    DimVector elements;
    for (int64_t i = 0; i < size.value(); ++i) {
      elements.push_back(start->front() + (delta->front() * i));
    }
    ctx.SetElements(0, std::move(elements));
  }
  return absl::OkStatus();
}

absl::Status OneHotShape(ShapeContext& ctx) {
  RETURN_IF_ERROR(CheckInteger(ctx, 0));
  for (const int input : {1, 2, 3}) RETURN_IF_ERROR(ctx.ShapeOfRank(input, 0).status());
  ASSIGN_OR_RETURN(const Dim depth, IntegerArgument(ctx, 1));
  if (depth.known() && depth.value() < 0) return Invalid("depth is negative: ", depth);
  if (!ctx.shape(0).has_rank()) return absl::OkStatus();
  const int64_t given = ctx.attrs().Int("axis");
  if (given < -1) return Invalid("axis must be -1 or more, but is ", given);
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, ctx.shape(0).rank() + 1));
  DimVector dims = ctx.shape(0).dims();
  dims.insert(dims.begin() + axis, depth);
  return ctx.SetShape(Shape(std::move(dims)));
}

}  // namespace

OpSpecs FillOps() {
  return {
      {"Fill", FillShape, Trait::kCompilable | Trait::kTrustsValues},
      {"Empty", EmptyShape},
      {"DeepCopy", UnchangedShape},
      {"GuaranteeConst", UnchangedShape},
      {"ZerosLike", UnchangedShape, Trait::kCompilable},
      {"OnesLike", UnchangedShape, Trait::kCompilable},
      {"Range", RangeShape, Trait::kCompilable},
      {"OneHot", OneHotShape, Trait::kCompilable},
  };
}

}  // namespace graphopt
