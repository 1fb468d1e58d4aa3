// Einsum, through the kernels of Sum, Mul and the matrix product, with copies between them only
// where those cannot read an operand as it lies.

#include "graph/ops/einsum.h"

#include <algorithm>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_join.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"
#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"
#include "kernels/cpu/widening.h"
#include "kernels/elementwise/kernels.h"
#include "kernels/layers/kernel_sequence.h"
#include "kernels/layers/kernels.h"
#include "kernels/layers/layer.h"

namespace graphopt {
namespace {

using Labels = Dims;

bool Has(const Labels& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

// Those of `labels` that `others` has, or lacks, once each and in their order.
Labels Filter(const Labels& labels, const Labels& others, bool has) {
  Labels kept;
  for (const int64_t label : labels) {
    if (Has(others, label) == has && !Has(kept, label)) kept.push_back(label);
  }
  return kept;
}
Labels Among(const Labels& labels, const Labels& others) { return Filter(labels, others, true); }
Labels Without(const Labels& labels, const Labels& others) { return Filter(labels, others, false); }
Labels Distinct(const Labels& labels) { return Without(labels, {}); }

Labels Joined(Labels first, const Labels& second, const Labels& third = {}) {
  first.insert(first.end(), second.begin(), second.end());
  first.insert(first.end(), third.begin(), third.end());
  return first;
}

// Whether these axes can be read as one.
bool HasRun(const Labels& labels, const Labels& run) {
  return run.empty() || !std::ranges::search(labels, run).empty();
}

// A dense tensor. Axes of size 1 are left out, so nothing is broadcast: a label that only one
// operand stretches is simply its own.
struct Factor {
  KernelSequence::Source source;
  Labels labels;
  Tensor weight;  // Valid if it never changes.
};

// The labels of one side of a batched matrix product.
struct Side {
  Labels batch, rows, columns;
};

const KernelRegistry& BorrowedKernels() {
  static const absl::NoDestructor<KernelRegistry> kRegistry([] {
    KernelRegistry registry;
    AddElementwiseKernels(registry);
    AddLayerKernels(registry);
    AddReductionKernels(registry);
    return registry;
  }());
  return *kRegistry;
}

// For operands that have elements.
class Planner {
 public:
  explicit Planner(const KernelSetup& setup)
      : setup_(setup), dtype_(FloatForHalves(setup.dtype(0))) {}

  absl::StatusOr<Kernel> Plan(const EinsumLabels& labels) && {
    const Labels output = Declare(labels.output, setup_.output_dims());
    Factor result = Input(0, labels.inputs[0]);
    if (labels.inputs.size() == 2) {
      ASSIGN_OR_RETURN(result, Contract(result, Input(1, labels.inputs[1]), Distinct(output)));
    }
    if (!Without(result.labels, output).empty()) {
      ASSIGN_OR_RETURN(result, SumAllBut(result, output));
    }
    const bool is_computed = result.source.kind == KernelSequence::Source::Kind::kScratch;
    if (!is_computed || result.labels != output) AddCopy(result, output);
    return ThroughFloat(setup_, std::move(sequence_).Finish());
  }

 private:
  // Notes the sizes, and returns the labels of those over 1.
  Labels Declare(const Labels& labels, const Dims& dims) {
    Labels kept;
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (dims[axis] == 1) continue;
      sizes_[labels[axis]] = dims[axis];
      kept.push_back(labels[axis]);
    }
    return kept;
  }

  Factor Input(int index, const Labels& labels) {
    const Tensor* const weight = setup_.dtype(index) == dtype_ ? setup_.Weight(index) : nullptr;
    return {KernelSequence::Input(index), Declare(labels, setup_.dims(index)),
            weight != nullptr ? *weight : Tensor()};
  }

  Dims DimsOf(const Labels& labels) const {
    Dims dims;
    for (const int64_t label : labels) dims.push_back(sizes_.at(label));
    return dims;
  }
  int64_t CountOf(const Labels& labels) const { return ElementCount(DimsOf(labels)); }

  // A repeated label steps along the diagonal.
  int64_t StrideOf(const Labels& labels, int64_t label) const {
    const Dims strides = DenseStrides(DimsOf(labels));
    int64_t stride = 0;
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      if (labels[axis] == label) stride += strides[axis];
    }
    return stride;
  }

  Factor AddStep(Kernel kernel, std::array<KernelSequence::Source, 2> inputs, Labels result) {
    const size_t bytes = CountOf(result) * SizeOf(dtype_);
    return {sequence_.AddStep(std::move(kernel), inputs, bytes), std::move(result)};
  }

  absl::StatusOr<Kernel> Borrow(std::string_view op, const AttrMap& attrs,
                                std::initializer_list<Operand> inputs, const Dims& result) const {
    const Operand output{dtype_, result};
    KernelSetup setup(*FindOp(op), attrs, inputs, {&output, 1}, setup_.runtime());
    return BorrowedKernels().at(op)(setup);
  }

  // Both have the same labels. Where `to` repeats one, it is zero off the diagonal.
  Kernel Rearrangement(const Labels& from, const Labels& to) const {
    CopyPattern pattern;
    for (const int64_t label : Distinct(to)) {
      pattern.axes.push_back({sizes_.at(label), StrideOf(from, label), StrideOf(to, label)});
    }
    if (pattern.axes.size() == to.size()) return MoveKernel(dtype_, pattern);
    const Move moves[] = {{Repeat(CountOf(to)), Move::kConstant}, {pattern}};
    return MoveKernel(dtype_, moves);
  }

  Factor AddCopy(const Factor& x, const Labels& order) {
    return AddStep(Rearrangement(x.labels, order), {x.source}, order);
  }

  // Weights are rearranged now, and not in each run.
  absl::StatusOr<Factor> Arrange(const Factor& x, const Labels& order) {
    if (x.labels == order) return x;
    const Runtime& runtime = setup_.runtime();
    if (!x.weight.valid() || runtime.constants == nullptr) return AddCopy(x, order);
    auto copy = [&]() -> absl::StatusOr<Tensor> {
      ASSIGN_OR_RETURN(Tensor arranged, Tensor::Allocate(dtype_, DimsOf(order)));
      const void* const from = x.weight.raw();
      void* const to = arranged.raw();
      const Kernel kernel = Rearrangement(x.labels, order);
      RETURN_IF_ERROR(kernel.run({{&from, 1}, {&to, 1}, nullptr, runtime.pool}));
      return arranged;
    };
    const std::string key =
        absl::StrCat("Einsum ", Describe(dtype_, DimsOf(x.labels)), absl::StrJoin(x.labels, ","),
                     ">", absl::StrJoin(order, ","));
    ASSIGN_OR_RETURN(const Tensor arranged, runtime.constants->Derive(x.weight, key, copy));
    return Factor{sequence_.AddConstant(arranged), order, arranged};
  }

  // The result repeats no label.
  absl::StatusOr<Factor> SumAllBut(const Factor& operand, const Labels& kept) {
    ASSIGN_OR_RETURN(Factor x, Arrange(operand, Distinct(operand.labels)));
    Dims axes;
    for (int axis = 0; axis < std::ssize(x.labels); ++axis) {
      if (!Has(kept, x.labels[axis])) axes.push_back(axis);
    }
    if (axes.empty()) return x;
    const Tensor value = Tensor::OfIndices(DType::kInt64, {std::ssize(axes)}, axes);
    const Labels result = Among(x.labels, kept);
    ASSIGN_OR_RETURN(
        Kernel sum,
        Borrow("Sum", {}, {{dtype_, DimsOf(x.labels)}, {value.dtype(), value.dims(), value}},
               DimsOf(result)));
    return AddStep(std::move(sum), {x.source}, result);
  }

  absl::StatusOr<Factor> Contract(Factor a, Factor b, const Labels& output) {
    ASSIGN_OR_RETURN(a, SumAllBut(a, Joined(b.labels, output)));
    ASSIGN_OR_RETURN(b, SumAllBut(b, Joined(a.labels, output)));
    // Products of matrices with one element, or of one row and one column, are slow in bulk.
    if (Without(a.labels, output).empty()) return MultiplyElements({a, b}, output);
    if (Without(a.labels, b.labels).empty() && Without(b.labels, a.labels).empty()) {
      return MultiplyElements({a, b}, a.labels);
    }
    // Only the right side is packed ahead. Failing that, the result should need no transposing.
    const bool swaps =
        a.weight.valid() != b.weight.valid() ? a.weight.valid() : !Has(b.labels, output.back());
    return swaps ? MultiplyMatrices(b, a, output) : MultiplyMatrices(a, b, output);
  }

  absl::StatusOr<Factor> MultiplyElements(std::array<Factor, 2> factors, const Labels& order) {
    std::array<Dims, 2> dims;
    for (const int i : {0, 1}) {
      ASSIGN_OR_RETURN(factors[i], Arrange(factors[i], Among(order, factors[i].labels)));
      for (const int64_t label : order) {
        dims[i].push_back(Has(factors[i].labels, label) ? sizes_.at(label) : 1);
      }
    }
    ASSIGN_OR_RETURN(
        Kernel multiply,
        Borrow("Mul", {{"T", dtype_}}, {{dtype_, dims[0]}, {dtype_, dims[1]}}, DimsOf(order)));
    return AddStep(std::move(multiply), {factors[0].source, factors[1].source}, order);
  }

  absl::StatusOr<Factor> MultiplyMatrices(const Factor& a, const Factor& b, const Labels& output) {
    const Labels batch = Among(Among(output, a.labels), b.labels);
    auto free_of = [&](const Factor& x, const Factor& other) {
      const Labels stored = Without(x.labels, other.labels);
      return HasRun(x.labels, stored) && !x.weight.valid() ? stored : Among(output, stored);
    };
    // If the two sides disagree on this order, the one that is cheaper to copy gives way.
    const bool a_leads = b.weight.valid() || CountOf(a.labels) >= CountOf(b.labels);
    const Factor& leader = a_leads && HasRun(a.labels, Without(a.labels, output)) ? a : b;
    const Labels inner = Without(leader.labels, output);
    const Side left{batch, free_of(a, b), inner};
    const Side right{batch, inner, free_of(b, a)};
    const Labels result = Joined(batch, left.rows, right.columns);

    ASSIGN_OR_RETURN(Factor x, AsMatrices(a, left, /*strided=*/dtype_ == DType::kFloat));
    ASSIGN_OR_RETURN(Factor y, AsMatrices(b, right, /*strided=*/dtype_ == DType::kFloat));
    if (dtype_ == DType::kFloat) {
      ASSIGN_OR_RETURN(
          Kernel product,
          MakeProduct(Product::Of({}, StridedMatrices(x, left), StridedMatrices(y, right)),
                      y.weight.valid() ? &y.weight : nullptr, {}, setup_.runtime()));
      return AddStep(std::move(product), {x.source, y.source}, result);
    }
    const AttrMap attrs = {{"adj_x", IsTransposed(x, left)}, {"adj_y", IsTransposed(y, right)}};
    ASSIGN_OR_RETURN(
        Kernel product,
        Borrow("BatchMatMulV2", attrs, {DenseMatrices(x, left), DenseMatrices(y, right)},
               {CountOf(batch), CountOf(left.rows), CountOf(right.columns)}));
    return AddStep(std::move(product), {x.source, y.source}, result);
  }

  // Copies `x` unless a product can read it: that of floats with its batch axes anywhere but last,
  // and the others with them first. Their adjoint is a transpose only for real numbers.
  absl::StatusOr<Factor> AsMatrices(const Factor& x, const Side& side, bool strided) {
    const bool suits =
        strided ? HasRun(x.labels, side.rows) && HasRun(x.labels, side.columns) &&
                      !Has(side.batch, x.labels.back())
                : !IsComplex(dtype_) && x.labels == Joined(side.batch, side.columns, side.rows);
    if (suits) return x;
    return Arrange(x, Joined(side.batch, side.rows, side.columns));
  }

  static bool IsTransposed(const Factor& x, const Side& side) {
    return x.labels != Joined(side.batch, side.rows, side.columns);
  }

  Operand DenseMatrices(const Factor& x, const Side& side) const {
    Dims dims = {CountOf(side.batch), CountOf(side.rows), CountOf(side.columns)};
    if (IsTransposed(x, side)) std::swap(dims[1], dims[2]);
    return {dtype_, dims, x.weight.valid() ? x.weight.Reshaped(dims) : Tensor(), x.weight.valid()};
  }

  Matrices StridedMatrices(const Factor& x, const Side& side) const {
    Matrices matrices;
    auto add_axis = [&](const Labels& run) {
      matrices.dims.push_back(CountOf(run));
      matrices.strides.push_back(run.empty() ? 1 : StrideOf(x.labels, run.back()));
    };
    for (const int64_t label : side.batch) add_axis({label});
    add_axis(side.rows);
    add_axis(side.columns);
    return matrices;
  }

  const KernelSetup& setup_;
  const DType dtype_;
  absl::flat_hash_map<int64_t, int64_t> sizes_;
  KernelSequence sequence_;
};

absl::StatusOr<Kernel> EinsumKernel(KernelSetup& setup) {
  const DType dtype = setup.dtype(0);
  if (!IsFloating(dtype) && !IsInteger(dtype) && !IsComplex(dtype)) return setup.Unsupported(dtype);
  std::vector<int> ranks(setup.num_inputs());
  for (int i = 0; i < setup.num_inputs(); ++i) {
    if (ElementCount(setup.dims(i)) == 0) return ConstantFillKernel(setup, Tensor());  // Zeros.
    ranks[i] = static_cast<int>(setup.dims(i).size());
  }
  ASSIGN_OR_RETURN(const EinsumEquation equation,
                   EinsumEquation::Parse(setup.attrs().String("equation")));
  ASSIGN_OR_RETURN(const EinsumLabels labels, equation.LabelAxes(ranks));
  return Planner(setup).Plan(labels);
}

}  // namespace

void AddEinsumKernels(KernelRegistry& registry) { registry.insert({"Einsum", EinsumKernel}); }

}  // namespace graphopt
