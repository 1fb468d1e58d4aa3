#include <algorithm>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "api/gradient_tape.h"
#include "api/internal/tape.h"
#include "api/internal/tracer.h"
#include "api/ops.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

// Takes the gradients of the results, then what it saved. It may give no array for an input.
using Differentiate = std::function<Arrays(const Arrays&)>;

// Its inputs are those that get gradients, the results, and what the backward function needs.
class CustomGradient final : public Operation {
 public:
  CustomGradient(size_t num_inputs, size_t num_results, Differentiate backward)
      : num_inputs_(num_inputs), num_results_(num_results), backward_(std::move(backward)) {}

  Arrays Forward(const Arrays& inputs, const Name& name) const override {
    Arrays outputs(inputs.begin() + num_inputs_, inputs.begin() + num_inputs_ + num_results_);
    if (Tracer* const tracer = Context::Current().tracer) {
      outputs = tracer->AddAliases(shared_from_this(), inputs, outputs, name);
    } else {
      for (Array& output : outputs) output = ArrayOf(output.tensor());
    }
    Tape::RecordOnAll(*this, inputs, outputs, name.location);
    return outputs;
  }

  Arrays Backward(const Record& record, const Arrays& dys,
                  const std::vector<bool>& /*needed*/) const override {
    Arrays arguments = dys;
    for (size_t i = 0; i < dys.size(); ++i) {
      if (!dys[i].has_value()) arguments[i] = ZerosLike(record.outputs[i], {"", record.location});
    }
    arguments.insert(arguments.end(), record.inputs.begin() + num_inputs_ + num_results_,
                     record.inputs.end());
    Arrays dxs = backward_(arguments);
    CheckGradients(record, dxs);
    return dxs;
  }

 private:
  void CheckGradients(const Record& record, const Arrays& dxs) const {
    if (dxs.size() != num_inputs_)
      throw Error(Invalid("the custom gradient has ", num_inputs_, " inputs, but gives ",
                          dxs.size(), " gradients"),
                  record.location);
    for (size_t i = 0; i < dxs.size(); ++i) {
      const Array& input = record.inputs[i];
      if (!dxs[i].has_value() ||
          (dxs[i].dtype() == input.dtype() && Unify(dxs[i].shape(), input.shape())))
        continue;
      throw Error(Invalid("input ", i, " is ", input.dtype(), input.shape(),
                          ", but its custom gradient is ", dxs[i].dtype(), dxs[i].shape()),
                  record.location);
    }
  }

  size_t num_inputs_;
  size_t num_results_;
  Differentiate backward_;
};

// The arrays that `backward` holds belong to the present trace, and are gone when a tape outside
// the function needs the gradient. So it is traced now, and what it captures is added to `inputs`.
Differentiate Traced(const BackwardFunction& backward, const Arrays& results, const Name& name,
                     Arrays& inputs) {
  Tracer tracer({"custom_gradient", name.location});
  Arrays dys(results.size());
  std::ranges::transform(results, dys.begin(), [&](const Array& result) {
    return tracer.AddArgument({.dtype = result.dtype(), .shape = result.shape()}, "dy");
  });
  Arrays dxs = backward(dys);
  std::shared_ptr<const TracedFunction> function = tracer.Finish(nest::Flatten(dxs).arrays);
  inputs.insert(inputs.end(), function->captures.begin(), function->captures.end());
  return [function = std::move(function), dxs = std::move(dxs)](const Arrays& arguments) {
    return nest::Refill(dxs, function->script.Play(arguments));
  };
}

}  // namespace

Arrays WithGradient(const Arrays& inputs, const Arrays& results, BackwardFunction backward,
                    const Name& name) {
  if (backward == nullptr)
    throw Error(Invalid("WithGradient needs a backward function"), name.location);
  Arrays all = inputs;
  all.insert(all.end(), results.begin(), results.end());
  CheckInputs("WithGradient", all, name.location);
  if (Context::Current().tracer != nullptr) backward = Traced(backward, results, name, all);
  return std::make_shared<CustomGradient>(inputs.size(), results.size(), std::move(backward))
      ->Forward(all, name);
}

}  // namespace graphopt::api
