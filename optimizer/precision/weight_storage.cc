#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kernels/prepare.h"
#include "optimizer/engine/values.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr int64_t kFewestElements = 1024;
constexpr float kLargestInt8 = 127;

Value EmitWidened(Patch& patch, Tensor stored, std::string_view role) {
  return patch.Emit("Cast", {patch.EmitConstant(std::move(stored), "stored")},
                    {{"DstT", DType::kFloat}}, role);
}

// Symmetric, with a scale for each index of the last axis that has more than one.
Outcome EmitQuantized(const Tensor& weights, Patch& patch) {
  Dims scale_dims;
  for (const int64_t size : std::views::reverse(weights.dims())) {
    scale_dims.insert(scale_dims.begin(), size);
    if (size > 1) break;
  }
  const int64_t channels = scale_dims.front();
  const std::span<const float> values = weights.flat<float>();
  std::vector<float> scales(channels);
  for (size_t i = 0; i < values.size(); ++i) {
    scales[i % channels] = std::max(scales[i % channels], std::abs(values[i]) / kLargestInt8);
  }
  const absl::StatusOr<Tensor> steps = Tensor::Allocate(DType::kInt8, weights.dims());
  if (!steps.ok()) return Decline{"there is no memory for the new weights"};
  for (size_t i = 0; i < values.size(); ++i) {
    const float scale = scales[i % channels];
    steps->data<int8_t>()[i] =
        static_cast<int8_t>(std::isnormal(scale) ? std::round(values[i] / scale) : 0);
  }
  const Value widened = EmitWidened(patch, *steps, "steps");
  return patch.Emit("Mul",
                    {widened, patch.EmitConstant(Tensor::Of<float>(scale_dims, scales), "scales")});
}

Outcome StoreWeightsNarrowly(const Match& m, Patch& patch) {
  const Tensor* weights = m.root().output().constant();
  if (weights == nullptr || weights->dtype() != DType::kFloat) return kNoMatch;
  const auto long_axes =
      std::ranges::count_if(weights->dims(), [](int64_t size) { return size > 1; });
  if (weights->size() < kFewestElements || long_axes < 2)
    return Decline{"it is small, or a vector"};
  if (!AllFinite(*weights)) return Decline{"it is not finite"};
  const DType dtype = patch.context().options.weight_storage;
  if (dtype == DType::kInt8) return EmitQuantized(*weights, patch);
  const auto narrow = Evaluate("Cast", {weights, 1}, {{"DstT", dtype}});
  if (!narrow.ok() || !AllFinite(narrow->front())) return Decline{"it is out of the narrow range"};
  return EmitWidened(patch, narrow->front(), {});
}

}  // namespace

Pass WeightStoragePass() {
  Rules rules = {{"StoreWeightsNarrowly", Numerics::kOptIn,
                  "A float32 matrix or filter of 1,024 elements or more is stored in 16 bits, or "
                  "in 8 with a scale for each channel.",
                  Op("Const"), StoreWeightsNarrowly}};
  return {
      "weight_storage", PassLabel::kPrecision, std::move(rules), nullptr,
      [](const OptimizerOptions& options) { return options.weight_storage != DType::kUnknown; }};
}

}  // namespace graphopt
