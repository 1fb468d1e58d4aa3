#include "executor/jit/tiled_program.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "kernels/machine.h"

namespace graphopt {
namespace {

int64_t Over(int64_t amount, int64_t each) {
  return 1 + ((std::max<int64_t>(amount, 1) - 1) / std::max<int64_t>(each, 1));
}

size_t BytesOf(const Operand& tensor) { return ElementCount(tensor.dims) * SizeOf(tensor.dtype); }

}  // namespace

// Each tile reads all weights, so it must multiply by each often enough to hide that.
BatchTiling::BatchTiling(const ItemFacts& item, int threads) : threads_(threads) {
  constexpr int64_t kUsesOfCachedWeight = 24;
  constexpr int64_t kUsesOfFetchedWeight = 96;
  constexpr int64_t kUsesInFetch = 8;
  constexpr int64_t kLeastCyclesInShare = 20000;
  constexpr int64_t kLiveTensors = 3;
  const int64_t cache = SecondLevelCacheBytes();
  const bool weights_stay = item.shared_elements * int64_t{sizeof(float)} <= cache;
  const int64_t work = item.multiplications + (4 * item.bytes);  // 32 to a cycle.
  least_share_ = std::max(
      Over((weights_stay ? kUsesOfCachedWeight : kUsesOfFetchedWeight) * item.shared_elements,
           work),
      Over(32 * kLeastCyclesInShare, work));
  tile_ = std::max(2 * least_share_ - 1,
                   cache / 2 / std::max<int64_t>(kLiveTensors * item.largest_bytes, 1));
  items_in_fetch_ =
      weights_stay ? 0 : kUsesInFetch * item.shared_elements / std::max<int64_t>(work, 1);
}

bool BatchTiling::PadsTo(int64_t size, int64_t items) const {
  const int fetches_saved = std::popcount(static_cast<uint64_t>(items)) - 1;
  return 2 * items > size && size - items < items_in_fetch_ * fetches_saved;
}

int BatchTiling::SharesOf(int64_t batch) const {
  constexpr int64_t kEvenEnough = 8;
  const int64_t share = batch / threads_;
  return share >= least_share_ && (batch % threads_ == 0 || share >= kEvenEnough) ? threads_ : 1;
}

std::vector<int64_t> BatchTiling::TilesFor(int64_t batch) const {
  constexpr int64_t kLargestOfAny = 256;
  std::set<int64_t, std::greater<>> sizes;
  if (batch == kAnyBatch) {
    for (int64_t size = 1; size <= std::min(tile_, kLargestOfAny); size *= 2) sizes.insert(size);
  } else if (const int shares = SharesOf(batch); shares == threads_) {
    const int64_t larger = Over(batch, shares);
    const int64_t size = Over(larger, Over(larger, tile_));
    sizes = {size, larger % size, batch / shares % size};
    sizes.erase(0);
  } else {
    sizes = {batch};
  }
  return {sizes.begin(), sizes.end()};
}

TiledProgram::TiledProgram(std::vector<Operand> open_inputs, int64_t batch, const ItemFacts& item,
                           std::vector<Tile> tiles, ThreadPool& pool)
    : open_inputs_(std::move(open_inputs)),
      batch_(batch),
      item_outputs_(item.outputs),
      tiling_(item, pool.size()),
      tiles_(std::move(tiles)),
      pool_(pool) {
  for (const Operand& input : open_inputs_) {
    input_bytes_.push_back(HasAnyBatch(input) ? BytesOf(WithBatch({&input, 1}, 1).front()) : 0);
  }
  for (const Operand& output : item_outputs_) output_bytes_.push_back(BytesOf(output));
  for (const Tile& tile : tiles_)
    arena_bytes_ = std::max(arena_bytes_, AlignedSize(tile.program->arena_bytes()));
}

bool TiledProgram::Accepts(std::span<const Tensor* const> inputs) const {
  const int64_t batch = MatchBatch(open_inputs_, inputs);
  return batch > 0 && (batch_ == kAnyBatch || batch_ == batch);
}

bool TiledProgram::Run(std::span<const Tensor* const> inputs, std::span<Tensor> outputs,
                       BufferPool& buffers, Workspace& workspace) const {
  const int64_t batch = MatchBatch(open_inputs_, inputs);
  const int shares = tiling_.SharesOf(batch);
  for (size_t i = 0; i < outputs.size(); ++i) {
    Dims dims = item_outputs_[i].dims;
    dims[0] *= batch;
    if (!buffers.TakeTensor(item_outputs_[i].dtype, dims, outputs[i]).ok()) return false;
  }
  // Of one size for all batches, so that the bindings last.
  std::shared_ptr<Buffer> arenas = buffers.Take(pool_.size() * arena_bytes_).value_or(nullptr);
  if (arenas == nullptr) return false;
  workspace.bindings.resize(pool_.size() * tiles_.size());
  for (Binding& binding : workspace.bindings) binding.interruption = workspace.interruption;
  std::atomic<bool> failed = false;
  pool_.RunTasks(shares, [&](int share) {
    if (!RunItems(batch * share / shares, batch * (share + 1) / shares, inputs, outputs,
                  static_cast<char*>(arenas->data()) + (share * arena_bytes_),
                  std::span(workspace.bindings).subspan(share * tiles_.size()))) {
      failed = true;
    }
  });
  buffers.Give(std::move(arenas));
  return !failed;
}

bool TiledProgram::RunItems(int64_t begin, int64_t end, std::span<const Tensor* const> inputs,
                            std::span<const Tensor> outputs, void* arena,
                            std::span<Binding> bindings) const {
  absl::InlinedVector<void*, 16> results(outputs.size());
  for (size_t index = 0; index < tiles_.size(); ++index) {
    Binding& binding = bindings[index];
    binding.inputs.resize(inputs.size());
    const Tile& tile = tiles_[index];
    for (; begin < end; begin += tile.size) {
      const int64_t items = std::min(end - begin, tile.size);
      if (items < tile.size && (batch_ != kAnyBatch || !tiling_.PadsTo(tile.size, items))) break;
      for (size_t i = 0; i < inputs.size(); ++i)
        binding.inputs[i] = static_cast<char*>(inputs[i]->raw()) + (begin * input_bytes_[i]);
      for (size_t i = 0; i < outputs.size(); ++i)
        results[i] = static_cast<char*>(outputs[i].raw()) + (begin * output_bytes_[i]);
      if (items < tile.size) return RunPadded(tile, items, results, arena, binding);
      if (!tile.program->RunInto(results, arena, binding)) return false;
    }
  }
  return true;
}

// Copies of the first item fill the tile, so that it fails only if the items do.
bool TiledProgram::RunPadded(const Tile& tile, int64_t items, std::span<void* const> results,
                             void* arena, Binding& binding) const {
  size_t bytes = 0;
  for (const auto* of_item : {&input_bytes_, &output_bytes_}) {
    for (const size_t size : *of_item) bytes += AlignedSize(tile.size * size);
  }
  const std::shared_ptr<Buffer> scratch = Buffer::Allocate(bytes).value_or(nullptr);
  if (scratch == nullptr) return false;
  auto take = [&, next = static_cast<char*>(scratch->data())](size_t size) mutable {
    return std::exchange(next, next + AlignedSize(tile.size * size));
  };
  for (size_t i = 0; i < input_bytes_.size(); ++i) {
    const size_t size = input_bytes_[i];
    if (size == 0) continue;
    char* const padded = take(size);
    std::memcpy(padded, binding.inputs[i], items * size);
    for (int64_t item = items; item < tile.size; ++item)
      std::memcpy(padded + (item * size), padded, size);
    binding.inputs[i] = padded;
  }
  absl::InlinedVector<void*, 16> padded_results;
  for (const size_t size : output_bytes_) padded_results.push_back(take(size));
  if (!tile.program->RunInto(padded_results, arena, binding)) return false;
  for (size_t i = 0; i < results.size(); ++i)
    std::memcpy(results[i], padded_results[i], items * output_bytes_[i]);
  return true;
}

}  // namespace graphopt
