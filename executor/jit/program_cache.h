#ifndef EXECUTOR_JIT_PROGRAM_CACHE_H_
#define EXECUTOR_JIT_PROGRAM_CACHE_H_

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "executor/jit/compile_queue.h"
#include "executor/jit/program.h"
#include "executor/region.h"
#include "kernels/constant_pool.h"

namespace graphopt {

// All that compiling a cluster needs, kept alive for the background thread.
struct CompileSource {
  std::shared_ptr<const Graph> graph;
  Region cluster;
  std::shared_ptr<ConstantPool> constants;
  // If set, takes the place of the host's compiler, which gives a Program.
  std::function<absl::StatusOr<std::shared_ptr<const Compiled>>(
      const Region&, std::span<const Operand>, const Runtime&)>
      compile;
};

// A cluster's programs: one for each set of input shapes, or one for all sizes of a batch that
// keeps changing. Bounded and thread-safe.
class ProgramCache {
 public:
  ProgramCache(std::shared_ptr<const CompileSource> source, CompileQueue& queue)
      : source_(std::move(source)), queue_(queue), needs_value_(source_->cluster.inputs.size()) {}

  // The program for such inputs, or null if there can be none. Unless `wait`, it is also null
  // until the shapes have come often enough to be worth compiling, and the queue has done so.
  // A compilation that ran out of memory goes to `want_of_memory`, if that is given, and is
  // forgotten.
  std::shared_ptr<const Compiled> Find(std::span<const Tensor* const> inputs, bool wait,
                                       absl::Status* want_of_memory = nullptr);

  // Whether programs now depend on the value of this input. If it is remote, Find finds none.
  bool NeedsValue(int index, const Tensor& input) const;

 private:
  class Compilation;

  std::shared_ptr<Compilation> FindOrStart(std::span<const Tensor* const> inputs, bool wait);
  std::shared_ptr<Compilation> Start(std::vector<Operand> inputs, bool wait);
  // The inputs with kAnyBatch, once such a batch has had several sizes, and only that once.
  std::optional<std::vector<Operand>> NoticeBatch(std::vector<Operand> inputs);
  bool IsWorthCompiling(std::span<const Operand> inputs);
  bool CanTakeValue(int index, DType dtype, const Dims& dims) const;
  // Whether `failed` should be tried again with the values of more inputs.
  bool TurnToValues(const Compilation& failed);

  const std::shared_ptr<const CompileSource> source_;
  CompileQueue& queue_;
  std::mutex mutex_;
  std::list<std::shared_ptr<Compilation>> compilations_;  // The last used comes first.
  absl::flat_hash_map<size_t, int> sightings_;            // By the hash of shapes not compiled yet.
  absl::flat_hash_map<size_t, std::set<int64_t>> batch_sizes_;  // By the hash of the other sizes.
  int evictions_ = 0;
  // For each input, whether some shape in the cluster depends on its value.
  std::vector<std::atomic<bool>> needs_value_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_PROGRAM_CACHE_H_
