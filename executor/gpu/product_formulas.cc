// Matrix products and Einsum.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "executor/gpu/formulas.h"
#include "graph/ops/einsum.h"

namespace graphopt {
namespace {

bool AreFloatsOfOneDtype(Formula& f) {
  const DType dtype = f.node().type().dtype;
  return IsFloating(dtype) && f.input(0).dtype() == dtype &&
         f.input(f.num_inputs() - 1).dtype() == dtype;
}

Terms MatMul(Formula& f) {
  return AreFloatsOfOneDtype(f) ? Terms{Multiply(f.input(0), f.input(1), f.attrs())} : Terms();
}

bool Has(const Dims& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Dims Joined(Dims first, const Dims& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A term with a label for each axis.
struct Labelled {
  Dims LabelsWhere(absl::FunctionRef<bool(int64_t)> holds) const {
    Dims found;
    std::ranges::copy_if(labels, std::back_inserter(found), holds);
    return found;
  }

  Dims AxesOf(Dims some) const {
    for (int64_t& label : some) label = std::ranges::find(labels, label) - labels.begin();
    return some;
  }

  Dims SizesOf(const Dims& some) const {
    Dims sizes = AxesOf(some);
    for (int64_t& axis : sizes) axis = term.dims()[axis];
    return sizes;
  }

  Labelled SummedBut(const Dims& wanted) const {
    const Dims kept = LabelsWhere([&](int64_t label) { return Has(wanted, label); });
    if (kept == labels) return *this;
    const Dims summed = LabelsWhere([&](int64_t label) { return !Has(wanted, label); });
    return {Fold("AddV2", term.Widened(), AxesOf(summed)).As(term.dtype()).Reshaped(SizesOf(kept)),
            kept};
  }

  Term AsMatrices(const Dims& batch, const Dims& rows, const Dims& columns) const {
    return term.Permuted(AxesOf(Joined(Joined(batch, rows), columns)))
        .Reshaped(
            Joined(SizesOf(batch), {ElementCount(SizesOf(rows)), ElementCount(SizesOf(columns))}));
  }

  Term term;
  Dims labels;
};

Labelled Contract(const Labelled& a, const Labelled& b, const Dims& output) {
  const Dims batch =
      a.LabelsWhere([&](int64_t label) { return Has(b.labels, label) && Has(output, label); });
  const Dims depth = a.LabelsWhere([&](int64_t label) { return !Has(output, label); });
  const Dims rows = a.LabelsWhere([&](int64_t label) { return !Has(b.labels, label); });
  const Dims columns = b.LabelsWhere([&](int64_t label) { return !Has(a.labels, label); });
  const Term product =
      Multiply(a.AsMatrices(batch, rows, depth), b.AsMatrices(batch, depth, columns));
  Dims dims = product.dims();
  dims.resize(batch.size());
  return {product.Reshaped(Joined(Joined(dims, a.SizesOf(rows)), b.SizesOf(columns))),
          Joined(Joined(batch, rows), columns)};
}

// Diagonals, which repeated labels ask for, are left to the CPU.
Terms Einsum(Formula& f) {
  const absl::StatusOr<EinsumEquation> equation =
      EinsumEquation::Parse(f.attrs().String("equation"));
  if (!equation.ok() || !AreFloatsOfOneDtype(f)) return {};
  std::vector<int> ranks(f.num_inputs());
  for (int i = 0; i < f.num_inputs(); ++i) ranks[i] = f.input(i).rank();
  const absl::StatusOr<EinsumLabels> labels = equation->LabelAxes(ranks);
  auto repeats = [](const Dims& some) {
    return std::set(some.begin(), some.end()).size() < some.size();
  };
  if (!labels.ok() || repeats(labels->output) || std::ranges::any_of(labels->inputs, repeats))
    return {};

  auto operand = [&](int index, const Dims& others) {
    return Labelled{f.input(index), labels->inputs[index]}.SummedBut(
        Joined(labels->output, others));
  };
  const Labelled result =
      f.num_inputs() == 1
          ? operand(0, {})
          : Contract(operand(0, labels->inputs[1]), operand(1, labels->inputs[0]), labels->output);
  return {result.term.Permuted(result.AxesOf(labels->output))};
}

}  // namespace

// A 16-bit product is no kLayer, as an ending would skip the rounding of its result.
Term Multiply(const Term& a, const Term& b, const AttrMap& attrs) {
  Dims left = a.dims();
  Dims right = b.dims();
  if (attrs.Bool("transpose_a") || attrs.Bool("adj_x")) left.end()[-2] = left.back();
  if (attrs.Bool("transpose_b") || attrs.Bool("adj_y")) right.back() = right.end()[-2];
  left.back() = right.end()[-2] = 1;
  const gpu::Gemm gemm = {.dtype = a.dtype(), .fast_math = a.formula().fast_math()};
  return a.formula().Emit({.kind = IsShortFloat(a.dtype()) ? OpKind::kKernel : OpKind::kLayer,
                           .own_attrs = std::make_shared<AttrMap>(attrs),
                           .gpu_work = std::make_shared<GpuWork>(gemm)},
                          {{a, b}}, a.dtype(), BroadcastTogether(left, right));
}

void AddProductFormulas(FormulaTable& table) {
  for (const char* op : {"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"})
    table.ops[op] = MatMul;
  table.ops["Einsum"] = Einsum;
}

}  // namespace graphopt
