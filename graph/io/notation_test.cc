#include "graph/io/notation.h"

#include <cmath>
#include <random>

#include "graph/io/test_support.h"

namespace graphopt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

NodeSpec Node(std::string_view line) { return ParseNotation(line).value().nodes.at(0); }

std::string Constant(std::string_view line) {
  return FormatTensor(Node(line).attrs.Get<Tensor>("value"));
}

TEST(Notation, ReadsInputsTypesAndDevices) {
  const GraphSpec graph = ParseNotation(
                              "\xEF\xBB\xBF# A comment.\r\n"
                              "in/x = Placeholder() : f32[?,3]\r\n"
                              "\n"
                              "y=AddN(in/x, s:1, ^c) @/job:a/cpu:0# Another.")
                              .value();
  ASSERT_EQ(graph.nodes.size(), 2);
  EXPECT_EQ(graph.nodes[0].name, "in/x");
  EXPECT_EQ(graph.nodes[0].attrs, AttrMap({{"dtype", DType::kFloat}, {"shape", Shape{Dim(), 3}}}));
  EXPECT_EQ(graph.nodes[1].op, "AddN");
  EXPECT_THAT(graph.nodes[1].inputs, ElementsAre("in/x", "s:1", "^c"));
  EXPECT_EQ(graph.nodes[1].device, "/job:a/cpu:0");
  EXPECT_EQ(Node("y = Cast(x) : i64").attrs, AttrMap({{"DstT", DType::kInt64}}));
  EXPECT_FALSE(Node("x = Placeholder() : f32[*]").attrs.Get<Shape>("shape").has_rank());
}

TEST(Notation, TypesAttrsByTheSignature) {
  EXPECT_EQ(Node("y = LeakyRelu(x, alpha=1)").attrs, AttrMap({{"alpha", 1.0F}}));
  EXPECT_EQ(Node("y = Conv2D(x, w, strides=[1,2], padding=SAME)").attrs,
            AttrMap({{"strides", AttrList{.ints = {1, 2}}}, {"padding", "SAME"}}));
  EXPECT_EQ(Node("y = EnsureShape(x, shape=[1,2])").attrs, AttrMap({{"shape", Shape{1, 2}}}));
  EXPECT_EQ(Node("y = PartitionedCall(f=g, Tout=[i32])").attrs,
            AttrMap({{"f", FunctionRef{"g"}}, {"Tout", AttrList{.types = {DType::kInt32}}}}));
}

TEST(Notation, TypesOtherAttrsByTheirLook) {
  EXPECT_EQ(
      Node(R"(y = Mine(a=true, b=2, c=2.0, d="#\n", e=i8, f=[1, 2.5], g=[?], h=i32[] 7))").attrs,
      AttrMap({{"a", true},
               {"b", 2},
               {"c", 2.0F},
               {"d", "#\n"},
               {"e", DType::kInt8},
               {"f", AttrList{.floats = {1, 2.5}}},
               {"g", Shape{Dim()}},
               {"h", Tensor::Scalar(7)}}));
  EXPECT_TRUE(Node("y = Neg(x, _XlaCompile=true)").attrs.Bool("_XlaCompile"));
}

TEST(Notation, ReadsConstants) {
  EXPECT_EQ(Constant("c = Const([1, 2, 3, 4]) : f32[2,2]"), "f32[2,2] [[1, 2], [3, 4]]");
  EXPECT_EQ(Constant("c = Const(7, ^x) : i64[3]"), "i64[3] [7, 7, 7]");
  EXPECT_EQ(Constant("c = Const([nan, -inf, -0, +1e-3]) : f64"), "f64[4] [nan, -inf, -0, 0.001]");
  EXPECT_EQ(Constant("c = Const([[1], [0]])"), "i32[2,1] [[1], [0]]");
  EXPECT_EQ(Constant("c = Const([1, 0.5])"), "f32[2] [1, 0.5]");
  EXPECT_EQ(Constant(R"(c = Const("a") : string[2])"), R"(string[2] ["a", "a"])");
}

TEST(Notation, ErrorsNameTheLineAndTheCause) {
  const std::pair<std::string, const char*> cases[] = {
      {"y Neg(x)", R"(expected "=")"},
      {"y = Neg(x", R"x(expected "," or ")", but found the end)x"},
      {"y = Neg(x) z", "expected the end of the line"},
      {"y = MatMul(a, b, transpose_c=true)", "did you mean"},
      {"y = MatMul(a, b, transpose_a=1)", "expected true or false"},
      {"y = Cast(x, DstT=f32) : f32", "given twice"},
      {"y = Neg(x) : f32[2]", "leave out the sizes"},
      {"x = Placeholder() : float[2]", "is no dtype"},
      {"c = Const([[1], [2, 3]])", "differ in length"},
      {"c = Const([1, 2]) : f32[3]", "cannot take values of shape [2]"},
      {"c = Const(1) : f32[?]", "known sizes"},
      {"c = Const(1.5) : i32", "expected a value of i32"},
      {"c = Const(256) : u8", "expected a value of u8"},
      {"c = Const(70000) : f16", "expected a value of f16"},
      {"c = Const(0) : f32[1000000,1000000]", "over the limit"},
      {"c = Const(\"a\\\")", "no closing quote"},
      {"c = Const(" + std::string(100000, '['), "nested"},
  };
  for (const auto& [line, cause] : cases) {
    EXPECT_THAT(ErrorOf(ParseNotation("\n" + line, 10)),
                testing::AllOf(HasSubstr("line 11: "), HasSubstr(cause)));
  }
}

TEST(TensorText, RandomBitsRoundTrip) {
  std::mt19937 random(1);
  for (const DType dtype : {DType::kHalf, DType::kBFloat16, DType::kFloat, DType::kDouble,
                            DType::kInt8, DType::kInt64, DType::kUInt64}) {
    const Tensor tensor = Tensor::Allocate(dtype, {10, 20, 10}).value();
    for (size_t i = 0; i < tensor.byte_size(); ++i) tensor.data<uint8_t>()[i] = random();
    for (int64_t i = 0; i < tensor.size(); ++i) {
      if (!std::isnan(tensor.DoubleAt(i))) continue;
      std::fill_n(tensor.data<char>() + (i * SizeOf(dtype)), SizeOf(dtype), 0);
    }
    EXPECT_TRUE(ParseTensor(FormatTensor(tensor)).value().SameBits(tensor)) << NameOf(dtype);
  }
}

TEST(TensorText, IsShortAndEscaped) {
  for (const char* text : {"f32[3] [0.1, 1e+20, 1e-45]", "f16[3] [0.1, 65500, nan]", "f32[2,0] []",
                           R"(string[] "\"\n\377")", "c64[1] [(1, -0)]"}) {
    EXPECT_EQ(FormatTensor(ParseTensor(text).value()), text);
  }
  EXPECT_THAT(ErrorOf(ParseTensor("[1, 2]")), HasSubstr("expected a tensor such as"));
  EXPECT_THAT(ErrorOf(ParseTensor("f32[] 1 2")), HasSubstr("expected the end"));
}

TEST(TensorText, SummaryShowsTheEndsAndTheRange) {
  const Tensor tensor = ParseTensor("f32[2,4] [1, 2, 3, -9, nan, 6, 7, 8]").value();
  EXPECT_EQ(SummarizeTensor(tensor), FormatTensor(tensor));
  EXPECT_EQ(SummarizeTensor(tensor, 7), "f32[2,4] [1, 2, 3, ..., 6, 7, 8] (min -9, max 8, 1 NaN)");
}

}  // namespace
}  // namespace graphopt
