#ifndef OPTIMIZER_ENGINE_CALLEES_H_
#define OPTIMIZER_ENGINE_CALLEES_H_

#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/graph_spec.h"

namespace graphopt {

// Visits the library's functions that a node names, by its op or in its attrs.
void ForEachCallee(std::string_view op, const AttrMap& attrs, const FunctionLibrary& library,
                   absl::FunctionRef<void(const FunctionSpec&)> visit);

// Gathers the functions that some nodes lead to, gradients included.
class FunctionCollector {
 public:
  explicit FunctionCollector(const FunctionLibrary& library) : library_(library) {}

  void VisitNode(std::string_view op, const AttrMap& attrs);
  // The library with only those.
  FunctionLibrary Finish() &&;

 private:
  const FunctionLibrary& library_;
  FunctionLibrary used_;
  std::vector<const FunctionSpec*> pending_;
};

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_CALLEES_H_
