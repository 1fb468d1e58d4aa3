#include "tests/gpu/block_runner.h"

#include <array>
#include <optional>
#include <span>

#include "kernels/gpu/device.h"

namespace graphopt::gpu {

// Leaves this stack, at `*from`, for another. swapcontext would make a system call each time.
extern "C" void GraphoptSwitchStack(void** from, void* to);
asm(R"(
  .pushsection .text
GraphoptSwitchStack:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
  pop %\register
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");

namespace {

constexpr int kWarp = 32;
constexpr int kSavedRegisters = 6;

enum class Stop : uint8_t { kEnd, kBarrier, kShuffle };

struct Fiber {
  alignas(16) std::array<void*, 8192 + 2> stack;  // The odd size spreads their tops over the cache.
  void* top = nullptr;
  Stop stop = Stop::kEnd;
  uint64_t offered = 0;
  int source = 0;
  uint64_t received = 0;
};

struct Block {
  ThreadView view;
  HostKernel kernel = nullptr;
  const uint64_t* words = nullptr;
  void* scheduler = nullptr;
  std::array<Fiber, kThreadsInBlock> fibers;
};

Block block;

// Fibers are dropped within these two. ThreadSanitizer's record of open calls would overflow.
[[gnu::no_sanitize_thread]] void StopAt(Stop stop) {
  Fiber& fiber = block.fibers[block.view.thread];
  fiber.stop = stop;
  GraphoptSwitchStack(&fiber.top, block.scheduler);
}

[[noreturn, gnu::no_sanitize_thread]] void RunThread() {
  while (true) {
    block.kernel(block.words);
    StopAt(Stop::kEnd);
  }
}

uint64_t Shuffle(uint64_t value, int lane, int width) {
  Fiber& fiber = block.fibers[block.view.thread];
  fiber.offered = value;
  fiber.source = (static_cast<int>(block.view.thread) / width * width) + (lane % width);
  StopAt(Stop::kShuffle);
  return fiber.received;
}

// Until its end or a barrier. Nothing if its threads stop at different kinds of place.
std::optional<Stop> RunWarp(int first) {
  const std::span warp = std::span(block.fibers).subspan(first, kWarp);
  while (true) {
    for (int lane = 0; lane < kWarp; ++lane) {
      block.view.thread = first + lane;
      GraphoptSwitchStack(&block.scheduler, warp[lane].top);
      if (warp[lane].stop != warp[0].stop) return std::nullopt;
    }
    if (warp[0].stop != Stop::kShuffle) return warp[0].stop;
    for (Fiber& fiber : warp) fiber.received = block.fibers[fiber.source].offered;
  }
}

bool RunBlock() {
  while (true) {
    const std::optional<Stop> stop = RunWarp(0);
    for (int first = kWarp; first < kThreadsInBlock; first += kWarp) {
      if (!stop || RunWarp(first) != stop) return false;
    }
    if (stop == Stop::kEnd) return true;
  }
}

}  // namespace

const ThreadView* CurrentThreadView() { return &block.view; }

absl::Status RunBlocks(HostKernel kernel, uint32_t blocks, const uint64_t* words) {
  block.view = {.barrier = [] { StopAt(Stop::kBarrier); }, .shuffle = Shuffle};
  block.kernel = kernel;
  block.words = words;
  for (Fiber& fiber : block.fibers) {
    void** const entry = &fiber.stack[fiber.stack.size() - 2];  // As aligned as after a call.
    *entry = reinterpret_cast<void*>(RunThread);
    fiber.top = static_cast<void*>(entry - kSavedRegisters);
  }
  for (block.view.block = blocks; block.view.block-- > 0;) {
    if (!RunBlock()) return absl::InternalError("threads parted ways at a barrier or a shuffle");
  }
  return absl::OkStatus();
}

}  // namespace graphopt::gpu
