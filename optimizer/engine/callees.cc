#include "optimizer/engine/callees.h"

#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"

namespace graphopt {

void ForEachCallee(std::string_view op, const AttrMap& attrs, const FunctionLibrary& library,
                   absl::FunctionRef<void(const FunctionSpec&)> visit) {
  if (const auto found = library.functions.find(op); found != library.functions.end()) {
    visit(*found->second);
  }
  for (const auto& [name, value] : attrs.entries()) {
    if (const auto* function = value.As<FunctionRef>()) {
      ForEachCallee(function->name, function->attrs, library, visit);
    } else if (const auto* list = value.As<AttrList>()) {
      for (const FunctionRef& item : list->functions) {
        ForEachCallee(item.name, item.attrs, library, visit);
      }
    }
  }
}

void FunctionCollector::VisitNode(std::string_view op, const AttrMap& attrs) {
  ForEachCallee(op, attrs, library_, [&](const FunctionSpec& function) {
    if (used_.functions.insert(*library_.functions.find(function.signature.name)).second) {
      pending_.push_back(&function);
    }
  });
}

FunctionLibrary FunctionCollector::Finish() && {
  while (!pending_.empty()) {
    const FunctionSpec& function = *pending_.back();
    pending_.pop_back();
    VisitNode("", function.attrs);
    for (const NodeSpec& node : function.nodes) VisitNode(node.op, node.attrs);
    const auto gradient = library_.gradients.find(function.signature.name);
    if (gradient == library_.gradients.end()) continue;
    used_.gradients.insert(*gradient);
    VisitNode(gradient->second, {});
  }
  used_.extra = library_.extra;
  return std::move(used_);
}

}  // namespace graphopt
