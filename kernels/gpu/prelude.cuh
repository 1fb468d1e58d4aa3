// What all generated kernels begin with. It includes nothing, so NVRTC needs no headers.

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

constexpr int kThreads = 256;  // As gpu::kThreadsInBlock.
constexpr int kWarp = 32;

// A kernel's one parameter: its pointers, then its numbers.
template <int kCount>
struct Words {
  u64 at[kCount];
};

// What has no spelling in plain C++.
#ifndef KERNEL
#define KERNEL(name, count) \
  extern "C" __global__ void __launch_bounds__(kThreads) name(const Words<count> words)

__device__ inline f32 WidenHalf(u16 bits) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
  return wide;
}

__device__ inline u16 NarrowToHalf(f32 wide) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(wide));
  return bits;
}
#endif

// Neighbours in memory, which one instruction loads or stores.
template <typename T, int kCount>
struct alignas(sizeof(T) * kCount) Pack {
  T at[kCount];
};

// The low bytes of `from`, with zeros above.
template <typename To, typename From>
__device__ inline To Bits(From from) {
  To to = 0;
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// A thread that has failed goes on with 0, which is a safe index, as others may wait for it.
template <typename T>
__device__ inline T FailIf(bool fails, T value, i32* failed) {
  if (fails) *failed = 1;
  return fails ? T(0) : value;
}

// The value of `lane` among this thread's `width` neighbours. The whole warp must call it.
template <typename T>
__device__ inline T Shuffle(T value, int lane, int width) {
  if constexpr (sizeof(T) == 8) {
    return Bits<T>(__shfl_sync(~0U, Bits<u64>(value), lane, width));
  } else {
    return Bits<T>(__shfl_sync(~0U, Bits<u32>(value), lane, width));
  }
}

// Folds the values of the `kGroup` threads that share a row, and gives each the same bits. They are
// neighbours, or with `kSpread` as far apart as they can be. The whole block must call it.
template <int kGroup, bool kSpread, typename T, typename Combine>
__device__ inline T FoldRow(T value, Combine combine) {
  const int thread = threadIdx.x;
  if constexpr (!kSpread && kGroup > 1) {
    constexpr int kWidth = kGroup < kWarp ? kGroup : kWarp;
    for (int distance = kWidth / 2; distance > 0; distance /= 2) {
      value = combine(value, Shuffle(value, (thread % kWidth) ^ distance, kWidth));
    }
    value = Shuffle(value, 0, kWidth);
  }
  if constexpr (kGroup > (kSpread ? 1 : kWarp)) {
    constexpr int kStep = kSpread ? kThreads / kGroup : kWarp;
    constexpr int kParts = kSpread ? kGroup : kGroup / kWarp;
    __shared__ T parts[kThreads];
    parts[thread] = value;
    __syncthreads();
    const int first = kSpread ? thread % kStep : thread / kGroup * kGroup;
    value = parts[first];
    for (int part = 1; part < kParts; ++part) value = combine(value, parts[first + part * kStep]);
    __syncthreads();
  }
  return value;
}
