#include "kernels/algebra/matrix_batch.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#include "graph/status_macros.h"
#include "kernels/algebra/shards.h"
#include "kernels/cpu/widening.h"

namespace graphopt {

struct BatchLayout {
  // A tensor as row-major matrices. A vector is one row.
  struct Stack {
    int64_t size() const { return rows * columns; }

    DType dtype;
    int64_t rows, columns;
    Dims batch;  // Of an input: as long as the result's, with ones where it is broadcast.
  };

  // Where the matrix at position `index` of the batch starts in an input.
  int64_t Offset(const Stack& input, int64_t index) const {
    int64_t offset = 0;
    int64_t stride = input.size();
    for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
      if (input.batch[axis] != 1) offset += (index % batch[axis]) * stride;
      stride *= input.batch[axis];
    }
    return offset;
  }

  AttrMap attrs;
  Dims batch;
  std::vector<Stack> inputs;
  std::vector<Stack> outputs;
};

namespace {

using Stack = BatchLayout::Stack;

// Calls `visit` with `data` as a pointer to elements of `dtype`. With complex `Wide`, that is
// complex.
template <typename Wide, typename Visitor>
void VisitElements(DType dtype, void* data, const Visitor& visit) {
  if (dtype == DType::kComplex64) visit(static_cast<std::complex<float>*>(data));
  if (dtype == DType::kComplex128) visit(static_cast<Complex*>(data));
  if constexpr (std::is_same_v<Wide, double>) {
    VisitAmong<float, double, int32_t, int64_t>(
        dtype, [&]<typename T>() { visit(static_cast<T*>(data)); });
  }
}

template <typename From, typename Wide>
void LoadMatrix(const Stack& stack, const void* data, int64_t offset, Wide* to) {
  const From* const from = static_cast<const From*>(data) + offset;
  if (stack.size() == 0) return;
  for (int64_t i = 0; i < stack.columns; ++i) {
    for (int64_t row = 0; row < stack.rows; ++row) *to++ = from[(row * stack.columns) + i];
  }
}

template <typename Wide>
void StoreMatrix(const Stack& stack, const Wide* from, void* data, int64_t index) {
  if (stack.size() == 0) return;
  VisitElements<Wide>(stack.dtype, data, [&]<typename T>(T* to) {
    to += index * stack.size();
    for (int64_t row = 0; row < stack.rows; ++row) {
      for (int64_t i = 0; i < stack.columns; ++i) *to++ = T(from[(i * stack.rows) + row]);
    }
  });
}

BatchLayout LayoutOf(const KernelSetup& setup, int results) {
  BatchLayout layout{.attrs = setup.attrs()};
  const int operands = std::min(setup.num_inputs(), 2);
  const size_t rank = std::max(setup.dims(0).size(), setup.dims(operands - 1).size()) - 2;
  layout.batch.assign(setup.output_dims().begin(), setup.output_dims().begin() + rank);
  for (int i = 0; i < operands; ++i) {
    const Dims& dims = setup.dims(i);
    Dims batch(dims.begin(), dims.end() - 2);
    batch.insert(batch.begin(), rank - batch.size(), 1);
    layout.inputs.push_back({FloatForHalves(setup.dtype(i)), dims.end()[-2], dims.back(), batch});
  }
  for (int i = 0; i < results; ++i) {
    const auto inner = std::span(setup.output_dims(i)).subspan(rank);
    layout.outputs.push_back({FloatForHalves(setup.output_dtype(i)),
                              inner.size() == 2 ? inner[0] : 1, inner.empty() ? 1 : inner.back()});
  }
  return layout;
}

// Roughly the processor cycles for one item.
int64_t CostOf(const BatchLayout& layout) {
  constexpr int64_t kAllocations = 500;
  const Stack& matrix = layout.inputs[0];
  return kAllocations +
         ((matrix.size() + layout.outputs[0].size()) * std::min(matrix.rows, matrix.columns));
}

}  // namespace

const AttrMap& BatchItem::attrs() const { return layout_.attrs; }
int64_t BatchItem::Rows(int input) const { return layout_.inputs[input].rows; }
int64_t BatchItem::Columns(int input) const { return layout_.inputs[input].columns; }

double BatchItem::epsilon() const {
  const DType dtype = layout_.inputs[0].dtype;
  return dtype == DType::kFloat || dtype == DType::kComplex64
             ? std::numeric_limits<float>::epsilon()
             : std::numeric_limits<double>::epsilon();
}

void BatchItem::Load(int input, double* elements) const {
  const Stack& stack = layout_.inputs[input];
  const auto load =
      stack.dtype == DType::kFloat ? LoadMatrix<float, double> : LoadMatrix<double, double>;
  load(stack, call_.inputs[input], layout_.Offset(stack, index_), elements);
}

void BatchItem::Load(int input, Complex* elements) const {
  const Stack& stack = layout_.inputs[input];
  const auto load = stack.dtype == DType::kComplex64 ? LoadMatrix<std::complex<float>, Complex>
                                                     : LoadMatrix<Complex, Complex>;
  load(stack, call_.inputs[input], layout_.Offset(stack, index_), elements);
}

void BatchItem::Write(int output, const double* elements) const {
  StoreMatrix(layout_.outputs[output], elements, call_.outputs[output], index_);
}

void BatchItem::Write(int output, const Complex* elements) const {
  StoreMatrix(layout_.outputs[output], elements, call_.outputs[output], index_);
}

void BatchItem::Fill(int output, double value) const {
  const Stack& stack = layout_.outputs[output];
  VisitElements<double>(stack.dtype, call_.outputs[output], [&]<typename T>(T* to) {
    std::fill_n(to + (index_ * stack.size()), stack.size(), T(value));
  });
}

absl::StatusOr<Kernel> BatchKernel(const KernelSetup& setup, MatrixRoutine real,
                                   MatrixRoutine complex, int results) {
  const DType dtype = setup.dtype(0);
  const MatrixRoutine routine = IsFloating(dtype) ? real : IsComplex(dtype) ? complex : nullptr;
  if (routine == nullptr) return setup.Unsupported(dtype);
  BatchLayout layout = LayoutOf(setup, results);
  auto has_elements = [](const Stack& output) { return output.size() > 0; };
  const int64_t count =
      std::ranges::any_of(layout.outputs, has_elements) ? ElementCount(layout.batch) : 0;
  const int64_t cost = count > 0 ? CostOf(layout) : 0;
  Dims zeroed_bytes;
  for (int i = results; i < setup.num_outputs(); ++i) {
    zeroed_bytes.push_back(ElementCount(setup.output_dims(i)) * SizeOf(FloatForHalves(dtype)));
  }
  auto run = [=, layout = std::move(layout)](const KernelCall& call) {
    for (size_t i = 0; i < zeroed_bytes.size(); ++i) {
      std::memset(call.outputs[results + i], 0, zeroed_bytes[i]);
    }
    return RunShards(call.pool, count, cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const absl::Status status = routine({layout, call, index});
        if (status.ok()) continue;
        return count == 1 ? status : WithContext(status, absl::StrCat("item ", index));
      }
      return absl::OkStatus();
    });
  };
  return ThroughFloat(setup, {std::move(run)});
}

}  // namespace graphopt
