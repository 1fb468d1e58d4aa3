#ifndef TOOLS_CLI_BLOCK_POOL_H_
#define TOOLS_CLI_BLOCK_POOL_H_

#include <cstddef>

namespace graphopt {

// Small blocks for the one thread that rewrites a graph. Those of a size lie side by side in huge
// pages, so a walk over the nodes misses the cache far less than in malloc's heap. The pool never
// shrinks, which suits only a command that ends soon.
namespace block_pool {

// The calling thread owns the pool from now on. Only the first call counts, and none does if the
// process's address space is capped.
void Start();

// Null if the block is large, the pool is full, or this thread does not own it.
void* Take(size_t bytes);

// Returns false if the block is not the pool's. One that another thread gives is not used again.
bool Give(void* block);

}  // namespace block_pool
}  // namespace graphopt

#endif  // TOOLS_CLI_BLOCK_POOL_H_
