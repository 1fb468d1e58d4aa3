// Sends `new` and `delete` through the block pool, once a command has started it. The library's
// forms for arrays and for std::nothrow call these.

#include <algorithm>
#include <cstdlib>
#include <new>

#include "tools/cli/block_pool.h"

void* operator new(size_t bytes) {
  void* block = graphopt::block_pool::Take(bytes);
  if (block == nullptr) block = std::malloc(std::max<size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (!graphopt::block_pool::Give(block)) std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }
