#include <algorithm>
#include <forward_list>
#include <memory>
#include <mutex>
#include <source_location>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "api/internal/operation.h"
#include "api/internal/tape.h"
#include "api/internal/tracer.h"
#include "executor/direct.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

// The indices that a gradient's script may be made for.
const Tensor* SettingOf(const Array& array) {
  const ArrayState& state = *array.state();
  if (!state.is_literal || !IsIndex(array.dtype())) return nullptr;
  return state.symbol ? &state.symbol->type.constant : &state.tensor;
}

// An op for inputs of certain types, with its kernel and the scripts of its gradient.
class TypedOp final : public Operation {
 public:
  TypedOp(const OpDef& op, AttrMap attrs, const Arrays& inputs)
      : op_(op), attrs_(std::move(attrs)) {
    for (const Array& input : inputs) {
      types_.push_back(TypeOf(input));
      if (SettingOf(input) == nullptr) types_.back().constant = {};
    }
  }

  // From a cache of this thread's.
  static std::shared_ptr<TypedOp> ForEager(const OpDef& op, const AttrMap& attrs,
                                           const Arrays& inputs) {
    constexpr size_t kMostCached = 4096;
    thread_local absl::flat_hash_map<size_t, std::shared_ptr<TypedOp>> cache;
    size_t hash = absl::HashOf(&op);
    for (const auto& [name, value] : attrs.entries()) hash = absl::HashOf(hash, value.Hash());
    for (const Array& input : inputs) {
      const Tensor* const setting = SettingOf(input);
      hash = absl::HashOf(hash, input.dtype(), DimsOf(input),
                          setting != nullptr ? setting->Hash() : 0);
    }
    if (cache.size() >= kMostCached) cache.clear();
    std::shared_ptr<TypedOp>& entry = cache[hash];
    if (entry == nullptr || !entry->Serves(op, attrs, inputs))
      entry = std::make_shared<TypedOp>(op, attrs, inputs);
    return entry;
  }

  // Only for the thread whose cache has it.
  Arrays Run(const Arrays& inputs, const Name& name) {
    absl::InlinedVector<const Tensor*, 4> tensors;
    for (const Array& input : inputs) tensors.push_back(&input.state()->tensor);
    if (kernel_ == nullptr) {
      std::vector<DType> dtypes(inputs.size());
      std::ranges::transform(inputs, dtypes.begin(), &Array::dtype);
      kernel_ = Checked(EagerOp::Make(op_.name, attrs_, dtypes), name.location);
    }
    absl::InlinedVector<Tensor, 2> results(kernel_->num_outputs());
    const absl::Status status = kernel_->Run(tensors, {results.data(), results.size()});
    Check(name.text.empty() ? status : WithContext(status, name.text), name.location);
    Arrays outputs(results.size());
    for (size_t i = 0; i < results.size(); ++i) outputs[i] = ArrayOf(std::move(results[i]));
    return outputs;
  }

  Arrays Forward(const Arrays& inputs, const Name& name) const override {
    return RawOp(op_.name, inputs, attrs_, name);
  }

  Arrays Backward(const Record& record, const Arrays& dys,
                  const std::vector<bool>& needed) const override {
    Arrays arguments;
    arguments.reserve(record.inputs.size() + (2 * dys.size()));
    for (const Arrays* part : {&record.inputs, &record.outputs, &dys})
      arguments.insert(arguments.end(), part->begin(), part->end());
    return ScriptFor(dys, needed, record.location).Play(arguments, &record.location);
  }

 private:
  // Of the tensor, or of the variable that it stands for.
  static const Dims& DimsOf(const Array& array) {
    const ArrayState& state = *array.state();
    return state.variable ? state.variable->dims : state.tensor.dims();
  }

  bool Serves(const OpDef& op, const AttrMap& attrs, const Arrays& inputs) const {
    auto fits = [](const ValueType& type, const Array& input) {
      const Tensor* const setting = SettingOf(input);
      return type.dtype == input.dtype() &&
             (input.state()->variable ? type.held_shape : type.shape).Admits(DimsOf(input)) &&
             (setting == nullptr ? !type.constant.valid()
                                 : type.constant.valid() && type.constant.SameBits(*setting));
    };
    return &op == &op_ && attrs == attrs_ && std::ranges::equal(types_, inputs, fits);
  }

  const Script& ScriptFor(const Arrays& dys, const std::vector<bool>& needed,
                          const std::source_location& location) const {
    std::vector<bool> has_dy(dys.size());
    for (size_t i = 0; i < dys.size(); ++i) has_dy[i] = dys[i].has_value();
    const std::scoped_lock lock(mutex_);
    for (const Gradient& known : gradients_) {
      if (known.has_dy == has_dy && known.needed == needed) return known.script;
    }
    Script script = Checked(GradientScript(op_, attrs_, types_, has_dy, needed), location);
    return gradients_.emplace_front(std::move(has_dy), needed, std::move(script)).script;
  }

  struct Gradient {
    std::vector<bool> has_dy;
    std::vector<bool> needed;
    Script script;
  };

  const OpDef& op_;
  const AttrMap attrs_;
  std::vector<ValueType> types_;
  std::unique_ptr<EagerOp> kernel_;
  mutable std::mutex mutex_;
  mutable std::forward_list<Gradient> gradients_;
};

}  // namespace

Arrays RawOp(std::string_view op, const Arrays& inputs, const AttrMap& attrs, const Name& name) {
  const OpDef* const def = FindOp(op);
  if (def == nullptr) throw Error(UnknownOpError(op), name.location);
  CheckInputs(op, inputs, name.location);
  CheckName(name);
  Tracer* const tracer = Context::Current().tracer;
  const std::shared_ptr<TypedOp> typed = tracer != nullptr
                                             ? std::make_shared<TypedOp>(*def, attrs, inputs)
                                             : TypedOp::ForEager(*def, attrs, inputs);
  Arrays outputs;
  if (tracer == nullptr) {
    outputs = typed->Run(inputs, name);
  } else {
    const bool has_effect = def->Has(Trait::kStateful) && !def->Has(Trait::kOnlyReads);
    outputs = tracer->AddNode(
        {op, attrs, {has_effect, std::vector(inputs.size(), has_effect)}, typed}, inputs, name);
  }
  Tape::RecordOnAll(*typed, inputs, outputs, name.location);
  return outputs;
}

}  // namespace graphopt::api
