// Ops that keep the bytes of their input in order.

#include <algorithm>

#include "graph/ops/arguments.h"
#include "graph/ops/families.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt {
namespace {

absl::Status SetViewShape(ShapeContext& ctx, Shape shape) {
  ctx.output(0).shape = std::move(shape);
  if (auto elements = ctx.ElementsToFollow(0)) ctx.SetElements(0, *std::move(elements));
  return absl::OkStatus();
}

// A product of sizes, as a number and the factors that are not known.
struct Factors {
  Dim number = 1;
  DimVector unknown;
};

Factors FactorsOf(const DimVector& sizes, bool skip_zeros) {
  Factors factors;
  for (const Dim size : sizes) {
    if (!size.known()) {
      const Multiple part = size.anonymous() ? Multiple{1, size} : AsMultiple(size);
      factors.number = factors.number * part.factor;
      factors.unknown.push_back(part.unit);
    } else if (size.value() > 0 || (size.Is(0) && !skip_zeros)) {
      factors.number = factors.number * size;
    }
  }
  return factors;
}

// The size that -1 stands for in `wanted`. As in TensorFlow, if `wanted` has a size of 0 then the
// zeros of both shapes are left out.
absl::StatusOr<Dim> MissingSize(const Shape& input, const Shape& wanted) {
  if (!input.has_rank()) return Dim();
  const bool skip_zeros = std::ranges::count(wanted.dims(), Dim(0)) > 0;
  Factors have = FactorsOf(input.dims(), skip_zeros);
  const Factors given = FactorsOf(wanted.dims(), skip_zeros);
  if (!given.number.known() && !given.unknown.empty()) return Dim();
  if (!given.number.known()) return Invalid("the sizes ", wanted, " overflow");
  for (const Dim factor : given.unknown) {
    const auto same = std::ranges::find(have.unknown, factor);
    if (factor.anonymous() || same == have.unknown.end()) return Dim();
    have.unknown.erase(same);
  }
  if (!have.number.known()) return Dim();
  if (have.unknown.empty()) return Dim(have.number.value() / given.number.value());
  if (have.unknown.size() > 1 || skip_zeros || have.number.value() % given.number.value() != 0) {
    return Dim();
  }
  return have.unknown[0] * Dim(have.number.value() / given.number.value());
}

absl::Status ReshapeShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const std::optional<DimVector> sizes, ListArgument(ctx, 1));
  if (!sizes) return absl::OkStatus();
  if (sizes->size() > kMaxRank) return Invalid("rank ", sizes->size(), " is over ", kMaxRank);
  const Shape wanted(*sizes);
  Shape result = wanted;
  bool has_missing = false;
  for (int axis = 0; axis < wanted.rank(); ++axis) {
    if (!wanted[axis].known() || wanted[axis].value() >= 0) continue;
    if (!wanted[axis].Is(-1)) return Invalid("shape ", wanted, " has a size below -1");
    if (has_missing) return Invalid("shape ", wanted, " has more than one -1");
    has_missing = true;
    ASSIGN_OR_RETURN(result[axis], MissingSize(ctx.shape(0), wanted));
  }
  const Dim count = ctx.shape(0).ElementCount();
  const Dim new_count = result.ElementCount();
  if (count.known() && (new_count.known() || result.fully_known()) && new_count != count) {
    return Invalid("cannot reshape ", ctx.shape(0), ", which has ", count, " elements, to ",
                   wanted);
  }
  return SetViewShape(ctx, std::move(result));
}

absl::Status ExpandDimsShape(ShapeContext& ctx) {
  ASSIGN_OR_RETURN(const Dim given, IntegerArgument(ctx, 1));
  const Shape& input = ctx.shape(0);
  if (!input.has_rank()) return absl::OkStatus();
  if (!given.known()) return ctx.SetShape(Shape::OfRank(input.rank() + 1));
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given.value(), input.rank() + 1));
  DimVector dims = input.dims();
  dims.insert(dims.begin() + axis, 1);
  return SetViewShape(ctx, Shape(std::move(dims)));
}

absl::Status SqueezeShape(ShapeContext& ctx) {
  const Shape& input = ctx.shape(0);
  const std::span<const int64_t> axes = ctx.attrs().Ints("squeeze_dims");
  if (!input.has_rank() || (axes.empty() && !input.fully_known())) return absl::OkStatus();
  std::vector<bool> named(input.rank());
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given, input.rank()));
    if (!Unify(input[axis], 1)) {
      return Invalid("cannot squeeze axis ", axis, ", whose size is ", input[axis]);
    }
    named[axis] = true;
  }
  DimVector dims;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (axes.empty() ? !input[axis].Is(1) : !named[axis]) dims.push_back(input[axis]);
  }
  return SetViewShape(ctx, Shape(std::move(dims)));
}

absl::Status EnsureShapeShape(ShapeContext& ctx) {
  const auto& expected = ctx.attrs().Get<Shape>("shape");
  const std::optional<Shape> both = Unify(ctx.shape(0), expected);
  if (!both) return Invalid("input has shape ", ctx.shape(0), ", but ", expected, " is expected");
  return ctx.SetShape(*both);
}

absl::Status BitcastShape(ShapeContext& ctx) {
  const DType from = ctx.dtype(0);
  const DType to = ctx.output(0).dtype;
  if (from == DType::kString || to == DType::kString) return Invalid("strings have no raw form");
  const auto from_bytes = static_cast<int64_t>(SizeOf(from));
  const auto to_bytes = static_cast<int64_t>(SizeOf(to));
  if (!ctx.shape(0).has_rank() || from_bytes == 0 || to_bytes == 0) return absl::OkStatus();
  DimVector dims = ctx.shape(0).dims();
  if (from_bytes > to_bytes) dims.push_back(from_bytes / to_bytes);
  if (from_bytes < to_bytes) {
    if (dims.empty() || !Unify(dims.back(), to_bytes / from_bytes)) {
      return Invalid("a cast of ", from, " to ", to, " needs a last size of ",
                     to_bytes / from_bytes, ", but input has shape ", ctx.shape(0));
    }
    dims.pop_back();
  }
  return ctx.SetShape(Shape(std::move(dims)));
}

}  // namespace

OpSpecs ViewOps() {
  constexpr Trait kCompilableView = Trait::kView | Trait::kCompilable;
  return {
      {"Reshape", ReshapeShape, kCompilableView | Trait::kRearranges},
      {"ExpandDims", ExpandDimsShape, kCompilableView | Trait::kRearranges},
      {"Squeeze", SqueezeShape, kCompilableView | Trait::kRearranges},
      {"EnsureShape", EnsureShapeShape, kCompilableView},
      {"Bitcast", BitcastShape, Trait::kCompilable},  // No view, because its elements change.
  };
}

}  // namespace graphopt
