#ifndef API_INTERNAL_TRACER_H_
#define API_INTERNAL_TRACER_H_

#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "api/internal/traced_function.h"

namespace graphopt::api {

// Throws unless each array has a value, and may be used in the current context.
void CheckInputs(std::string_view op, const Arrays& inputs, const std::source_location& location);

// The array, checked in each run if it is not known to have the shape.
Array Ensured(const Array& array, const Shape& shape, const std::source_location& location);

Node* AddArgumentNode(Graph& graph, std::string_view wish, const ValueType& type, int index);

// While it lives, the thread's ops become the nodes of a function.
class Tracer {
 public:
  struct NewNode {
    std::string_view op;
    AttrMap attrs;
    Effects effects;
    std::shared_ptr<const Operation> operation;  // That does the same again.
    std::vector<std::shared_ptr<const TracedFunction>> callees;
  };

  explicit Tracer(const Name& name);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { Context::Enter(outer_); }

  // Whether `other` is this one, or one that this one began under.
  bool IsWithin(const Tracer* other) const {
    return other == this || (parent_ != nullptr && parent_->IsWithin(other));
  }

  // These come before all else.
  Array AddArgument(const ValueType& type, std::string_view name = "arg");

  Array AddConstant(Tensor value, bool is_literal, const Name& name);
  Arrays AddNode(NewNode node, const Arrays& inputs, const Name& name);
  // For an operation that needs no node: its outputs are new arrays with the values of `originals`.
  Arrays AddAliases(std::shared_ptr<const Operation> operation, const Arrays& inputs,
                    const Arrays& originals, const Name& name);

  std::shared_ptr<const TracedFunction> Finish(const Arrays& results, bool must_compile = false);

 private:
  // What the next use of a variable must follow.
  struct Accesses {
    Node* write = nullptr;
    std::vector<Node*> reads;
  };

  // An array from outside becomes a further argument, or a constant.
  const Symbol& SymbolOf(const Array& array);
  Array NewArray(Value value, bool is_literal = false);
  void AddLine(std::shared_ptr<const Operation> operation, std::vector<int> inputs,
               std::string name, const std::source_location& location);
  void OrderEffects(Node* node, const Effects& effects);

  const Tracer* const parent_;
  const int depth_;
  const std::shared_ptr<const Tracer* const> self_ = std::make_shared<const Tracer* const>(this);
  Context context_;
  Context* outer_ = nullptr;
  std::shared_ptr<TracedFunction> function_ = std::make_shared<TracedFunction>();
  // The stand-in for each array from outside, which is kept so that its address stays its own.
  absl::flat_hash_map<const ArrayState*, std::pair<Array, Array>> captured_;
  absl::flat_hash_map<const Node*, Accesses> accesses_;  // By handle.
  Node* last_effect_ = nullptr;
};

}  // namespace graphopt::api

#endif  // API_INTERNAL_TRACER_H_
