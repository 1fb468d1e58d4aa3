#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "graph/io/notation.h"
#include "gtest/gtest.h"
#include "proto/example.pb.h"
#include "server/rest/json_responses.h"

namespace graphopt {
namespace {

using testing::HasSubstr;

// Parses a request for one input of `dtype`, and gives the tensor's text or the error.
std::string Parsed(DType dtype, std::string_view body) {
  const ServedSignature signature = {.inputs = {{"x", {.dtype = dtype}}}};
  const absl::StatusOr<JsonPrediction> request =
      ParsePrediction(body, [&](std::string_view /*name*/) { return &signature; });
  return request.ok() ? FormatTensor(request->inputs.at("x")) : request.status().ToString();
}

std::string Written(std::string_view key, std::string_view tensor, Layout layout) {
  const absl::StatusOr<std::string> json =
      PredictionJson({{std::string(key), ParseTensor(tensor).value()}}, layout);
  return json.value_or(json.status().ToString());
}

TEST(JsonRequests, RowsAndColumnsGiveTheSameTensor) {
  for (const char* body : {R"({"instances": [[1, 2], [3, 4]]})", R"({"inputs": [[1, 2], [3, 4]]})",
                           R"({"instances": [{"x": [1, 2]}, {"x": [3, 4]}]})",
                           R"({"inputs": {"x": [[1, 2], [3, 4]], "unused": 0}})"}) {
    EXPECT_EQ(Parsed(DType::kInt32, body), "i32[2,2] [[1, 2], [3, 4]]") << body;
  }
  EXPECT_EQ(Parsed(DType::kString, R"({"inputs": {"b64": "aGk="}})"), "string[] \"hi\"");
  EXPECT_THAT(Parsed(DType::kFloat, R"({"inputs": [[], []]})"), HasSubstr("f32[2,0]"));
}

TEST(JsonRequests, WhatIsWrongIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"inputs": [[1, 2], [3]]})", "a list of 1 stands where the first has a list of 2"},
      {R"({"instances": [1, [2]]})", "the first has one value"},
      {R"({"inputs": 128})", "input \"x\": the number 128 is not of expected type: i8"},
      {R"({"inputs": 1.5})", "not of expected type"},
      {R"({"inputs": [null]})", "null is not"},
      {R"({"instances": []})", "one or more"},
      {R"({"instances": [{"x": 1}, {}]})", "missing from an instance"},
      {R"({"instances": [{}, {"x": 1, "x": 2}]})", "twice"},
      {R"({"instances": [{"y": 1}]})", "does not have named input: y"},
      {R"({"instances": [1], "inputs": 1})", "not both"},
      {R"({"inputs": [1)", "JSON Parse error"},
      {"[]", "not an object"},
      {"{\"inputs\": " + std::string(100'000, '[') + std::string(100'000, ']') + "}", "nest over"},
  };
  for (const auto& [body, cause] : cases) EXPECT_THAT(Parsed(DType::kInt8, body), HasSubstr(cause));
  EXPECT_THAT(Parsed(DType::kString, R"({"inputs": {"b64": "!"}})"), HasSubstr("is not base64"));
}

TEST(JsonRequests, TheValuesOfAFeatureSayWhatKindItIs) {
  serving::ModelSpec spec;
  serving::Input input;
  ASSERT_EQ(
      ParseExamples(R"({"examples": [{"f": [1, 2.5], "i": [true, 3], "b": "x", "none": []}]})",
                    spec, input),
      absl::OkStatus());
  tensorflow::Example example;
  ASSERT_TRUE(example.ParseFromString(input.example_list_with_context().examples(0)));
  const auto& features = example.features().feature();
  EXPECT_THAT(features.at("f").float_list().value(), testing::ElementsAre(1, 2.5));
  EXPECT_THAT(features.at("i").int64_list().value(), testing::ElementsAre(1, 3));
  EXPECT_THAT(features.at("b").bytes_list().value(), testing::ElementsAre("x"));
  EXPECT_EQ(features.at("none").kind_case(), tensorflow::Feature::KIND_NOT_SET);
  EXPECT_THAT(ParseExamples(R"({"examples": [{"f": [1, "x"]}]})", spec, input).message(),
              HasSubstr("feature \"f\""));
}

TEST(JsonResponses, NumbersAreShortAndBytesStayWhole) {
  EXPECT_EQ(Written("y", "f32[5] [0.1, 2, 1e30, nan, -inf]", Layout::kRows),
            "{\"predictions\":[0.1,2.0,1e+30,NaN,-Infinity]}\n");
  EXPECT_EQ(Written("y", R"(string[2] ["\"<", "\xff"])", Layout::kColumns),
            "{\"outputs\":[\"\\\"<\",{\"b64\":\"/w==\"}]}\n");
  EXPECT_EQ(Written("y_bytes", "string[] \"hi\"", Layout::kColumns),
            "{\"outputs\":{\"b64\":\"aGk=\"}}\n");
  EXPECT_THAT(Written("y", "f32[] 1", Layout::kRows), HasSubstr("use 'inputs'"));
}

}  // namespace
}  // namespace graphopt
