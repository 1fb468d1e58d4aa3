#ifndef API_INTERNAL_TRACED_FUNCTION_H_
#define API_INTERNAL_TRACED_FUNCTION_H_

#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "api/internal/operation.h"
#include "graph/function.h"

namespace graphopt::api {

class SplitFunction;

struct Effects {
  bool any = false;
  std::vector<bool> writes;  // For each input, whether it is a variable that is written.
};

// A callable, as traced for one signature. Its inputs are its arguments, then its captures.
class TracedFunction final : public Operation {
 public:
  // Of a node.
  struct Origin {
    std::source_location location;
    std::vector<std::shared_ptr<const TracedFunction>> callees;
  };

  // Calls it in the current context.
  Arrays Forward(const Arrays& inputs, const Name& call) const override;
  // Adds the captures to `arguments` first.
  Arrays Call(Arrays arguments, const Name& call) const;

  // Adds it and all that it calls.
  void AddTo(FunctionLibrary& library) const;
  // The op and attrs of a node that calls it.
  std::string_view CallOp() const;
  AttrMap CallAttrs() const;
  std::vector<ValueType> ResultTypes() const;

  // Runs it now. No tape sees that.
  Arrays Run(const Arrays& inputs) const;

  std::string name;
  std::source_location location;
  FunctionBody body;
  std::shared_ptr<const FunctionSpec> spec;
  Script script;
  Arrays captures;
  Effects effects;
  bool must_compile = false;
  absl::flat_hash_map<std::string, Origin> origins;  // By node.

 private:
  FunctionBody BodyOn(const std::string& device) const;
  const Callable& CallableHere() const;
  std::source_location LocationOf(std::string_view node) const;
  const SplitFunction* SplitFor(const Tape& tape, const Arrays& inputs) const;

  mutable std::mutex mutex_;
  mutable std::map<std::pair<Jit, std::string>, std::shared_ptr<const Callable>>
      callables_;  // By device too.
  mutable std::map<std::vector<bool>, std::shared_ptr<const SplitFunction>>
      splits_;  // By the inputs that are watched.
};

// The attrs that give a node that runs functions such results.
AttrMap AttrsForResults(std::span<const ValueType> results);

// A graph that calls the function on placeholders for its arguments. The node "init" gives its
// variables their present values; with `always_initializes`, each run does.
GraphSpec StandaloneGraph(const TracedFunction& function, const Arrays& captures,
                          bool always_initializes);

// Throws if an op of the function cannot be compiled.
void CheckCompilable(const TracedFunction& function);

}  // namespace graphopt::api

#endif  // API_INTERNAL_TRACED_FUNCTION_H_
