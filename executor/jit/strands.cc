#include "executor/jit/strands.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <ranges>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace graphopt {
namespace {

// All in cycles.
constexpr int64_t kWideCall = 150000;    // Such a one shares itself out well.
constexpr int64_t kLeastShared = 24000;  // What the pool would split at all.
constexpr int64_t kForkAndJoin = 5000;
constexpr int64_t kSignal = 400;       // Until another core sees that a call is done.
constexpr int64_t kBytesPerCycle = 6;  // From one core's cache to another's.
constexpr int kMostStrands = 16;

struct Task {
  struct Source {
    int task;
    int64_t bytes;
  };

  int64_t cost = 0;
  std::vector<Source> sources;
  std::vector<int> users;
  int64_t path = 0;  // The cost of the longest way from its start to the end.
  size_t missing = 0;
  int strand = -1;  // That it is queued on, and then that it runs on.
  int64_t finish = 0;
};

// None if they have too many links. A call that reads a piece of a concatenation follows all that
// wrote to it before, so a long recurrence has a number that grows with its square.
std::vector<Task> TasksOf(std::span<const Call> calls, const Schedule& schedule) {
  int64_t links_left = (1 << 18) + (16 * std::ssize(calls));
  std::vector<Task> tasks(calls.size());
  absl::flat_hash_map<int, std::vector<int>> writers;
  for (int index = 0; index < std::ssize(calls); ++index) {
    Task& task = tasks[index];
    task.cost = calls[index].cost;
    for (const Address& input : calls[index].inputs) {
      const std::vector<int>& sources = writers[input.memory];
      for (const int source : sources) {
        task.sources.push_back(
            {source, static_cast<int64_t>(schedule.memories[input.memory].bytes / sources.size())});
        tasks[source].users.push_back(index);
      }
    }
    task.missing = task.sources.size();
    links_left -= std::ssize(task.sources);
    if (links_left < 0) return {};
    for (const Address& output : calls[index].outputs) writers[output.memory].push_back(index);
  }
  for (Task& task : std::views::reverse(tasks)) {
    for (const int user : task.users) task.path = std::max(task.path, tasks[user].path);
    task.path += task.cost;
  }
  return tasks;
}

// Plays work stealing through. A strand goes on with what its own results made ready, in the given
// order. When that runs out, it takes the ready task with the longest path, if that is a gain.
class Dealer {
 public:
  Dealer(std::vector<Task>& tasks, int strands) : tasks_(tasks), strands_(strands) {
    for (int index = 0; index < std::ssize(tasks); ++index) {
      if (tasks[index].missing == 0) MakeReady(index);
    }
  }

  // Each strand's tasks, in order.
  std::vector<std::vector<int>> Run() && {
    std::vector<std::vector<int>> orders(strands_.size());
    std::vector<int> by_clock(strands_.size());
    std::iota(by_clock.begin(), by_clock.end(), 0);
    while (!by_path_.empty()) {
      std::ranges::stable_sort(by_clock, {}, [&](int strand) { return strands_[strand].clock; });
      for (const int strand : by_clock) {
        const int index = Choose(strand);
        if (index < 0) continue;
        Start(index, strand);
        orders[strand].push_back(index);
        break;
      }
    }
    return orders;
  }

 private:
  struct Strand {
    int64_t clock = 0;
    std::set<int> queue;
    int64_t backlog = 0;
  };

  int64_t FinishOn(const Task& task, int strand) const {
    int64_t start = strands_[strand].clock;
    int64_t foreign_bytes = 0;
    for (const auto& [index, bytes] : task.sources) {
      if (tasks_[index].strand == strand) continue;
      start = std::max(start, tasks_[index].finish + kSignal);
      foreign_bytes += bytes;
    }
    return start + task.cost + (foreign_bytes / kBytesPerCycle);
  }

  int Choose(int strand) const {
    if (!strands_[strand].queue.empty()) return *strands_[strand].queue.begin();
    constexpr int kMostTries = 8;
    for (const auto& [path, index] : by_path_ | std::views::take(kMostTries)) {
      const Task& task = tasks_[index];
      if (task.strand < 0) return index;
      const Strand& victim = strands_[task.strand];
      if (victim.queue.size() > 1 &&
          FinishOn(task, strand) + kSignal < victim.clock + victim.backlog)
        return index;
    }
    return -1;
  }

  // It joins the strand that has most of its inputs.
  void MakeReady(int index) {
    Task& task = tasks_[index];
    by_path_.emplace(-task.path, index);
    if (task.sources.empty()) return;
    std::vector<int64_t> bytes(strands_.size());
    for (const Task::Source& source : task.sources)
      bytes[tasks_[source.task].strand] += source.bytes + 1;
    task.strand = static_cast<int>(std::ranges::max_element(bytes) - bytes.begin());
    strands_[task.strand].queue.insert(index);
    strands_[task.strand].backlog += task.cost;
  }

  void Start(int index, int strand) {
    Task& task = tasks_[index];
    by_path_.erase({-task.path, index});
    if (task.strand >= 0) {
      strands_[task.strand].queue.erase(index);
      strands_[task.strand].backlog -= task.cost;
    }
    task.strand = strand;
    task.finish = strands_[strand].clock = FinishOn(task, strand);
    for (const int user : task.users) {
      if (--tasks_[user].missing == 0) MakeReady(user);
    }
  }

  std::vector<Task>& tasks_;
  std::vector<Strand> strands_;
  std::set<std::pair<int64_t, int>> by_path_;  // The ready tasks.
};

bool Pays(std::span<const Task> tasks, int threads) {
  int64_t one_by_one = 0;
  int64_t side_by_side = 0;
  for (const Task& task : tasks) {
    one_by_one += task.cost < kLeastShared ? task.cost : (task.cost / threads) + kForkAndJoin;
    side_by_side = std::max(side_by_side, task.finish + kForkAndJoin);
  }
  return side_by_side * 6 < one_by_one * 5;
}

// `place` has each task's index among all calls. A leg ends where a strand waits or is waited for.
Section SectionOf(std::span<const Task> tasks, std::span<const std::vector<int>> orders,
                  std::span<const int> place) {
  std::vector<int> strand_of(tasks.size());
  for (int strand = 0; strand < std::ssize(orders); ++strand) {
    for (const int index : orders[strand]) strand_of[index] = strand;
  }
  std::vector<std::vector<Leg::Wait>> waits(tasks.size());
  absl::flat_hash_set<int> awaited;
  for (int strand = 0; strand < std::ssize(orders); ++strand) {
    std::vector<int> known_done(orders.size(), -1);
    for (const int index : orders[strand]) {
      for (const Task::Source& source : tasks[index].sources) {
        const int other = strand_of[source.task];
        if (other == strand || place[source.task] <= known_done[other]) continue;
        known_done[other] = place[source.task];
        waits[index].push_back({other, known_done[other]});
        awaited.insert(known_done[other]);
      }
    }
  }
  Section section;
  for (const std::vector<int>& order : orders) {
    std::vector<Leg>& legs = section.strands.emplace_back();
    for (const int index : order) {
      if (legs.empty() || !waits[index].empty() || awaited.contains(place[index] - 1)) {
        legs.push_back({place[index], place[index], std::move(waits[index])});
      }
      ++legs.back().end;
    }
  }
  return section;
}

void TrySection(Schedule& schedule, int begin, int end, int threads) {
  const std::span<Call> calls = std::span(schedule.calls).subspan(begin, end - begin);
  std::vector<Task> tasks = TasksOf(calls, schedule);
  std::vector<std::vector<int>> orders = Dealer(tasks, std::min(threads, kMostStrands)).Run();
  std::erase_if(orders, [](const std::vector<int>& order) { return order.empty(); });
  if (orders.size() < 2 || !Pays(tasks, threads)) return;
  std::vector<Call> given(std::make_move_iterator(calls.begin()),
                          std::make_move_iterator(calls.end()));
  std::vector<int> place(tasks.size());
  int next = begin;
  for (const int index : orders | std::views::join) {
    place[index] = next;
    schedule.calls[next++] = std::move(given[index]);
  }
  schedule.sections.push_back(SectionOf(tasks, orders, place));
}

}  // namespace

void PlanStrands(Schedule& schedule, int threads) {
  const int count = static_cast<int>(schedule.calls.size());
  for (int begin = 0; threads > 1 && begin < count;) {
    int end = begin;
    while (end < count && schedule.calls[end].cost < kWideCall) ++end;
    if (end - begin > 1) TrySection(schedule, begin, end, threads);
    begin = end + 1;
  }
}

}  // namespace graphopt
