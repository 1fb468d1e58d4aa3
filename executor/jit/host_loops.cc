#include "executor/jit/host_loops.h"

#include <atomic>

#include "executor/jit/llvm_compiler.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr int64_t kCyclesPerCall = 60;
constexpr int64_t kCyclesPerRow = 10;

// Roughly, as processor cycles for each thousand elements.
int64_t CostOf(const LoopNest& loop) {
  constexpr int64_t kInstruction = 60;
  constexpr int64_t kAccess = 150;
  constexpr int64_t kScalarCall = 20000;
  int64_t cost = kAccess * std::ssize(loop.loads) + kAccess * std::ssize(loop.stores);
  for (const int index : loop.Needed()) {
    const Primitive primitive = loop.body.instructions()[index].primitive;
    if (primitive == Primitive::kConstant) continue;
    cost += primitive == Primitive::kCall ? kScalarCall : kInstruction;
  }
  return cost;
}

// Shares out rows, or, where those are few and long, blocks of columns.
class Launcher {
 public:
  Launcher(const LoopNest& loop, std::shared_ptr<const LoopCode> code)
      : code_(std::move(code)), rows_(loop.rows()), columns_(loop.columns()) {
    constexpr int64_t kFewRows = 32;
    const bool rows_are_few = rows_ < kFewRows && columns_ > kColumnBlock;
    by_columns_ = loop.accumulates() || (loop.reductions.empty() && rows_are_few);
    item_cost_ =
        kCyclesPerRow +
        CostOf(loop) * (by_columns_ ? rows_ * std::min(columns_, kColumnBlock) : columns_) / 1000;
  }

  absl::Status operator()(const KernelCall& call) const {
    std::atomic<bool> failed = false;
    const int64_t items = by_columns_ ? (columns_ + kColumnBlock - 1) / kColumnBlock : rows_;
    call.pool.ParallelFor(items, item_cost_, [&](int64_t begin, int64_t end) {
      const bool ok =
          by_columns_
              ? code_->function(call.inputs.data(), call.outputs.data(), 0, rows_,
                                begin * kColumnBlock, std::min(end * kColumnBlock, columns_))
              : code_->function(call.inputs.data(), call.outputs.data(), begin, end, 0, columns_);
      if (!ok) failed = true;
    });
    return failed ? absl::AbortedError("an op in the loop failed") : absl::OkStatus();
  }

 private:
  std::shared_ptr<const LoopCode> code_;
  int64_t rows_;
  int64_t columns_;
  bool by_columns_;
  int64_t item_cost_;
};

}  // namespace

absl::Status CompileLoopsForHost(Schedule& schedule) {
  std::vector<const LoopNest*> loops;
  for (const Call& call : schedule.calls) {
    if (call.loop) loops.push_back(&*call.loop);
  }
  if (loops.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto codes, CompileWithLlvm(loops));
  auto code = codes.begin();
  for (Call& call : schedule.calls) {
    if (!call.loop) continue;
    call.code = *code++;
    call.cost =
        kCyclesPerCall +
        (call.loop->rows() * (kCyclesPerRow + (CostOf(*call.loop) * call.loop->columns() / 1000)));
    call.kernel.run = Launcher(*call.loop, call.code);
  }
  return absl::OkStatus();
}

}  // namespace graphopt
