#ifndef API_VARIABLE_H_
#define API_VARIABLE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "api/array.h"

namespace graphopt::api {

// Gives a scalar penalty for a variable's value. See Optimizer for where it counts.
using Regularizer = std::function<Array(const Array&)>;

struct VariableOptions {
  bool trainable = true;  // Tapes watch it as soon as it is used.
  Regularizer regularizer;
};

// A tensor that updates change, of a fixed dtype and shape. Copies are the same variable. A
// function that uses one captures it, and sees its value at each call.
class Variable {
 public:
  // This takes effect at once, also while a function is traced.
  explicit Variable(const Tensor& initial_value, const Name& name = {},
                    VariableOptions options = {});

  const std::string& name() const;
  DType dtype() const;
  const Dims& dims() const;
  bool trainable() const;
  const Regularizer& regularizer() const { return *regularizer_; }

  // Ops in the current context.
  Array Read(const Name& name = {}) const;
  operator Array() const {
    return Read();
  }  // NOLINT(*-explicit-*): a variable serves as an operand.
  void Assign(const Array& value, const Name& name = {}) const;
  void AssignAdd(const Array& value, const Name& name = {}) const;
  void AssignSub(const Array& value, const Name& name = {}) const;

  // Its value now, whatever the context.
  Tensor value() const;
  // For raw ops that take a resource.
  const Array& handle() const { return handle_; }
  // No other variable of the process ever has it.
  int64_t id() const { return id_; }

 private:
  void Update(std::string_view op, const Array& value, const AttrMap& attrs,
              const Name& name) const;

  Array handle_;
  int64_t id_;
  std::shared_ptr<const Regularizer> regularizer_;
};

using Variables = std::vector<Variable>;

}  // namespace graphopt::api

#endif  // API_VARIABLE_H_
