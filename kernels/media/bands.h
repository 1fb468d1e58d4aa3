#ifndef KERNELS_MEDIA_BANDS_H_
#define KERNELS_MEDIA_BANDS_H_

#include <algorithm>

#include "kernels/kernel.h"

namespace graphopt::media {

// Cuts rows of work into bands, each of which has working memory of its own in the call's scratch.
template <typename T>
class Bands {
 public:
  // `cost` is that of a row, as for ThreadPool::ParallelFor. Each band gets `elements` of T.
  Bands(const KernelSetup& setup, int64_t rows, int64_t cost, int64_t elements)
      : rows_(rows),
        count_(std::clamp<int64_t>(rows, 1, setup.runtime().pool.size())),
        cost_(cost * (rows / count_)),
        bytes_(AlignedSize(elements * sizeof(T))) {}

  size_t scratch_bytes() const { return count_ * bytes_; }

  // Covers the rows with calls of `work(begin, end, memory)`.
  void Run(const KernelCall& call, absl::FunctionRef<void(int64_t, int64_t, T*)> work) const {
    call.pool.ParallelFor(count_, cost_, [&](int64_t first, int64_t last) {
      void* memory = static_cast<char*>(call.scratch) + (first * bytes_);
      work(rows_ * first / count_, rows_ * last / count_, static_cast<T*>(memory));
    });
  }

 private:
  int64_t rows_;
  int64_t count_;
  int64_t cost_;
  size_t bytes_;
};

}  // namespace graphopt::media

#endif  // KERNELS_MEDIA_BANDS_H_
