#ifndef API_OPS_H_
#define API_OPS_H_

// The common ops, with the semantics of TensorFlow's. Each runs at once, or adds a node to the
// function that is being traced. RawOp reaches all others.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <source_location>
#include <utility>

#include "absl/functional/function_ref.h"
#include "api/variable.h"

namespace graphopt::api {

// An array, a variable, or a number, which takes the dtype of the array beside it.
struct Operand {
  // NOLINTBEGIN(*-explicit-*)
  Operand(Array given, std::source_location caller = std::source_location::current())
      : array(std::move(given)), location(caller) {}
  Operand(const Variable& given, std::source_location caller = std::source_location::current())
      : array(given.Read({"", caller})), location(caller) {}
  Operand(double given, std::source_location caller = std::source_location::current())
      : number(given), location(caller) {}
  // NOLINTEND(*-explicit-*)

  Array array;
  std::optional<double> number;
  std::source_location location;  // An operator has no other way to know its line.
};

// Elementwise, but for the two softmaxes, which work along the last axis.
Array Neg(const Array& x, const Name& name = {});
Array Abs(const Array& x, const Name& name = {});
Array Sign(const Array& x, const Name& name = {});
Array Square(const Array& x, const Name& name = {});
Array Sqrt(const Array& x, const Name& name = {});
Array Rsqrt(const Array& x, const Name& name = {});
Array Reciprocal(const Array& x, const Name& name = {});
Array Exp(const Array& x, const Name& name = {});
Array Expm1(const Array& x, const Name& name = {});
Array Log(const Array& x, const Name& name = {});
Array Log1p(const Array& x, const Name& name = {});
Array Sin(const Array& x, const Name& name = {});
Array Cos(const Array& x, const Name& name = {});
Array Tanh(const Array& x, const Name& name = {});
Array Sigmoid(const Array& x, const Name& name = {});
Array Erf(const Array& x, const Name& name = {});
Array Floor(const Array& x, const Name& name = {});
Array Ceil(const Array& x, const Name& name = {});
Array Round(const Array& x, const Name& name = {});
Array IsFinite(const Array& x, const Name& name = {});
Array IsNan(const Array& x, const Name& name = {});
Array LogicalNot(const Array& x, const Name& name = {});
Array Relu(const Array& x, const Name& name = {});
Array Relu6(const Array& x, const Name& name = {});
Array Elu(const Array& x, const Name& name = {});
Array Softplus(const Array& x, const Name& name = {});
Array Softmax(const Array& x, const Name& name = {});
Array LogSoftmax(const Array& x, const Name& name = {});
Array ZerosLike(const Array& x, const Name& name = {});
Array OnesLike(const Array& x, const Name& name = {});
Array Identity(const Array& x, const Name& name = {});
Array StopGradient(const Array& x, const Name& name = {});

// Elementwise, with broadcasting.
Array Add(const Operand& x, const Operand& y, const Name& name = {});
Array Sub(const Operand& x, const Operand& y, const Name& name = {});
Array Mul(const Operand& x, const Operand& y, const Name& name = {});
Array Div(const Operand& x, const Operand& y, const Name& name = {});
Array DivNoNan(const Operand& x, const Operand& y, const Name& name = {});
Array FloorDiv(const Operand& x, const Operand& y, const Name& name = {});
Array FloorMod(const Operand& x, const Operand& y, const Name& name = {});
Array Pow(const Operand& x, const Operand& y, const Name& name = {});
Array Maximum(const Operand& x, const Operand& y, const Name& name = {});
Array Minimum(const Operand& x, const Operand& y, const Name& name = {});
Array SquaredDifference(const Operand& x, const Operand& y, const Name& name = {});
Array Less(const Operand& x, const Operand& y, const Name& name = {});
Array LessEqual(const Operand& x, const Operand& y, const Name& name = {});
Array Greater(const Operand& x, const Operand& y, const Name& name = {});
Array GreaterEqual(const Operand& x, const Operand& y, const Name& name = {});
Array Equal(const Operand& x, const Operand& y, const Name& name = {});
Array NotEqual(const Operand& x, const Operand& y, const Name& name = {});
Array LogicalAnd(const Operand& x, const Operand& y, const Name& name = {});
Array LogicalOr(const Operand& x, const Operand& y, const Name& name = {});
Array Where(const Array& condition, const Operand& if_true, const Operand& if_false,
            const Name& name = {});
Array Cast(const Array& x, DType dtype, const Name& name = {});
Array AddN(const Arrays& terms, const Name& name = {});

inline Array operator-(const Operand& x) { return Neg(x.array, {"", x.location}); }
inline Array operator+(const Operand& x, const Operand& y) { return Add(x, y, {"", x.location}); }
inline Array operator-(const Operand& x, const Operand& y) { return Sub(x, y, {"", x.location}); }
inline Array operator*(const Operand& x, const Operand& y) { return Mul(x, y, {"", x.location}); }
inline Array operator/(const Operand& x, const Operand& y) { return Div(x, y, {"", x.location}); }
inline Array operator<(const Operand& x, const Operand& y) { return Less(x, y, {"", x.location}); }
inline Array operator<=(const Operand& x, const Operand& y) {
  return LessEqual(x, y, {"", x.location});
}
inline Array operator>(const Operand& x, const Operand& y) {
  return Greater(x, y, {"", x.location});
}
inline Array operator>=(const Operand& x, const Operand& y) {
  return GreaterEqual(x, y, {"", x.location});
}
inline Array& operator+=(Array& x, const Operand& y) { return x = Add(x, y, {"", y.location}); }
inline Array& operator-=(Array& x, const Operand& y) { return x = Sub(x, y, {"", y.location}); }
inline Array& operator*=(Array& x, const Operand& y) { return x = Mul(x, y, {"", y.location}); }
inline Array& operator/=(Array& x, const Operand& y) { return x = Div(x, y, {"", y.location}); }

// Over all axes, or over those that are given. Negative ones count from the end.
struct Axes {
  Axes() = default;
  // NOLINTBEGIN(*-explicit-*)
  Axes(int axis) : list(Dims{axis}) {}
  Axes(Dims axes) : list(std::move(axes)) {}
  // NOLINTEND(*-explicit-*)
  Axes(bool keep_dims) = delete;
  Axes(std::initializer_list<int64_t> axes) : list(axes) {}

  std::optional<Dims> list;
};
Array Sum(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array Mean(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array Prod(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array Max(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array Min(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array All(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array Any(const Array& x, const Axes& axes = {}, bool keep_dims = false, const Name& name = {});
Array ArgMax(const Array& x, int axis, const Name& name = {});  // Of int32.

// Shapes and indices are int32. A size of -1 in a Reshape takes what is left.
Array ShapeOf(const Array& x, const Name& name = {});
Array SizeOf(const Array& x, int axis, const Name& name = {});
Array Fill(const Dims& dims, double value, DType dtype = DType::kFloat, const Name& name = {});
Array Reshape(const Array& x, const Dims& dims, const Name& name = {});
Array Reshape(const Array& x, std::initializer_list<int64_t> dims, const Name& name = {});
Array Reshape(const Array& x, const Array& sizes, const Name& name = {});
Array ExpandDims(const Array& x, int axis, const Name& name = {});
Array Squeeze(const Array& x, int axis, const Name& name = {});
// Without an order, it reverses the axes.
Array Transpose(const Array& x, const Dims& order = {}, const Name& name = {});
Array Tile(const Array& x, const Dims& multiples, const Name& name = {});
Array Slice(const Array& x, const Dims& begin, const Dims& sizes, const Name& name = {});
Array Concat(const Arrays& parts, int axis, const Name& name = {});
Arrays Split(const Array& x, int parts, int axis, const Name& name = {});
Array Stack(const Arrays& parts, int axis = 0, const Name& name = {});
Arrays Unstack(const Array& x, int axis = 0, const Name& name = {});
Array Gather(const Array& params, const Array& indices, int axis = 0, const Name& name = {});
Array OneHot(const Array& indices, int depth, DType dtype = DType::kFloat, const Name& name = {});

struct Transposes {
  bool a = false;
  bool b = false;
};
// Of matrices, or of batches of them that broadcast.
Array MatMul(const Array& a, const Array& b, Transposes transposes = {}, const Name& name = {});
Array BiasAdd(const Array& x, const Array& bias, const Name& name = {});

// Images are [batch, height, width, channels], and filters [height, width, inputs, outputs].
enum class Padding : uint8_t { kValid, kSame };
Array Conv2D(const Array& images, const Array& filter, int stride, Padding padding,
             const Name& name = {});
Array MaxPool(const Array& images, int size, int stride, Padding padding, const Name& name = {});
Array AvgPool(const Array& images, int size, int stride, Padding padding, const Name& name = {});

// The logits are [batch, classes]. They give one loss for each row.
Array SoftmaxCrossEntropyWithLogits(const Array& logits, const Array& labels,
                                    const Name& name = {});
Array SparseSoftmaxCrossEntropyWithLogits(const Array& logits, const Array& labels,
                                          const Name& name = {});

// Runs one of two branches, which must give the same dtypes. In a function, both are traced.
Arrays Cond(const Array& condition, absl::FunctionRef<Arrays()> if_true,
            absl::FunctionRef<Arrays()> if_false, const Name& name = {});

}  // namespace graphopt::api

#endif  // API_OPS_H_
