#ifndef EXAMPLES_SEQ2SEQ_MODEL_H_
#define EXAMPLES_SEQ2SEQ_MODEL_H_

#include <string>

#include "examples/seq2seq/module.h"

namespace seq2seq {

// Tokens from kFirstSymbol on are the alphabet. A target ends in kEnd. Both sides are then padded.
enum Token : uint8_t { kPad, kStart, kEnd, kFirstSymbol };

struct RecurrentParams {
  std::string name;
  int vocabulary = 0;
  int width = 0;
  double dropout = 0;  // Of the embeddings.
  Inherited own;
};

// An embedding and a gated recurrent unit.
class Recurrent : public Module {
 protected:
  Recurrent(const RecurrentParams& params, Mode mode, const Inherited& model, Weights& weights);

  // What tokens of any integer dtype add to the three gates, along a new last axis.
  api::Array GateInputs(const api::Array& tokens) const;
  api::Array NextState(const api::Array& state, const api::Array& gate_inputs) const;
  const RecurrentParams& params() const { return params_; }

 private:
  RecurrentParams Checked(const RecurrentParams& params) const;

  RecurrentParams params_;
  api::Generator random_;
  api::Variable embedding_, input_weights_, state_weights_, bias_;
};

struct Encoding {
  api::Array states;   // [batch, time, width]
  api::Array last;     // The state after each sequence's last token.
  api::Array is_real;  // [batch, time]: false for padding.
};

class Encoder : public Recurrent {
 public:
  Encoder(const RecurrentParams& params, Mode mode, const Inherited& model, Weights& weights)
      : Recurrent(params, mode, model, weights) {}

  // `source` is [batch, time].
  Encoding operator()(const api::Array& source) const;
};

// It attends to the encoder's states, which must be of its own width.
class Decoder : public Recurrent {
 public:
  Decoder(const RecurrentParams& params, Mode mode, const Inherited& model, Weights& weights);

  // Logits, [batch, time, vocabulary], for one token more than the source has. Inference takes no
  // `target`.
  api::Array operator()(const Encoding& encoding, const api::Array& target) const;

 private:
  api::Array Logits(const api::Array& states, const api::Array& memory,
                    const api::Array& mask) const;

  api::Variable query_weights_, mix_weights_, output_weights_, output_bias_;
};

struct ModelParams {
  Inherited defaults;
  RecurrentParams encoder = {.name = "encoder"};
  RecurrentParams decoder = {.name = "decoder"};
};

class Model {
 public:
  Model(const ModelParams& params, Mode mode, Weights& weights);

  const Encoder& encoder() const { return encoder_; }
  const Decoder& decoder() const { return decoder_; }

  // The mean cross entropy of the target's real tokens, in float32.
  api::Array Loss(const api::Array& source, const api::Array& target) const;
  api::Array Infer(const api::Array& source) const;

 private:
  Encoder encoder_;
  Decoder decoder_;
};

}  // namespace seq2seq

#endif  // EXAMPLES_SEQ2SEQ_MODEL_H_
