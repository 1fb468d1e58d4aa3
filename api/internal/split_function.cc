#include "api/internal/split_function.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "api/internal/tape.h"
#include "api/internal/tracer.h"

namespace graphopt::api {

SplitFunction::SplitFunction(const TracedFunction& function, const std::vector<bool>& watched)
    : num_results_(function.body.results.size()) {
  Tracer forward({function.name + "_forward", function.location});
  Tape tape;
  Arrays inputs;
  for (const Node* argument : function.body.arguments) {
    inputs.push_back(forward.AddArgument(argument->type(), argument->name()));
    if (watched[inputs.size() - 1]) tape.Watch(inputs.back());
  }
  Arrays outputs = function.script.Play(inputs);
  {
    Tracer backward({function.name + "_backward", function.location});
    Arrays dys(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!tape.Follows(outputs[i])) continue;
      seeded_.push_back(i);
      dys[i] =
          backward.AddArgument({.dtype = outputs[i].dtype(), .shape = outputs[i].shape()}, "dy");
    }
    Arrays gradients = tape.Gradient(outputs, dys, inputs, function.location);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (gradients[i].has_value()) connected_.push_back(i);
    }
    std::erase_if(gradients, [](const Array& gradient) { return !gradient.has_value(); });
    backward_ = backward.Finish(gradients, function.must_compile);
  }
  for (const Array& capture : backward_->captures) {
    const size_t input = std::ranges::find(inputs, capture.state(), &Array::state) - inputs.begin();
    saved_.push_back(input < inputs.size() ? input : inputs.size() + outputs.size());
    if (input == inputs.size()) outputs.push_back(capture);
  }
  forward_ = forward.Finish(outputs, function.must_compile);
}

Arrays SplitFunction::Forward(const Arrays& inputs, const Name& name) const {
  Arrays outputs = forward_->Run(inputs);
  Tape::RecordOnAll(*this, inputs, outputs, name.location);
  outputs.resize(num_results_);
  return outputs;
}

Arrays SplitFunction::Backward(const Record& record, const Arrays& dys,
                               const std::vector<bool>& /*needed*/) const {
  const Name name("gradient", record.location);
  Arrays arguments;
  arguments.reserve(seeded_.size() + saved_.size());
  for (const size_t i : seeded_)
    arguments.push_back(dys[i].has_value() ? dys[i]
                                           : RawOp("ZerosLike", {record.outputs[i]}, {}, name)[0]);
  for (const size_t i : saved_)
    arguments.push_back(i < record.inputs.size() ? record.inputs[i]
                                                 : record.outputs[i - record.inputs.size()]);
  Arrays gradients = backward_->Forward(arguments, name);
  Arrays dxs(record.inputs.size());
  for (size_t i = 0; i < connected_.size(); ++i) dxs[connected_[i]] = std::move(gradients[i]);
  return dxs;
}

}  // namespace graphopt::api
