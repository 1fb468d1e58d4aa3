#include "executor/gpu/terms.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

absl::StatusOr<Tensor> Transposed(const Tensor& value, const Dims& axes) {
  const std::array inputs = {value, Tensor::OfIndices(DType::kInt32, {std::ssize(axes)}, axes)};
  ASSIGN_OR_RETURN(const std::vector<Tensor> results, Evaluate("Transpose", inputs));
  return results[0];
}

}  // namespace

DType Term::dtype() const { return formula_->graph_.tensors[tensor_].dtype; }
Dims Term::dims() const { return formula_->graph_.tensors[tensor_].dims; }
Tensor Term::value() const { return formula_->graph_.tensors[tensor_].value; }

Term Term::Reshaped(const Dims& to) const {
  if (to == dims()) return *this;
  StaticGraph& graph = formula_->graph_;
  if (!value().valid()) return formula_->Emit({.kind = OpKind::kReshape}, {this, 1}, dtype(), to);
  return {*formula_,
          graph.AddTensor({dtype(), to, value().Reshaped(to), graph.tensors[tensor_].is_weight})};
}

Term Term::Walked(std::vector<AxisWalk> walks, const Dims& to) const {
  return formula_->Emit({.kind = OpKind::kRestride, .walks = std::move(walks)}, {this, 1}, dtype(),
                        to);
}

// A weight is rearranged once, on the host.
Term Term::Permuted(const Dims& axes) const {
  if (std::ranges::is_sorted(axes)) return *this;
  if (formula_->graph_.tensors[tensor_].is_weight) {
    const std::string key = absl::StrCat(value(), " permuted ", absl::StrJoin(axes, ","));
    const absl::StatusOr<Tensor> weight = formula_->runtime_.constants->Derive(
        value(), key, [&] { return Transposed(value(), axes); });
    if (weight.ok()) return formula_->Constant(*weight);
  }
  std::vector<AxisWalk> walks;
  Dims to;
  for (const int64_t axis : axes) {
    walks.push_back({static_cast<int>(axis)});
    to.push_back(dims()[axis]);
  }
  return Walked(std::move(walks), to);
}

Term Term::Sliced(std::span<const SliceAxis> axes) const {
  std::vector<AxisWalk> walks;
  Dims to;
  for (const SliceAxis& axis : axes) {
    walks.push_back({static_cast<int>(walks.size()), axis.begin, axis.stride});
    to.push_back(axis.size);
  }
  return Walked(std::move(walks), to);
}

Term Term::Broadcast(const Dims& to) const {
  if (to == dims()) return *this;
  Dims from = dims();
  from.insert(from.begin(), to.size() - from.size(), 1);
  std::vector<SliceAxis> axes(to.size());
  for (size_t axis = 0; axis < to.size(); ++axis)
    axes[axis] = {0, from[axis] == to[axis] ? 1 : 0, to[axis]};
  return Reshaped(from).Sliced(axes);
}

Term Term::Gathered(const Term& indices, int axis) const {
  Dims to = dims();
  const Dims inserted = indices.dims();
  to.insert(to.erase(to.begin() + axis), inserted.begin(), inserted.end());
  return formula_->Emit({.kind = OpKind::kGather, .axis = axis}, {{*this, indices}}, dtype(), to);
}

Term Term::As(DType to) const { return to == dtype() ? *this : Map("Cast", {*this}, to); }

Term Term::Widened() const { return IsShortFloat(dtype()) ? As(DType::kFloat) : *this; }

Term Formula::Positions(const Dims& dims, int axis) {
  std::vector<int32_t> positions(dims[axis]);
  std::iota(positions.begin(), positions.end(), 0);
  Dims along(dims.size(), 1);
  along[axis] = dims[axis];
  return Constant(runtime_.constants->Intern(Tensor::Of(along, positions)));
}

Term Formula::Emit(StaticOp op, std::span<const Term> inputs, DType dtype, const Dims& dims) {
  op.node = &node_;
  if (op.own_attrs == nullptr) op.own_attrs = std::make_shared<AttrMap>(AttrMap{{"DstT", dtype}});
  has_empty_tensor_ |= ElementCount(dims) == 0;
  for (const Term& input : inputs) {
    op.inputs.push_back(input.tensor());
    has_empty_tensor_ |= input.size() == 0;
  }
  return {*this, graph_.Emit(std::move(op), dtype, dims)};
}

Term Formula::Launch(GpuWork work, std::span<const Term> inputs, DType dtype, const Dims& dims) {
  return Emit({.gpu_work = std::make_shared<GpuWork>(std::move(work))}, inputs, dtype, dims);
}

Dims BroadcastTogether(Dims a, Dims b) {
  if (a.size() < b.size()) std::swap(a, b);
  for (size_t back = 1; back <= b.size(); ++back) {
    if (b[b.size() - back] != 1) a[a.size() - back] = b[b.size() - back];
  }
  return a;
}

Term Map(std::string_view op, Terms operands, DType dtype) {
  const Term model =
      *std::find_if_not(operands.rbegin(), operands.rend(), std::mem_fn(&Term::is_number));
  Dims dims;
  for (Term& operand : operands) {
    if (operand.is_number()) operand = model.formula().Scalar(model.dtype(), operand.number());
    dims = BroadcastTogether(dims, operand.dims());
  }
  return model.formula().Emit({.kind = OpKind::kMap, .elementwise = op}, operands,
                              dtype == DType::kUnknown ? model.dtype() : dtype, dims);
}

}  // namespace graphopt
