#ifndef KERNELS_CPU_STRIDED_COPY_H_
#define KERNELS_CPU_STRIDED_COPY_H_

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "graph/dtype.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// A source stride may be 0, to repeat, or negative, to reverse.
struct CopyAxis {
  int64_t size = 1;
  int64_t from_stride = 0;
  int64_t to_stride = 0;
};

// Which elements go where. It counts in elements, and the order of its axes does not matter.
struct CopyPattern {
  absl::InlinedVector<CopyAxis, 4> axes;
  int64_t from_offset = 0;
  int64_t to_offset = 0;
};

// A copy that is planned once and run often. It works by element size, and on strings.
class StridedCopy {
 public:
  StridedCopy(DType dtype, const CopyPattern& pattern);

  // No element that is read may be written, and none is written twice.
  void Run(const void* from, void* to, ThreadPool& pool) const;

 private:
  // Copies a tile. Strides are in bytes, here and in the members.
  using TileCopy = void (*)(const char* from, char* to, CopyAxis rows, CopyAxis columns);

  void ChooseTile(int64_t unit, bool transposes);
  void CopyTiles(const char* from, char* to, int64_t begin, int64_t end) const;

  int64_t from_offset_ = 0;
  int64_t to_offset_ = 0;
  CopyAxis rows_;
  CopyAxis columns_;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  // From tile to tile, innermost first: along the columns, along the rows, then the other axes.
  absl::InlinedVector<CopyAxis, 4> steps_;
  int64_t tiles_ = 0;
  int64_t tile_cost_ = 1;
  TileCopy copy_tile_ = nullptr;
};

}  // namespace graphopt

#endif  // KERNELS_CPU_STRIDED_COPY_H_
