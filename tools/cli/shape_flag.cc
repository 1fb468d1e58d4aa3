#include "tools/cli/shape_flag.h"

#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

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
    shapes[text.substr(0, equals)] = *shape;
  }
  return shapes;
}

}  // namespace graphopt
