#include "executor/jit/convolution_chains.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "executor/jit/call_links.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

Dims InputOf(const Convolution& conv) {
  return {conv.batch, conv.window.axes[0].input, conv.window.axes[1].input,
          conv.groups * conv.inputs};
}

// The convolution whose result is the image of `call`, and of nothing else. Or null.
Call* SourceOf(const Call& call, const CallLinks& links) {
  Call* const maker = call.convolution ? links.MakerOf(call.inputs[0]) : nullptr;
  const bool feeds =
      maker != nullptr && maker->convolution &&
      ResultOf(maker->convolution->convolution) == InputOf(call.convolution->convolution);
  return feeds ? maker : nullptr;
}

// The calls of the chain that ends in `last`, first to last. None if there is no such chain.
std::vector<Call*> ChainTo(Call& last, const CallLinks& links, int threads) {
  Call* const before = SourceOf(last, links);
  if (before == nullptr) return {};
  if (ConvolutionChain::Suits(*before->convolution, *last.convolution, threads))
    return {before, &last};
  Call* const first = SourceOf(*before, links);
  const bool suits = first != nullptr &&
                     ConvolutionChain::Suits(*first->convolution, *before->convolution, threads) &&
                     ConvolutionChain::SuitsProjection(*last.convolution, threads);
  return suits ? std::vector{first, before, &last} : std::vector<Call*>();
}

absl::Status Fuse(std::span<Call* const> calls, Schedule& schedule, const Runtime& runtime) {
  Call fused = {.inputs = {calls.front()->inputs[0]}, .outputs = calls.back()->outputs};
  for (const Call* call : calls) {
    fused.inputs.insert(fused.inputs.end(), call->inputs.begin() + 1, call->inputs.end());
    fused.cost += call->cost;
  }
  const ConvolutionChain chain = {*calls[0]->convolution, *calls[1]->convolution,
                                  calls.size() > 2 ? calls[2]->convolution : std::nullopt};
  ASSIGN_OR_RETURN(fused.kernel, MakeConvolutionChain(chain, runtime));
  fused.scratch = schedule.AddMemory({.bytes = fused.kernel.scratch_bytes});
  for (Call* call : calls) *call = {};
  *calls.back() = std::move(fused);
  return absl::OkStatus();
}

}  // namespace

absl::Status FuseConvolutionChains(Schedule& schedule, const Runtime& runtime) {
  CallLinks links(schedule);
  for (Call& call : std::views::reverse(schedule.calls)) {
    const std::vector<Call*> chain = ChainTo(call, links, runtime.pool.size());
    if (!chain.empty()) RETURN_IF_ERROR(Fuse(chain, schedule, runtime));
  }
  links.DropEmptyCalls();
  return absl::OkStatus();
}

}  // namespace graphopt
