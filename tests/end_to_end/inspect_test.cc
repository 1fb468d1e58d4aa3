#include "absl/strings/str_cat.h"
#include "tests/end_to_end/harness.h"

namespace graphopt {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

using InspectTest = EndToEndTest;

// `square` multiplies a matrix by itself, and `forever` calls itself.
constexpr std::string_view kFunctions = R"(
  node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
         attr { key: "shape" value { shape { dim { size: 3 } dim { size: 3 } } } } }
  node { name: "p" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }
  node { name: "once" op: "square" input: "x" }
  node { name: "twice" op: "square" input: "once" }
  node { name: "endless" op: "forever" input: "x" }
  node { name: "either" op: "StatelessIf" input: ["p", "x"]
         attr { key: "Tout" value { list { type: DT_FLOAT } } }
         attr { key: "then_branch" value { func { name: "square" } } }
         attr { key: "else_branch" value { func { name: "square" } } } }
  library {
    function {
      signature { name: "square" input_arg { name: "a" type: DT_FLOAT }
                  output_arg { name: "b" type: DT_FLOAT } }
      node_def { name: "m" op: "MatMul" input: ["a", "a"]
                 attr { key: "T" value { type: DT_FLOAT } } }
      ret { key: "b" value: "m:product:0" } }
    function {
      signature { name: "forever" input_arg { name: "a" type: DT_FLOAT }
                  output_arg { name: "b" type: DT_FLOAT } }
      node_def { name: "again" op: "forever" input: "a" }
      ret { key: "b" value: "again:b:0" } } }
  versions { producer: 2129 })";

TEST_F(InspectTest, SaysWhatIsPartialUntilShapesAreGiven) {
  const Outcome open = Graphopt({"inspect", "model.pb"});
  EXPECT_THAT(open,
              Prints({"input   x  f32[?,2]\n", "output  y  f32[?,2]\n", "partial", "--shape"}));
  EXPECT_THAT(open.out, ContainsRegex("MatMul +1 +\\?\n"));
  EXPECT_THAT(Graphopt({"inspect", "model.pb", "--json"}),
              Prints({R"({"inputs": [{"name": "x", "dtype": "f32", "shape": [null, 2]}, )",
                      R"("partial": ["flops", "bytes_moved"])"}));

  const Outcome given = Graphopt({"inspect", "model.pb", "--shape=x=1000,?", "--shape=w:0=2,2"});
  EXPECT_THAT(given, Prints({"output  y  f32[1000,2]\n"}));
  EXPECT_THAT(given.out, ContainsRegex("MatMul +1 +8,000\nMul +2 +2,000\n"));
  EXPECT_THAT(given.out, ContainsRegex("bytes moved +32,060\n"));
  EXPECT_THAT(given.out, Not(HasSubstr("partial")));
}

TEST_F(InspectTest, CountsTheFlopsAndParametersOfLayers) {
  WriteGraph("layers.pb", R"(
    x = Placeholder() : f32[1,8,8,3]
    filter = Const(1) : f32[3,3,3,4]
    conv = Conv2D(x, filter, strides=[1,2,2,1], padding="SAME")
    sizes = Const([1,8,8,3]) : i32[4]
    back = Conv2DBackpropInput(sizes, filter, conv, strides=[1,2,2,1], padding="SAME")
    depthwise = DepthwiseConv2dNative(x, filter, strides=[1,1,1,1], padding="SAME")
    pool = MaxPool(conv, ksize=[1,2,2,1], strides=[1,2,2,1], padding="VALID")
    y = Softmax(pool)
    variable = VariableV2() : f16[10]
    zeros = Const(0) : f16[10]
    init = Assign(variable, zeros)
  )");
  EXPECT_THAT(
      Graphopt({"inspect", "layers.pb", "--json"}),
      Prints({R"("Conv2D": {"nodes": 1, "flops": 3456,)",
              R"("Conv2DBackpropInput": {"nodes": 1, "flops": 3456,)",
              R"("DepthwiseConv2dNative": {"nodes": 1, "flops": 13824,)",
              R"("MaxPool": {"nodes": 1, "flops": 64,)", R"("Softmax": {"nodes": 1, "flops": 80,)",
              R"("parameters": 118, "parameter_bytes": 452, "flops": 20880,)"}));
  EXPECT_THAT(Graphopt({"inspect", "layers.pb", "--json", "--fetch=conv"}),
              Prints({R"("nodes": 3, "functions": 0, "parameters": 108,)"}));
}

TEST_F(InspectTest, AFunctionCountsOnceAsNodesAndAtEachCallAsFlops) {
  Write("calls.pbtxt", kFunctions);
  auto inspect = [](std::string_view fetch) {
    return Graphopt({"inspect", "calls.pbtxt", "--json", absl::StrCat("--fetch=", fetch)});
  };
  constexpr const char* kTwoProducts = R"("MatMul": {"nodes": 1, "flops": 108, "partial": false})";
  EXPECT_THAT(inspect("twice"),
              Prints({kTwoProducts, R"("twice", "dtype": "f32", "shape": [3, 3])",
                      R"("nodes": 4, "functions": 1,)", R"("has_control_flow": false)"}));
  EXPECT_THAT(inspect("either"), Prints({kTwoProducts, R"("has_control_flow": true)"}));
  EXPECT_THAT(inspect("endless"), Prints({R"("partial": ["flops", )"}));
}

TEST_F(InspectTest, RefusesShapesThatCannotBe) {
  auto with = [](const std::string& shape) {
    return Graphopt({"inspect", "model.pb", "--shape", shape});
  };
  for (const char* malformed : {"x", "=1", "x=1,,2", "x=a", "x=-2", "x=99999999999999999999"}) {
    EXPECT_THAT(with(malformed), Fails(2, {"--shape takes"}));
  }
  EXPECT_THAT(with("x=1,3"), Fails(1, {"INVALID_ARGUMENT", "[?,2], not [1,3]"}));
  EXPECT_THAT(with("y=1,2"), Fails(1, {"no input"}));
  EXPECT_THAT(with("ghost=1"), Fails(1, {"NOT_FOUND"}));
  EXPECT_THAT(with("x=9000000000000000000,2"), Prints({" 72,000,000,000,000,000,000\n"}));
}

}  // namespace
}  // namespace graphopt
