#include "kernels/elementwise/interpreter.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "graph/status_macros.h"
#include "kernels/elementwise/block_program.h"
#include "kernels/elementwise/definitions.h"
#include "kernels/elementwise/tiling.h"

namespace graphopt {
namespace {

// A thread's registers lie on its stack, and take half of a small L1 cache.
constexpr size_t kRegisterFileBytes = 16 << 10;
constexpr int64_t kLargestTile = 2048;
// Only AddN has more inputs, and it does not broadcast.
constexpr int kMaxBroadcastInputs = 3;

class ElementwiseKernel {
 public:
  // `broadcast` and `layouts` describe the same inputs.
  ElementwiseKernel(BlockProgram program, absl::StatusCode failure_code, const Dims& output,
                    std::vector<int> broadcast, std::span<const BroadcastInput> layouts)
      : program_(std::move(program)),
        failure_code_(failure_code),
        broadcast_(std::move(broadcast)),
        register_lanes_(RegisterLanes()),
        tiling_(output, layouts, register_lanes_) {}

  absl::Status operator()(const KernelCall& call) const {
    std::atomic<const std::string*> failure = nullptr;
    auto shard = [&](int64_t begin, int64_t end) {
      if (const std::string* message = RunTiles(call, begin, end)) failure = message;
    };
    if (tiling_.count() == 1) {
      shard(0, 1);
    } else {
      constexpr int64_t kMemoryCost = kChunk / 4;
      const int64_t cost = tiling_.tile_size() * (program_.chunk_cost() + kMemoryCost) / kChunk;
      call.pool.ParallelFor(tiling_.count(), cost, shard);
    }
    const std::string* message = failure;
    return message == nullptr ? absl::OkStatus() : absl::Status(failure_code_, *message);
  }

 private:
  // As many whole chunks as there is room for. A broadcast input takes a register too.
  int64_t RegisterLanes() const {
    const size_t registers = std::max<size_t>(program_.num_registers() + broadcast_.size(), 1);
    const int64_t lanes = kRegisterFileBytes / (registers * program_.widest_lane());
    return std::min(lanes - (lanes % (2 * kChunk)), kLargestTile);
  }

  const std::string* RunTiles(const KernelCall& call, int64_t begin, int64_t end) const {
    alignas(Buffer::kAlignment) std::array<std::byte, kRegisterFileBytes> registers;
    std::array<Stream, kMaxBroadcastInputs> streams;
    std::array<Tiling::Reader, kMaxBroadcastInputs> readers;
    Block block{.dense_inputs = call.inputs,
                .broadcast_inputs = streams,
                .output = call.outputs[0],
                .registers = registers.data(),
                .register_bytes = register_lanes_ * program_.widest_lane()};
    for (size_t i = 0; i < broadcast_.size(); ++i) {
      readers[i].buffer = block.registers + ((program_.num_registers() + i) * block.register_bytes);
    }
    for (Tiling::Tile tile = tiling_.At(begin);; tile = tiling_.After(tile)) {
      for (size_t i = 0; i < broadcast_.size(); ++i) {
        streams[i] = tiling_.Read(i, call.inputs[broadcast_[i]], tile, readers[i]);
      }
      block.offset = tile.offset;
      block.size = tile.size;
      const std::string* failure = program_.Run(block);
      if (failure != nullptr || ++begin == end) return failure;
    }
  }

  BlockProgram program_;
  absl::StatusCode failure_code_;
  std::vector<int> broadcast_;
  int64_t register_lanes_;
  Tiling tiling_;
};

uint64_t BitsOfScalar(const Tensor& scalar) {
  uint64_t bits = 0;
  std::memcpy(&bits, scalar.raw(), scalar.byte_size());
  return bits;
}

// TensorFlow does not expect these two ops to divide by zero.
absl::StatusCode FailureCodeOf(std::string_view op) {
  return op == "TruncateDiv" || op == "TruncateMod" ? absl::StatusCode::kInternal
                                                    : absl::StatusCode::kInvalidArgument;
}

}  // namespace

absl::StatusOr<Kernel> InterpretedKernel(std::string_view op, const AttrMap& attrs,
                                         std::span<const Operand> inputs, const Dims& output) {
  ScalarProgram program;
  std::vector<Element> elements;
  std::vector<int> broadcast;
  std::vector<BroadcastInput> layouts;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const DType dtype = inputs[i].dtype;
    const int64_t count = ElementCount(inputs[i].dims);
    if (inputs[i].is_weight && count == 1) {
      elements.push_back({program.Constant(LaneType(dtype), BitsOfScalar(inputs[i].value)), dtype});
      continue;
    }
    elements.push_back({program.Input(LaneType(dtype), i), dtype});
    if (count == ElementCount(output)) continue;
    broadcast.push_back(i);
    layouts.push_back({inputs[i].dims, SizeOf(dtype)});
  }
  ASSIGN_OR_RETURN(const Element result, DefineElementwise(program, op, attrs, elements));
  BlockProgram blocks(program, result.instruction, broadcast);
  return Kernel{ElementwiseKernel(std::move(blocks), FailureCodeOf(op), output,
                                  std::move(broadcast), layouts)};
}

}  // namespace graphopt
