#include "api/internal/tracer.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "graph/function_export.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

constexpr int kDeepestTrace = 64;

// Function names are more restricted than those of nodes, and must differ within a library.
std::string UniqueFunctionName(std::string_view wish) {
  static std::atomic<int64_t> count = 0;
  std::string name = absl::StrCat("__", wish, "_", ++count);
  std::ranges::replace_if(name, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
  return name;
}

}  // namespace

void CheckInputs(std::string_view op, const Arrays& inputs, const std::source_location& location) {
  const Tracer* const tracer = Context::Current().tracer;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].has_value())
      throw Error(Invalid("input ", i, " of ", op, " has no value"), location);
    const Symbol* const symbol = inputs[i].state()->symbol.get();
    if (symbol == nullptr) continue;
    const auto owner = symbol->tracer.lock();
    if (owner == nullptr || tracer == nullptr || !tracer->IsWithin(*owner)) {
      throw Error(absl::FailedPreconditionError(
                      absl::StrCat("input ", i, " of ", op,
                                   " was made while a function was traced, and cannot be used "
                                   "outside it; return it from the function")),
                  location);
    }
  }
}

Array Ensured(const Array& array, const Shape& shape, const std::source_location& location) {
  const Shape given = array.shape();
  if (!shape.has_rank() || Unify(given, Shape::Of(shape.Sizes())) == given) return array;
  return RawOp("EnsureShape", {array}, {{"shape", Shape::Of(shape.Sizes())}}, {"", location})[0];
}

Node* AddArgumentNode(Graph& graph, std::string_view wish, const ValueType& type, int index) {
  AttrMap attrs = {{"T", type.dtype}, {"index", index}};
  if (type.shape.has_rank()) attrs.Set(kArgumentShapeAttr, Shape::Of(type.shape.Sizes()));
  if (type.held_shape.has_rank()) attrs.Set(kHeldShapeAttr, type.held_shape);
  return graph.AddNode(graph.UnusedName(wish), "_Arg", {}, std::move(attrs)).value();
}

Tracer::Tracer(const Name& name)
    : parent_(Context::Current().tracer), depth_(parent_ != nullptr ? parent_->depth_ + 1 : 1) {
  if (depth_ > kDeepestTrace) {
    throw Error(absl::ResourceExhaustedError(
                    absl::StrCat("at \"", name.text, "\", traces nest deeper than ", kDeepestTrace,
                                 "; does a function call itself?")),
                name.location);
  }
  function_->name = name.text;
  function_->location = name.location;
  context_.tracer = this;
  outer_ = Context::Enter(&context_);
}

Array Tracer::NewArray(Value value, bool is_literal) {
  auto symbol =
      std::make_unique<const Symbol>(self_, value.type(), value, function_->script.slots++);
  return Array(
      std::make_shared<const ArrayState>(Tensor(), std::move(symbol), nullptr, is_literal));
}

void Tracer::AddLine(std::shared_ptr<const Operation> operation, std::vector<int> inputs,
                     std::string name, const std::source_location& location) {
  Script& script = function_->script;
  script.lines.push_back({std::move(operation), std::move(inputs), script.slots, std::move(name),
                          context_.marks, location});
}

Array Tracer::AddArgument(const ValueType& type, std::string_view name) {
  FunctionBody& body = function_->body;
  body.arguments.push_back(
      AddArgumentNode(body.graph, name, type, static_cast<int>(body.arguments.size())));
  function_->script.inputs.push_back(function_->script.slots);
  return NewArray(body.arguments.back()->output());
}

Array Tracer::AddConstant(Tensor value, bool is_literal, const Name& name) {
  Node* const node = function_->body.graph.AddConst(
      absl::StrCat(context_.name_scope, name.text.empty() ? "Const" : name.text), value);
  node->device = context_.marks.device;
  AddLine(ConstantOperation(std::move(value), is_literal), {}, node->name(), name.location);
  return NewArray(node->output(), is_literal);
}

const Symbol& Tracer::SymbolOf(const Array& array) {
  const ArrayState& state = *array.state();
  if (state.symbol && state.symbol->tracer.lock() == self_) return *state.symbol;
  if (!captured_.contains(&state)) {
    // Floats are arguments, as a tape may watch them.
    const Tensor& value = state.symbol ? state.symbol->type.constant : state.tensor;
    const bool is_constant =
        value.valid() && (state.is_literal || (!state.symbol && IsInteger(value.dtype())));
    Array inner = is_constant ? AddConstant(value, state.is_literal, {})
                              : AddArgument(TypeOf(array),
                                            state.variable ? state.variable->name : "captured");
    if (!is_constant) function_->captures.push_back(array);
    captured_[&state] = {array, std::move(inner)};
  }
  return *captured_[&state].second.state()->symbol;
}

Arrays Tracer::AddNode(NewNode node, const Arrays& inputs, const Name& name) {
  std::vector<Value> values;
  std::vector<int> slots;
  for (const Array& input : inputs) {
    const Symbol& symbol = SymbolOf(input);
    values.push_back(symbol.value);
    slots.push_back(symbol.slot);
  }
  Graph& graph = function_->body.graph;
  for (const auto& callee : node.callees) callee->AddTo(graph.library());
  if (context_.marks.compiles) node.attrs.Set("_XlaCompile", true);
  const std::string wish =
      absl::StrCat(context_.name_scope, name.text.empty() ? node.op : name.text);
  Node* const added = Checked(
      graph.AddNode(graph.UnusedName(wish), node.op, values, std::move(node.attrs)), name.location);
  if (const absl::Status error = added->Blame(added->shape_error()); !error.ok()) {
    graph.RemoveNode(added);
    throw Error(error, name.location);
  }
  added->device = context_.marks.device;
  OrderEffects(added, node.effects);
  function_->origins[added->name()] = {name.location, std::move(node.callees)};
  AddLine(std::move(node.operation), std::move(slots), added->name(), name.location);
  Arrays outputs(added->num_outputs());
  for (int port = 0; port < added->num_outputs(); ++port)
    outputs[port] = NewArray(added->output(port));
  return outputs;
}

// Effects keep their order. A read stays between the writes of its own variable.
void Tracer::OrderEffects(Node* node, const Effects& effects) {
  if (effects.any) {
    if (last_effect_ != nullptr) Graph::AddControlEdge(last_effect_, node);
    last_effect_ = node;
  }
  for (int i = 0; i < node->num_inputs(); ++i) {
    if (node->input(i).dtype() != DType::kResource) continue;
    Accesses& accesses = accesses_[node->input(i).node];
    if (!effects.any && accesses.write != nullptr) Graph::AddControlEdge(accesses.write, node);
    if (!effects.any) accesses.reads.push_back(node);
    if (!effects.writes[i]) continue;
    for (Node* read : std::exchange(accesses.reads, {})) Graph::AddControlEdge(read, node);
    accesses.write = node;
  }
}

Arrays Tracer::AddAliases(std::shared_ptr<const Operation> operation, const Arrays& inputs,
                          const Arrays& originals, const Name& name) {
  std::vector<int> slots(inputs.size());
  std::ranges::transform(inputs, slots.begin(),
                         [&](const Array& input) { return SymbolOf(input).slot; });
  AddLine(std::move(operation), std::move(slots), "", name.location);
  Arrays aliases(originals.size());
  std::ranges::transform(originals, aliases.begin(),
                         [&](const Array& original) { return NewArray(SymbolOf(original).value); });
  return aliases;
}

std::shared_ptr<const TracedFunction> Tracer::Finish(const Arrays& results, bool must_compile) {
  CheckInputs(absl::StrCat("the results of \"", function_->name, "\""), results,
              function_->location);
  FunctionBody& body = function_->body;
  for (const Array& result : results) {
    const Symbol& symbol = SymbolOf(result);
    function_->script.results.push_back(symbol.slot);
    body.results.push_back(body.graph
                               .AddNode(body.graph.UnusedName("result_RetVal"), "_Retval",
                                        {&symbol.value, 1}, {{"index", std::ssize(body.results)}})
                               .value());
  }
  if (last_effect_ != nullptr) body.control_results = {last_effect_};
  function_->effects.any = last_effect_ != nullptr;
  for (const Node* argument : body.arguments)
    function_->effects.writes.push_back(accesses_[argument].write != nullptr);
  function_->must_compile = must_compile;
  function_->spec = std::make_shared<const FunctionSpec>(
      Checked(ExportFunction(UniqueFunctionName(function_->name), body), function_->location));
  if (must_compile) CheckCompilable(*function_);
  return function_;
}

}  // namespace graphopt::api
