#include "executor/jit/program_cache.h"

#include <glog/logging.h>

#include <algorithm>
#include <atomic>

#include "absl/hash/hash.h"
#include "executor/cache_counters.h"
#include "executor/jit/batch.h"
#include "executor/jit/compile.h"
#include "executor/jit/specialize.h"
#include "executor/operands.h"
#include "kernels/remote_buffer.h"

namespace graphopt {
namespace {

constexpr size_t kMaxPrograms = 16;
constexpr size_t kMaxSightings = 1024;
// Shapes that come once, as in `graphopt run`, are not worth compiling.
constexpr int kLeastSightings = 2;

constexpr size_t kSizesOfChangingBatch = 4;

size_t HashOf(std::span<const Operand> inputs) {
  size_t hash = 0;
  for (const Operand& input : inputs) hash = absl::HashOf(hash, input.dims, input.value.Hash());
  return hash;
}

}  // namespace

class ProgramCache::Compilation {
 public:
  Compilation(std::shared_ptr<const CompileSource> source, std::vector<Operand> inputs)
      : source_(std::move(source)),
        inputs_(std::move(inputs)),

        is_open_(std::ranges::any_of(inputs_, HasAnyBatch)) {}

  // Compiles, or waits for the thread that does.
  void Finish() {
    std::call_once(once_, [&] {
      const Runtime runtime{ThreadPool::Shared(), source_->constants.get()};
      if (source_->compile) {
        program_ = source_->compile(source_->cluster, inputs_, runtime);
      } else {
        program_ = (is_open_ ? CompileForAnyBatch : Compile)(source_->cluster, inputs_, runtime);
      }
      VLOG(1) << "Compiled " << source_->cluster.cluster << ": " << program_.status();
      finished_ = true;
    });
  }

  // One for any batch that failed leaves the inputs to others.
  bool Serves(std::span<const Tensor* const> inputs) const {
    return is_open_ ? !failed_for_any_batch() && MatchBatch(inputs_, inputs) > 0
                    : Match(inputs_, inputs);
  }

  bool failed_for_any_batch() const { return is_open_ && finished_ && !program_.ok(); }
  bool finished() const { return finished_; }
  std::shared_ptr<const Compiled> program() const { return program_.value_or(nullptr); }
  const absl::Status& status() const { return program_.status(); }
  const std::vector<Operand>& inputs() const { return inputs_; }

 private:
  const std::shared_ptr<const CompileSource> source_;
  const std::vector<Operand> inputs_;

  const bool is_open_;
  std::once_flag once_;
  std::atomic<bool> finished_ = false;
  absl::StatusOr<std::shared_ptr<const Compiled>> program_;
};

std::shared_ptr<const Compiled> ProgramCache::Find(std::span<const Tensor* const> inputs, bool wait,
                                                   absl::Status* want_of_memory) {
  while (const std::shared_ptr<Compilation> compilation = FindOrStart(inputs, wait)) {
    if (wait) compilation->Finish();
    if (!compilation->finished()) break;
    if (want_of_memory != nullptr && absl::IsResourceExhausted(compilation->status())) {
      *want_of_memory = compilation->status();
      const std::scoped_lock lock(mutex_);
      compilations_.remove(compilation);
      break;
    }
    if (!compilation->failed_for_any_batch() && !TurnToValues(*compilation))
      return compilation->program();
  }
  return nullptr;
}

// A step counter must not make each step a new case.
bool ProgramCache::CanTakeValue(int index, DType dtype, const Dims& dims) const {
  constexpr int kMostElements = 16;
  return IsIndex(dtype) && dims.size() <= 2 && ElementCount(dims) <= kMostElements &&
         std::ranges::count(source_->cluster.updated, index) == 0;
}

bool ProgramCache::NeedsValue(int index, const Tensor& input) const {
  return needs_value_[index] && CanTakeValue(index, input.dtype(), input.dims());
}

bool ProgramCache::TurnToValues(const Compilation& failed) {
  if (!absl::IsFailedPrecondition(failed.status())) return false;
  const std::scoped_lock lock(mutex_);
  bool lacked_value = false;
  for (int index = 0; index < std::ssize(failed.inputs()); ++index) {
    const Operand& input = failed.inputs()[index];
    if (input.value.valid() || !CanTakeValue(index, input.dtype, input.dims) ||
        !MayWantValueOf(index, failed.status()))
      continue;
    lacked_value = true;
    needs_value_[index] = true;
  }
  if (lacked_value) compilations_.clear();
  return lacked_value;
}

std::shared_ptr<ProgramCache::Compilation> ProgramCache::FindOrStart(
    std::span<const Tensor* const> inputs, bool wait) {
  const std::scoped_lock lock(mutex_);
  for (auto known = compilations_.begin(); known != compilations_.end(); ++known) {
    if (!(*known)->Serves(inputs)) continue;
    compilations_.splice(compilations_.begin(), compilations_, known);
    cache_counters.programs.Count(/*is_hit=*/true);
    return *known;
  }
  cache_counters.programs.Count(/*is_hit=*/false);
  std::vector<Operand> operands;
  for (const Tensor* input : inputs) {
    const bool keyed = NeedsValue(static_cast<int>(operands.size()), *input);
    if (keyed && RemoteBuffer::Of(*input) != nullptr) return nullptr;
    operands.push_back({input->dtype(), input->dims(), keyed ? *input : Tensor()});
  }
  if (auto open = NoticeBatch(operands)) return Start(*std::move(open), wait);
  return wait || IsWorthCompiling(operands) ? Start(std::move(operands), wait) : nullptr;
}

std::optional<std::vector<Operand>> ProgramCache::NoticeBatch(std::vector<Operand> inputs) {
  const int64_t size = source_->compile ? 0 : OpenBatch(source_->cluster, inputs);
  if (size == 0) return std::nullopt;
  if (batch_sizes_.size() >= kMaxSightings) batch_sizes_.clear();
  std::set<int64_t>& sizes = batch_sizes_[HashOf(inputs)];
  if (sizes.size() == kSizesOfChangingBatch) return std::nullopt;
  sizes.insert(size);
  return sizes.size() == kSizesOfChangingBatch ? std::optional(std::move(inputs)) : std::nullopt;
}

std::shared_ptr<ProgramCache::Compilation> ProgramCache::Start(std::vector<Operand> inputs,
                                                               bool wait) {
  auto compilation = std::make_shared<Compilation>(source_, std::move(inputs));
  compilations_.push_front(compilation);
  if (compilations_.size() > kMaxPrograms) {
    compilations_.pop_back();
    ++evictions_;
  }
  if (!wait) {
    queue_.Add([wanted = std::weak_ptr(compilation)] {
      if (const auto still_wanted = wanted.lock()) still_wanted->Finish();
    });
  }
  return compilation;
}

// Each eviction raises the bar, so that shapes that keep changing do not keep the compiler busy.
bool ProgramCache::IsWorthCompiling(std::span<const Operand> inputs) {
  const size_t hash = HashOf(inputs);
  if (sightings_.size() >= kMaxSightings) sightings_.clear();
  if (++sightings_[hash] < kLeastSightings + evictions_) return false;
  sightings_.erase(hash);
  return true;
}

}  // namespace graphopt
