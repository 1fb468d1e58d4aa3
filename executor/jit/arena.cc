#include "executor/jit/arena.h"

#include <map>
#include <set>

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

}  // namespace

size_t PlanArena(Schedule& schedule) {
  std::vector<const Call*> last_call(schedule.memories.size());
  for (const Call& call : schedule.calls) {
    for (const int memory : TemporariesOf(call, schedule)) last_call[memory] = &call;
  }
  OffsetAllocator allocator;
  std::vector<bool> placed(schedule.memories.size());
  for (const Call& call : schedule.calls) {
    const std::set<int> temporaries = TemporariesOf(call, schedule);
    for (const int memory : temporaries) {
      Memory& block = schedule.memories[memory];
      if (!placed[memory]) block.position = allocator.Allocate(AlignedSize(block.bytes));
      placed[memory] = true;
    }
    for (const int memory : temporaries) {
      const Memory& block = schedule.memories[memory];
      if (last_call[memory] == &call) allocator.Free(block.position, AlignedSize(block.bytes));
    }
  }
  return allocator.size();
}

}  // namespace graphopt
