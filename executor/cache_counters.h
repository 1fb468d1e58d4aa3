#ifndef EXECUTOR_CACHE_COUNTERS_H_
#define EXECUTOR_CACHE_COUNTERS_H_

#include <atomic>
#include <cstdint>
#include <cstring>

namespace graphopt {

// How often the caches of this process had what was looked for.
struct CacheCounters {
  struct Cache {
    void Count(bool is_hit) { (is_hit ? hits : misses).fetch_add(1, std::memory_order_relaxed); }

    std::atomic<int64_t> hits = 0;
    std::atomic<int64_t> misses = 0;
  };

  Cache plans;     // A session's callables.
  Cache programs;  // A cluster's compiled programs.
  Cache code;      // Object code on disk.
};

inline constinit CacheCounters cache_counters;

}  // namespace graphopt

#endif  // EXECUTOR_CACHE_COUNTERS_H_
