// Lets a generated kernel compile for the host. Its threads take turns: see block_runner.h.

#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS  // C's headers alone compile in a fraction of the time.
#include <math.h>
#include <string.h>

// As graphopt::gpu::ThreadView.
struct ThreadView {
  unsigned thread;
  unsigned block;
  void (*barrier)();
  unsigned long long (*shuffle)(unsigned long long value, int lane, int width);
};

extern "C" {
const ThreadView* thread_view;
}

struct Position {
  unsigned x;
};

#define threadIdx (Position{thread_view->thread})
#define blockIdx (Position{thread_view->block})
#define __device__
#define __shared__ static
#define __syncthreads() thread_view->barrier()
#define __shfl_sync(mask, value, lane, width) thread_view->shuffle(value, lane, width)
#define KERNEL(name, count) extern "C" void name(const Words<count>& words)

inline float WidenHalf(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

inline unsigned short NarrowToHalf(float wide) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(wide));
}
