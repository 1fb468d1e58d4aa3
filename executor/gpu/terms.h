#ifndef EXECUTOR_GPU_TERMS_H_
#define EXECUTOR_GPU_TERMS_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "executor/gpu/work.h"
#include "executor/jit/static_graph.h"
#include "graph/ops/slicing.h"

namespace graphopt {

class Formula;

// A tensor of a static graph, with the operations that a GPU has. Each appends ops to the graph.
// A number is a term too, which takes the dtype of the terms that it meets.
class Term {
 public:
  Term(double number = 0) : number_(number) {}  // NOLINT(google-explicit-constructor)
  Term(Formula& formula, int tensor) : formula_(&formula), tensor_(tensor) {}

  bool is_number() const { return formula_ == nullptr; }
  double number() const { return number_; }

  // The rest is not for numbers.
  Formula& formula() const { return *formula_; }
  int tensor() const { return tensor_; }
  DType dtype() const;
  Dims dims() const;
  int rank() const { return static_cast<int>(dims().size()); }
  int64_t size() const { return ElementCount(dims()); }
  Tensor value() const;  // Invalid unless it is a constant.

  Term Reshaped(const Dims& to) const;
  Term Permuted(const Dims& axes) const;
  Term Sliced(std::span<const SliceAxis> axes) const;
  Term Broadcast(const Dims& to) const;
  // The step fails if an index is out of range.
  Term Gathered(const Term& indices, int axis) const;
  Term As(DType to) const;
  // In float32 if it is a 16-bit float.
  Term Widened() const;

 private:
  Term Walked(std::vector<AxisWalk> walks, const Dims& to) const;

  Formula* formula_ = nullptr;
  int tensor_ = -1;
  double number_ = 0;
};

using Terms = std::vector<Term>;

// The ops that replace one node.
class Formula {
 public:
  Formula(const Node& node, std::span<const int> inputs, std::span<const int> results,
          StaticGraph& graph, const Runtime& runtime, bool fast_math)
      : node_(node),
        inputs_(inputs),
        results_(results),
        graph_(graph),
        runtime_(runtime),
        fast_math_(fast_math) {}

  const Node& node() const { return node_; }
  const AttrMap& attrs() const { return node_.attrs(); }
  bool fast_math() const { return fast_math_; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  Term input(int index) { return {*this, inputs_[index]}; }
  Dims result_dims(int port = 0) const { return graph_.tensors[results_[port]].dims; }
  // Whether some op has a tensor without elements, which no GPU op may have.
  bool has_empty_tensor() const { return has_empty_tensor_; }

  Term Constant(const Tensor& value) { return {*this, graph_.AddConstant(value)}; }
  Term Scalar(DType dtype, double value) { return Constant(Tensor::ScalarOf(dtype, value)); }
  // The int32 numbers from 0 along `axis` of `dims`, with a size of 1 along the others.
  Term Positions(const Dims& dims, int axis);
  Term Emit(StaticOp op, std::span<const Term> inputs, DType dtype, const Dims& dims);
  // Its operands are dense and aligned, and its result is dense.
  Term Launch(GpuWork work, std::span<const Term> inputs, DType dtype, const Dims& dims);

 private:
  friend class Term;

  const Node& node_;
  const std::span<const int> inputs_;
  const std::span<const int> results_;
  StaticGraph& graph_;
  const Runtime& runtime_;
  const bool fast_math_;
  bool has_empty_tensor_ = false;
};

// By NumPy's rule.
Dims BroadcastTogether(Dims a, Dims b);

// An elementwise op, whose result has the dtype of its last operand unless one is given.
Term Map(std::string_view op, Terms operands, DType dtype = DType::kUnknown);

inline Term Compare(std::string_view op, const Term& a, const Term& b) {
  return Map(op, {a, b}, DType::kBool);
}
inline Term Select(const Term& condition, const Term& a, const Term& b) {
  return Map("SelectV2", {condition, a, b});
}
inline Term Root(const Term& x) { return Map("Sqrt", {x}); }
inline Term operator+(const Term& a, const Term& b) { return Map("AddV2", {a, b}); }
inline Term operator-(const Term& a, const Term& b) { return Map("Sub", {a, b}); }
inline Term operator/(const Term& a, const Term& b) { return Map("RealDiv", {a, b}); }
inline Term operator*(const Term& a, const Term& b) {
  return a.is_number() && b.is_number() ? a.number() * b.number() : Map("Mul", {a, b});
}
inline Term& operator+=(Term& a, const Term& b) { return a = a + b; }
inline Term& operator-=(Term& a, const Term& b) { return a = a - b; }

}  // namespace graphopt

#endif  // EXECUTOR_GPU_TERMS_H_
