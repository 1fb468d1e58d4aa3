// Gradients of LSTM and GRU cells. As in TensorFlow, only the states that a cell hands on are
// differentiated, and the clipping of an LSTM's state is left out.

#include "graph/autodiff/registry.h"

namespace graphopt::autodiff {
namespace {

// The results of an LSTM.
constexpr int kCellState = 1;
constexpr int kHiddenState = 6;

// The inputs and first `saved` results of an LSTM, then the gradients of its states.
Terms LstmGradInputs(const Backward& op, int saved) {
  Terms inputs = op.xs();
  const Terms results = op.y().Results(saved);
  inputs.insert(inputs.end(), results.begin(), results.end());
  inputs.insert(inputs.end(), {op.dy(kCellState), op.dy(kHiddenState)});
  return inputs;
}

Terms BlockLstmGrad(const Backward& op) {
  const char* gradient_op = op.node().Is("BlockLSTM") ? "BlockLSTMGrad" : "BlockLSTMGradV2";
  Terms dxs = op.Like(gradient_op, LstmGradInputs(op, kHiddenState + 1)).Results(8);
  dxs.insert(dxs.begin(), Term());
  return dxs;
}

// Gates are `x` and `state` side by side, times weights, plus a bias.
Term WeightsGrad(Term x, Term state, Term dgates) {
  const Term joined = Op("ConcatV2", {x, state, x.builder->Int(1)});
  return Op("MatMul", {joined, dgates}, {{"transpose_a", true}});
}

Term BiasGrad(Term dgates) { return Sum(dgates, dgates.builder->Int(0)); }

Terms LstmCellGrad(const Backward& op) {
  const Term x = op.x(0);
  const Term h_prev = op.x(2);
  const Terms parts = op.Like("LSTMBlockCellGrad", LstmGradInputs(op, kHiddenState)).Results(5);
  const Term dgates = parts[1];
  const Term djoined = Op("MatMul", {dgates, op.x(3)}, {{"transpose_b", true}});
  const Term widths = Op("Pack", {SizeOf(x, 1), SizeOf(h_prev, 1)});
  const Term dx = Op("SplitV", {djoined, widths, op.builder().Int(1)}, {{"num_split", 2}});
  return {dx,       parts[0], dx.Result(1), WeightsGrad(x, h_prev, dgates),
          parts[2], parts[3], parts[4],     BiasGrad(dgates)};
}

Terms GruCellGrad(const Backward& op) {
  const Term x = op.x(0);
  const Term h_prev = op.x(1);
  const Term reset = op.y(0);
  Terms inputs = op.xs();
  inputs.insert(inputs.end(), {reset, op.y(1), op.y(2), op.dy(3)});
  const Terms parts = Op("GRUBlockCellGrad", inputs).Results(4);
  const Term dcandidate = parts[2];
  const Term dgates = parts[3];
  return {parts[0],
          parts[1],
          WeightsGrad(x, h_prev, dgates),
          WeightsGrad(x, h_prev * reset, dcandidate),
          BiasGrad(dgates),
          BiasGrad(dcandidate)};
}

}  // namespace

GradientRules RecurrentGradients() {
  return {
      {"BlockLSTM", BlockLstmGrad},
      {"BlockLSTMV2", BlockLstmGrad},
      {"GRUBlockCell", GruCellGrad},
      {"LSTMBlockCell", LstmCellGrad},
  };
}

}  // namespace graphopt::autodiff
