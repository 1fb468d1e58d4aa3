#include "tools/verify/tolerance.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "tools/golden/compare.h"

namespace graphopt {
namespace {

constexpr double kRoundingShare = 1e-4;
constexpr double kFastMathShare = 1e-3;
// A tensor of smaller values may be all that a cancellation has left: noise, in both runs.
constexpr double kLeastScale = 1e-2;

double ShareFor(DType dtype) {
  if (dtype == DType::kHalf) return 2e-2;
  return dtype == DType::kBFloat16 ? 1e-1 : kRoundingShare;
}

// Whether no kernel has a choice of order. Others may sum differently even after an exact rule, as
// when weights have become constant and are packed.
bool RoundsOneWay(const Node* node) {
  return node->Is("Const") || node->Is("NoOp") ||
         node->Has(Trait::kElementwise | Trait::kView | Trait::kIdentity | Trait::kRearranges |
                   Trait::kShapeOnly | Trait::kInput | Trait::kControlFlow);
}

bool AnyFired(const OptimizerReport& report, std::string_view numerics) {
  return std::ranges::any_of(AllRules(), [&](const RuleInfo& rule) {
    return rule.numerics == numerics &&
           std::ranges::any_of(report.passes, [&](const PassReport& pass) {
             return pass.rules_fired.contains(std::string(rule.name));
           });
  });
}

double ScaleOf(const Tensor& tensor) {
  double scale = kLeastScale;
  // The comparison visits each float, whatever the dtype.
  Difference(tensor, tensor, [&](double value, double /*same*/) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
    return true;
  });
  return scale;
}

bool SameNumber(double a, double b, DType dtype) {
  const double least_normal = dtype == DType::kDouble || dtype == DType::kComplex128
                                  ? std::numeric_limits<double>::min()
                                  : std::numeric_limits<float>::min();
  if (a != b) return std::abs(a) < least_normal && std::abs(b) < least_normal;
  return std::signbit(a) == std::signbit(b);
}

}  // namespace

Tolerance RoundingTolerance(const Graph& graph) {
  double share = kRoundingShare;
  for (const Node* node : graph.nodes()) {
    if (node->num_outputs() > 0) share = std::max(share, ShareFor(node->type().dtype));
  }
  return {.share = share};
}

Tolerance ToleranceAfter(const Graph& before, const OptimizerOptions& options,
                         const OptimizerReport& report) {
  const bool fast =
      options.fast_math && (AnyFired(report, "fast-math") || AnyFired(report, "integers"));
  double share = fast ? kFastMathShare : 0;
  for (const DType narrow : {options.mixed_precision, options.weight_storage}) {
    if (narrow == DType::kUnknown) continue;
    // Eight bits with a scale are about as precise as bfloat16's eight.
    share = std::max(share, ShareFor(narrow == DType::kInt8 ? DType::kBFloat16 : narrow));
  }
  const bool keeps_bits = share == 0 && !AnyFired(report, "rounding") &&
                          std::ranges::all_of(before.nodes(), RoundsOneWay);
  if (keeps_bits) return {};
  return {.share = std::max(share, RoundingTolerance(before).share), .excuses_non_finite = fast};
}

std::optional<std::string> DifferenceBeyond(const Tolerance& tolerance, const Tensor& actual,
                                            const Tensor& expected, double& largest_share) {
  const double scale = ScaleOf(expected);
  return Difference(actual, expected, [&](double got, double wanted) {
    if (!std::isfinite(wanted)) {
      return tolerance.excuses_non_finite || got == wanted ||
             (std::isnan(got) && std::isnan(wanted));
    }
    if (!std::isfinite(got)) return false;
    const double share = std::abs(got - wanted) / scale;
    largest_share = std::max(largest_share, share);
    return tolerance.share == 0 ? SameNumber(got, wanted, expected.dtype())
                                : share <= tolerance.share;
  });
}

}  // namespace graphopt
