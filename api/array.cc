#include "api/array.h"

#include <cmath>
#include <cstdint>
#include <limits>
#include <ostream>
#include <source_location>
#include <stdexcept>
#include <vector>

#include "api/internal/context.h"
#include "graph/io/notation.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt::api {
namespace {

const ArrayState& StateOf(const Array& array,
                          const std::source_location& caller = std::source_location::current()) {
  if (!array.has_value()) throw Error(Invalid("the array has no value"), caller);
  return *array.state();
}

}  // namespace

Error::Error(const absl::Status& status, const std::source_location& location)
    : std::runtime_error(
          absl::StrCat(location.file_name(), ":", location.line(), ": ", status.message())),
      code_(status.code()) {}

DType Array::dtype() const {
  const ArrayState& state = StateOf(*this);
  return state.symbol ? state.symbol->type.dtype : state.tensor.dtype();
}

Shape Array::shape() const {
  const ArrayState& state = StateOf(*this);
  if (!state.symbol) return Shape::Of(state.tensor.dims());
  return WithoutSymbols(state.symbol->type.shape);
}

Tensor Array::tensor(std::source_location caller) const {
  const ArrayState& state = StateOf(*this, caller);
  if (!state.symbol) return state.tensor;
  throw Error(absl::FailedPreconditionError("the array was made while a function was traced, so it "
                                            "has no elements; return it from the function"),
              caller);
}

double Array::item(std::source_location caller) const {
  if (tensor(caller).size() != 1)
    throw Error(Invalid("item() needs one element, but the array is ", tensor()), caller);
  return items(caller)[0];
}

std::vector<double> Array::items(std::source_location caller) const {
  const Tensor elements = tensor(caller);
  if (!IsReal(elements.dtype()))
    throw Error(Invalid("the elements of ", elements, " are no real numbers"), caller);
  std::vector<double> values(elements.size());
  for (int64_t i = 0; i < elements.size(); ++i) values[i] = elements.DoubleAt(i);
  return values;
}

std::ostream& operator<<(std::ostream& out, const Array& array) {
  if (!array.has_value()) return out << "no array";
  return out << (array.state()->symbol ? absl::StrCat(array.dtype(), array.shape())
                                       : SummarizeTensor(array.tensor()));
}

Tensor MakeTensor(const Dims& dims, const std::vector<double>& values, DType dtype,
                  std::source_location caller) {
  if (!IsReal(dtype)) throw Error(Invalid("numbers cannot make a tensor of ", dtype), caller);
  Tensor tensor = Checked(Tensor::Allocate(dtype, dims), caller);
  if (values.size() != 1 && std::ssize(values) != tensor.size()) {
    throw Error(
        Invalid(tensor, " needs ", tensor.size(), " values or one, but has ", values.size()),
        caller);
  }
  VisitReal(dtype, [&]<typename T>() {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const double value = values[values.size() == 1 ? 0 : i];
      if constexpr (std::is_integral_v<T>) {
        const bool fits = value == std::trunc(value) &&
                          value >= static_cast<double>(std::numeric_limits<T>::min()) &&
                          value < static_cast<double>(std::numeric_limits<T>::max()) + 1;
        if (!fits) throw Error(Invalid(value, " is no number of type ", dtype), caller);
      }
      tensor.data<T>()[i] = static_cast<T>(value);
    }
  });
  return tensor;
}

Array Constant(const Dims& dims, const std::vector<double>& values, DType dtype, const Name& name) {
  return Constant(MakeTensor(dims, values, dtype, name.location), name);
}

Array Scalar(double value, DType dtype, const Name& name) {
  return Constant({}, {value}, dtype, name);
}

}  // namespace graphopt::api
