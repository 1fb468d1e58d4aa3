#include "kernels/gpu/memory_pool.h"

#include <algorithm>
#include <bit>

namespace graphopt::gpu {

size_t MemoryPool::BlockSize(size_t bytes) {
  const size_t unit = std::max(kBlockAlignment, std::bit_floor(bytes) / 8);
  return (std::max<size_t>(bytes, 1) + unit - 1) / unit * unit;
}

Pointer MemoryPool::Take(size_t size) {
  const std::scoped_lock lock(mutex_);
  std::set<Pointer>& blocks = idle_[size];
  if (blocks.empty()) return 0;
  idle_bytes_ -= size;
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_ += size);
  return blocks.extract(blocks.begin()).value();
}

void MemoryPool::Add(size_t size) {
  const std::scoped_lock lock(mutex_);
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_ += size);
}

void MemoryPool::Give(Pointer block, size_t size) {
  const std::scoped_lock lock(mutex_);
  idle_[size].insert(block);
  idle_bytes_ += size;
  used_bytes_ -= size;
}

bool MemoryPool::IsBloated() {
  constexpr size_t kHarmlessBytes = size_t{256} << 20;
  const std::scoped_lock lock(mutex_);
  return idle_bytes_ > std::max(kHarmlessBytes, 2 * most_used_bytes_);
}

std::vector<Pointer> MemoryPool::TakeAll() {
  const std::scoped_lock lock(mutex_);
  std::vector<Pointer> all;
  for (const auto& [size, blocks] : idle_) all.insert(all.end(), blocks.begin(), blocks.end());
  idle_.clear();
  idle_bytes_ = 0;
  return all;
}

}  // namespace graphopt::gpu
