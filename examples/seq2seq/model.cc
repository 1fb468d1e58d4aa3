#include "examples/seq2seq/model.h"

#include <stdexcept>

namespace seq2seq {

using namespace graphopt::api;  // NOLINT(*-using-namespace)

using graphopt::DType;

namespace {

// A product along the last axis of a [batch, time, width] array.
Array Dense(const Array& x, const Variable& weights) {
  const Array product = MatMul(Reshape(x, {-1, weights.dims()[0]}), weights);
  return Reshape(product, {-1, x.shape()[1].value(), weights.dims()[1]});
}

}  // namespace

Recurrent::Recurrent(const RecurrentParams& params, Mode mode, const Inherited& model,
                     Weights& weights)
    : Module(params.name, mode, params.own, model, weights),
      params_(Checked(params)),
      random_(params.vocabulary + std::ssize(weights)),
      embedding_(Matrix("embedding", params.vocabulary, params.width)),
      input_weights_(Matrix("input_weights", params.width, 3 * params.width)),
      state_weights_(Matrix("state_weights", params.width, 3 * params.width)),
      bias_(Bias("gate_bias", 3 * params.width)) {}

RecurrentParams Recurrent::Checked(const RecurrentParams& params) const {
  Require(!params.name.empty(), "a module needs a name");
  Require(params.vocabulary > kFirstSymbol, "vocabulary must be at least 4");
  Require(params.width > 0, "width must be positive");
  Require(params.dropout >= 0 && params.dropout < 1, "dropout must be at least 0 and below 1");
  return params;
}

Array Recurrent::GateInputs(const Array& tokens) const {
  Array embedded = Gather(embedding_, Cast(tokens, DType::kInt32));
  if (mode() == Mode::kTrain && params_.dropout > 0) {
    embedded = Where(random_.Uniform(embedded.shape().Sizes()) < params_.dropout, 0,
                     embedded / (1 - params_.dropout));
  }
  return Dense(embedded, input_weights_) + bias_;
}

Array Recurrent::NextState(const Array& state, const Array& gate_inputs) const {
  const Arrays given = Split(gate_inputs, 3, 1);
  const Arrays recalled = Split(MatMul(state, state_weights_), 3, 1);
  const Array reset = Sigmoid(given[0] + recalled[0]);
  const Array candidate = Tanh(given[1] + (reset * recalled[1]));
  return candidate + (Sigmoid(given[2] + recalled[2]) * (state - candidate));
}

Encoding Encoder::operator()(const Array& source) const {
  const NameScope scope(name());
  Require(source.shape().rank() == 2 && source.shape().fully_known(),
          "the source must be [batch, time]");
  const Array is_real = NotEqual(source, kPad);
  const Arrays inputs = Unstack(GateInputs(source), 1);
  const Arrays goes_on = Unstack(ExpandDims(is_real, 2), 1);
  Array state = Fill({source.shape()[0].value(), params().width}, 0, dtype());
  Arrays states(inputs.size());
  for (size_t time = 0; time < inputs.size(); ++time) {
    states[time] = state = Where(goes_on[time], NextState(state, inputs[time]), state);
  }
  return {Stack(states, 1), state, is_real};
}

Decoder::Decoder(const RecurrentParams& params, Mode mode, const Inherited& model, Weights& weights)
    : Recurrent(params, mode, model, weights),
      query_weights_(Matrix("query_weights", params.width, params.width)),
      mix_weights_(Matrix("mix_weights", 2 * params.width, params.width)),
      output_weights_(Matrix("output_weights", params.width, params.vocabulary)),
      output_bias_(Bias("output_bias", params.vocabulary)) {}

Array Decoder::Logits(const Array& states, const Array& memory, const Array& mask) const {
  const Array attention =
      Softmax(MatMul(Dense(states, query_weights_), memory, {.b = true}) + mask);
  const Array mixed = Tanh(Dense(Concat({states, MatMul(attention, memory)}, 2), mix_weights_));
  return Dense(mixed, output_weights_) + output_bias_;
}

Array Decoder::operator()(const Encoding& encoding, const Array& target) const {
  const NameScope scope(name());
  const graphopt::Dims sizes = encoding.states.shape().Sizes();
  Require(sizes[2] == params().width, "its width must be that of the encoder");
  Require(target.has_value() == (mode() != Mode::kInfer),
          "it takes a target in all modes but inference");
  const Array memory = Cast(encoding.states, dtype());
  const Array mask = ExpandDims((Cast(encoding.is_real, dtype()) - 1) * 1e4, 1);
  Array state = Cast(encoding.last, dtype());
  Array tokens = Fill({sizes[0], 1}, kStart, DType::kInt32);
  Arrays steps;
  if (mode() == Mode::kInfer) {
    while (std::ssize(steps) <= sizes[1]) {
      state = NextState(state, Squeeze(GateInputs(tokens), 1));
      steps.push_back(Logits(ExpandDims(state, 1), memory, mask));
      tokens = ArgMax(steps.back(), 2);
    }
    return Concat(steps, 1);
  }
  tokens = Concat({tokens, Slice(Cast(target, DType::kInt32), {0, 0}, {-1, sizes[1]})}, 1);
  for (const Array& inputs : Unstack(GateInputs(tokens), 1))
    steps.push_back(state = NextState(state, inputs));
  return Logits(Stack(steps, 1), memory, mask);
}

Model::Model(const ModelParams& params, Mode mode, Weights& weights)
    : encoder_(params.encoder, mode, params.defaults, weights),
      decoder_(params.decoder, mode, params.defaults, weights) {
  if (encoder_.name() == decoder_.name())
    throw std::invalid_argument("the encoder and the decoder need different names");
}

Array Model::Loss(const Array& source, const Array& target) const {
  const Array logits = Cast(decoder_(encoder_(source), target), DType::kFloat);
  const Array labels = Reshape(Cast(target, DType::kInt32), {-1});
  const Array counts = Cast(NotEqual(labels, kPad), DType::kFloat);
  const Array losses =
      SparseSoftmaxCrossEntropyWithLogits(Reshape(logits, {-1, logits.shape()[2].value()}), labels);
  return Sum(losses * counts) / Sum(counts);
}

Array Model::Infer(const Array& source) const { return ArgMax(decoder_(encoder_(source), {}), 2); }

}  // namespace seq2seq
