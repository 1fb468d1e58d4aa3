#ifndef OPTIMIZER_FUNCTIONS_BODIES_H_
#define OPTIMIZER_FUNCTIONS_BODIES_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/function.h"
#include "optimizer/engine/pass.h"

namespace graphopt {

// What the optimizer knows of functions, across a graph and all the bodies that it opens.
class Bodies {
 public:
  // Runs the passes on the body of the function `name`, and keeps the names of `kept`.
  using Simplify = std::function<absl::Status(const PassContext& caller, Graph& body,
                                              std::string_view name, std::span<Node* const> kept)>;

  // How a node that runs functions is to be rebuilt.
  struct Wiring {
    std::vector<std::shared_ptr<const FunctionSpec>> functions;  // None if it stays as it is.
    FunctionLibrary callees;                                     // What those lead to.
    std::vector<int> arguments;                                  // The old arguments that it keeps.
    std::vector<int> ports;                                      // Likewise the results.
    std::vector<Shape> shapes;                                   // As in kResultShapesAttr.
  };

  Bodies(const FunctionLibrary& library, Simplify simplify);

  const Simplify& simplify() const { return simplify_; }
  // Whether the node's functions lead to a cycle of calls, or to a very long chain of them.
  bool Recurs(const Node& node, const FunctionLibrary& library);
  // Whether so many more nodes may be opened. Without a bound, nested functions could multiply.
  bool Afford(int64_t nodes) { return (budget_ -= nodes) >= 0; }
  // `body` as a new function in the place of `original`, or an equal one that was made before.
  absl::StatusOr<std::shared_ptr<const FunctionSpec>> Export(const FunctionSpec& original,
                                                             const FunctionBody& body);

  // Equal only for equal values.
  int NumberOf(const AttrValue& value) {
    return numbers_.try_emplace(value, numbers_.size()).first->second;
  }

  // By a description of all that went into them.
  absl::flat_hash_map<std::string, std::shared_ptr<const Wiring>> wirings;

 private:
  struct HashOfAttr {
    size_t operator()(const AttrValue& value) const { return absl::HashOf(value.Hash()); }
  };

  bool Recurs(const FunctionSpec& function, const FunctionLibrary& library, int depth);

  Simplify simplify_;
  int64_t budget_;
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<std::string, bool> recurs_;
  absl::flat_hash_map<std::string, std::string> origins_;
  absl::flat_hash_map<size_t, std::vector<std::shared_ptr<const FunctionSpec>>> exported_;
  absl::flat_hash_map<AttrValue, int, HashOfAttr> numbers_;
  int last_suffix_ = 0;
};

}  // namespace graphopt

#endif  // OPTIMIZER_FUNCTIONS_BODIES_H_
