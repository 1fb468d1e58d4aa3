#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "optimizer/testing.h"

namespace graphopt {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Key;
using testing::UnorderedElementsAre;

// A function from a float "arg" to a float "out".
FunctionSpec Function(std::string name, std::vector<NodeSpec> nodes, std::string result) {
  return {.signature = {.name = std::move(name),
                        .inputs = {{.name = "arg", .type = DType::kFloat}},
                        .outputs = {{.name = "out", .type = DType::kFloat}},
                        .traits = Trait::kCall},
          .nodes = std::move(nodes),
          .results = {{"out", std::move(result)}}};
}

FunctionSpec Exponential() { return Function("F", {{"exp", "Exp", {"arg"}}}, "exp:y:0"); }

Graph WithFunctions(std::string_view text, const std::vector<FunctionSpec>& functions) {
  GraphSpec spec = ParseOrDie(text);
  for (const FunctionSpec& function : functions) {
    spec.header.library.functions[function.signature.name] =
        std::make_shared<FunctionSpec>(function);
  }
  return LinkOrDie(std::move(spec));
}

constexpr std::string_view kOneCall = R"(
    x = Placeholder() : f32[2]
    call = F(x) @/gpu:0
    y = Sin(call))";

TEST(Inline, NestsNamesAndCarriesShapesAndDevicesIn) {
  const AttrMap attrs = {{"f", FunctionRef{"G"}}, {"Tout", AttrList{.types = {DType::kFloat}}}};
  Graph graph = WithFunctions(
      kOneCall,
      {Function("F", {{"inner", "PartitionedCall", {"arg"}, "", attrs}}, "inner:output:0"),
       Function("G", {{"exp", "Exp", {"arg"}}}, "exp:y:0")});
  ASSERT_THAT(Optimized(graph, {.fetches = {"y"}}),
              UnorderedElementsAre("x = Placeholder()", "call/inner/exp = Exp(x)",
                                   "y = Sin(call/inner/exp)"));
  EXPECT_EQ(graph.Find("call/inner/exp")->device, "/gpu:0");
  EXPECT_EQ(graph.Find("y")->type().shape, Shape({2}));
  EXPECT_THAT(graph.header().library.functions, IsEmpty());
}

TEST(Inline, FillsAttrPlaceholdersAndFindsPortsByName) {
  FunctionSpec function =
      Function("F", {{"u", "Unique", {"arg"}, "", {{"T", AttrPlaceholder{"T"}}}}}, "u:idx:0");
  function.signature.attrs = {{.name = "T", .kind = "type"}};
  function.signature.inputs = {{.name = "arg", .type_attr = "T"}};
  function.signature.outputs[0].type = DType::kInt32;
  Graph graph = WithFunctions("x = Placeholder() : i64[2]\ncall = F(x)", {function});
  ASSERT_THAT(Optimized(graph, {.fetches = {"call"}}), Contains("call = IdentityN(call/u:1)"));
  EXPECT_EQ(graph.Find("call/u")->attrs().Type("T"), DType::kInt64);
}

TEST(Inline, KeepsEffectsAndTheirOrder) {
  FunctionSpec function =
      Function("F", {{"check", "CheckNumerics", {"arg"}, "", {{"message", "!"}}}}, "arg");
  function.control_results = {{"check", "check"}};
  Graph graph = WithFunctions(R"(
    x = Placeholder() : f32[2]
    first = F(x)
    second = F(x, ^first)
    y = Sin(second))",
                              {function});
  EXPECT_THAT(Optimized(graph, {.feeds = {"x"}, .fetches = {"y"}}),
              UnorderedElementsAre("x = Placeholder()", "first/check = CheckNumerics(x)",
                                   "second/check = CheckNumerics(x, ^first/check)",
                                   "y = Sin(x, ^second/check)"));
}

TEST(Inline, AConstantResultIsDeadWithItsCall) {
  const AttrMap attrs = {{"dtype", DType::kFloat}, {"value", Tensor::Scalar(2.0F)}};
  Graph graph = WithFunctions(R"(
    x = Placeholder() : f32[]
    p = Placeholder() : bool[]
    s = Switch(x, p)
    call = F(s:1)
    y = Merge(s, call))",
                              {Function("F", {{"two", "Const", {}, "", attrs}}, "two:output:0")});
  EXPECT_THAT(Optimized(graph, {.fetches = {"y"}}),
              IsSupersetOf({"DependencyOptimizer/Anchor_s = Identity(s:1)",
                            "call/two = Const(^DependencyOptimizer/Anchor_s)"}));
}

TEST(Inline, DoesNotComputeAnIgnoredArgument) {
  const AttrMap attrs = {{"dtype", DType::kFloat}, {"value", Tensor::Scalar(2.0F)}};
  Graph graph = WithFunctions(R"(
    x = Placeholder() : f32[]
    check = CheckNumerics(x, message="x")
    call = F(check)
    y = Mul(x, call))",
                              {Function("F", {{"two", "Const", {}, "", attrs}}, "two:output:0")});
  EXPECT_THAT(
      Optimized(graph, {.fetches = {"y"}}),
      UnorderedElementsAre("x = Placeholder()", "call/two = Const()", "y = Mul(x, call/two)"));
}

TEST(Inline, StopsAtRecursion) {
  Graph graph = WithFunctions(kOneCall, {Function("F", {{"again", "F", {"arg"}}}, "again:out:0")});
  EXPECT_THAT(Optimized(graph, {.fetches = {"y"}}), Contains("call/again = F(x)"));
}

TEST(Inline, LeavesNoinlineFunctionsAndKeepsTheirGradients) {
  FunctionSpec function = Exponential();
  function.attrs.Set("_noinline", true);
  Graph graph = WithFunctions(
      kOneCall, {function, Function("Grad", {}, "arg"), Function("Unused", {}, "arg")});
  graph.library().gradients["F"] = "Grad";
  EXPECT_THAT(Optimized(graph, {.fetches = {"y"}}), Contains("call = F(x)"));
  EXPECT_THAT(graph.header().library.functions, ElementsAre(Key("F"), Key("Grad")));
}

TEST(Inline, LeavesAFunctionWithACustomOp) {
  Graph graph = WithFunctions(kOneCall, {Function("F", {{"m", "Mystery", {"arg"}}}, "m:z:0")});
  EXPECT_THAT(Optimized(graph, {.fetches = {"y"}}), Contains("call = F(x)"));
}

TEST(Inline, AMustCompileCallJoinsItsNeighboursOnlyWithAutoClustering) {
  FunctionSpec function = Exponential();
  function.attrs = {{"_XlaMustCompile", true}, {"_noinline", true}};
  Graph graph = WithFunctions(kOneCall, {function});
  EXPECT_THAT(Optimized(graph, {}, {.clustering = Clustering::kMarked}), Contains("call = F(x)"));
  EXPECT_THAT(
      Optimized(graph, {}, {.clustering = Clustering::kAuto, .placement = Placement::kSoft}),
      Contains("call/exp = Exp(x)"));
  EXPECT_EQ(graph.Find("y")->attrs().String("_cluster"), "cluster_0");
}

TEST(Inline, NamesWhatIsWrongWithAFunction) {
  Graph graph = WithFunctions(kOneCall, {Function("F", {{"exp", "Exp", {"arg"}}}, "exp:z:0")});
  EXPECT_THAT(Optimized(graph, {}),
              ElementsAre(HasSubstr(R"(node "call" (F): function "F": "exp:z:0" is neither)")));
}

}  // namespace
}  // namespace graphopt
