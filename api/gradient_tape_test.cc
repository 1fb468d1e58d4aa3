#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "api/test_support.h"

namespace graphopt::api {
namespace {

using Gradients = InEachContext;
INSTANTIATE_TEST_SUITE_P(Traced, Gradients, testing::Bool());

TEST_P(Gradients, FollowTheStructureOfTheSources) {
  const Variable w(MakeTensor({}, {3}));
  const Variable frozen(MakeTensor({}, {5}), "frozen", {.trainable = false});
  const auto [dx, of_variables] = Run(
      [&](const Array& x) {
        GradientTape tape;
        tape.Watch(x);
        const std::pair targets = {x * x * w, Sum(x) * frozen};
        return tape.Gradient(
            targets, std::tuple(x, std::map<std::string, Variable>{{"w", w}, {"frozen", frozen}}));
      },
      Vector({1, 2}));
  ExpectItems(dx, {11, 17});
  ExpectItems(of_variables.at("w"), {5});
  EXPECT_FALSE(of_variables.at("frozen").has_value());
}

TEST_P(Gradients, APersistentTapeTakesOutputGradientsAndUnconnectedSources) {
  const Variable unused(MakeTensor({2}, {1}));
  const Arrays results = Run(
      [&](const Array& x) {
        GradientTape tape({.persistent = true});
        tape.Watch(x);
        const Array square = x * x;
        const Array stopped = StopGradient(square);
        tape.Stop();
        return Arrays{tape.Gradient(square, x, Vector({10, 100})),
                      tape.Gradient(Sum(square), x),
                      tape.Gradient(stopped, x),
                      tape.Gradient(stopped, x, Unconnected::kZeros),
                      tape.Gradient(square, unused, Unconnected::kZeros),
                      tape.Gradient(square, square)};
      },
      Vector({1, 2}));
  ExpectItems(results[0], {20, 400});
  EXPECT_FALSE(results[1].has_value());  // The sum came after the tape stopped.
  EXPECT_FALSE(results[2].has_value());
  ExpectItems(results[3], {0, 0});
  ExpectItems(results[4], {0, 0});
  ExpectItems(results[5], {1, 1});
}

// The first three derivatives of the sum of `f`.
template <typename F>
Arrays Derivatives(const F& f, const Array& x) {
  std::array<GradientTape, 3> tapes;
  for (GradientTape& tape : tapes) tape.Watch(x);
  Arrays derivatives = {f(x)};
  for (GradientTape& tape : tapes) derivatives.push_back(tape.Gradient(derivatives.back(), x));
  return {derivatives.begin() + 1, derivatives.end()};
}

TEST_P(Gradients, OfHigherOrderAlsoAcrossACall) {
  auto quartic = [](const Array& x) { return Square(x) * x * x; };
  const Function traced("quartic", quartic);
  const Function compiled("quartic", quartic, {.must_compile = true});
  for (const Arrays& derivatives : Run(
           [&](const Array& x) {
             return std::array{Derivatives(quartic, x), Derivatives(traced, x),
                               Derivatives(compiled, x)};
           },
           Scalar(2))) {
    ExpectItems(Stack(derivatives), {32, 48, 48});
  }
}

TEST_P(Gradients, AcrossACallRepeatNoEffectAndSeeTheValuesOfThen) {
  const Variable w(MakeTensor({3}, {2, 3, 4}));
  const Array captured = Scalar(5);
  const Function inner("inner", [&](const Array& x) { return Sum(w * x); });
  const Function f("f", [&](const Array& x) {
    const Array y = inner(x) * captured;
    w.AssignAdd(Fill({3}, 10));
    return std::tuple(y, Log(x), ArgMax(w, 0));
  });
  const auto [dx, dw, dc] = Run(
      [&](const Array& x) {
        GradientTape tape;
        tape.Watch(std::tie(x, captured));
        return tape.Gradient(std::get<0>(f(x)), std::tie(x, w, captured));
      },
      Scalar(2));
  ExpectItems(dx, {45});
  ExpectItems(dw, {10, 10, 10});
  ExpectItems(dc, {18});
  ExpectItems(w, {12, 13, 14});
}

TEST_P(Gradients, ACustomOneHoldsInsideAndAcrossACall) {
  auto softplus = [](const Array& x) {
    const Array power = Exp(x);
    return WithGradient({x}, {Log(1 + power)}, [power](const Arrays& dys) {
      return Arrays{dys[0] * (1 - (1 / (1 + power)))};
    })[0];
  };
  auto slope = [](const auto& f, const Array& x) {
    GradientTape tape;
    tape.Watch(x);
    return tape.Gradient(f(x) * 2, x);
  };
  const Function traced("softplus", softplus);
  const Function nested("nested", [&](const Array& x) { return traced(x); });
  for (const Array& dx : Run(
           [&](const Array& x) {
             return Arrays{slope(softplus, x), slope(traced, x), slope(nested, x)};
           },
           Vector({0, 200}))) {
    ExpectItems(dx, {1, 2});
  }
}

TEST(Gradients, OfAClassifierWithUnknownShapesAreThoseOfEagerOps) {
  auto loss = [](const Array& x, const Array& w, const Array& b, const Array& labels) {
    const Array hidden = Relu(RawOp("MatMul", {x, w})[0] - b);
    return Mean(SparseSoftmaxCrossEntropyWithLogits(DivNoNan(Log1p(hidden), -hidden), labels));
  };
  auto gradients_of = [](const auto& f) {
    return [&f](const Array& x, const Array& w, const Array& b, const Array& labels) {
      GradientTape tape;
      tape.Watch(Arrays{x, w, b});
      return tape.Gradient(f(x, w, b, labels), Arrays{x, w, b});
    };
  };
  const FunctionOptions any_shapes = {.shapes = std::vector<std::optional<Dims>>(4)};
  const Function inside("inside", gradients_of(loss), any_shapes);
  const Function traced_loss("loss", loss, any_shapes);
  const Generator random(1);
  for (const int rows : {4, 7}) {
    const std::tuple inputs = {random.Normal({rows, 5}), random.Normal({5, 3}), random.Normal({3}),
                               random.Integers({rows}, 0, 3)};
    const Arrays expected = std::apply(gradients_of(loss), inputs);
    for (const Arrays& gradients :
         {std::apply(inside, inputs), std::apply(gradients_of(traced_loss), inputs)}) {
      for (size_t i = 0; i < expected.size(); ++i) ExpectItems(gradients[i], expected[i].items());
    }
  }
  EXPECT_EQ(inside.traces() + traced_loss.traces(), 2);
}

TEST(Gradients, AcrossACallIgnoreTheResultsThatAreNoTargets) {
  const Function steep("steep",
                       [](const Array& x, const Array& y) { return std::pair(x * 3, Log(x) + y); });
  const Function opaque("opaque", [](const Array& x, const Array& y) {
    return std::pair(x * 3, RawOp("PreventGradient", {x + y})[0]);
  });
  const Array x = Scalar(0);
  const Array y = Scalar(1);
  GradientTape tape({.persistent = true});
  tape.Watch({x, y});
  for (const Array& target : {steep(x, y).first, opaque(x, y).first}) {
    const Arrays gradients = tape.Gradient(target, {x, y});
    ExpectItems(gradients[0], {3});
    EXPECT_FALSE(gradients[1].has_value());
  }
}

TEST(Gradients, AgreeWithFiniteDifferences) {
  const Generator random(2);
  const Array filter = random.Normal({2, 2, 2, 3}, DType::kDouble);
  auto f = [&](const Array& x) {
    const Array features = Reshape(
        AvgPool(Tanh(Conv2D(x, filter, 1, Padding::kSame)), 2, 2, Padding::kValid), {-1, 3});
    const Arrays columns = Split(Transpose(features), 3, 0);
    return Sum(LogSoftmax(Concat({columns[2], columns[0] * Mean(features)}, 1)) *
               Scalar(0.3, DType::kDouble));
  };
  const Array x = random.Normal({1, 4, 4, 2}, DType::kDouble);
  const Array direction = random.Normal({1, 4, 4, 2}, DType::kDouble) * 1e-6;
  GradientTape tape;
  tape.Watch(x);
  const Array change = Sum(tape.Gradient(f(x), x) * direction);
  EXPECT_NEAR(change.item() / ((f(x + direction) - f(x - direction)) / 2).item(), 1, 1e-6);
}

TEST(Gradients, MisuseIsRefusedWithItsCause) {
  const Array x = Vector({1, 2});
  GradientTape tape;
  EXPECT_THAT([&] { tape.Watch(Scalar(1, DType::kInt32)); }, Fails("only floats"));
  tape.Watch(x);
  EXPECT_THAT([&] { tape.Gradient(x, x, Scalar(1)); }, Fails("its output gradient is f32[]"));
  EXPECT_THAT([&] { tape.Gradient(RawOp("PreventGradient", {x}), x); },
              Fails("op PreventGradient has no gradient"));
  EXPECT_THAT(
      [&] { tape.Gradient(WithGradient({x}, {x}, [](const Arrays&) { return Arrays(); }), x); },
      Fails("gives 0 gradients"));
  EXPECT_THAT(Function("f", [&] { return tape.Gradient(x * x, x); }),
              Fails("make the tape inside it"));
  tape.Gradient(x, x);
  EXPECT_THAT([&] { tape.Gradient(x, x); }, Fails("make it persistent"));
}

}  // namespace

}  // namespace graphopt::api
