// Long short-term memory, for one step or for many, and its gradients.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/layers/cells.h"

namespace graphopt {
namespace {

// The inputs after `seq_len_max`, if the op has that. In the gradients, the saved results follow
// them, and the gradients of cs and h come last.
enum Input { kX, kCsPrev, kHPrev, kW, kWci, kWcf, kWco, kB, kSaved };
// The input gate, cell state, forget gate, output gate, candidate, tanh of cs, and hidden state.
enum Result { kI, kCs, kF, kO, kCi, kCo, kH, kResults };

constexpr int kGates = 4;

int FirstInput(const KernelSetup& setup) { return setup.op().name.starts_with("Block") ? 1 : 0; }

// Rows count through the batches of all steps.
struct Lstm {
  explicit Lstm(const KernelSetup& setup)
      : sizes(CellSizes::Of(setup, FirstInput(setup))),
        steps(FirstInput(setup) > 0 ? setup.dims(1)[0] : 1),
        peephole(setup.attrs().Bool("use_peephole")),
        forget_bias(setup.attrs().Float("forget_bias")),
        clip(setup.attrs().Float("cell_clip")) {
    if (setup.op().name.ends_with("V2")) std::swap(candidate_gate, forget_gate);
  }

  ConstRow In(const KernelCall& call, int input, int64_t row = 0) const {
    return sizes.RowOf(call.Input<float>(input), row);
  }

  // The batch of states before `step`, from the initial one and those after each step.
  const float* Before(int64_t step, const void* initial, const void* states) const {
    if (step == 0) return static_cast<const float*>(initial);
    return static_cast<const float*>(states) + ((step - 1) * sizes.batch * sizes.cells);
  }

  void Join(const KernelCall& call, int64_t step, const void* hidden_states, float* rows) const {
    sizes.Join(call.Input<float>(kX) + (step * sizes.batch * sizes.inputs),
               Before(step, call.inputs[kHPrev], hidden_states), rows);
  }

  // Computes a row of each result from the four `products` of the gates.
  void ForwardRow(const KernelCall& call, int64_t row, const ConstRow& cs_prev,
                  float* products) const {
    auto sum = [&](int gate) { return sizes.RowOf(products, gate); };
    auto result = [&](Result index) { return sizes.RowOf(call.Output<float>(index), row); };
    for (int gate = 0; gate < kGates; ++gate) sum(gate) += In(call, kB, gate);
    sum(forget_gate) += forget_bias;
    if (peephole) {
      sum(input_gate) += cs_prev * In(call, kWci);
      sum(forget_gate) += cs_prev * In(call, kWcf);
    }
    result(kI) = sum(input_gate).logistic();
    result(kF) = sum(forget_gate).logistic();
    result(kCi) = sum(candidate_gate).tanh();
    Row cs = result(kCs);
    cs = result(kI) * result(kCi) + result(kF) * cs_prev;
    if (clip > 0) cs = cs.max(-clip).min(clip);
    if (peephole) sum(output_gate) += cs * In(call, kWco);
    result(kO) = sum(output_gate).logistic();
    result(kCo) = cs.tanh();
    result(kH) = result(kO) * result(kCo);
  }

  // Takes `dcs` from the gradient of a row's cell state to that of the state before, and writes the
  // gradients of the gates' sums. Adds to those of the peepholes, from output `dwci` on.
  void BackwardRow(const KernelCall& call, int64_t row, const ConstRow& cs_prev, const ConstRow& dh,
                   Row dcs, float* dgates, int dwci) const {
    auto saved = [&](Result index) { return In(call, int{kSaved} + index, row); };
    auto dsum = [&](int gate) { return sizes.RowOf(dgates, gate); };
    const auto [i, f, o, ci, co] =
        std::array{saved(kI), saved(kF), saved(kO), saved(kCi), saved(kCo)};
    dsum(output_gate) = o * (1 - o) * dh * co;
    dcs += (1 - co * co) * dh * o;
    if (peephole) dcs += dsum(output_gate) * In(call, kWco);
    dsum(input_gate) = i * (1 - i) * dcs * ci;
    dsum(forget_gate) = f * (1 - f) * dcs * cs_prev;
    dsum(candidate_gate) = (1 - ci * ci) * dcs * i;
    dcs *= f;
    if (!peephole) return;
    dcs += dsum(input_gate) * In(call, kWci) + dsum(forget_gate) * In(call, kWcf);
    sizes.RowOf(call.Output<float>(dwci), 0) += dsum(input_gate) * cs_prev;
    sizes.RowOf(call.Output<float>(dwci + 1), 0) += dsum(forget_gate) * cs_prev;
    sizes.RowOf(call.Output<float>(dwci + 2), 0) += dsum(output_gate) * saved(kCs);
  }

  CellSizes sizes;
  int64_t steps;
  bool peephole;
  float forget_bias;
  float clip;
  // The order of the gates in the weights and the bias.
  int input_gate = 0, candidate_gate = 1, forget_gate = 2, output_gate = 3;
};

// Calls `run(length, call)` with the number of steps to take, and the inputs from x on.
template <typename Run>
Kernel OverSteps(const KernelSetup& setup, const CellPlan& plan, Run run) {
  if (FirstInput(setup) == 0) return {std::bind_front(std::move(run), 1), plan.scratch_bytes()};
  auto checked = [run = std::move(run)](const KernelCall& call) {
    const int64_t length = *call.Input<int64_t>(0);
    if (length < 0 || length > run.lstm.steps) {
      return Invalid("seq_len_max must be from 0 to the ", run.lstm.steps, " steps of x, but is ",
                     length);
    }
    return run(length, {call.inputs.subspan(1), call.outputs, call.scratch, call.pool});
  };
  return {std::move(checked), plan.scratch_bytes()};
}

struct Forward {
  absl::Status operator()(int64_t length, const KernelCall& call) const {
    constexpr int64_t kCyclesPerCell = 25;
    const CellSizes& sizes = lstm.sizes;
    for (int64_t step = 0; step < length; ++step) {
      lstm.Join(call, step, call.outputs[kH], joined.Floats(call));
      RETURN_IF_ERROR(multiply(call, joined.In(call), call.inputs[kW], products.In(call)));
      const float* cs_prev = lstm.Before(step, call.inputs[kCsPrev], call.outputs[kCs]);
      call.pool.ParallelFor(
          sizes.batch, kCyclesPerCell * sizes.cells, [&](int64_t begin, int64_t end) {
            for (int64_t row = begin; row < end; ++row) {
              lstm.ForwardRow(call, (step * sizes.batch) + row, sizes.RowOf(cs_prev, row),
                              products.Floats(call) + (row * kGates * sizes.cells));
            }
          });
    }
    const int64_t step_size = sizes.batch * sizes.cells;
    for (int i = 0; i < kResults; ++i) {
      float* const result = call.Output<float>(i);
      std::fill(result + (length * step_size), result + (lstm.steps * step_size), 0.0F);
    }
    return absl::OkStatus();
  }

  Lstm lstm;
  CellPlan::Multiplier multiply;
  CellPlan::Space joined, products;
};

absl::StatusOr<Kernel> MakeForward(const KernelSetup& setup) {
  CellPlan plan(setup);
  Forward forward{Lstm(setup)};
  const CellSizes sizes = forward.lstm.sizes;
  ASSIGN_OR_RETURN(forward.multiply,
                   plan.TimesWeights(sizes.batch, FirstInput(setup) + kW, /*transposed=*/false));
  forward.joined = plan.Reserve(sizes.batch * sizes.joined());
  forward.products = plan.Reserve(sizes.batch * kGates * sizes.cells);
  return OverSteps(setup, plan, std::move(forward));
}

// The gradient of one step stops at the gates' sums.
absl::StatusOr<Kernel> MakeCellGradient(const KernelSetup& setup) {
  enum Output { kCsPrevGrad, kGatesGrad, kWciGrad };
  const int cs_grad = setup.num_inputs() - 2;
  return Kernel{[lstm = Lstm(setup), zero = ZeroOutputs(setup), cs_grad](const KernelCall& call) {
    RETURN_IF_ERROR(zero.run(call));
    for (int64_t row = 0; row < lstm.sizes.batch; ++row) {
      Row dcs = lstm.sizes.RowOf(call.Output<float>(kCsPrevGrad), row);
      dcs = lstm.In(call, cs_grad, row);
      lstm.BackwardRow(call, row, lstm.In(call, kCsPrev, row), lstm.In(call, cs_grad + 1, row), dcs,
                       call.Output<float>(kGatesGrad) + (row * kGates * lstm.sizes.cells),
                       kWciGrad);
    }
    return absl::OkStatus();
  }};
}

// Its outputs are the gradients of the inputs. Those of the initial states carry the gradients of
// the later ones back from step to step. That of the weights is one product over all steps.
struct BackwardInTime {
  static constexpr int kSavedCs = int{kSaved} + kCs;
  static constexpr int kSavedH = int{kSaved} + kH;
  static constexpr int kCsGrad = int{kSaved} + kResults;
  static constexpr int kHGrad = kCsGrad + 1;

  absl::Status operator()(int64_t length, const KernelCall& call) const {
    const int64_t joined_size = lstm.sizes.batch * lstm.sizes.joined();
    const int64_t gates_size = lstm.sizes.batch * kGates * lstm.sizes.cells;
    float* const rows = joined.Floats(call);
    float* const dgates = gates_grad.Floats(call);
    RETURN_IF_ERROR(zero.run(call));
    std::fill(rows + (length * joined_size), rows + (lstm.steps * joined_size), 0.0F);
    std::fill(dgates + (length * gates_size), dgates + (lstm.steps * gates_size), 0.0F);
    for (int64_t step = length; step-- > 0;) {
      lstm.Join(call, step, call.inputs[kSavedH], rows + (step * joined_size));
      RETURN_IF_ERROR(Step(call, step, dgates + (step * gates_size)));
    }
    return to_weights(call, rows, dgates, call.outputs[kW]);
  }

  absl::Status Step(const KernelCall& call, int64_t step, float* dgates) const {
    const CellSizes& sizes = lstm.sizes;
    const int64_t width = kGates * sizes.cells;
    const int64_t first_row = step * sizes.batch;
    const float* cs_prev = lstm.Before(step, call.inputs[kCsPrev], call.inputs[kSavedCs]);
    for (int64_t row = 0; row < sizes.batch; ++row) {
      Row dcs = sizes.RowOf(call.Output<float>(kCsPrev), row);
      Row dh = sizes.RowOf(call.Output<float>(kHPrev), row);
      dcs += lstm.In(call, kCsGrad, first_row + row);
      dh += lstm.In(call, kHGrad, first_row + row);
      lstm.BackwardRow(call, first_row + row, sizes.RowOf(cs_prev, row), {dh.data(), sizes.cells},
                       dcs, dgates + (row * width), kWci);
      Row(call.Output<float>(kB), width) += Row(dgates + (row * width), width);
    }
    RETURN_IF_ERROR(to_joined(call, dgates, call.inputs[kW], joined_grad.In(call)));
    for (int64_t row = 0; row < sizes.batch; ++row) {
      const float* both = joined_grad.Floats(call) + (row * sizes.joined());
      std::copy_n(both, sizes.inputs, call.Output<float>(kX) + ((first_row + row) * sizes.inputs));
      std::copy_n(both + sizes.inputs, sizes.cells,
                  call.Output<float>(kHPrev) + (row * sizes.cells));
    }
    return absl::OkStatus();
  }

  Lstm lstm;
  Kernel zero;
  CellPlan::Multiplier to_joined, to_weights;
  CellPlan::Space joined, gates_grad;  // For all steps.
  CellPlan::Space joined_grad;
};

absl::StatusOr<Kernel> MakeBlockGradient(const KernelSetup& setup) {
  CellPlan plan(setup);
  BackwardInTime backward{Lstm(setup), ZeroOutputs(setup)};
  const CellSizes sizes = backward.lstm.sizes;
  const int64_t rows = backward.lstm.steps * sizes.batch;
  ASSIGN_OR_RETURN(backward.to_joined,
                   plan.TimesWeights(sizes.batch, FirstInput(setup) + kW, /*transposed=*/true));
  ASSIGN_OR_RETURN(
      backward.to_weights,
      plan.Times({rows, sizes.joined()}, {rows, kGates * sizes.cells}, {{"transpose_a", true}}));
  backward.joined = plan.Reserve(rows * sizes.joined());
  backward.gates_grad = plan.Reserve(rows * kGates * sizes.cells);
  backward.joined_grad = plan.Reserve(sizes.batch * sizes.joined());
  return OverSteps(setup, plan, std::move(backward));
}

template <absl::StatusOr<Kernel> (*kMake)(const KernelSetup&)>
absl::StatusOr<Kernel> LstmKernel(KernelSetup& setup) {
  return CellKernel(setup, FirstInput(setup), kMake);
}

}  // namespace

void AddLstmKernels(KernelRegistry& registry) {
  for (const char* op : {"LSTMBlockCell", "BlockLSTM", "BlockLSTMV2"}) {
    registry[op] = LstmKernel<MakeForward>;
  }
  registry["LSTMBlockCellGrad"] = LstmKernel<MakeCellGradient>;
  for (const char* op : {"BlockLSTMGrad", "BlockLSTMGradV2"}) {
    registry[op] = LstmKernel<MakeBlockGradient>;
  }
}

}  // namespace graphopt
