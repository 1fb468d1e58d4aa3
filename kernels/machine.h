#ifndef KERNELS_MACHINE_H_
#define KERNELS_MACHINE_H_

#include <cstdint>

namespace graphopt {

// What a core has for itself, which is what blocks of work are sized for.
int64_t SecondLevelCacheBytes();

// The threads of the process's pool, the caller included: AvailableProcessors(), unless that was
// overruled before the pool's first use.
int PoolThreads();
void SetPoolThreads(int threads);

}  // namespace graphopt

#endif  // KERNELS_MACHINE_H_
