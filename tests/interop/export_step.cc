// Writes a training step of the C++ API to a file, then takes eight steps and prints their losses.

#include <iostream>

#include "api/api.h"

namespace graphopt::api {
namespace {

void ExportAndTrain(const char* path) {
  const Generator random(1);
  const Variable w(MakeTensor({2, 3}, {0.5, -1, 0.25, 1, 0.75, -0.5}, DType::kHalf), "layer/W",
                   {.regularizer = L2(0.01)});
  const Array labels = Constant({3}, {0, 2, 1}, DType::kInt32);
  const Array offset = Constant({3}, {0.1, 0, -0.1});
  const Function activate("activate", [](const Array& x) { return Tanh(x); });
  MixedPrecision optimizer(Adam(0.1), {.scale = 1 << 20});  // The first steps overflow.
  const Function step("step",
                      [&](const Array& x) {
                        auto loss = [&] {
                          const Array noisy = activate(x + (0.1 * random.Normal({2})));
                          const Array logits =
                              Cast(MatMul(Cast(noisy, DType::kHalf), w), DType::kFloat) + offset;
                          return Mean(SparseSoftmaxCrossEntropyWithLogits(logits, labels));
                        };
                        return optimizer.Minimize(loss, {w});
                      },
                      {.shapes = {Dims{-1, 2}}});
  const Array x = Constant({3, 2}, {1, 2, -1, 0.5, 0, -2});
  std::cerr << WriteGraphFile(step.Export(x), path).message();
  for (int i = 0; i < 8; ++i) std::cout << step(x).item() << "\n";
}

}  // namespace
}  // namespace graphopt::api

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  graphopt::api::ExportAndTrain(argv[1]);
}
