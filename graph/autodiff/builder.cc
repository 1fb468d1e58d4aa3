#include "graph/autodiff/builder.h"

#include "graph/status_macros.h"

namespace graphopt::autodiff {

Term Term::Result(int port) const {
  if (port < value.node->num_outputs()) return builder->Wrap(value.node->output(port));
  return builder->Fail(absl::InternalError(absl::StrCat(value.name(), " has no result ", port)));
}

Terms Term::Results(int count) const {
  Terms results(count);
  for (int port = 0; port < count; ++port) results[port] = Result(port);
  return results;
}

std::string Builder::NameFor(std::string_view op) {
  if (origin_ == nullptr) return graph_.UnusedName(absl::StrCat("gradients/", op));
  return graph_.UnusedName(absl::StrCat("gradients/", origin_->name(), "_grad/", op));
}

Term Builder::Add(std::string_view op, std::span<const Term> inputs, AttrMap attrs) {
  if (!status_.ok()) return Fail(status_);
  std::vector<Value> values;
  for (const Term& input : inputs) values.push_back(input.value);
  if (origin_ != nullptr) {
    for (const auto& [name, value] : origin_->attrs().entries()) {
      if (name == "_XlaCompile" || name == "_XlaMustCompile") attrs.Set(name, value);
    }
  }
  const absl::StatusOr<Node*> node = graph_.AddNode(NameFor(op), op, values, std::move(attrs));
  if (!node.ok()) return Fail(node.status());
  if (origin_ != nullptr) (*node)->device = origin_->device;
  return Wrap((*node)->output());
}

Term Builder::Constant(Tensor value) {
  return Wrap(graph_.AddConst(NameFor("Const"), std::move(value))->output());
}

Term Builder::Scalar(DType dtype, double value) {
  if (IsReal(dtype)) return Constant(Tensor::ScalarOf(dtype, value));
  return Fail(Invalid("a gradient cannot be of dtype ", dtype));
}

Term Builder::Int(int value) { return Scalar(DType::kInt32, value); }

Term Builder::Ints(std::span<const int64_t> values) {
  return Constant(Tensor::OfIndices(DType::kInt32, {std::ssize(values)}, values));
}

Term Builder::Fail(const absl::Status& error) {
  status_.Update(error);
  return Int(0);
}

Term Op(std::string_view op, std::span<const Term> inputs, AttrMap attrs) {
  return inputs.front().builder->Add(op, inputs, std::move(attrs));
}

Term Op(std::string_view op, std::initializer_list<Term> inputs, AttrMap attrs) {
  return Op(op, std::span(inputs), std::move(attrs));
}

Term Op(std::string_view op, std::initializer_list<Term> inputs) { return Op(op, inputs, {}); }

Term Number(double value, Term like) { return like.builder->Scalar(like.dtype(), value); }

Term operator-(Term x) { return Op("Neg", {x}); }
Term operator+(Term x, Term y) { return Op("AddV2", {x, y}); }
Term operator-(Term x, Term y) { return Op("Sub", {x, y}); }
Term operator*(Term x, Term y) { return Op("Mul", {x, y}); }
Term operator/(Term x, Term y) { return Op("RealDiv", {x, y}); }

Term Cast(Term x, DType dtype) {
  return x.dtype() == dtype ? x : Op("Cast", {x}, {{"DstT", dtype}});
}

Term AddN(std::span<const Term> terms) { return terms.size() == 1 ? terms[0] : Op("AddN", terms); }

Term Where(Term condition, Term x) { return Op("SelectV2", {condition, x, Number(0, x)}); }

Term Sum(Term x, Term axes, bool keep_dims) {
  return Op("Sum", {x, axes}, {{"keep_dims", keep_dims}});
}

Term ExpandDims(Term x, int axis) { return Op("ExpandDims", {x, x.builder->Int(axis)}); }

Term SizeOf(Term x, int axis) {
  Builder& b = *x.builder;
  return Op("StridedSlice", {ShapeOf(x), b.Ints({axis}), b.Ints({axis + 1}), b.Ints({1})},
            {{"shrink_axis_mask", 1}});
}

Term Range(Term limit) { return Op("Range", {Number(0, limit), limit, Number(1, limit)}); }

Term FromFront(Term axes, Term x) { return Op("FloorMod", {Cast(axes, DType::kInt32), RankOf(x)}); }

Term Prefix(Term vector, int end) {
  Builder& b = *vector.builder;
  return Op("StridedSlice", {vector, b.Ints({0}), b.Ints({end}), b.Ints({1})});
}

Term SumToSizes(Term x, Term sizes) {
  return Reshape(Sum(x, Op("BroadcastGradientArgs", {sizes, ShapeOf(x)})), sizes);
}

}  // namespace graphopt::autodiff
