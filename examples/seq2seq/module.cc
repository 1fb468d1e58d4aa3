#include "examples/seq2seq/module.h"

#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace seq2seq {

using namespace graphopt::api;  // NOLINT(*-using-namespace)

Initializer GlorotUniform(int64_t seed) {
  return [random = Generator(seed)](const graphopt::Dims& dims) {
    return (((random.Uniform(dims) * 2) - 1) *
            std::sqrt(6.0 / static_cast<double>(dims[0] + dims[1])))
        .tensor();
  };
}

Module::Module(std::string name, Mode mode, const Inherited& own, const Inherited& model,
               Weights& weights)
    : name_(std::move(name)),
      mode_(mode),
      dtype_(own.dtype.value_or(model.dtype.value_or(Precision::kFloat32)) == Precision::kFloat32
                 ? graphopt::DType::kFloat
                 : graphopt::DType::kHalf),
      initializer_(own.initializer.value_or(model.initializer.value_or(nullptr))),
      regularizer_(own.regularizer.value_or(model.regularizer.value_or(nullptr))),
      weights_(&weights) {
  Require(initializer_ != nullptr, "it or its model must have an initializer");
}

void Module::Require(bool holds, std::string_view rule) const {
  if (!holds) throw std::invalid_argument(absl::StrCat(name_, ": ", rule));
}

Variable Module::Matrix(const std::string& name, int rows, int columns) const {
  return Find(name, {rows, columns}, false);
}

Variable Module::Bias(const std::string& name, int size) const { return Find(name, {size}, true); }

Variable Module::Find(const std::string& name, const graphopt::Dims& dims, bool is_bias) const {
  const std::string full_name = absl::StrCat(name_, "/", name);
  if (!weights_->contains(full_name)) {
    const Array values =
        Cast(Constant(is_bias ? MakeTensor(dims, {0}) : initializer_(dims)), dtype_);
    weights_->try_emplace(full_name, values.tensor(), full_name,
                          VariableOptions{.regularizer = is_bias ? nullptr : regularizer_});
  }
  const Variable& variable = weights_->at(full_name);
  Require(variable.dims() == dims && variable.dtype() == dtype_,
          absl::StrCat(name, " must be ", Describe(dtype_, dims), ", but is ", variable.value()));
  return variable;
}

}  // namespace seq2seq
