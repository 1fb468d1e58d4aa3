#include "executor/jit/arena.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

namespace graphopt {
namespace {

// Best-fit allocation of offsets in a range that grows on demand.
class OffsetAllocator {
 public:
  size_t size() const { return size_; }

  size_t Allocate(size_t bytes) {
    if (const auto fit = by_size_.lower_bound({bytes, 0}); fit != by_size_.end()) {
      const auto [gap, offset] = *fit;
      Remove(offset, gap);
      if (gap > bytes) Insert(offset + bytes, gap - bytes);
      return offset;
    }
    size_t offset = size_;
    if (!by_offset_.empty()) {
      const auto [last, gap] = *by_offset_.rbegin();
      if (last + gap == size_) Remove(offset = last, gap);
    }
    size_ = offset + bytes;
    return offset;
  }

  void Free(size_t offset, size_t bytes) {
    if (const auto after = by_offset_.find(offset + bytes); after != by_offset_.end()) {
      bytes += after->second;
      Remove(after->first, after->second);
    }
    if (const auto after = by_offset_.lower_bound(offset); after != by_offset_.begin()) {
      const auto [before, gap] = *std::prev(after);
      if (before + gap == offset) {
        Remove(offset = before, gap);
        bytes += gap;
      }
    }
    Insert(offset, bytes);
  }

 private:
  void Insert(size_t offset, size_t gap) {
    by_offset_[offset] = gap;
    by_size_.emplace(gap, offset);
  }

  void Remove(size_t offset, size_t gap) {
    by_offset_.erase(offset);
    by_size_.erase({gap, offset});
  }

  std::map<size_t, size_t> by_offset_;  // The gaps' sizes.
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t size_ = 0;
};

std::set<int> TemporariesOf(const Call& call, const Schedule& schedule) {
  std::set<int> memories;
  for (const Address& address : call.inputs) memories.insert(address.memory);
  for (const Address& address : call.outputs) memories.insert(address.memory);
  if (call.scratch >= 0) memories.insert(call.scratch);
  std::erase_if(memories, [&](int memory) {
    const Memory& block = schedule.memories[memory];
    return block.kind != Memory::Kind::kTemporary || block.bytes == 0;
  });
  return memories;
}

// When a temporary is live, in calls, and which part of the arena it lies in.
struct Life {
  int first = std::numeric_limits<int>::max();
  int last = -1;
  int part = 0;  // 1 + the strand that alone uses it, within one section. Or else 0.
};

// Strands have no common order, so what they share lives through their whole section.
std::vector<Life> LivesOf(const Schedule& schedule) {
  std::vector<Life> spans(schedule.calls.size());
  for (int call = 0; call < std::ssize(spans); ++call) spans[call] = {call, call};
  for (const Section& section : schedule.sections) {
    for (int strand = 0; strand < std::ssize(section.strands); ++strand) {
      const std::vector<Leg>& legs = section.strands[strand];
      std::fill(spans.begin() + legs.front().begin, spans.begin() + legs.back().end,
                Life{section.begin(), section.end() - 1, 1 + strand});
    }
  }
  std::vector<Life> lives(schedule.memories.size());
  for (int call = 0; call < std::ssize(spans); ++call) {
    for (const int memory : TemporariesOf(schedule.calls[call], schedule)) {
      lives[memory] = {std::min(lives[memory].first, call), call};
    }
  }
  for (Life& life : lives) {
    if (life.last < 0) continue;
    const Life& first = spans[life.first];
    const Life& last = spans[life.last];
    const bool is_private = first.first == last.first && first.part == last.part;
    life = is_private ? Life{life.first, life.last, first.part} : Life{first.first, last.last};
  }
  return lives;
}

}  // namespace

size_t PlanArena(Schedule& schedule) {
  const std::vector<Life> lives = LivesOf(schedule);
  std::vector<std::tuple<int, int, bool, int>> events;  // Part, call, whether it ends, memory.
  for (int memory = 0; memory < std::ssize(lives); ++memory) {
    if (lives[memory].last < 0) continue;
    events.emplace_back(lives[memory].part, lives[memory].first, false, memory);
    events.emplace_back(lives[memory].part, lives[memory].last, true, memory);
  }
  std::ranges::sort(events);
  OffsetAllocator allocator;
  size_t base = 0;
  int current_part = 0;
  for (const auto& [part, call, ends, memory] : events) {
    if (std::exchange(current_part, part) != part) base += std::exchange(allocator, {}).size();
    Memory& block = schedule.memories[memory];
    if (ends) {
      allocator.Free(block.position - base, AlignedSize(block.bytes));
    } else {
      block.position = base + allocator.Allocate(AlignedSize(block.bytes));
    }
  }
  return base + allocator.size();
}

}  // namespace graphopt
