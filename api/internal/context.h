#ifndef API_INTERNAL_CONTEXT_H_
#define API_INTERNAL_CONTEXT_H_

#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "api/array.h"
#include "executor/session.h"
#include "graph/graph.h"

namespace graphopt::api {

class Tracer;
class Tape;

// Of an array that a function will compute.
struct Symbol {
  std::weak_ptr<const Tracer* const> tracer;  // Expires when the trace ends.
  ValueType type;
  Value value;
  int slot;  // In the function's Script.
};

// Of the handle of a variable.
struct VariableFacts {
  std::string name;
  DType dtype;
  Dims dims;
  bool is_trainable;
};

struct ArrayState {
  Tensor tensor;  // Or else there is a symbol.
  std::unique_ptr<const Symbol> symbol;
  std::unique_ptr<const VariableFacts> variable;
  // It comes from a C++ number, such as an axis. No tape can watch it, and code may be made for its
  // value.
  bool is_literal = false;
};

Array ArrayOf(Tensor tensor);
// Without symbols. Only a literal has its value.
ValueType TypeOf(const Array& array);
Array Literal(Tensor value, const Name& name);

// What scopes put on each new node.
struct Marks {
  std::string device;
  bool compiles = false;
};

// Where a thread's ops go. A trace has one of its own.
struct Context {
  static Context& Current();
  // Returns the one before.
  static Context* Enter(Context* context);

  Tracer* tracer = nullptr;  // Null where ops run at once.
  std::shared_ptr<std::vector<Tape*>> tapes = std::make_shared<std::vector<Tape*>>();
  std::string name_scope;  // Empty, or ends in a slash.
  Marks marks;
  Jit jit = Jit::kAuto;
};

// Adds to the context's marks while it lives.
class MarksScope {
 public:
  explicit MarksScope(const Marks& marks);
  MarksScope(const MarksScope&) = delete;
  MarksScope& operator=(const MarksScope&) = delete;
  ~MarksScope();

 private:
  std::optional<Marks> outer_;
};

inline void Check(const absl::Status& status, const std::source_location& location) {
  if (!status.ok()) throw Error(status, location);
}

template <typename T>
T Checked(absl::StatusOr<T> result, const std::source_location& location) {
  Check(result.status(), location);
  return *std::move(result);
}

// Throws unless TensorFlow would take the name for a node.
void CheckName(const Name& name);

}  // namespace graphopt::api

#endif  // API_INTERNAL_CONTEXT_H_
