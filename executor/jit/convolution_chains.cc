#include "executor/jit/convolution_chains.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "executor/jit/call_links.h"
#include "graph/status_macros.h"
#include "kernels/machine.h"

namespace graphopt {
namespace {

Dims InputOf(const Convolution& conv) {
  return {conv.batch, conv.window.axes[0].input, conv.window.axes[1].input,
          conv.groups * conv.inputs};
}

// A product of one short row of pixels uses the registers poorly.
bool HasLongRows(const Convolution& conv) {
  constexpr int64_t kLeastPixels = 24;
  return conv.groups > 1 || conv.window.axes[1].output >= kLeastPixels;
}

// The calls of the chain that ends in `last`, first to last.
std::deque<Call*> ChainTo(Call& last, const CallLinks& links, int threads) {
  std::deque<Call*> chain = {&last};
  size_t weight_bytes = last.convolution->weights.byte_size();
  int64_t largest_image = 0;
  while (true) {
    const Convolution& conv = chain.front()->convolution->convolution;
    Call* const maker = links.MakerOf(chain.front()->inputs[0]);
    if (maker == nullptr || !maker->convolution || !CanContinueChain(conv) || !HasLongRows(conv))
      break;
    const ConvolutionLayer& source = *maker->convolution;
    weight_bytes += source.weights.byte_size();
    if (ResultOf(source.convolution) != InputOf(conv) || !HasLongRows(source.convolution) ||
        std::cmp_greater(weight_bytes, SecondLevelCacheBytes() / 3)) {
      break;
    }
    largest_image = std::max<int64_t>(largest_image, ElementCount(InputOf(conv)) * sizeof(float));
    chain.push_front(maker);
  }
  constexpr int64_t kLeastRowsInBand = 6;
  const Convolution& end = last.convolution->convolution;
  const bool pays = largest_image / threads > SecondLevelCacheBytes() / 4 &&
                    end.batch * end.window.axes[0].output >= kLeastRowsInBand * threads;
  return pays ? chain : std::deque<Call*>();
}

absl::Status Fuse(const std::deque<Call*>& chain, Schedule& schedule, const Runtime& runtime) {
  Call fused = {.inputs = {chain.front()->inputs[0]}, .outputs = chain.back()->outputs};
  std::vector<ConvolutionLayer> layers;
  for (Call* call : chain) {
    layers.push_back(*call->convolution);
    fused.inputs.insert(fused.inputs.end(), call->inputs.begin() + 1, call->inputs.end());
    fused.cost += call->cost;
  }
  ASSIGN_OR_RETURN(fused.kernel, MakeConvolutionChain(layers, runtime));
  fused.scratch = schedule.AddMemory({.bytes = fused.kernel.scratch_bytes});
  for (Call* call : chain) *call = {};
  *chain.back() = std::move(fused);
  return absl::OkStatus();
}

}  // namespace

absl::Status FuseConvolutionChains(Schedule& schedule, const Runtime& runtime) {
  CallLinks links(schedule);
  for (Call& call : std::views::reverse(schedule.calls)) {
    if (!call.convolution) continue;
    const std::deque<Call*> chain = ChainTo(call, links, runtime.pool.size());
    if (!chain.empty()) RETURN_IF_ERROR(Fuse(chain, schedule, runtime));
  }
  links.DropEmptyCalls();
  return absl::OkStatus();
}

}  // namespace graphopt
