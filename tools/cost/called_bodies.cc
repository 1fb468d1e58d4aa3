#include "tools/cost/called_bodies.h"

namespace graphopt {

std::vector<FunctionRef> FunctionsRunBy(const Node& node) {
  if (node.Has(Trait::kOpaque)) return {};
  if (node.Has(Trait::kCall)) return {Callee(node)};
  std::vector<FunctionRef> functions;
  for (const AttrDef& attr : node.op().attrs) {
    if (attr.kind == "func") functions.push_back(node.attrs().Get<FunctionRef>(attr.name));
    if (attr.kind == "list(func)") functions = node.attrs().List(attr.name).functions;
  }
  return functions;
}

absl::StatusOr<FunctionBody> InstantiateRunBy(const Node& node, const FunctionRef& function,
                                              const GraphHeader& header) {
  if (node.Has(Trait::kCall)) return InstantiateCall(node, header);
  const bool has_selector = node.op().inputs.size() > 1;  // If and Case, but not While.
  std::vector<ValueType> arguments;
  for (int i = has_selector ? 1 : 0; i < node.num_inputs(); ++i) {
    arguments.push_back(node.input(i).type());
  }
  const bool is_condition = function == node.attrs().Get<FunctionRef>("cond") &&
                            function != node.attrs().Get<FunctionRef>("body");
  const std::vector<DType> results(is_condition ? 1 : node.num_outputs(), DType::kUnknown);
  return InstantiateFunction(node, function, arguments, results, header);
}

}  // namespace graphopt
