// The work that a GPU's libraries do, in their own terms. All geometry is worked out before, so
// that what only hardware can test merely passes these numbers on.

#ifndef KERNELS_GPU_ROUTINES_H_
#define KERNELS_GPU_ROUTINES_H_

#include <cstdint>
#include <variant>
#include <vector>

#include "graph/dtype.h"

namespace graphopt::gpu {

// `result = left * right` for each item of a batch. Matrices are column-major, and the result is
// dense. Operands: left, right, the bias if there is one, the result.
struct Gemm {
  struct Matrix {
    auto operator<=>(const Matrix&) const = default;

    bool transposed = false;  // What is stored is the transpose of what is multiplied.
    int64_t leading = 0;      // Elements from one stored column to the next.
    int64_t batch_stride = 0;
    uint32_t alignment = 0;  // Of its address, in bytes.
  };

  auto operator<=>(const Gemm&) const = default;

  DType dtype = DType::kFloat;  // The 16-bit floats are summed in float32.
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  int64_t batch = 1;
  Matrix left;
  Matrix right;
  bool bias = false;  // One number for each row.
  bool relu = false;  // May turn a NaN into 0.
  bool fast_math = false;
};

// How windows move over dense images that have their channels last. Sizes are listed as batch,
// channels, then two or three spatial axes. The other lists have the spatial axes only.
struct Sliding {
  auto operator<=>(const Sliding&) const = default;

  DType dtype = DType::kFloat;
  std::vector<int> input;
  std::vector<int> result;
  std::vector<int> window;
  std::vector<int> strides;
  std::vector<int> padding;
};

// Its padding is the same on both sides. The filter is stored as result channels, the window's
// axes, then the input channels of one group.
struct Correlation : Sliding {
  enum class Direction : uint8_t {
    kForward,         // Operands: input, filter, result.
    kInputGradient,   // Filter, the result's gradient, the input's gradient.
    kFilterGradient,  // Input, the result's gradient, the filter's gradient.
  };

  auto operator<=>(const Correlation&) const = default;

  Direction direction = Direction::kForward;
  std::vector<int> dilations;
  int groups = 1;
  bool fast_math = false;
};

// Its padding is that before each axis. Windows may overhang the end by more, as they do
// when TensorFlow calls cuDNN, and only the pixels of the image count.
struct Pool : Sliding {
  auto operator<=>(const Pool&) const = default;

  bool averages = false;  // Otherwise it takes the greatest, and passes over NaN.
  // Operands: input, result. Those of a gradient: the result's gradient, the input and the result
  // unless it averages, the input's gradient.
  bool is_gradient = false;
};

using RoutineSpec = std::variant<Gemm, Correlation, Pool>;

// What the addresses of operands are multiples of, where a spec does not say.
inline constexpr int kOperandAlignment = 16;

}  // namespace graphopt::gpu

#endif  // KERNELS_GPU_ROUTINES_H_
