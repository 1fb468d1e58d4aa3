#include "optimizer/engine/naming.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"

namespace graphopt {
namespace {

// In the order of PassLabel.
constexpr std::array<std::string_view, 9> kLabels = {
    "ArithmeticOptimizer/", "BatchNormOptimizer/", "DependencyOptimizer/",
    "ConstantFolding/",     "FunctionOptimizer/",  "LayoutOptimizer/",
    "LoopOptimizer/",       "PrecisionOptimizer/", "ShapeOptimizer/"};

}  // namespace

std::string RewrittenName(std::string_view name, PassLabel pass, std::string_view rule) {
  const size_t base_start = name.rfind('/') + 1;  // Without a slash, npos + 1 is 0.
  std::string_view scope = name.substr(0, base_start);
  std::string_view base = name.substr(base_start);
  const auto* earlier = std::ranges::find_if(kLabels, [&](std::string_view label) {
    return scope == label ||
           (scope.ends_with(label) && scope[scope.size() - label.size() - 1] == '/');
  });
  if (earlier != kLabels.end()) {
    scope.remove_suffix(earlier->size());
    base.remove_prefix(base.find('_') + 1);
  }
  return absl::StrCat(scope, kLabels[static_cast<int>(pass)], rule, "_", base);
}

}  // namespace graphopt
