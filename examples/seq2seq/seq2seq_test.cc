#include <iostream>

#include "examples/seq2seq/model.h"
#include "examples/seq2seq/reversal.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace seq2seq {
namespace {

using graphopt::DType;

ModelParams SmallModel(Precision dtype) {
  return {
      .defaults = {.dtype = dtype, .initializer = GlorotUniform(1), .regularizer = api::L2(0.1)},
      .encoder = {.name = "encoder", .vocabulary = 8, .width = 4, .dropout = 0.5},
      .decoder = {.name = "decoder", .vocabulary = 8, .width = 4}};
}

api::Array Source() { return api::Constant({1, 3}, {3, 4, kPad}, DType::kInt64); }
api::Array Target() { return api::Constant({1, 4}, {4, 3, kEnd, kPad}, DType::kInt64); }

TEST(Seq2seq, AModuleInheritsWhatItDoesNotSetAndCastsItsInputs) {
  ModelParams params = SmallModel(Precision::kMixed);
  params.decoder.own = {
      .dtype = Precision::kFloat32,
      .initializer = [](const graphopt::Dims& dims) { return api::MakeTensor(dims, {0.25}); },
      .regularizer = api::Regularizer()};
  Weights weights;
  const Model model(params, Mode::kEval, weights);
  const api::Variable& inherited = weights.at("encoder/embedding");
  const api::Variable& own = weights.at("decoder/embedding");
  EXPECT_EQ(inherited.dtype(), DType::kHalf);
  EXPECT_EQ(own.dtype(), DType::kFloat);
  EXPECT_TRUE(inherited.regularizer());
  EXPECT_FALSE(own.regularizer());
  EXPECT_LT(Min(inherited).item(), 0);
  EXPECT_THAT(own.Read().items(), testing::Each(0.25));
  const Encoding encoding = model.encoder()(Source());
  EXPECT_EQ(encoding.states.dtype(), DType::kHalf);
  EXPECT_EQ(model.decoder()(encoding, Target()).dtype(), DType::kFloat);
}

TEST(Seq2seq, ModesShareWeightsAndOnlyTrainingDropsOut) {
  Weights weights;
  const Model training(SmallModel(Precision::kFloat32), Mode::kTrain, weights);
  const size_t count = weights.size();
  const Model evaluation(SmallModel(Precision::kFloat32), Mode::kEval, weights);
  EXPECT_EQ(weights.size(), count);
  EXPECT_NE(training.Loss(Source(), Target()).item(), training.Loss(Source(), Target()).item());
  EXPECT_EQ(evaluation.Loss(Source(), Target()).item(), evaluation.Loss(Source(), Target()).item());
  EXPECT_THROW(evaluation.Infer(Source()), std::invalid_argument);
}

TEST(Seq2seq, NodesAreInTheirModulesScopes) {
  Weights weights;
  const Model model(SmallModel(Precision::kFloat16), Mode::kInfer, weights);
  const api::GraphCollector collector(api::GraphCollector::Stage::kPlaced);
  api::Function("infer", [&](const api::Array& source) { return model.Infer(source); })(Source());
  for (const char* name : {"encoder/Tanh", "decoder/Softmax"}) {
    EXPECT_THAT(collector.calls().at(0).graph.nodes,
                testing::Contains(testing::Field(&graphopt::NodeSpec::name, name)));
  }
}

TEST(Seq2seq, BadParametersAreNamed) {
  auto expect_refusal = [](const char* message, void (*spoil)(ModelParams&)) {
    ModelParams params = SmallModel(Precision::kFloat32);
    spoil(params);
    Weights weights;
    EXPECT_THAT([&] { Model(params, Mode::kTrain, weights); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(message)));
  };
  expect_refusal("decoder: width", [](ModelParams& params) { params.decoder.width = 0; });
  expect_refusal("encoder: dropout", [](ModelParams& params) { params.encoder.dropout = 1; });
  expect_refusal("initializer", [](ModelParams& params) { params.defaults.initializer.reset(); });
  expect_refusal("different names", [](ModelParams& params) { params.decoder.name = "encoder"; });
}

TEST(Seq2seq, LearnsToReverseInFloat32AndInMixedPrecision) {
  for (const Precision dtype : {Precision::kFloat32, Precision::kMixed})
    EXPECT_GE(LearnToReverse(dtype, 800, 1, std::cout).accuracy, 0.99);
}

}  // namespace

}  // namespace seq2seq
