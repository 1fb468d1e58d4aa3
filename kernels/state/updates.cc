// Arithmetic on variables, whole or scattered. An update that fails changes nothing.

#include <algorithm>
#include <complex>
#include <string>

#include "kernels/cpu/rows.h"
#include "kernels/state/kernels.h"
#include "kernels/state/slices.h"
#include "kernels/state/variable.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

absl::StatusOr<RowUpdate> FindLoop(const TensorKernelSetup& setup, RowOp update) {
  const DType dtype = setup.op.inputs.back().TypeOf(setup.attrs, 0);
  const RowUpdate loop = RowUpdateFor(dtype, update);
  if (loop == nullptr) return NoKernelFor(dtype);
  return loop;
}

template <RowOp update>
absl::StatusOr<TensorKernel> DenseKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(const RowUpdate loop, FindLoop(setup, update));
  return [loop](const TensorCall& call) -> absl::Status {
    const Tensor& given = call.input(1);
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    const std::scoped_lock lock(variable->mutex());
    ASSIGN_OR_RETURN(const Tensor* target, variable->WritableValue(given.dtype()));
    if (target->dims() != given.dims()) {
      return Invalid("variable \"", variable->name(), "\" holds ", *target, ", but the update is ",
                     given);
    }
    const size_t size = SizeOf(given.dtype());
    call.pool.ParallelFor(given.size(), 1, [&](int64_t begin, int64_t end) {
      loop(given.data<char>() + (begin * size), target->data<char>() + (begin * size), end - begin);
    });
    return ForwardReference(call);
  };
}

bool HasZero(const Tensor& tensor) {
  if (tensor.dtype() == DType::kComplex64) {
    return std::ranges::count(tensor.flat<std::complex<float>>(), std::complex<float>()) > 0;
  }
  if (tensor.dtype() == DType::kComplex128) {
    return std::ranges::count(tensor.flat<std::complex<double>>(), std::complex<double>()) > 0;
  }
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    if (tensor.DoubleAt(i) == 0) return true;
  }
  return false;
}

struct Scatter {
  absl::StatusOr<Slices> Locate(const Dims& params, const Tensor& indices) const;
  absl::Status operator()(const TensorCall& call) const;

  RowUpdate loop;
  bool by_place = false;  // The Nd form.
  bool skips_bad_indices = false;
  bool refuses_zero = false;
};

absl::StatusOr<Slices> Scatter::Locate(const Dims& params, const Tensor& indices) const {
  if (!by_place) return SlicesOfRows(params, indices);
  // Here TensorFlow takes a vector for a list of rows, and not for one place.
  if (indices.rank() == 1) {
    return SlicesOfPlaces(params, indices.Reshaped({indices.size(), 1}), skips_bad_indices);
  }
  return SlicesOfPlaces(params, indices, skips_bad_indices);
}

absl::Status Scatter::operator()(const TensorCall& call) const {
  const Tensor& given = call.input(2);
  const DType dtype = given.dtype();
  if (refuses_zero && HasZero(given)) return Invalid("updates must not contain 0");
  ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
  const std::scoped_lock lock(variable->mutex());
  ASSIGN_OR_RETURN(const Tensor* target, variable->WritableValue(dtype));
  ASSIGN_OR_RETURN(const Slices slices, Locate(target->dims(), call.input(1)));
  const bool repeats = !by_place && given.rank() == 0;
  if (!repeats && given.dims() != slices.dims) {
    return Invalid("updates must be ", Describe(dtype, slices.dims), ", but are ", given);
  }
  const size_t size = SizeOf(dtype);
  // In order and on one thread, as indices may come twice.
  for (size_t i = 0; i < slices.starts.size(); ++i) {
    if (slices.starts[i] == Slices::kSkipped) continue;
    char* slice = target->data<char>() + (slices.starts[i] * size);
    if (repeats) {
      for (int64_t j = 0; j < slices.length; ++j) loop(given.raw(), slice + (j * size), 1);
    } else {
      loop(given.data<char>() + (i * slices.length * size), slice, slices.length);
    }
  }
  return ForwardReference(call);
}

template <RowOp update>
absl::StatusOr<TensorKernel> ScatterKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(const RowUpdate loop, FindLoop(setup, update));
  // TensorFlow lets only a reference variable of floats be divided by zero.
  const bool allows_zero = setup.op.inputs[0].is_ref && !IsInteger(setup.attrs.Type("T"));
  return Scatter{.loop = loop, .refuses_zero = update == RowOp::kDiv && !allows_zero};
}

template <RowOp update>
absl::StatusOr<TensorKernel> ScatterNdKernel(const TensorKernelSetup& setup) {
  ASSIGN_OR_RETURN(const RowUpdate loop, FindLoop(setup, update));
  const std::string& policy = setup.attrs.String("bad_indices_policy");
  if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR" && policy != "IGNORE") {
    return Invalid("bad_indices_policy must be DEFAULT, ERROR or IGNORE, but is ", policy);
  }
  return Scatter{.loop = loop, .by_place = true, .skips_bad_indices = policy == "IGNORE"};
}

absl::StatusOr<TensorKernel> CountUpToKernel(const TensorKernelSetup& setup) {
  const DType dtype = setup.attrs.Type("T");
  if (!IsIndex(dtype)) return Invalid("T must be i32 or i64, but is ", dtype);
  return [dtype, limit = setup.attrs.Int("limit")](const TensorCall& call) -> absl::Status {
    ASSIGN_OR_RETURN(Variable* const variable, VariableOf(call.input(0)));
    const std::scoped_lock lock(variable->mutex());
    ASSIGN_OR_RETURN(const Tensor* counter, variable->WritableValue(dtype));
    if (counter->rank() != 0) return Invalid("the variable must be a scalar, but is ", *counter);
    const int64_t count = counter->Integers()[0];
    if (count >= limit) return absl::OutOfRangeError(absl::StrCat("reached the limit of ", limit));
    call.outputs[0] = Tensor::OfIndices(dtype, {}, {{count}});
    SetIndex(dtype, counter->raw(), 0, count + 1);
    return absl::OkStatus();
  };
}

}  // namespace

void AddUpdateKernels(TensorKernelRegistry& registry) {
  auto add = [&](const char* reference, const char* resource, TensorKernelFactory factory) {
    registry.insert({{reference, factory}, {resource, factory}});
  };
  add("AssignAdd", "AssignAddVariableOp", DenseKernel<RowOp::kAdd>);
  add("AssignSub", "AssignSubVariableOp", DenseKernel<RowOp::kSub>);
  add("CountUpTo", "ResourceCountUpTo", CountUpToKernel);
  add("ScatterUpdate", "ResourceScatterUpdate", ScatterKernel<RowOp::kAssign>);
  add("ScatterAdd", "ResourceScatterAdd", ScatterKernel<RowOp::kAdd>);
  add("ScatterSub", "ResourceScatterSub", ScatterKernel<RowOp::kSub>);
  add("ScatterMul", "ResourceScatterMul", ScatterKernel<RowOp::kMul>);
  add("ScatterDiv", "ResourceScatterDiv", ScatterKernel<RowOp::kDiv>);
  add("ScatterMin", "ResourceScatterMin", ScatterKernel<RowOp::kMin>);
  add("ScatterMax", "ResourceScatterMax", ScatterKernel<RowOp::kMax>);
  add("ScatterNdUpdate", "ResourceScatterNdUpdate", ScatterNdKernel<RowOp::kAssign>);
  add("ScatterNdAdd", "ResourceScatterNdAdd", ScatterNdKernel<RowOp::kAdd>);
  add("ScatterNdSub", "ResourceScatterNdSub", ScatterNdKernel<RowOp::kSub>);
  add("ScatterNdMin", "ResourceScatterNdMin", ScatterNdKernel<RowOp::kMin>);
  add("ScatterNdMax", "ResourceScatterNdMax", ScatterNdKernel<RowOp::kMax>);
}

}  // namespace graphopt
