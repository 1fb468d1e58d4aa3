#ifndef EXAMPLES_SEQ2SEQ_MODULE_H_
#define EXAMPLES_SEQ2SEQ_MODULE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "api/api.h"

namespace seq2seq {

namespace api = graphopt::api;

// Training and evaluation give the decoder the right tokens so far, and inference its own. Only
// training drops units out.
enum class Mode : uint8_t { kTrain, kEval, kInfer };

// kMixed computes in float16, and trains through float32 masters.
enum class Precision : uint8_t { kFloat32, kFloat16, kMixed };

// Gives the float32 values with which a matrix starts.
using Initializer = std::function<graphopt::Tensor(const graphopt::Dims&)>;

// Uniform, within the limits of Glorot and Bengio.
Initializer GlorotUniform(int64_t seed);

// What a module inherits from its model, unless it sets its own. An empty regularizer that is set
// means none.
struct Inherited {
  std::optional<Precision> dtype;
  std::optional<Initializer> initializer;
  std::optional<api::Regularizer> regularizer;
};

// Variables by their full names. The models for all modes share one.
using Weights = std::map<std::string, api::Variable>;

// What an encoder and a decoder have in common. Bad parameters are a std::invalid_argument.
class Module {
 public:
  const std::string& name() const { return name_; }
  Mode mode() const { return mode_; }
  graphopt::DType dtype() const { return dtype_; }

 protected:
  Module(std::string name, Mode mode, const Inherited& own, const Inherited& model,
         Weights& weights);

  void Require(bool holds, std::string_view rule) const;
  // Each makes the variable, unless a module of this name has done so. A bias starts at 0, and is
  // not regularized.
  api::Variable Matrix(const std::string& name, int rows, int columns) const;
  api::Variable Bias(const std::string& name, int size) const;

 private:
  api::Variable Find(const std::string& name, const graphopt::Dims& dims, bool is_bias) const;

  std::string name_;
  Mode mode_;
  graphopt::DType dtype_;
  Initializer initializer_;
  api::Regularizer regularizer_;
  Weights* weights_;
};

}  // namespace seq2seq

#endif  // EXAMPLES_SEQ2SEQ_MODULE_H_
