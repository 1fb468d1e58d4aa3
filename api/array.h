#ifndef API_ARRAY_H_
#define API_ARRAY_H_

#include <iosfwd>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "graph/attr.h"
#include "graph/shape.h"
#include "graph/tensor.h"

namespace graphopt::api {

// What every function of the API throws. The message starts with the caller's file and line.
class Error : public std::runtime_error {
 public:
  Error(const absl::Status& status, const std::source_location& location);
  absl::StatusCode code() const { return code_; }

 private:
  absl::StatusCode code_;
};

// The last parameter of an op: a name for its node, or none. It also notes the caller's line.
// Like a string_view, it is not for keeping.
struct Name {
  // NOLINTBEGIN(*-explicit-*): names are written as plain strings.
  Name(std::string_view given = {}, std::source_location caller = std::source_location::current())
      : text(given), location(caller) {}
  Name(const char* given, std::source_location caller = std::source_location::current())
      : text(given), location(caller) {}
  Name(const std::string& given, std::source_location caller = std::source_location::current())
      : text(given), location(caller) {}
  // NOLINTEND(*-explicit-*)

  std::string_view text;
  std::source_location location;
};

struct ArrayState;

// The result of an op: a tensor at hand or, while a function is traced, one that it will compute.
// Copies are cheap, and are the same array to a tape.
class Array {
 public:
  Array() = default;  // No array, as for a gradient that does not exist.
  explicit Array(std::shared_ptr<const ArrayState> state) : state_(std::move(state)) {}

  bool has_value() const { return state_ != nullptr; }
  DType dtype() const;
  Shape shape() const;

  // These three throw for an array that is being traced.
  Tensor tensor(std::source_location caller = std::source_location::current()) const;
  double item(
      std::source_location caller = std::source_location::current()) const;  // Its one element.
  std::vector<double> items(std::source_location caller = std::source_location::current()) const;

  const ArrayState* state() const { return state_.get(); }  // Not for users.

 private:
  std::shared_ptr<const ArrayState> state_;
};

using Arrays = std::vector<Array>;

// Its type, and its first elements if it has any.
std::ostream& operator<<(std::ostream& out, const Array& array);

// `values` has one number for each element, or one for all.
Tensor MakeTensor(const Dims& dims, const std::vector<double>& values, DType dtype = DType::kFloat,
                  std::source_location caller = std::source_location::current());

Array Constant(Tensor value, const Name& name = {});
Array Constant(const Dims& dims, const std::vector<double>& values, DType dtype = DType::kFloat,
               const Name& name = {});
Array Scalar(double value, DType dtype = DType::kFloat, const Name& name = {});

// Any op that graphopt runs, by its name in TensorFlow. Attrs that the inputs imply may be left
// out.
Arrays RawOp(std::string_view op, const Arrays& inputs, const AttrMap& attrs = {},
             const Name& name = {});

}  // namespace graphopt::api

#endif  // API_ARRAY_H_
