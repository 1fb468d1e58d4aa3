#include <cmath>
#include <memory>
#include <utility>

#include "api/test_support.h"

namespace graphopt::api {
namespace {

using Training = InEachContext;
INSTANTIATE_TEST_SUITE_P(Traced, Training, testing::Bool());

TEST_P(Training, EachOptimizerTakesItsSteps) {
  // The loss is w^2 / 2, from w = 1.
  auto after_two_steps = [&](const std::unique_ptr<Optimizer>& optimizer) {
    const Variable w(MakeTensor({}, {1}));
    for (int step = 0; step < 2; ++step) {
      Run([&] { return optimizer->Minimize([&] { return Square(w) / 2; }, {w}); });
    }
    return w.Read();
  };
  ExpectItems(after_two_steps(Sgd(0.1)), {0.81});
  ExpectItems(after_two_steps(Momentum(0.1, 0.5)), {0.76});
  ExpectItems(after_two_steps(Momentum(0.1, 0.5, true)), {0.6975});
  const double mean = ((0.9 * 0.1) + (0.1 * 0.9)) / (1 - (0.9 * 0.9));
  const double mean_square = ((0.999 * 0.001) + (0.001 * 0.81)) / (1 - (0.999 * 0.999));
  ExpectItems(after_two_steps(Adam(0.1)), {0.9 - (0.1 * mean / std::sqrt(mean_square))});
  ExpectItems(after_two_steps(std::make_unique<MixedPrecision>(Momentum(0.1, 0.5))), {0.76});
}

TEST(Training, AdamTakesItsStepsIn16BitsToo) {
  for (const DType dtype : {DType::kHalf, DType::kBFloat16}) {
    const Variable w(MakeTensor({}, {0}, dtype));
    const auto optimizer = Adam(0x1p-10);
    for (int step = 0; step < 10; ++step) optimizer->Apply({w}, {Scalar(0.004, dtype)});
    ExpectItems(w, {-10 * 0x1p-10}, 1e-4);
  }
}

TEST(Training, APenaltyCountsOnceAndDoesNotOverflow) {
  const Variable w(MakeTensor({100, 100}, {3}, DType::kHalf), "w", {.regularizer = L2(0x1p-12)});
  const LossAndGradients result = Sgd(1)->Differentiate([] { return Fill({4}, 1); }, {w});
  ExpectItems(result.loss, {4 + (45000 * 0x1p-12)});
  ExpectItems(Max(result.gradients[0]), {3 * 0x1p-12}, 0);
}

TEST(Training, ATracedStepSeesANewLearningRate) {
  const Variable w(MakeTensor({}, {0}));
  const auto optimizer = Sgd(1);
  const Function step("step", [&] { optimizer->Apply({w}, {Scalar(1)}); });
  step();
  optimizer->learning_rate().Assign(Scalar(10));
  step();
  ExpectItems(w, {-11});
}

TEST_P(Training, ARegularizerSurvivesOnlyOnTheMaster) {
  const JitScope no_clusters(Jit::kOff);
  const Variable w(MakeTensor({2, 1}, {1e-4}, DType::kHalf), "w", {.regularizer = L2(1e-4)});
  auto loss = [&] {
    return Mean(SquaredDifference(MatMul(Fill({3, 2}, 0.5, DType::kHalf), w),
                                  Fill({3, 1}, 1e-4, DType::kHalf)));
  };
  auto differentiate = [&](Optimizer& optimizer) {
    return Run([&] {
      const LossAndGradients result = optimizer.Differentiate(loss, {w});
      return std::pair(result.loss, result.gradients[0]);
    });
  };
  MixedPrecision mixed(Adam());
  const auto [mixed_loss, mixed_gradient] = differentiate(mixed);
  EXPECT_EQ(mixed_loss.item(), 0);
  EXPECT_EQ(mixed_gradient.dtype(), DType::kFloat);
  ExpectItems(mixed_gradient, {1e-8, 1e-8}, 1e-11);
  ExpectItems(differentiate(*Adam()).second, {0, 0}, 0);
}

TEST(Training, OnlyThePlainLossHoldsThePenalty) {
  const Variable w(MakeTensor({}, {2}, DType::kHalf), "w", {.regularizer = L2(0.5)});
  auto loss = [&] { return w * 3; };
  const LossAndGradients plain = Sgd(1)->Differentiate(loss, {w});
  const LossAndGradients mixed = MixedPrecision(Sgd(1), {.scale = 8}).Differentiate(loss, {w});
  ExpectItems(plain.loss, {7});
  ExpectItems(mixed.loss, {6});
  for (const auto& result : {plain, mixed}) ExpectItems(result.gradients[0], {4});
}

TEST_P(Training, AnOverflowSkipsTheStepAndADynamicScaleAdapts) {
  for (const bool dynamic : {true, false}) {
    const Variable w(MakeTensor({}, {1}, DType::kHalf));
    MixedPrecision optimizer(Sgd(0x1p-13), {.scale = 1024, .dynamic = dynamic, .period = 2});
    auto step = [&](double slope) {
      Run([&](const Array& factor) { return optimizer.Minimize([&] { return w * factor; }, {w}); },
          Scalar(slope, DType::kHalf));
    };
    step(100);
    ExpectItems(optimizer.MasterOf(w), {1}, 0);
    ExpectItems(optimizer.loss_scale(), {dynamic ? 512.0 : 1024});
    step(1);
    ExpectItems(optimizer.MasterOf(w), {1 - 0x1p-13}, 0);
    ExpectItems(w, {1}, 0);  // The step is too small for float16, but adds up in the master.
    for (int i = 0; i < 3; ++i) step(1);
    ExpectItems(w, {1 - 0x1p-11}, 0);
    ExpectItems(optimizer.loss_scale(), {dynamic ? 2048.0 : 1024});
    ExpectItems(optimizer.skipped_steps(), {1});
  }
}

}  // namespace

}  // namespace graphopt::api
