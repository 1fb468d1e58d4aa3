#include "api/internal/traced_function.h"

#include <algorithm>
#include <memory>
#include <mutex>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/strip.h"
#include "api/internal/collection.h"
#include "api/internal/split_function.h"
#include "api/internal/tape.h"
#include "api/internal/tracer.h"
#include "api/scopes.h"
#include "executor/direct.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt::api {

AttrMap AttrsForResults(std::span<const ValueType> results) {
  AttrList dtypes;
  AttrList shapes;
  for (const ValueType& type : results) {
    dtypes.types.push_back(type.dtype);
    shapes.shapes.push_back(WithoutSymbols(type.shape));
  }
  shapes.shapes.resize(2 * results.size());  // No result holds a shape.
  return {{"Tout", std::move(dtypes)}, {std::string(kResultShapesAttr), std::move(shapes)}};
}

void TracedFunction::AddTo(FunctionLibrary& library) const {
  if (!library.functions.emplace(spec->signature.name, spec).second) return;
  const auto& callees = body.graph.header().library.functions;
  library.functions.insert(callees.begin(), callees.end());
}

std::string_view TracedFunction::CallOp() const {
  return spec->signature.Has(Trait::kStateful) ? "StatefulPartitionedCall" : "PartitionedCall";
}

std::vector<ValueType> TracedFunction::ResultTypes() const {
  std::vector<ValueType> types(body.results.size());
  std::ranges::transform(body.results, types.begin(),
                         [](const Node* result) { return result->input(0).type(); });
  return types;
}

AttrMap TracedFunction::CallAttrs() const {
  AttrMap attrs = AttrsForResults(ResultTypes());
  attrs.Set("f", FunctionRef{spec->signature.name});
  if (must_compile) attrs.Set("_XlaMustCompile", true);
  return attrs;
}

Arrays TracedFunction::Call(Arrays arguments, const Name& call) const {
  arguments.insert(arguments.end(), captures.begin(), captures.end());
  return Forward(arguments, call);
}

Arrays TracedFunction::Forward(const Arrays& inputs, const Name& call) const {
  CheckInputs(name, inputs, call.location);
  Tracer* const tracer = Context::Current().tracer;
  const std::vector<Tape*> tapes = Tape::Following(inputs);
  if (tapes.empty() && tracer == nullptr) return Run(inputs);
  if (tapes.empty()) {
    const auto self = std::static_pointer_cast<const TracedFunction>(shared_from_this());
    return tracer->AddNode({CallOp(), CallAttrs(), effects, self, {self}}, inputs, call);
  }
  if (tapes.size() == 1 && tracer == nullptr) {
    if (const SplitFunction* const split = SplitFor(*tapes[0], inputs))
      return split->Forward(inputs, call);
  }
  // The tapes see each op, which serves gradients of any order.
  const NameScope names(call);
  const MarksScope marks({.compiles = must_compile});
  return script.Play(inputs);
}

const SplitFunction* TracedFunction::SplitFor(const Tape& tape, const Arrays& inputs) const {
  std::vector<bool> watched(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) watched[i] = tape.Follows(inputs[i]);
  const std::scoped_lock lock(mutex_);
  if (!splits_.contains(watched)) splits_.emplace(watched, SplitFunction::Of(*this, watched));
  return splits_[watched].get();
}

FunctionBody TracedFunction::BodyOn(const std::string& device) const {
  FunctionBody copy{body.graph.Clone()};
  for (const auto list :
       {&FunctionBody::arguments, &FunctionBody::results, &FunctionBody::control_results}) {
    for (const Node* node : body.*list) (copy.*list).push_back(copy.graph.Find(node->name()));
  }
  for (Node* node : copy.graph.nodes()) {
    if (node->device.empty()) node->device = device;
  }
  return copy;
}

const Callable& TracedFunction::CallableHere() const {
  const Context& context = Context::Current();
  const Jit jit = must_compile ? Jit::kAlways : context.jit;
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Callable>& callable = callables_[{jit, context.marks.device}];
  if (callable == nullptr)
    callable = Checked(PlanFunction(BodyOn(context.marks.device), {.jit = jit}), location);
  return *callable;
}

// The nodes of a call that was inlined are named after it.
std::source_location TracedFunction::LocationOf(std::string_view node) const {
  if (const auto origin = origins.find(node); origin != origins.end())
    return origin->second.location;
  for (size_t slash = node.find('/'); slash != std::string_view::npos;
       slash = node.find('/', slash + 1)) {
    const auto call = origins.find(node.substr(0, slash));
    if (call != origins.end() && !call->second.callees.empty())
      return call->second.callees[0]->LocationOf(node.substr(slash + 1));
  }
  return location;
}

Arrays TracedFunction::Run(const Arrays& inputs) const {
  std::vector<Tensor> feeds(inputs.size());
  std::ranges::transform(inputs, feeds.begin(), [](const Array& input) { return input.tensor(); });
  const Callable& callable = CallableHere();
  Collection collection(*this, inputs);
  absl::StatusOr<std::vector<Tensor>> results = callable.Run(feeds, {.trace = collection.trace()});
  if (!results.ok()) {
    std::string_view message = results.status().message();
    const bool names_node = absl::ConsumePrefix(&message, "node \"");
    throw Error(WithContext(results.status(), absl::StrCat("function \"", name, "\"")),
                names_node ? LocationOf(message.substr(0, message.find('"'))) : location);
  }
  collection.Finish(*results, callable, [&] { return BodyOn(Context::Current().marks.device); });
  Arrays outputs(results->size());
  std::ranges::transform(*results, outputs.begin(), ArrayOf);
  return outputs;
}

}  // namespace graphopt::api
