#include "api/internal/split_function.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "api/internal/tape.h"
#include "api/internal/tracer.h"

namespace graphopt::api {

std::shared_ptr<const SplitFunction> SplitFunction::Of(const TracedFunction& function,
                                                       const std::vector<bool>& watched) {
  auto split = std::make_shared<SplitFunction>();
  split->name_ = function.name;
  split->location_ = function.location;
  split->must_compile_ = function.must_compile;
  split->script_ = function.script;
  for (const Node* argument : function.body.arguments)
    split->arguments_.emplace_back(argument->name(), argument->type());
  split->watched_ = watched;
  try {
    split->whole_ =
        split->Differentiate(std::vector(function.script.results.size(), true), &split->forward_);
  } catch (const Error& error) {
    if (error.code() != absl::StatusCode::kNotFound) throw;
    return nullptr;
  }
  size_t place = 0;
  for (const std::vector<int>* slots :
       {&split->forward_->script.inputs, &split->forward_->script.results}) {
    for (const int slot : *slots) split->places_.try_emplace(slot, place++);
  }
  return split;
}

SplitFunction::Gradient SplitFunction::Differentiate(
    const std::vector<bool>& has_dy, std::shared_ptr<const TracedFunction>* forward) const {
  Tracer tracer({name_ + "_forward", location_});
  Tape tape;
  Arrays inputs;
  for (const auto& [name, type] : arguments_) {
    inputs.push_back(tracer.AddArgument(type, name));
    if (watched_[inputs.size() - 1]) tape.Watch(inputs.back());
  }
  Arrays outputs = script_.Play(inputs);
  Gradient gradient;
  {
    Tracer backward({name_ + "_backward", location_});
    Arrays dys(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!has_dy[i] || !tape.Follows(outputs[i])) continue;
      gradient.seeded.push_back(i);
      dys[i] =
          backward.AddArgument({.dtype = outputs[i].dtype(), .shape = outputs[i].shape()}, "dy");
    }
    Arrays dxs = tape.Gradient(outputs, dys, inputs, location_);
    for (size_t i = 0; i < dxs.size(); ++i) {
      if (dxs[i].has_value()) gradient.connected.push_back(i);
    }
    std::erase_if(dxs, [](const Array& dx) { return !dx.has_value(); });
    gradient.function = backward.Finish(dxs, must_compile_);
  }
  for (const Array& capture : gradient.function->captures) {
    gradient.saved.push_back(capture.state()->symbol->slot);
    if (gradient.saved.back() >= std::ssize(inputs)) outputs.push_back(capture);
  }
  if (forward != nullptr) *forward = tracer.Finish(outputs, must_compile_);
  return gradient;
}

const SplitFunction::Gradient& SplitFunction::GradientFor(const std::vector<bool>& has_dy) const {
  if (std::ranges::all_of(whole_.seeded, [&](size_t result) { return has_dy[result]; }))
    return whole_;
  const std::scoped_lock lock(mutex_);
  Gradient& gradient = partial_[has_dy];
  if (gradient.function == nullptr) {
    gradient = Differentiate(has_dy, nullptr);
    // An op with several results may ask for the shape of one that nothing else needed.
    if (!std::ranges::all_of(gradient.saved, [&](int slot) { return places_.contains(slot); }))
      gradient = whole_;
  }
  return gradient;
}

Arrays SplitFunction::Forward(const Arrays& inputs, const Name& name) const {
  Arrays outputs = forward_->Run(inputs);
  Tape::RecordOnAll(*this, inputs, outputs, name.location);
  outputs.resize(script_.results.size());
  return outputs;
}

Arrays SplitFunction::Backward(const Record& record, const Arrays& dys,
                               const std::vector<bool>& /*needed*/) const {
  std::vector<bool> has_dy(script_.results.size());
  for (size_t i = 0; i < has_dy.size(); ++i) has_dy[i] = dys[i].has_value();
  const Gradient& gradient = GradientFor(has_dy);
  const Name name("gradient", record.location);
  Arrays arguments;
  arguments.reserve(gradient.seeded.size() + gradient.saved.size());
  for (const size_t i : gradient.seeded)
    arguments.push_back(has_dy[i] ? dys[i] : RawOp("ZerosLike", {record.outputs[i]}, {}, name)[0]);
  for (const int slot : gradient.saved) {
    const size_t i = places_.at(slot);
    arguments.push_back(i < record.inputs.size() ? record.inputs[i]
                                                 : record.outputs[i - record.inputs.size()]);
  }
  Arrays gradients = gradient.function->Forward(arguments, name);
  Arrays dxs(record.inputs.size());
  for (size_t i = 0; i < gradient.connected.size(); ++i)
    dxs[gradient.connected[i]] = std::move(gradients[i]);
  return dxs;
}

}  // namespace graphopt::api
