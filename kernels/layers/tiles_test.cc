// On small integers every order of summing is exact, so the tiles must agree with plain loops.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "kernels/constant_pool.h"
#include "kernels/instruction_set.h"
#include "kernels/layers/layer.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

class Tiles : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    LimitInstructionSet(GetParam());
    if (HostInstructionSet() != GetParam()) GTEST_SKIP() << "the processor lacks it";
  }
  void TearDown() override { LimitInstructionSet(InstructionSet::kAvx512); }

  int64_t Pick(int64_t least, int64_t most) { return least + (random_() % (most - least + 1)); }

  Tensor SmallIntegers(const Dims& dims) {
    std::vector<float> values(ElementCount(dims));
    for (float& value : values) value = static_cast<float>(Pick(-3, 3));
    return Tensor::Of(dims, values);
  }

  // Runs `op` on doubles, then a random ending, and expects as much of the kernel that `make`
  // gives.
  void Check(
      std::string_view op, const AttrMap& attrs, std::vector<Tensor> operands,
      absl::FunctionRef<absl::StatusOr<Kernel>(const Tensor*, Ending, const Runtime&)> make) {
    auto cast = [](const Tensor& tensor, DType to) {
      return Evaluate("Cast", {&tensor, 1}, {{"DstT", to}})->front();
    };
    const std::array doubles = {cast(operands[0], DType::kDouble),
                                cast(operands[1], DType::kDouble)};
    Tensor expected = cast(Evaluate(op, doubles, attrs).value().front(), DType::kFloat);
    const Ending ending = {Pick(0, 1) == 1, Pick(0, 1) == 1, static_cast<Activation>(Pick(0, 2))};
    if (ending.bias) operands.push_back(SmallIntegers({expected.dims().back()}));
    if (ending.residual) operands.push_back(SmallIntegers(expected.dims()));
    if (operands.size() > 2) operands.back().data<float>()[0] = NAN;
    for (const Tensor& addend : std::span(operands).subspan(2))
      expected = Evaluate("AddV2", std::array{expected, addend})->front();
    if (ending.activation != Activation::kNone) {
      expected = Evaluate(ending.activation == Activation::kRelu ? "Relu" : "Relu6", {&expected, 1})
                     ->front();
    }

    const Kernel kernel =
        make(Pick(0, 1) == 1 ? &operands[1] : nullptr, ending, {pool_, &constants_}).value();
    const Tensor actual = Run(kernel, operands, expected.dims()).value();
    auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    ASSERT_TRUE(std::ranges::equal(actual.flat<float>(), expected.flat<float>(), same))
        << op << " of " << absl::StrCat(operands[0], " and ", operands[1]);
  }

  Tensor Noise(const Dims& dims) {
    std::vector<float> values(ElementCount(dims));
    for (float& value : values) value = std::normal_distribution<float>()(random_);
    return Tensor::Of(dims, values);
  }

  Runtime runtime() { return {pool_, &constants_}; }

  absl::StatusOr<Tensor> Run(const Kernel& kernel, std::span<const Tensor> operands,
                             const Dims& dims) {
    Tensor result = SmallIntegers(dims);
    std::vector<const void*> inputs(operands.size());
    std::ranges::transform(operands, inputs.begin(), &Tensor::raw);
    std::vector<float> scratch(kernel.scratch_bytes / sizeof(float), NAN);
    RETURN_IF_ERROR(kernel.run({inputs, std::array{result.raw()}, scratch.data(), pool_}));
    return result;
  }

  // A layer on `operands`, which start as its image. Its weights and random ending are added to
  // them.
  ConvolutionLayer NewLayer(const char* op, const Tensor& weights, int64_t stride,
                            const char* padding, std::vector<Tensor>& operands, Dims& result) {
    const AttrMap attrs = {{"strides", AttrList{.ints = {1, stride, stride, 1}}},
                           {"dilations", AttrList{.ints = {1, 1, 1, 1}}},
                           {"data_format", "NHWC"},
                           {"padding", padding}};
    const Convolution conv =
        Convolution::Of(*FindOp(op), attrs, operands[0].dims(), weights.dims()).value();
    result = {conv.batch, conv.window.axes[0].output, conv.window.axes[1].output,
              conv.groups * conv.outputs};
    const Ending ending = {Pick(0, 1) == 1, Pick(0, 1) == 1, Activation::kRelu6};
    operands.push_back(weights);
    if (ending.bias) operands.push_back(SmallIntegers({result.back()}));
    if (ending.residual) operands.push_back(SmallIntegers(result));
    return {conv, weights, ending};
  }

  Tensor RunAlone(const ConvolutionLayer& layer, std::span<const Tensor> operands,
                  const Dims& dims) {
    return Run(MakeConvolution(layer.convolution, nullptr, layer.ending, runtime()).value(),
               operands, dims)
        .value();
  }

 private:
  std::mt19937 random_{1};
  ThreadPool pool_{3};
  ConstantPool constants_;
};

TEST_P(Tiles, ProductsAgreeWithDoubles) {
  for (int trial = 0; trial < 150 && !HasFailure(); ++trial) {
    // One size at a time is large enough to be cut into blocks.
    Dims sizes = {Pick(1, 40), Pick(1, 20), Pick(1, 70)};
    if (trial % 4 < 3) sizes[trial % 4] = Pick(1, trial % 4 == 1 ? 4000 : 330);
    const auto [rows, depth, columns] = std::array{sizes[0], sizes[1], sizes[2]};
    const bool flips_a = Pick(0, 1) == 1;
    const bool flips_b = Pick(0, 1) == 1;
    const Dims a = {Pick(1, 2), 1, flips_a ? depth : rows, flips_a ? rows : depth};
    const Dims b = {Pick(1, 2), flips_b ? columns : depth, flips_b ? depth : columns};
    const AttrMap attrs = {{"adj_x", flips_a}, {"adj_y", flips_b}};
    const Product product = Product::Of(attrs, {a, DenseStrides(a)}, {b, DenseStrides(b)});
    Check("BatchMatMulV2", attrs, {SmallIntegers(a), SmallIntegers(b)},
          std::bind_front(MakeProduct, product));
  }
}

TEST_P(Tiles, ConvolutionsAgreeWithDoubles) {
  for (int trial = 0; trial < 120 && !HasFailure(); ++trial) {
    const bool is_depthwise = trial % 2 == 0;
    const Dims image = {Pick(1, 2), Pick(5, 7), Pick(5, 14),
                        Pick(1, trial % 10 == 1 ? 500 : 110 >> (trial % 4))};
    const Dims filter = {Pick(1, 3), Pick(1, 3), image[3], is_depthwise ? 1 : Pick(1, 70)};
    const int64_t stride = Pick(1, 2);
    AttrMap attrs = {{"strides", AttrList{.ints = {1, stride, stride, 1}}},
                     {"dilations", AttrList{.ints = {1, Pick(1, 2), Pick(1, 2), 1}}},
                     {"data_format", "NHWC"},
                     {"padding", std::array{"SAME", "VALID", "EXPLICIT"}[trial % 3]}};
    if (trial % 3 == 2)
      attrs.Set("explicit_paddings",
                AttrList{.ints = {0, 0, Pick(0, 4), Pick(0, 4), Pick(0, 4), Pick(0, 4), 0, 0}});
    const char* op = is_depthwise ? "DepthwiseConv2dNative" : "Conv2D";
    const Convolution convolution = Convolution::Of(*FindOp(op), attrs, image, filter).value();
    ASSERT_TRUE(convolution.RunsOnTiles());
    Check(op, attrs, {SmallIntegers(image), SmallIntegers(filter)},
          std::bind_front(MakeConvolution, convolution));
  }
}

TEST_P(Tiles, WinogradsFormIsCloseAndRefusesInfinities) {
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t extent = trial % 3 == 0 ? 40 : 11;
    std::vector<Tensor> operands = {
        Noise({Pick(1, 2), Pick(3, extent), Pick(3, extent), Pick(1, trial % 3 == 1 ? 512 : 40)})};
    Dims dims;
    ConvolutionLayer layer = NewLayer("Conv2D", Noise({3, 3, operands[0].dims()[3], Pick(1, 140)}),
                                      1, trial % 4 < 2 ? "SAME" : "VALID", operands, dims);
    layer.ending.activation = Activation::kRelu;
    const Kernel kernel = MakeWinogradConvolution(layer, trial % 2 == 0 ? 2 : 4, runtime()).value();
    const Tensor expected = RunAlone(layer, operands, dims);
    const Tensor actual = Run(kernel, operands, dims).value();
    const float bound = 1e-5F * std::ranges::max(expected.flat<float>());
    ASSERT_TRUE(std::ranges::equal(actual.flat<float>(), expected.flat<float>(),
                                   [&](float a, float b) { return std::abs(a - b) <= bound; }))
        << trial;

    operands[0].data<float>()[Pick(0, operands[0].size() - 1)] = trial % 3 == 0 ? NAN : -INFINITY;
    EXPECT_TRUE(absl::IsAborted(Run(kernel, operands, dims).status())) << trial;
  }
}

TEST_P(Tiles, AChainAgreesWithItsLayers) {
  for (int trial = 0; trial < 40; ++trial) {
    Tensor image = SmallIntegers({Pick(1, 2), Pick(1, 30), Pick(1, 20), Pick(2, 20)});
    std::vector<Tensor> all_operands = {image};
    std::vector<ConvolutionLayer> layers;
    for (int64_t index = 0, count = Pick(2, 3); index < count; ++index) {
      const bool is_depthwise = index == 1;
      const bool slides = is_depthwise || (index == 0 && trial % 2 == 0);
      const Tensor weights = SmallIntegers({slides ? Pick(1, 4) : 1, slides ? Pick(1, 3) : 1,
                                            image.dims()[3], is_depthwise ? 1 : Pick(2, 150)});
      std::vector<Tensor> operands = {image};
      Dims dims;
      layers.push_back(NewLayer(is_depthwise ? "DepthwiseConv2dNative" : "Conv2D", weights,
                                slides ? Pick(1, 2) : 1, "SAME", operands, dims));
      if (index < 2 && std::exchange(layers.back().ending.residual, false)) operands.pop_back();
      all_operands.insert(all_operands.end(), operands.begin() + 1, operands.end());
      image = RunAlone(layers.back(), operands, dims);
    }
    const ConvolutionChain chain = {layers[0], layers[1],
                                    layers.size() > 2 ? std::optional(layers[2]) : std::nullopt};
    EXPECT_TRUE(Run(MakeConvolutionChain(chain, runtime()).value(), all_operands, image.dims())
                    ->SameBits(image))
        << trial;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, Tiles,
                         testing::Values(InstructionSet::kBaseline, InstructionSet::kAvx2,
                                         InstructionSet::kAvx512));

}  // namespace

}  // namespace graphopt
