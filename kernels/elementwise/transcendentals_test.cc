#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

#include "kernels/elementwise/definitions.h"
#include "kernels/elementwise/test_helpers.h"

namespace graphopt {
namespace {

struct Bound {
  const char* op;
  double (*exact)(double);
  double ulps;
};

// The table of docs/numerics.md.
constexpr Bound kBounds[] = {
    {"Exp", [](double x) { return std::exp(x); }, 3},
    {"Expm1", [](double x) { return std::expm1(x); }, 3},
    {"Log", [](double x) { return std::log(x); }, 2},
    {"Log1p", [](double x) { return std::log1p(x); }, 2},
    {"Tanh", [](double x) { return std::tanh(x); }, 7},
    {"Sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }, 4},
    {"Erf", [](double x) { return std::erf(x); }, 7},
    {"Erfc", [](double x) { return std::erfc(x); }, 8},
    {"Sin", [](double x) { return std::sin(x); }, 3},
    {"Cos", [](double x) { return std::cos(x); }, 3},
};

float Flushed(float x) { return std::abs(x) < FLT_MIN ? std::copysign(0.0F, x) : x; }

// Infinite unless a NaN, an infinity or a zero is met exactly.
double UlpsOff(float got, double exact) {
  const float nearest = Flushed(static_cast<float>(exact));
  if (std::isnan(nearest)) return std::isnan(got) ? 0 : kInf;
  if (nearest == 0 || std::isinf(nearest)) {
    return std::bit_cast<uint32_t>(got) == std::bit_cast<uint32_t>(nearest) ? 0 : kInf;
  }
  return std::isnan(got) ? kInf : std::abs(got - exact) / std::ldexp(1, std::ilogb(exact) - 23);
}

std::vector<float> Sample() {
  std::vector<float> sample = {kNan, kInf, -kInf, 0.0F, -0.0F, 1e-40F, -1e-40F, FLT_MAX, -FLT_MAX};
  // Around the ends of ranges and the changes of method.
  for (const float edge : {FLT_MIN, 0x1p-25F, 1.0F, 3.92F, 0x1p-13F, 1.5707964F, 3.1415927F,
                           0x1.f37c8ap95F, 8.0F, 9.1946F, 87.3365F, 88.72284F}) {
    for (int step = -200; step <= 200; ++step) {
      const auto x = std::bit_cast<float>(std::bit_cast<int32_t>(edge) + step);
      sample.insert(sample.end(), {x, -x});
    }
  }
  std::mt19937 random(1);
  for (int i = 0; i < 40000; ++i) {
    sample.push_back(std::bit_cast<float>(static_cast<uint32_t>(random())));
    for (const float limit : {1.0F, 10.0F, 100.0F}) {
      sample.push_back(std::uniform_real_distribution<float>(-limit, limit)(random));
    }
  }
  return sample;
}

TEST(Transcendentals, StayWithinTheirBounds) {
  const std::vector<float> sample = Sample();
  ForEachInstructionSet([&] {
    for (const Bound& bound : kBounds) {
      const Tensor result = Apply(bound.op, {F32(sample)});
      for (size_t i = 0; i < sample.size(); ++i) {
        const float got = result.data<float>()[i];
        ASSERT_LE(UlpsOff(got, bound.exact(Flushed(sample[i]))), bound.ulps)
            << bound.op << "(" << sample[i] << ") = " << got << ", FMA " << HostHasFma();
      }
    }
  });
}

TEST(Transcendentals, HitTheirExactValues) {
  ForEachInstructionSet([] {
    EXPECT_TRUE(Apply("Tanh", {F32({8, 50, kInf, -8, -kInf})}).SameBits(F32({1, 1, 1, -1, -1})));
    EXPECT_TRUE(Apply("Erf", {F32({4, 1e30, -4})}).SameBits(F32({1, 1, -1})));
    EXPECT_TRUE(Apply("Sigmoid", {F32({0, 17, kInf, -88})}).SameBits(F32({0.5, 1, 1, 0})));
    EXPECT_TRUE(Apply("Erfc", {F32({0, -4, -kInf})}).SameBits(F32({1, 2, 2})));
    EXPECT_TRUE(Apply("Exp", {F32({0, 1e-9, -1e-9})}).SameBits(F32({1, 1, 1})));
    EXPECT_TRUE(Apply("Expm1", {F32({-18, -kInf})}).SameBits(F32({-1, -1})));
  });
}

TEST(Transcendentals, DoublesHaveFullPrecision) {
  for (const Bound& bound : kBounds) {
    EXPECT_DOUBLE_EQ(Apply(bound.op, {Vector<double>({0.3, 2})}).DoubleAt(0), bound.exact(0.3));
  }
}

TEST(Pow, FollowsTheCLibrary) {
  const std::vector<float> bases = {kNan, kInf, -kInf, 0.0F, -0.0F, 1, -1, 1.7, -2.3, 1e30, 1e-30};
  for (const float y : {0.0F, 1.0F, 2.0F, 3.0F, 4.0F, 5.0F, -1.0F, 0.5F, -0.5F, 2.5F, -3.0F, -6.0F,
                        1e20F, kInf, -kInf, kNan}) {
    const Tensor result = Apply("Pow", {F32(bases), Tensor::Scalar(y)});
    for (size_t i = 0; i < bases.size(); ++i) {
      EXPECT_LE(UlpsOff(result.data<float>()[i], std::pow(double{bases[i]}, y)), 3)
          << bases[i] << " ^ " << y;
    }
  }
}

TEST(Pow, StaysWithinAnUlpForOtherExponents) {
  const std::vector<float> bases = Sample();
  std::vector<float> exponents(bases.size());
  std::mt19937 random(2);
  for (size_t i = 0; i < bases.size(); ++i) {
    // The results cover the range of f32, and a whole exponent gives a negative base one too.
    const float y =
        std::uniform_real_distribution<float>(-135, 135)(random) / std::log2(std::abs(bases[i]));
    exponents[i] = i % 3 == 0 && std::abs(y) > 5 ? std::round(y) : y;
  }
  ForEachInstructionSet([&] {
    const Tensor result = Apply("Pow", {F32(bases), F32(exponents)});
    for (size_t i = 0; i < bases.size(); ++i) {
      ASSERT_LE(UlpsOff(result.data<float>()[i], std::pow(double{Flushed(bases[i])}, exponents[i])),
                1)
          << bases[i] << " ^ " << exponents[i];
    }
  });
}

TEST(Pow, ACubeIsTwoMultiplications) {
  ScalarProgram program;
  const Element inputs[] = {
      {program.Input(DType::kFloat, 0), DType::kFloat},
      {program.Constant(DType::kFloat, std::bit_cast<uint32_t>(3.0F)), DType::kFloat}};
  const int result = DefineElementwise(program, "Pow", {}, inputs).value().instruction;
  std::vector<Primitive> primitives;
  for (const int index : program.Needed({&result, 1})) {
    primitives.push_back(program.instructions()[index].primitive);
  }
  EXPECT_EQ(primitives, (std::vector{Primitive::kInput, Primitive::kMul, Primitive::kMul}));
}

}  // namespace
}  // namespace graphopt
