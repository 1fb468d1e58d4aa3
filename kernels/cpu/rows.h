#ifndef KERNELS_CPU_ROWS_H_
#define KERNELS_CPU_ROWS_H_

// Work on runs of adjacent elements, for kernels whose indices decide which runs meet. Such a
// kernel is written once for all dtypes.

#include <cstdint>

#include "graph/tensor.h"

namespace graphopt {

enum class RowOp { kAssign, kAdd, kSub, kMul, kDiv, kMin, kMax };

// Does `to[i] = op(to[i], from[i])`. The runs do not overlap.
using RowUpdate = void (*)(const void* from, void* to, int64_t count);
// Null if the dtype has no such op. Integers wrap, and must not be divided by zero. Bools add by
// "or", and subtract by "xor".
RowUpdate RowUpdateFor(DType dtype, RowOp op);

// A scalar to start a fold with: 1 for kMul, the finite extremes for kMin and kMax, otherwise 0.
Tensor StartOfFold(DType dtype, RowOp op);

// These take strings too.
void CopyRow(DType dtype, const void* from, void* to, int64_t count);
void ZeroRow(DType dtype, void* to, int64_t count);
void FillRow(DType dtype, const void* scalar, void* to, int64_t count);

// Dense memory as rows of `width` elements.
class RowLayout {
 public:
  RowLayout(DType dtype, int64_t width)
      : width_(width), bytes_(width * static_cast<int64_t>(SizeOf(dtype))) {}

  int64_t width() const { return width_; }
  void* At(void* base, int64_t row) const { return static_cast<char*>(base) + (row * bytes_); }
  const void* At(const void* base, int64_t row) const {
    return static_cast<const char*>(base) + (row * bytes_);
  }

 private:
  int64_t width_;
  int64_t bytes_;
};

// The dtypes of the two functions below.
inline bool IsRowIndex(DType dtype) { return IsIndex(dtype) || dtype == DType::kInt16; }

inline int64_t IndexAt(DType dtype, const void* indices, int64_t position) {
  if (dtype == DType::kInt32) return static_cast<const int32_t*>(indices)[position];
  if (dtype == DType::kInt64) return static_cast<const int64_t*>(indices)[position];
  return static_cast<const int16_t*>(indices)[position];
}

inline void SetIndex(DType dtype, void* indices, int64_t position, int64_t value) {
  if (dtype == DType::kInt32) {
    static_cast<int32_t*>(indices)[position] = static_cast<int32_t>(value);
  } else if (dtype == DType::kInt64) {
    static_cast<int64_t*>(indices)[position] = value;
  } else {
    static_cast<int16_t*>(indices)[position] = static_cast<int16_t>(value);
  }
}

}  // namespace graphopt

#endif  // KERNELS_CPU_ROWS_H_
