#include "api/variable.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "api/internal/context.h"
#include "graph/status_macros.h"
#include "kernels/state/variable.h"

namespace graphopt::api {
namespace {

int64_t NextId() {
  static std::atomic<int64_t> count = 0;
  return ++count;
}

Array NewHandle(const Tensor& value, const Name& name, bool trainable) {
  CheckName(name);
  if (!value.valid()) throw Error(Invalid("a variable needs an initial value"), name.location);
  auto facts = std::make_unique<const VariableFacts>(
      absl::StrCat(Context::Current().name_scope, name.text.empty() ? "Variable" : name.text),
      value.dtype(), value.dims(), trainable && IsFloating(value.dtype()));
  auto variable = std::make_shared<graphopt::Variable>(facts->name);
  Check(variable->Assign(value, /*keep_shape=*/false), name.location);
  return Array(std::make_shared<const ArrayState>(HandleOf(DType::kResource, std::move(variable)),
                                                  nullptr, std::move(facts)));
}

}  // namespace

Variable::Variable(const Tensor& initial_value, const Name& name, VariableOptions options)
    : handle_(NewHandle(initial_value, name, options.trainable)),
      id_(NextId()),
      regularizer_(std::make_shared<const Regularizer>(std::move(options.regularizer))) {}

const std::string& Variable::name() const { return handle_.state()->variable->name; }
DType Variable::dtype() const { return handle_.state()->variable->dtype; }
const Dims& Variable::dims() const { return handle_.state()->variable->dims; }
bool Variable::trainable() const { return handle_.state()->variable->is_trainable; }

Tensor Variable::value() const {
  return Checked(VariableOf(handle_.tensor()).value()->Read(), std::source_location::current());
}

Array Variable::Read(const Name& name) const {
  return RawOp("ReadVariableOp", {handle_}, {{"dtype", dtype()}}, name)[0];
}

void Variable::Update(std::string_view op, const Array& value, const AttrMap& attrs,
                      const Name& name) const {
  if (value.has_value() && (value.dtype() != dtype() || !value.shape().Admits(dims()))) {
    throw Error(Invalid(op, ": variable \"", this->name(), "\" is ", Describe(dtype(), dims()),
                        ", but the value is ", value.dtype(), value.shape()),
                name.location);
  }
  RawOp(op, {handle_, value}, attrs, name);
}

void Variable::Assign(const Array& value, const Name& name) const {
  Update("AssignVariableOp", value, {{"validate_shape", true}}, name);
}
void Variable::AssignAdd(const Array& value, const Name& name) const {
  Update("AssignAddVariableOp", value, {}, name);
}
void Variable::AssignSub(const Array& value, const Name& name) const {
  Update("AssignSubVariableOp", value, {}, name);
}

}  // namespace graphopt::api
