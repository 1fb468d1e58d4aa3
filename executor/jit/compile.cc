#include "executor/jit/compile.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "executor/jit/attention.h"
#include "executor/jit/batch.h"
#include "executor/jit/batch_last.h"
#include "executor/jit/convolution_chains.h"
#include "executor/jit/early_strides.h"
#include "executor/jit/endings.h"
#include "executor/jit/fixed_program.h"
#include "executor/jit/host_loops.h"
#include "executor/jit/scheduler.h"
#include "executor/jit/short_products.h"
#include "executor/jit/sliced_products.h"
#include "executor/jit/specialize.h"
#include "executor/jit/strands.h"
#include "executor/jit/tiled_program.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

absl::StatusOr<std::unique_ptr<const FixedProgram>> CompileFixed(const Region& cluster,
                                                                 std::span<const Operand> inputs,
                                                                 const Runtime& runtime) {
  ASSIGN_OR_RETURN(StaticGraph graph, Specialize(cluster, inputs, runtime));
  ASSIGN_OR_RETURN(Schedule schedule, ScheduleForHost(std::move(graph), runtime));
  return std::make_unique<FixedProgram>(std::vector(inputs.begin(), inputs.end()),
                                        std::move(schedule), runtime.pool);
}

// Null if the batch cannot be cut up, or is best left whole.
absl::StatusOr<std::shared_ptr<const Program>> CompileTiled(const Region& cluster,
                                                            std::vector<Operand> open,
                                                            int64_t batch, const Runtime& runtime) {
  const std::optional<ItemFacts> item = ProveItemsIndependent(cluster, open, runtime);
  if (!item) return nullptr;
  std::vector<TiledProgram::Tile> tiles;
  for (const int64_t size : BatchTiling(*item, runtime.pool.size()).TilesFor(batch)) {
    if (size == batch) return nullptr;
    ASSIGN_OR_RETURN(tiles.emplace_back(size).program,
                     CompileFixed(cluster, WithBatch(open, size), runtime));
  }
  return std::make_shared<TiledProgram>(std::move(open), batch, *item, std::move(tiles),
                                        runtime.pool);
}

}  // namespace

absl::StatusOr<Schedule> ScheduleForHost(StaticGraph graph, const Runtime& runtime) {
  MergeProductsOfSlices(graph);
  PutBatchLast(graph);
  MarkShortProducts(graph);
  FuseEndings(graph);
  TakeStridesEarly(graph);
  ASSIGN_OR_RETURN(Schedule schedule, MakeSchedule(graph, runtime));
  RETURN_IF_ERROR(CompileLoopsForHost(schedule));
  RETURN_IF_ERROR(FuseAttention(schedule, runtime));
  RETURN_IF_ERROR(FuseConvolutionChains(schedule, runtime));
  PlanStrands(schedule, runtime.pool.size());
  schedule.members = std::move(graph.members);
  return schedule;
}

absl::StatusOr<std::shared_ptr<const Program>> Compile(const Region& cluster,
                                                       std::span<const Operand> inputs,
                                                       const Runtime& runtime) {
  std::vector<Operand> open(inputs.begin(), inputs.end());
  if (const int64_t batch = OpenBatch(cluster, open); batch > 1) {
    ASSIGN_OR_RETURN(auto tiled, CompileTiled(cluster, std::move(open), batch, runtime));
    if (tiled != nullptr) return tiled;
  }
  return CompileFixed(cluster, inputs, runtime);
}

absl::StatusOr<std::shared_ptr<const Program>> CompileForAnyBatch(const Region& cluster,
                                                                  std::span<const Operand> open,
                                                                  const Runtime& runtime) {
  ASSIGN_OR_RETURN(auto tiled,
                   CompileTiled(cluster, {open.begin(), open.end()}, kAnyBatch, runtime));
  if (tiled == nullptr)
    return absl::UnimplementedError("the items of its batch may depend on each other");
  return tiled;
}

}  // namespace graphopt
