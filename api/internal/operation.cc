#include "api/internal/operation.h"

#include <algorithm>
#include <memory>
#include <source_location>
#include <utility>
#include <vector>

#include "api/internal/tracer.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

class ConstantValue final : public Operation {
 public:
  ConstantValue(Tensor value, bool is_literal)
      : value_(std::move(value)), is_literal_(is_literal) {}

  Arrays Forward(const Arrays& /*inputs*/, const Name& name) const override {
    return {is_literal_ ? Literal(value_, name) : Constant(value_, name)};
  }

 private:
  Tensor value_;
  bool is_literal_;
};

class NamedOp final : public Operation {
 public:
  NamedOp(const OpDef& op, AttrMap attrs) : op_(op), attrs_(std::move(attrs)) {}

  Arrays Forward(const Arrays& inputs, const Name& name) const override {
    return RawOp(op_.name, inputs, attrs_, name);
  }

 private:
  const OpDef& op_;
  AttrMap attrs_;
};

Array MakeConstant(Tensor value, bool is_literal, const Name& name) {
  CheckName(name);
  if (!value.valid()) throw Error(Invalid("the tensor has no value"), name.location);
  if (Tracer* const tracer = Context::Current().tracer)
    return tracer->AddConstant(std::move(value), is_literal, name);
  return Array(std::make_shared<const ArrayState>(std::move(value), nullptr, nullptr, is_literal));
}

}  // namespace

Arrays Operation::Backward(const Record& record, const Arrays& /*dys*/,
                           const std::vector<bool>& /*needed*/) const {
  throw Error(absl::NotFoundError("this has no gradient"), record.location);
}

Arrays Script::Play(const Arrays& arguments, const std::source_location* location) const {
  Arrays values(slots);
  for (size_t i = 0; i < inputs.size(); ++i) values[inputs[i]] = arguments[i];
  Arrays operands;
  for (const Line& line : lines) {
    operands.clear();
    for (const int slot : line.inputs) operands.push_back(values[slot]);
    const MarksScope scope(line.marks);
    Arrays outputs = line.operation->Forward(
        operands, {line.name, location != nullptr ? *location : line.location});
    std::ranges::move(outputs, values.begin() + line.first_output);
  }
  Arrays picked(results.size());
  std::ranges::transform(results, picked.begin(),
                         [&](int slot) { return slot < 0 ? Array() : values[slot]; });
  return picked;
}

std::shared_ptr<const Operation> ConstantOperation(Tensor value, bool is_literal) {
  return std::make_shared<ConstantValue>(std::move(value), is_literal);
}

std::shared_ptr<const Operation> OpOperation(const OpDef& op, AttrMap attrs) {
  return std::make_shared<NamedOp>(op, std::move(attrs));
}

Array Constant(Tensor value, const Name& name) {
  return MakeConstant(std::move(value), false, name);
}

Array Literal(Tensor value, const Name& name) { return MakeConstant(std::move(value), true, name); }

}  // namespace graphopt::api
