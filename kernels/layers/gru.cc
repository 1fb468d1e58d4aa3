// One step of a gated recurrent unit, and its gradient.

#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/cells.h"

namespace graphopt {
namespace {

// The gradient has all these inputs, and the cell those before kSavedReset.
enum Input {
  kX,
  kHPrev,
  kGateWeights,
  kCandidateWeights,
  kGateBias,
  kCandidateBias,
  kSavedReset,
  kSavedUpdate,
  kSavedCandidate,
  kHGrad
};
enum Output { kReset, kUpdate, kCandidate, kH };
enum GradientOutput { kXGrad, kHPrevGrad, kCandidateGrad, kGatesGrad };

struct Gru {
  absl::Status Forward(const KernelCall& call) const {
    float* const rows = joined.Floats(call);
    const float* const sums = other.Floats(call);
    auto input = [&](Input index, int64_t row) {
      return sizes.RowOf(call.Input<float>(index), row);
    };
    auto output = [&](Output index, int64_t row) {
      return sizes.RowOf(call.Output<float>(index), row);
    };
    sizes.Join(call.Input<float>(kX), call.Input<float>(kHPrev), rows);
    RETURN_IF_ERROR(gates(call, rows, call.inputs[kGateWeights], other.In(call)));
    for (int64_t row = 0; row < sizes.batch; ++row) {
      for (const Output gate : {kReset, kUpdate}) {
        output(gate, row) =
            (sizes.RowOf(sums, (2 * row) + gate) + input(kGateBias, gate)).logistic();
      }
      StateIn(rows, row) *= output(kReset, row);
    }
    RETURN_IF_ERROR(
        candidate(call, rows, call.inputs[kCandidateWeights], call.outputs[kCandidate]));
    for (int64_t row = 0; row < sizes.batch; ++row) {
      Row c = output(kCandidate, row);
      c = (c + input(kCandidateBias, 0)).tanh();
      output(kH, row) = output(kUpdate, row) * (input(kHPrev, row) - c) + c;
    }
    return absl::OkStatus();
  }

  // The gradients of the candidate and the gates are those of their sums, before tanh and sigmoid.
  absl::Status Backward(const KernelCall& call) const {
    float* const via_candidate = joined.Floats(call);
    float* const via_gates = other.Floats(call);
    auto input = [&](Input index, int64_t row) {
      return sizes.RowOf(call.Input<float>(index), row);
    };
    auto output = [&](GradientOutput index, int64_t row) {
      return sizes.RowOf(call.Output<float>(index), row);
    };
    for (int64_t row = 0; row < sizes.batch; ++row) {
      const ConstRow u = input(kSavedUpdate, row);
      const ConstRow c = input(kSavedCandidate, row);
      const ConstRow dh = input(kHGrad, row);
      output(kCandidateGrad, row) = dh * (1 - u) * (1 - c * c);
      output(kGatesGrad, (2 * row) + kUpdate) = dh * (input(kHPrev, row) - c) * u * (1 - u);
    }
    RETURN_IF_ERROR(candidate(call, call.outputs[kCandidateGrad], call.inputs[kCandidateWeights],
                              via_candidate));
    for (int64_t row = 0; row < sizes.batch; ++row) {
      const ConstRow r = input(kSavedReset, row);
      output(kGatesGrad, (2 * row) + kReset) =
          StateIn(via_candidate, row) * input(kHPrev, row) * r * (1 - r);
    }
    RETURN_IF_ERROR(gates(call, call.outputs[kGatesGrad], call.inputs[kGateWeights], via_gates));
    for (int64_t row = 0; row < sizes.batch; ++row) {
      Row(call.Output<float>(kXGrad) + (row * sizes.inputs), sizes.inputs) =
          InputIn(via_gates, row) + InputIn(via_candidate, row);
      output(kHPrevGrad, row) = StateIn(via_gates, row) +
                                StateIn(via_candidate, row) * input(kSavedReset, row) +
                                input(kHGrad, row) * input(kSavedUpdate, row);
    }
    return absl::OkStatus();
  }

  // The two parts of a joined row.
  Row InputIn(float* rows, int64_t row) const {
    return {rows + (row * sizes.joined()), sizes.inputs};
  }
  Row StateIn(float* rows, int64_t row) const {
    return {rows + (row * sizes.joined()) + sizes.inputs, sizes.cells};
  }

  CellSizes sizes;
  CellPlan::Multiplier gates, candidate;  // With the transposed weights in the gradient.
  CellPlan::Space joined, other;
};

absl::StatusOr<Kernel> MakeGru(const KernelSetup& setup) {
  const bool backward = setup.num_inputs() > kSavedReset;
  const CellSizes sizes = CellSizes::Of(setup, kX);
  CellPlan plan(setup);
  Gru gru{sizes};
  ASSIGN_OR_RETURN(gru.gates, plan.TimesWeights(sizes.batch, kGateWeights, backward));
  ASSIGN_OR_RETURN(gru.candidate, plan.TimesWeights(sizes.batch, kCandidateWeights, backward));
  gru.joined = plan.Reserve(sizes.batch * sizes.joined());
  gru.other = plan.Reserve(sizes.batch * (backward ? sizes.joined() : 2 * sizes.cells));
  return Kernel{std::bind_front(backward ? &Gru::Backward : &Gru::Forward, std::move(gru)),
                plan.scratch_bytes()};
}

absl::StatusOr<Kernel> GruKernel(KernelSetup& setup) { return CellKernel(setup, kX, MakeGru); }

}  // namespace

void AddGruKernels(KernelRegistry& registry) {
  for (const char* op : {"GRUBlockCell", "GRUBlockCellGrad"}) registry[op] = GruKernel;
}

}  // namespace graphopt
