#include "api/ops.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>

#include "api/internal/tracer.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

Array Op(std::string_view op, const Arrays& inputs, const Name& name, const AttrMap& attrs = {}) {
  if (inputs.empty()) throw Error(Invalid(op, " needs at least one array"), name.location);
  return std::move(RawOp(op, inputs, attrs, name)[0]);
}

Array Number(double value, DType dtype, const Name& name) {
  return Literal(MakeTensor({}, {value}, dtype, name.location), {"", name.location});
}

Array Int(int64_t value, const Name& name) {
  return Number(static_cast<double>(value), DType::kInt32, name);
}

Array Ints(const Dims& values, const Name& name) {
  return Literal(MakeTensor({std::ssize(values)}, {values.begin(), values.end()}, DType::kInt32,
                            name.location),
                 {"", name.location});
}

Array Beside(const Operand& x, const Operand& other, const Name& name) {
  return x.number ? Number(*x.number, other.array.has_value() ? other.array.dtype() : DType::kFloat,
                           name)
                  : x.array;
}

Array Binary(std::string_view op, const Operand& x, const Operand& y, const Name& name) {
  return Op(op, {Beside(x, y, name), Beside(y, x, name)}, name);
}

// 0 to the rank less one, or those in reverse.
Array AllAxes(const Array& x, bool reversed, const Name& name) {
  const Name unnamed("", name.location);
  CheckInputs("the op", {x}, name.location);
  if (const Shape shape = x.shape(); shape.has_rank()) {
    Dims axes(shape.rank());
    std::iota(axes.begin(), axes.end(), 0);
    if (reversed) std::ranges::reverse(axes);
    return Ints(axes, name);
  }
  const Array rank = Op("Rank", {x}, unnamed);
  const Array axes = Op("Range", {Int(0, name), rank, Int(1, name)}, unnamed);
  return reversed ? rank - 1 - axes : axes;
}

Array Reduce(std::string_view op, const Array& x, const Axes& axes, bool keep_dims,
             const Name& name) {
  return Op(op, {x, axes.list ? Ints(*axes.list, name) : AllAxes(x, false, name)}, name,
            {{"keep_dims", keep_dims}});
}

// Where the shape is known, the result does not wait for `x`, and the optimizer can fold it.
Array FillLike(std::string_view op, const Array& x, double value, const Name& name) {
  CheckInputs(op, {x}, name.location);
  const Shape shape = x.shape();
  return shape.fully_known() && IsReal(x.dtype()) ? Fill(shape.Sizes(), value, x.dtype(), name)
                                                  : Op(op, {x}, name);
}

AttrMap WindowAttrs(int stride, Padding padding) {
  return {{"strides", AttrList{.ints = {1, stride, stride, 1}}},
          {"padding", padding == Padding::kSame ? "SAME" : "VALID"}};
}

Array Pool(std::string_view op, const Array& images, int size, AttrMap attrs, const Name& name) {
  attrs.Set("ksize", AttrList{.ints = {1, size, size, 1}});
  return Op(op, {images}, name, attrs);
}

}  // namespace

Array Neg(const Array& x, const Name& name) { return Op("Neg", {x}, name); }
Array Abs(const Array& x, const Name& name) { return Op("Abs", {x}, name); }
Array Sign(const Array& x, const Name& name) { return Op("Sign", {x}, name); }
Array Square(const Array& x, const Name& name) { return Op("Square", {x}, name); }
Array Sqrt(const Array& x, const Name& name) { return Op("Sqrt", {x}, name); }
Array Rsqrt(const Array& x, const Name& name) { return Op("Rsqrt", {x}, name); }
Array Reciprocal(const Array& x, const Name& name) { return Op("Reciprocal", {x}, name); }
Array Exp(const Array& x, const Name& name) { return Op("Exp", {x}, name); }
Array Expm1(const Array& x, const Name& name) { return Op("Expm1", {x}, name); }
Array Log(const Array& x, const Name& name) { return Op("Log", {x}, name); }
Array Log1p(const Array& x, const Name& name) { return Op("Log1p", {x}, name); }
Array Sin(const Array& x, const Name& name) { return Op("Sin", {x}, name); }
Array Cos(const Array& x, const Name& name) { return Op("Cos", {x}, name); }
Array Tanh(const Array& x, const Name& name) { return Op("Tanh", {x}, name); }
Array Sigmoid(const Array& x, const Name& name) { return Op("Sigmoid", {x}, name); }
Array Erf(const Array& x, const Name& name) { return Op("Erf", {x}, name); }
Array Floor(const Array& x, const Name& name) { return Op("Floor", {x}, name); }
Array Ceil(const Array& x, const Name& name) { return Op("Ceil", {x}, name); }
Array Round(const Array& x, const Name& name) { return Op("Round", {x}, name); }
Array IsFinite(const Array& x, const Name& name) { return Op("IsFinite", {x}, name); }
Array IsNan(const Array& x, const Name& name) { return Op("IsNan", {x}, name); }
Array LogicalNot(const Array& x, const Name& name) { return Op("LogicalNot", {x}, name); }
Array Relu(const Array& x, const Name& name) { return Op("Relu", {x}, name); }
Array Relu6(const Array& x, const Name& name) { return Op("Relu6", {x}, name); }
Array Elu(const Array& x, const Name& name) { return Op("Elu", {x}, name); }
Array Softplus(const Array& x, const Name& name) { return Op("Softplus", {x}, name); }
Array Softmax(const Array& x, const Name& name) { return Op("Softmax", {x}, name); }
Array LogSoftmax(const Array& x, const Name& name) { return Op("LogSoftmax", {x}, name); }
Array ZerosLike(const Array& x, const Name& name) { return FillLike("ZerosLike", x, 0, name); }
Array OnesLike(const Array& x, const Name& name) { return FillLike("OnesLike", x, 1, name); }
Array Identity(const Array& x, const Name& name) { return Op("Identity", {x}, name); }
Array StopGradient(const Array& x, const Name& name) { return Op("StopGradient", {x}, name); }

Array Add(const Operand& x, const Operand& y, const Name& name) {
  return Binary("AddV2", x, y, name);
}
Array Sub(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Sub", x, y, name);
}
Array Mul(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Mul", x, y, name);
}
Array Div(const Operand& x, const Operand& y, const Name& name) {
  if (x.array.has_value() && IsInteger(x.array.dtype()))
    throw Error(Invalid("Div takes no integers; use FloorDiv, or Cast them"), name.location);
  return Binary("RealDiv", x, y, name);
}
Array DivNoNan(const Operand& x, const Operand& y, const Name& name) {
  return Binary("DivNoNan", x, y, name);
}
Array FloorDiv(const Operand& x, const Operand& y, const Name& name) {
  return Binary("FloorDiv", x, y, name);
}
Array FloorMod(const Operand& x, const Operand& y, const Name& name) {
  return Binary("FloorMod", x, y, name);
}
Array Pow(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Pow", x, y, name);
}
Array Maximum(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Maximum", x, y, name);
}
Array Minimum(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Minimum", x, y, name);
}
Array SquaredDifference(const Operand& x, const Operand& y, const Name& name) {
  return Binary("SquaredDifference", x, y, name);
}
Array Less(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Less", x, y, name);
}
Array LessEqual(const Operand& x, const Operand& y, const Name& name) {
  return Binary("LessEqual", x, y, name);
}
Array Greater(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Greater", x, y, name);
}
Array GreaterEqual(const Operand& x, const Operand& y, const Name& name) {
  return Binary("GreaterEqual", x, y, name);
}
Array Equal(const Operand& x, const Operand& y, const Name& name) {
  return Binary("Equal", x, y, name);
}
Array NotEqual(const Operand& x, const Operand& y, const Name& name) {
  return Binary("NotEqual", x, y, name);
}
Array LogicalAnd(const Operand& x, const Operand& y, const Name& name) {
  return Binary("LogicalAnd", x, y, name);
}
Array LogicalOr(const Operand& x, const Operand& y, const Name& name) {
  return Binary("LogicalOr", x, y, name);
}

Array Sum(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("Sum", x, axes, keep_dims, name);
}
Array Mean(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("Mean", x, axes, keep_dims, name);
}
Array Prod(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("Prod", x, axes, keep_dims, name);
}
Array Max(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("Max", x, axes, keep_dims, name);
}
Array Min(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("Min", x, axes, keep_dims, name);
}
Array All(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("All", x, axes, keep_dims, name);
}
Array Any(const Array& x, const Axes& axes, bool keep_dims, const Name& name) {
  return Reduce("Any", x, axes, keep_dims, name);
}

Array Where(const Array& condition, const Operand& if_true, const Operand& if_false,
            const Name& name) {
  return Op("SelectV2",
            {condition, Beside(if_true, if_false, name), Beside(if_false, if_true, name)}, name);
}

Array Cast(const Array& x, DType dtype, const Name& name) {
  return x.has_value() && x.dtype() == dtype ? x : Op("Cast", {x}, name, {{"DstT", dtype}});
}

Array AddN(const Arrays& terms, const Name& name) { return Op("AddN", terms, name); }

Array ArgMax(const Array& x, int axis, const Name& name) {
  return Op("ArgMax", {x, Int(axis, name)}, name, {{"output_type", DType::kInt32}});
}

Array ShapeOf(const Array& x, const Name& name) { return Op("Shape", {x}, name); }

Array SizeOf(const Array& x, int axis, const Name& name) {
  const Array sizes = ShapeOf(x, {"", name.location});
  return Op("StridedSlice", {sizes, Ints({axis}, name), Ints({axis + 1}, name), Ints({1}, name)},
            name, {{"shrink_axis_mask", 1}});
}

Array Fill(const Dims& dims, double value, DType dtype, const Name& name) {
  return Op("Fill", {Ints(dims, name), Number(value, dtype, name)}, name);
}

Array Reshape(const Array& x, const Dims& dims, const Name& name) {
  return Reshape(x, Ints(dims, name), name);
}

Array Reshape(const Array& x, std::initializer_list<int64_t> dims, const Name& name) {
  return Reshape(x, Dims(dims), name);
}

Array Reshape(const Array& x, const Array& sizes, const Name& name) {
  return Op("Reshape", {x, sizes}, name);
}

Array ExpandDims(const Array& x, int axis, const Name& name) {
  return Op("ExpandDims", {x, Int(axis, name)}, name);
}

Array Squeeze(const Array& x, int axis, const Name& name) {
  return Op("Squeeze", {x}, name, {{"squeeze_dims", AttrList{.ints = {axis}}}});
}

Array Transpose(const Array& x, const Dims& order, const Name& name) {
  return Op("Transpose", {x, order.empty() ? AllAxes(x, true, name) : Ints(order, name)}, name);
}

Array Tile(const Array& x, const Dims& multiples, const Name& name) {
  return Op("Tile", {x, Ints(multiples, name)}, name);
}

Array Slice(const Array& x, const Dims& begin, const Dims& sizes, const Name& name) {
  return Op("Slice", {x, Ints(begin, name), Ints(sizes, name)}, name);
}

Array Concat(const Arrays& parts, int axis, const Name& name) {
  if (parts.size() <= 1) return Op(parts.empty() ? "ConcatV2" : "Identity", parts, name);
  Arrays inputs = parts;
  inputs.push_back(Int(axis, name));
  return Op("ConcatV2", inputs, name);
}

Arrays Split(const Array& x, int parts, int axis, const Name& name) {
  return RawOp("Split", {Int(axis, name), x}, {{"num_split", parts}}, name);
}

Array Stack(const Arrays& parts, int axis, const Name& name) {
  return Op("Pack", parts, name, {{"axis", axis}});
}

Arrays Unstack(const Array& x, int axis, const Name& name) {
  CheckInputs("Unstack", {x}, name.location);
  const Shape shape = x.shape();
  if (axis >= shape.rank() || axis < -shape.rank() || !shape[axis].known()) {
    throw Error(Invalid("Unstack needs the size of axis ", axis, ", but the shape is ", shape),
                name.location);
  }
  return RawOp("Unpack", {x}, {{"num", shape[axis].value()}, {"axis", axis}}, name);
}

Array Gather(const Array& params, const Array& indices, int axis, const Name& name) {
  return Op("GatherV2", {params, indices, Int(axis, name)}, name);
}

Array OneHot(const Array& indices, int depth, DType dtype, const Name& name) {
  return Op("OneHot", {indices, Int(depth, name), Number(1, dtype, name), Number(0, dtype, name)},
            name);
}

Array MatMul(const Array& a, const Array& b, Transposes transposes, const Name& name) {
  CheckInputs("MatMul", {a, b}, name.location);
  auto may_be_batch = [](const Array& x) { return x.shape().rank() > 2 || !x.shape().has_rank(); };
  if (may_be_batch(a) || may_be_batch(b))
    return Op("BatchMatMulV2", {a, b}, name, {{"adj_x", transposes.a}, {"adj_y", transposes.b}});
  return Op("MatMul", {a, b}, name, {{"transpose_a", transposes.a}, {"transpose_b", transposes.b}});
}

Array BiasAdd(const Array& x, const Array& bias, const Name& name) {
  return Op("BiasAdd", {x, bias}, name);
}

Array Conv2D(const Array& images, const Array& filter, int stride, Padding padding,
             const Name& name) {
  return Op("Conv2D", {images, filter}, name, WindowAttrs(stride, padding));
}

Array MaxPool(const Array& images, int size, int stride, Padding padding, const Name& name) {
  return Pool("MaxPool", images, size, WindowAttrs(stride, padding), name);
}

Array AvgPool(const Array& images, int size, int stride, Padding padding, const Name& name) {
  return Pool("AvgPool", images, size, WindowAttrs(stride, padding), name);
}

Array SoftmaxCrossEntropyWithLogits(const Array& logits, const Array& labels, const Name& name) {
  return Op("SoftmaxCrossEntropyWithLogits", {logits, labels}, name);
}

Array SparseSoftmaxCrossEntropyWithLogits(const Array& logits, const Array& labels,
                                          const Name& name) {
  return Op("SparseSoftmaxCrossEntropyWithLogits", {logits, labels}, name);
}

}  // namespace graphopt::api
