#ifndef KERNELS_STATE_PHILOX_H_
#define KERNELS_STATE_PHILOX_H_

// Philox 4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"), and the ways in
// which TensorFlow turns its bits into numbers.

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "graph/dtype.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// A place in a stream of blocks, each a function of the key and of a 128-bit counter.
struct Philox {
  static constexpr int kBlockWords = 4;

  // The place `blocks` further on.
  Philox Skip(uint64_t blocks) const {
    return {key, low + blocks, high + (low + blocks < low ? 1 : 0)};
  }
  std::array<uint32_t, kBlockWords> Block() const;

  uint64_t key = 0;
  uint64_t low = 0;
  uint64_t high = 0;
};

// TensorFlow's number for this algorithm.
inline constexpr int32_t kPhiloxAlgorithm = 1;
// The number that leaves the choice open passes too.
absl::Status CheckIsPhilox(int64_t algorithm);

// Reads a stream word by word.
class PhiloxReader {
 public:
  explicit PhiloxReader(Philox start) : next_(start) {}

  uint32_t Word();
  // In [0, 1). It takes two words.
  double UniformDouble();

 private:
  Philox next_;
  std::array<uint32_t, Philox::kBlockWords> block_{};
  int used_ = Philox::kBlockWords;
};

enum class Distribution {
  kUniform,          // Floats in [0, 1).
  kNormal,           // Floats.
  kTruncatedNormal,  // Floats within two standard deviations.
  kBits,             // Integers of 32 or 64 bits.
};

// Writes `count` numbers. They do not depend on the number of threads.
using RandomFill = void (*)(Philox start, void* numbers, int64_t count, ThreadPool& pool);

absl::StatusOr<RandomFill> FindRandomFill(Distribution distribution, DType dtype);

// Brings numbers of kBits into the range from the one element `minval` to below `maxval`.
absl::Status ConfineIntegers(DType dtype, const void* minval, const void* maxval, void* numbers,
                             int64_t count);

}  // namespace graphopt

#endif  // KERNELS_STATE_PHILOX_H_
