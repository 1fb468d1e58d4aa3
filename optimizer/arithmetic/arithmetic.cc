#include "optimizer/arithmetic/arithmetic.h"

namespace graphopt {

Rules ArithmeticRules() {
  Rules all;
  for (const auto family : {AlgebraRules, ReshapeRules, SliceAndPadRules, TransposeRules}) {
    for (Rule& rule : family()) all.push_back(std::move(rule));
  }
  return all;
}

}  // namespace graphopt
