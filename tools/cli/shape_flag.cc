#include "tools/cli/shape_flag.h"

#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "graph/names.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Both "?" and -1 leave a size open.
std::optional<Shape> ParseSizes(std::string_view list) {
  Dims sizes;
  if (list.empty()) return Shape::Of(sizes);
  for (const std::string_view item : absl::StrSplit(list, ',')) {
    int64_t& size = sizes.emplace_back(-1);
    if (item != "?" && (!absl::SimpleAtoi(item, &size) || size < -1)) return std::nullopt;
  }
  if (sizes.size() > kMaxRank) return std::nullopt;
  return Shape::Of(sizes);
}

absl::Status SetInputShape(Graph& graph, const std::string& name, const Shape& shape) {
  ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(name));
  Node* const node = value.node;
  if (!node->Has(Trait::kInput)) return node->Blame(Invalid("it is no input"));
  const auto& declared = node->attrs().Get<Shape>("shape");
  const std::optional<Shape> both = Unify(declared, shape);
  if (!both) return node->Blame(Invalid("its shape is ", declared, ", not ", shape));
  graph.SetAttr(node, "shape", *both);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::map<std::string, Shape>> ShapesFrom(const Arguments& arguments) {
  std::map<std::string, Shape> shapes;
  for (const std::string& text : arguments.All(kShapeFlag)) {
    const size_t equals = text.rfind('=');
    const bool has_name = equals != 0 && equals != std::string::npos;
    const std::optional<Shape> shape =
        has_name ? ParseSizes(text.substr(equals + 1)) : std::nullopt;
    if (!shape) {
      return UsageError(absl::StrCat("--shape takes ", kShapeFlag.value,
                                     ", as in x=1,224,224,3, not \"", text, "\""));
    }
    shapes[TensorName::Parse(text.substr(0, equals)).ToString()] = *shape;
  }
  return shapes;
}

absl::Status SetInputShapes(Graph& graph, const std::map<std::string, Shape>& shapes) {
  for (const auto& [name, shape] : shapes) {
    RETURN_IF_ERROR(WithContext(SetInputShape(graph, name, shape), "--shape"));
  }
  graph.Refine();
  return absl::OkStatus();
}

}  // namespace graphopt
