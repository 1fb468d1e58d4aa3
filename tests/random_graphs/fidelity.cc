#include "tests/random_graphs/fidelity.h"

#include <algorithm>
#include <limits>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "graph/ops/registry.h"
#include "tests/random_graphs/tensors.h"

namespace graphopt::random_graphs {
namespace {

bool IsAmong(std::string_view op, std::string_view names) {
  return absl::c_linear_search(absl::StrSplit(names, ' '), op);
}

bool OnlyMoves(const OpDef& op) {
  return op.Has(Trait::kView | Trait::kIdentity | Trait::kRearranges) ||
         IsAmong(op.name,
                 "ConcatV2 Pack Unpack Split SplitV Pad PadV2 MirrorPad Select SelectV2 Fill Neg "
                 "Conj ConjugateTranspose Gather GatherV2 RandomShuffle PlaceholderWithDefault");
}

bool PicksExtremum(const OpDef& op) { return IsAmong(op.name, "Max Min MaxPool"); }

bool MayReorder(const OpDef& op, std::span<const Term> inputs, const Tensor& result) {
  if (op.name == "AddN") return inputs.size() > 2;
  if (op.Has(Trait::kReduction)) {
    return inputs[0].certainty == Certainty::kDType || result.size() != inputs[0].example.size();
  }
  return op.Has(Trait::kProduct | Trait::kConvolution | Trait::kBatchNorm) ||

         IsAmong(op.name, "Softmax LogSoftmax MaxPool AvgPool Conv2DBackpropInput");
}

// Of tame operands these give exact results, whose values do not depend on the sign of a zero.
bool IsExactWhenTame(const OpDef& op) {
  return op.Has(Trait::kProduct | Trait::kConvolution | Trait::kSum) ||
         IsAmong(
             op.name,
             "AddN Sub Mul Square SquaredDifference BiasAdd Conv2DBackpropInput Sum Abs Floor Ceil "
             "Round Rint Sign Relu Relu6 Maximum Minimum Cast Equal NotEqual Less LessEqual "
             "Greater GreaterEqual ArgMax ArgMin");
}

bool IsWellConditioned(const OpDef& op, const Tensor& result) {
  if (IsAmong(op.name, "Div RealDiv Reciprocal Inv Rsqrt Pow Prod")) return IsFinite(result);
  return op.Has(Trait::kBatchNorm) ||
         IsAmong(op.name,
                 "Mean AvgPool Softmax LogSoftmax Exp Log Sqrt Tanh Sigmoid Softplus LeakyRelu");
}

}  // namespace

std::optional<Fidelity> FidelityOf(std::string_view op_name, std::span<const Term> inputs,
                                   const Tensor& result, bool fast_math) {
  const OpDef& op = *FindOp(op_name);
  const bool takes_floats =
      std::ranges::any_of(inputs, [](const Term& input) { return IsFloating(input.dtype); });
  if (op.Has(Trait::kShapeOnly) || IsAmong(op_name, "ZerosLike OnesLike")) return Fidelity::kBits;
  Fidelity worst = Fidelity::kBits;
  for (const Term& input : inputs) worst = std::max(worst, input.fidelity);
  if (OnlyMoves(op) || !takes_floats) return worst;
  if (worst == Fidelity::kClose) return std::nullopt;
  if (worst == Fidelity::kBits && !fast_math && !MayReorder(op, inputs, result)) return worst;

  const Fidelity exact =
      IsFloating(result.dtype()) && !fast_math ? Fidelity::kValue : Fidelity::kBits;
  if (PicksExtremum(op)) return exact;
  const bool are_tame = std::ranges::all_of(inputs, [](const Term& input) {
    return input.certainty == Certainty::kTame && !IsShortFloat(input.dtype);
  });
  if (!are_tame) return std::nullopt;
  if (IsExactWhenTame(op)) return exact;
  return IsWellConditioned(op, result) ? std::optional(Fidelity::kClose) : std::nullopt;
}

double ToleranceFor(Fidelity fidelity, bool fast_math) {
  if (fidelity == Fidelity::kClose) return 2e-5;
  // Only a tolerance of 0 tells the zeros apart.
  return fidelity == Fidelity::kValue || fast_math ? std::numeric_limits<double>::min() : 0;
}

}  // namespace graphopt::random_graphs
