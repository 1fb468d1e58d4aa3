#ifndef EXAMPLES_SEQ2SEQ_REVERSAL_H_
#define EXAMPLES_SEQ2SEQ_REVERSAL_H_

#include <cstdint>
#include <ostream>
#include <string>

#include "examples/seq2seq/module.h"

namespace seq2seq {

struct Outcome {
  double accuracy;  // The share of the real tokens of unseen sequences that inference gets right.
  std::string example;  // One such sequence, and what came of it.
};

// Trains a model to reverse sequences of 4 to 10 of 20 letters. It writes its progress to `log`.
Outcome LearnToReverse(Precision dtype, int steps, int64_t seed, std::ostream& log);

}  // namespace seq2seq

#endif  // EXAMPLES_SEQ2SEQ_REVERSAL_H_
