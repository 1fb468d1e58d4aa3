#include "executor/jit/section.h"

#include <immintrin.h>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <thread>

#include "absl/container/fixed_array.h"
#include "absl/functional/function_ref.h"

namespace graphopt {
namespace {

class SectionRun {
 public:
  SectionRun(const Section& section, absl::FunctionRef<bool(int, int)> run_calls)
      : section_(section), run_calls_(run_calls), states_(section.strands.size()) {}

  bool failed() const { return failed_; }

  // While the strand must wait, this thread works on those that no other has come for yet.
  void Own(int strand) {
    constexpr int kSpinsBeforeYield = 2000;
    State& own = states_[strand];
    own.has_owner = true;
    while (own.is_running.exchange(true)) _mm_pause();
    for (int spins = 0; own.next_leg < section_.strands[strand].size() && !failed_;) {
      if (TryNextLeg(strand) || HelpOthers()) {
        spins = 0;
      } else if (++spins < kSpinsBeforeYield) {
        _mm_pause();
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  struct State {
    alignas(64) std::atomic<int> done_before = 0;  // A call's index.
    alignas(64) std::atomic<bool> has_owner = false;
    std::atomic<bool> is_running = false;
    alignas(64) size_t next_leg = 0;
  };

  bool TryNextLeg(int strand) {
    State& state = states_[strand];
    if (state.next_leg == section_.strands[strand].size()) return false;
    const Leg& leg = section_.strands[strand][state.next_leg];
    for (const Leg::Wait& wait : leg.waits) {
      if (states_[wait.strand].done_before.load(std::memory_order_acquire) <= wait.call)
        return false;
    }
    if (!run_calls_(leg.begin, leg.end)) {
      failed_ = true;
      return false;
    }
    state.done_before.store(leg.end, std::memory_order_release);
    ++state.next_leg;
    return true;
  }

  bool HelpOthers() {
    bool helped = false;
    for (int strand = 0; strand < std::ssize(states_); ++strand) {
      State& state = states_[strand];
      if (state.has_owner || state.is_running.exchange(true)) continue;
      helped |= TryNextLeg(strand);
      state.is_running = false;
    }
    return helped;
  }

  const Section& section_;
  absl::FunctionRef<bool(int, int)> run_calls_;
  absl::FixedArray<State, 16> states_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

bool RunSection(const Section& section, ThreadPool& pool,
                absl::FunctionRef<bool(int, int)> run_calls) {
  SectionRun run(section, run_calls);
  pool.RunTasks(static_cast<int>(section.strands.size()), [&](int strand) { run.Own(strand); });
  return !run.failed();
}

}  // namespace graphopt
