#ifndef API_INTERNAL_OPERATION_H_
#define API_INTERNAL_OPERATION_H_

#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <vector>

#include "api/internal/context.h"

namespace graphopt::api {

struct Record;

// Something that makes arrays of arrays, in whatever context it is done: an op, a constant, a call.
// It never changes, and threads may share it.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  virtual ~Operation() = default;

  virtual Arrays Forward(const Arrays& inputs, const Name& name) const = 0;
  // The gradients of the inputs that are `needed`, from those of some of the outputs.
  virtual Arrays Backward(const Record& record, const Arrays& dys,
                          const std::vector<bool>& needed) const;
};

// An operation that was done, as a tape remembers it.
struct Record {
  std::shared_ptr<const Operation> operation;
  Arrays inputs;
  Arrays outputs;
  Marks marks;
  std::source_location location;
};

// Operations over numbered slots, which can be done again on other arrays.
struct Script {
  struct Line {
    std::shared_ptr<const Operation> operation;
    std::vector<int> inputs;
    int first_output;
    std::string name;
    Marks marks;
    std::source_location location;
  };

  // If there is a `location`, errors name that and not the lines'.
  Arrays Play(const Arrays& arguments, const std::source_location* location = nullptr) const;

  int slots = 0;
  std::vector<int> inputs;
  std::vector<Line> lines;
  std::vector<int> results;  // -1 for no array.
};

std::shared_ptr<const Operation> ConstantOperation(Tensor value, bool is_literal);
std::shared_ptr<const Operation> OpOperation(const OpDef& op, AttrMap attrs);

// The gradient of an op on inputs of such types, from the registry. The script takes the op's
// inputs, its outputs and their gradients, and gives the inputs' gradients.
absl::StatusOr<Script> GradientScript(const OpDef& op, const AttrMap& attrs,
                                      std::span<const ValueType> inputs,
                                      const std::vector<bool>& has_dy,
                                      const std::vector<bool>& needed);

}  // namespace graphopt::api

#endif  // API_INTERNAL_OPERATION_H_
