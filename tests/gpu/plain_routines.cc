#include "tests/gpu/plain_routines.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <variant>

#include "graph/tensor.h"

namespace graphopt::gpu {
namespace {

using Numbers = std::vector<double>;
using Direction = Correlation::Direction;

int64_t Count(std::span<const int> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

int64_t Reach(const Gemm::Matrix& matrix, int64_t rows, int64_t columns, int64_t batch) {
  if (matrix.transposed) std::swap(rows, columns);
  return ((batch - 1) * matrix.batch_stride) + ((columns - 1) * matrix.leading) + rows;
}

// The elements of each operand.
std::vector<int64_t> Sizes(const Gemm& gemm) {
  std::vector<int64_t> sizes = {Reach(gemm.left, gemm.rows, gemm.depth, gemm.batch),
                                Reach(gemm.right, gemm.depth, gemm.columns, gemm.batch)};
  if (gemm.bias) sizes.push_back(gemm.rows);
  sizes.push_back(gemm.batch * gemm.rows * gemm.columns);
  return sizes;
}

std::vector<int64_t> Sizes(const Correlation& spec) {
  const int64_t filter = Count(spec.window) * spec.result[1] * (spec.input[1] / spec.groups);
  if (spec.direction == Direction::kForward) return {Count(spec.input), filter, Count(spec.result)};
  if (spec.direction == Direction::kInputGradient)
    return {filter, Count(spec.result), Count(spec.input)};
  return {Count(spec.input), Count(spec.result), filter};
}

std::vector<int64_t> Sizes(const Pool& spec) {
  const int64_t input = Count(spec.input);
  const int64_t result = Count(spec.result);
  if (!spec.is_gradient) return {input, result};
  return spec.averages ? std::vector{result, input} : std::vector{result, input, result, input};
}

bool IsValid(const Gemm& gemm) {
  return std::min({gemm.rows, gemm.columns, gemm.depth, gemm.batch}) > 0 &&
         gemm.left.leading >= (gemm.left.transposed ? gemm.depth : gemm.rows) &&
         gemm.right.leading >= (gemm.right.transposed ? gemm.columns : gemm.depth);
}

bool IsValid(const Correlation& spec) {
  for (size_t axis = 0; axis < spec.window.size(); ++axis) {
    const int room = spec.input[axis + 2] + (2 * spec.padding[axis]) -
                     ((spec.window[axis] - 1) * spec.dilations[axis]) - 1;
    if (room < 0 || spec.padding[axis] < 0 ||
        spec.result[axis + 2] != 1 + (room / spec.strides[axis]))
      return false;
  }
  return spec.window.size() > 1 && spec.input[1] % spec.groups == 0 &&
         spec.result[1] % spec.groups == 0;
}

bool IsValid(const Pool& spec) {
  return spec.window.size() > 1 && std::ranges::equal(spec.padding, spec.window, std::less());
}

double Dot(const double* a, const double* b, int64_t count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

// The matrix of one item, with `depth` running along memory.
Numbers Lines(const Numbers& stored, const Gemm::Matrix& matrix, bool depth_is_stored_along,
              int64_t item, int64_t lines, int64_t depth) {
  Numbers result(lines * depth);
  for (int64_t line = 0; line < lines; ++line) {
    for (int64_t i = 0; i < depth; ++i) {
      const int64_t at =
          depth_is_stored_along ? (line * matrix.leading) + i : (i * matrix.leading) + line;
      result[(line * depth) + i] = stored[(item * matrix.batch_stride) + at];
    }
  }
  return result;
}

void Compute(const Gemm& gemm, std::span<Numbers> operands) {
  auto result = operands.back().begin();
  for (int64_t item = 0; item < gemm.batch; ++item) {
    const Numbers left =
        Lines(operands[0], gemm.left, gemm.left.transposed, item, gemm.rows, gemm.depth);
    const Numbers right =
        Lines(operands[1], gemm.right, !gemm.right.transposed, item, gemm.columns, gemm.depth);
    for (int64_t column = 0; column < gemm.columns; ++column) {
      for (int64_t row = 0; row < gemm.rows; ++row) {
        const double sum = Dot(&left[row * gemm.depth], &right[column * gemm.depth], gemm.depth) +
                           (gemm.bias ? operands[2][row] : 0);
        *result++ = gemm.relu ? std::fmax(sum, 0) : sum;
      }
    }
  }
}

struct Tap {
  int64_t number;
  int64_t pixel;  // Of the input, counted over the whole batch.
};

// Those of one of the result's pixels that are not in the padding.
std::vector<Tap> TapsOf(const Sliding& spec, std::span<const int> dilations, int64_t position) {
  std::vector<Tap> taps;
  for (int64_t number = 0; number < Count(spec.window); ++number) {
    int64_t tap = number;
    int64_t rest = position;
    int64_t pixel = 0;
    int64_t stride = 1;
    bool inside = true;
    for (size_t axis = spec.window.size(); axis-- > 0; stride *= spec.input[axis + 2]) {
      const int64_t at = (rest % spec.result[axis + 2] * spec.strides[axis]) - spec.padding[axis] +
                         (tap % spec.window[axis] * dilations[axis]);
      inside = inside && at >= 0 && at < spec.input[axis + 2];
      pixel += at * stride;
      rest /= spec.result[axis + 2];
      tap /= spec.window[axis];
    }
    if (inside) taps.push_back({number, pixel + (rest * stride)});
  }
  return taps;
}

void Compute(const Correlation& spec, std::span<Numbers> operands) {
  const bool is_forward = spec.direction == Direction::kForward;
  const bool makes_input = spec.direction == Direction::kInputGradient;
  Numbers& input = operands[makes_input ? 2 : 0];
  Numbers& result = operands[is_forward ? 2 : 1];
  Numbers& filter = is_forward ? operands[1] : operands[makes_input ? 0 : 2];
  const int64_t channels = spec.result[1];
  const int64_t depth = spec.input[1] / spec.groups;
  const int64_t taps = Count(spec.window);
  for (int64_t position = 0; position < std::ssize(result) / channels; ++position) {
    for (const Tap& tap : TapsOf(spec, spec.dilations, position)) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        double* const pixel =
            &input[(tap.pixel * spec.input[1]) + (channel / (channels / spec.groups) * depth)];
        double* const weights = &filter[((channel * taps) + tap.number) * depth];
        double& sum = result[(position * channels) + channel];
        if (is_forward) sum += Dot(pixel, weights, depth);
        for (int64_t i = 0; i < depth && !is_forward; ++i)
          (makes_input ? pixel : weights)[i] += sum * (makes_input ? weights : pixel)[i];
      }
    }
  }
}

// The offset of the first of the greatest.
int64_t Peak(const Numbers& input, std::span<const int64_t> offsets) {
  return *std::ranges::max_element(offsets, {},
                                   [&](int64_t at) { return std::fmax(input[at], -INFINITY); });
}

void Compute(const Pool& spec, std::span<Numbers> operands) {
  const int64_t channels = spec.input[1];
  Numbers& made = operands.back();
  std::vector<int64_t> offsets;
  for (int64_t position = 0; position < Count(spec.result) / channels; ++position) {
    const std::vector<Tap> taps = TapsOf(spec, std::array{1, 1, 1}, position);
    for (int64_t channel = 0; channel < channels; ++channel) {
      offsets.clear();
      for (const Tap& tap : taps) offsets.push_back((tap.pixel * channels) + channel);
      if (!spec.averages) offsets = {Peak(operands[spec.is_gradient ? 1 : 0], offsets)};
      const int64_t pooled = (position * channels) + channel;
      const auto count = static_cast<double>(offsets.size());
      for (const int64_t at : offsets) {
        made[spec.is_gradient ? at : pooled] +=
            spec.is_gradient ? operands[0][pooled] / count : operands[0][at];
      }
      if (!spec.is_gradient) made[pooled] /= count;
    }
  }
}

DType DTypeOf(const RoutineSpec& spec) {
  return std::visit([](const auto& kind) { return kind.dtype; }, spec);
}
std::vector<int64_t> SizesOf(const RoutineSpec& spec) {
  return std::visit([](const auto& kind) { return Sizes(kind); }, spec);
}

}  // namespace

absl::Status CheckRoutine(const RoutineSpec& spec) {
  const bool is_valid =
      IsFloating(DTypeOf(spec)) && std::visit([](const auto& kind) { return IsValid(kind); }, spec);
  return is_valid ? absl::OkStatus() : absl::InternalError("a library would refuse these sizes");
}

std::vector<Extent> ExtentsOf(const RoutineSpec& spec) {
  std::vector<Extent> extents;
  for (const int64_t size : SizesOf(spec)) extents.push_back({size * SizeOf(DTypeOf(spec))});
  if (const auto* gemm = std::get_if<Gemm>(&spec)) {
    extents[0].alignment = gemm->left.alignment;
    extents[1].alignment = gemm->right.alignment;
    extents.back().alignment = 256;  // What cuBLASLt assumes unless it is told.
  }
  return extents;
}

void RunRoutine(const RoutineSpec& spec, std::span<void* const> operands) {
  VisitAmong<Half, BFloat16, float, double>(DTypeOf(spec), [&]<typename T>() {
    std::vector<Numbers> numbers;
    for (const int64_t size : SizesOf(spec)) numbers.emplace_back(size);
    for (size_t i = 0; i + 1 < numbers.size(); ++i) {
      const T* const given = static_cast<const T*>(operands[i]);
      std::transform(given, given + numbers[i].size(), numbers[i].begin(),
                     [](T x) { return static_cast<Computed<T>>(x); });
    }
    std::visit([&](const auto& kind) { Compute(kind, numbers); }, spec);
    std::ranges::transform(numbers.back(), static_cast<T*>(operands.back()),
                           [](double x) { return T(static_cast<Computed<T>>(x)); });
  });
}

}  // namespace graphopt::gpu
