#include <array>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "api/internal/traced_function.h"
#include "graph/link.h"
#include "graph/symbols.h"
#include "kernels/state/variable.h"
#include "optimizer/optimizer.h"

namespace graphopt::api {
namespace {

// Returns the variable's handle, and adds its assignment to `init`.
Node* AddVariable(const Array& handle, Graph& graph, Node* init) {
  const VariableFacts& facts = *handle.state()->variable;
  const std::string name = graph.UnusedName(absl::StrCat("variables/", facts.name));
  Node* const variable =
      graph
          .AddNode(
              name, "VarHandleOp", {},
              {{"dtype", facts.dtype}, {"shape", Shape::Of(facts.dims)}, {"shared_name", name}})
          .value();
  Node* const value =
      graph.AddConst(name + "/initial_value", VariableOf(handle.tensor()).value()->Read().value());
  Graph::AddControlEdge(graph
                            .AddNode(graph.UnusedName(name + "/Assign"), "AssignVariableOp",
                                     std::array{variable->output(), value->output()})
                            .value(),
                        init);
  return variable;
}

Value AddPlaceholder(Graph& graph, const Node& argument) {
  const AttrMap attrs = {{"dtype", argument.type().dtype},
                         {"shape", WithoutSymbols(argument.type().shape)}};
  return graph
      .AddNode(absl::StrCat("input_", argument.attrs().Int("index")), "Placeholder", {}, attrs)
      .value()
      ->output();
}

// All inputs but the last, for which there are `captures`, are placeholders.
Graph CallingGraph(const TracedFunction& function, const Arrays& captures,
                   bool always_initializes) {
  constexpr int kProducer = 2129;  // That of TensorFlow 2.19.
  Graph graph({.producer = kProducer});
  function.AddTo(graph.library());
  Node* const init = graph.AddNode("init", "NoOp", {}).value();
  std::vector<Value> inputs;
  for (const Node* argument :
       std::span(function.body.arguments).first(function.body.arguments.size() - captures.size())) {
    inputs.push_back(AddPlaceholder(graph, *argument));
  }
  for (const Array& capture : captures) {
    Node* const node = capture.state()->variable
                           ? AddVariable(capture, graph, init)
                           : graph.AddConst("captured", capture.tensor(function.location));
    inputs.push_back(node->output());
  }
  Node* const call = Checked(graph.AddNode("call", function.CallOp(), inputs, function.CallAttrs()),
                             function.location);
  if (always_initializes) Graph::AddControlEdge(init, call);
  for (int port = 0; port < call->num_outputs(); ++port) {
    Check(graph.AddNode(absl::StrCat("output_", port), "Identity", std::array{call->output(port)})
              .status(),
          function.location);
  }
  return graph;
}

}  // namespace

GraphSpec StandaloneGraph(const TracedFunction& function, const Arrays& captures,
                          bool always_initializes) {
  return Checked(Unlink(CallingGraph(function, captures, always_initializes)), function.location);
}

// The optimizer makes the check.
void CheckCompilable(const TracedFunction& function) {
  Graph graph = CallingGraph(function, {}, false);
  Check(Optimize(graph, {.targets = {"call"}},
                 {.only = {"inline"}, .clustering = Clustering::kMarked})
            .status(),
        function.location);
}

}  // namespace graphopt::api
