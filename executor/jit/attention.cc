#include "executor/jit/attention.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "executor/jit/call_links.h"
#include "executor/jit/llvm_compiler.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

int64_t HeadsOf(const Product& product) {
  const Dims dims = product.ResultDims();
  return ElementCount(std::span(dims).first(dims.size() - 2));
}

// One product of a batch.
class Head {
 public:
  static absl::StatusOr<Head> Of(const Product& batch, const Runtime& runtime) {
    auto one = [](const Matrices& all) {
      return Matrices{{all.dims.end() - 2, all.dims.end()},
                      {all.strides.end() - 2, all.strides.end()}};
    };
    ASSIGN_OR_RETURN(Kernel kernel,
                     MakeProduct({one(batch.a), one(batch.b)}, nullptr, {}, runtime));
    return Head(batch, std::move(kernel));
  }

  int64_t rows() const { return dims_[dims_.size() - 2]; }
  int64_t size() const { return rows() * dims_.back(); }
  const float* Left(const float* all, int64_t head) const {
    return all + batch_.a.OffsetAt(dims_, head);
  }
  const float* Right(const float* all, int64_t head) const {
    return all + batch_.b.OffsetAt(dims_, head);
  }
  bool Run(const void* left, const void* right, void* result, ThreadPool& pool) const {
    return kernel_.run({std::array{left, right}, {&result, 1}, nullptr, pool}).ok();
  }

 private:
  Head(Product batch, Kernel kernel)
      : batch_(std::move(batch)), dims_(batch_.ResultDims()), kernel_(std::move(kernel)) {}

  Product batch_;
  Dims dims_;
  Kernel kernel_;
};

// Its inputs are the queries, the keys and the values, then those of the loop.
struct Attention {
  static constexpr int kOwnInputs = 3;

  absl::Status operator()(const KernelCall& call) const {
    std::atomic<bool> failed = false;
    std::atomic<int64_t> next_head = 0;
    call.pool.RunTasks(workers, [&](int worker) {
      float* const memory = static_cast<float*>(call.scratch) + (2 * worker * Pitch());
      for (int64_t head = next_head++; head < heads; head = next_head++) {
        if (!RunHead(call, head, memory, memory + Pitch())) failed = true;
      }
    });
    return failed ? absl::AbortedError("an op in the loop failed") : absl::OkStatus();
  }

  int64_t Pitch() const { return AlignedSize(scores.size() * sizeof(float)) / sizeof(float); }

  bool RunHead(const KernelCall& call, int64_t head, float* raw, float* weights) const {
    // The loop counts rows from the first head on.
    const int64_t skipped = head * scores.size();
    absl::InlinedVector<const void*, 8> inputs(call.inputs.begin() + kOwnInputs, call.inputs.end());
    inputs.insert(inputs.begin() + scores_input, raw - skipped);
    void* const output = weights - skipped;
    return scores.Run(scores.Left(call.Input<float>(0), head),
                      scores.Right(call.Input<float>(1), head), raw, call.pool) &&
           loop->function(inputs.data(), &output, head * scores.rows(), (head + 1) * scores.rows(),
                          0, scores.size() / scores.rows()) &&
           mix.Run(weights, mix.Right(call.Input<float>(2), head),
                   call.Output<float>() + (head * mix.size()), call.pool);
  }

  Head scores;
  std::shared_ptr<const LoopCode> loop;
  int scores_input;
  Head mix;
  int64_t heads;
  int workers;
};

bool IsDense(const Dims& dims, const Dims& strides) {
  return View{.dims = dims, .strides = strides}.IsDense();
}

class Fuser {
 public:
  Fuser(Schedule& schedule, const Runtime& runtime)
      : schedule_(schedule), runtime_(runtime), links_(schedule) {}

  absl::Status Run() {
    for (Call& call : schedule_.calls) {
      if (call.product && HeadsOf(*call.product) >= std::max(runtime_.pool.size(), 2))
        RETURN_IF_ERROR(FuseEndingIn(call));
    }
    links_.DropEmptyCalls();
    return absl::OkStatus();
  }

 private:
  absl::Status FuseEndingIn(Call& mix) {
    const Matrices& weights = mix.product->a;
    const int64_t heads = HeadsOf(*mix.product);
    const int64_t rows = heads * weights.dims[weights.dims.size() - 2];
    Call* const middle = links_.MakerOf(mix.inputs[0]);
    if (middle == nullptr || !middle->loop || !IsDense(weights.dims, weights.strides))
      return absl::OkStatus();
    const LoopNest& loop = *middle->loop;
    const Dims sizes = {rows / heads, weights.dims.back()};
    if (loop.rows() != rows || loop.columns() != sizes[1] ||
        ElementCount(weights.dims) != rows * sizes[1] || loop.accumulates() ||
        !IsDense(loop.domain, loop.stores[0].strides)) {
      return absl::OkStatus();
    }
    for (const LoopAccess& load : loop.loads) {
      Call* const scores = links_.MakerOf(middle->inputs[load.operand]);
      const bool is_only_load =
          std::ranges::count(loop.loads, load.operand, &LoopAccess::operand) == 1 &&
          load.index_stride == 0;
      if (scores == nullptr || !scores->product || HeadsOf(*scores->product) != heads) continue;
      const Dims dims = scores->product->ResultDims();
      if (Dims(dims.end() - 2, dims.end()) == sizes && is_only_load &&
          IsDense(loop.domain, load.strides)) {
        return Fuse(*scores, *middle, load.operand, mix);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Fuse(Call& scores, Call& middle, int scores_input, Call& mix) {
    ASSIGN_OR_RETURN(Head first, Head::Of(*scores.product, runtime_));
    ASSIGN_OR_RETURN(Head last, Head::Of(*mix.product, runtime_));
    const Attention attention = {std::move(first), middle.code,           scores_input,
                                 std::move(last),  HeadsOf(*mix.product), runtime_.pool.size()};
    middle.inputs.erase(middle.inputs.begin() + scores_input);
    mix.inputs = {scores.inputs[0], scores.inputs[1], mix.inputs[1]};
    mix.inputs.insert(mix.inputs.end(), middle.inputs.begin(), middle.inputs.end());
    mix.kernel = {attention, 2 * attention.workers * attention.Pitch() * sizeof(float)};
    mix.scratch = schedule_.AddMemory({.bytes = mix.kernel.scratch_bytes});
    mix.product.reset();
    mix.cost += scores.cost + middle.cost;
    scores = middle = {};
    return absl::OkStatus();
  }

  Schedule& schedule_;
  const Runtime& runtime_;
  CallLinks links_;
};

}  // namespace

absl::Status FuseAttention(Schedule& schedule, const Runtime& runtime) {
  return Fuser(schedule, runtime).Run();
}

}  // namespace graphopt
