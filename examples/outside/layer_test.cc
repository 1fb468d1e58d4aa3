// What a project outside graphopt's tree might write. build.sh builds it.

#include "api/api.h"
#include "tools/golden/matchers.h"

namespace graphopt::api {
namespace {

TEST(Layer, ItsTransposeNeverRuns) {
  const Function layer("layer",
                       [](const Array& x) { return Relu(MatMul(x, Transpose(x, {1, 0}))); });
  const Array x = Constant({2, 2}, {1, 2, 3, 4});
  const GraphCollector collector;
  EXPECT_EQ(Sum(layer(x)).item(), 52);

  const TracedRun run = RunOf(collector.calls()[0]);
  EXPECT_THAT(run, Ran("MatMul"));
  EXPECT_THAT(run, DidNotRun("Transpose"));
}

}  // namespace
}  // namespace graphopt::api
