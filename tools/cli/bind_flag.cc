#include "tools/cli/bind_flag.h"

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/io/literal.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<Tensor> ParseValue(const std::string& text, DType dtype, const Shape& shape) {
  if (text.ends_with(".npy")) return ReadNpy(text);
  if (dtype == DType::kString && !text.starts_with('"') && !text.starts_with('[')) {
    return Tensor::Scalar(text);
  }
  Scanner scanner(text);
  ASSIGN_OR_RETURN(const Literal literal, scanner.Value());
  if (!scanner.AtEnd()) return scanner.Unexpected("the end");
  if (literal.form == Literal::Form::kTensor) return ParseTensor(text);
  // The graph does not say what a custom op gives.
  return ToTensor(literal, dtype == DType::kUnknown ? std::nullopt : std::optional(dtype),
                  shape.fully_known() ? std::optional(shape) : std::nullopt);
}

}  // namespace

absl::StatusOr<std::map<std::string, Tensor>> BindingsFrom(
    const Arguments& arguments, const Graph& graph, const std::map<std::string, Shape>& shapes) {
  std::map<std::string, Tensor> bindings;
  for (const std::string& text : arguments.All(kBindFlag)) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return UsageError(absl::StrCat("--bind takes ", kBindFlag.value,
                                     ", as in is_training=false, not \"", text, "\""));
    }
    ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(text.substr(0, equals)));
    const auto given = shapes.find(value.name());
    const Shape shape = given == shapes.end()
                            ? value.shape()
                            : Unify(value.shape(), given->second).value_or(Shape());
    absl::StatusOr<Tensor> tensor = ParseValue(text.substr(equals + 1), value.dtype(), shape);
    RETURN_IF_ERROR(WithContext(tensor.status(), absl::StrCat("--bind of \"", value.name(), "\"")));
    bindings[value.name()] = *std::move(tensor);
  }
  return bindings;
}

}  // namespace graphopt
