#include "kernels/state/slices.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>

#include "absl/strings/str_join.h"
#include "graph/status_macros.h"
#include "kernels/cpu/rows.h"

namespace graphopt {
namespace {

absl::StatusOr<Dims> IndexValues(const Tensor& indices) {
  if (!IsIndex(indices.dtype())) return Invalid("indices must be i32 or i64, but are ", indices);
  return indices.Integers();
}

// Slices of the shape `slice`, one for each element of a tensor of the shape `outer`.
absl::StatusOr<Slices> ArrangeSlices(std::span<const int64_t> outer,
                                     std::span<const int64_t> slice) {
  RETURN_IF_ERROR(CheckedByteSize(DType::kInt64, outer).status());
  Slices slices{.starts = std::vector<int64_t>(ElementCount(outer)),
                .length = ElementCount(slice),
                .dims = Dims(outer.begin(), outer.end())};
  slices.dims.insert(slices.dims.end(), slice.begin(), slice.end());
  return slices;
}

// The row-major position of `place` in the leading axes of `dims`, or Slices::kSkipped.
int64_t PositionOf(std::span<const int64_t> place, const Dims& dims) {
  int64_t position = 0;
  for (size_t axis = 0; axis < place.size(); ++axis) {
    if (place[axis] < 0 || place[axis] >= dims[axis]) return Slices::kSkipped;
    position = (position * dims[axis]) + place[axis];
  }
  return position;
}

}  // namespace

absl::StatusOr<Slices> SlicesOfRows(const Dims& params, const Tensor& indices, int64_t batch_dims) {
  if (batch_dims < 0 || batch_dims > indices.rank() || batch_dims >= std::ssize(params) ||
      !std::equal(params.begin(), params.begin() + batch_dims, indices.dims().begin())) {
    return Invalid("indices ", indices, " with ", batch_dims,
                   " batch axes cannot name rows of a variable of shape [",
                   absl::StrJoin(params, ","), "]");
  }
  ASSIGN_OR_RETURN(const Dims rows, IndexValues(indices));
  ASSIGN_OR_RETURN(Slices slices,
                   ArrangeSlices(indices.dims(), std::span(params).subspan(batch_dims + 1)));
  const int64_t limit = params[batch_dims];
  const int64_t per_batch = ElementCount(std::span(indices.dims()).subspan(batch_dims));
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] < 0 || rows[i] >= limit) {
      return Invalid("indices[", i, "] = ", rows[i], " is not in [0, ", limit, ")");
    }
    slices.starts[i] = ((i / per_batch * limit) + rows[i]) * slices.length;
  }
  return slices;
}

absl::StatusOr<Slices> SlicesOfPlaces(const Dims& params, const Tensor& indices, bool skip_bad) {
  if (params.empty() || indices.rank() == 0 || indices.dims().back() > std::ssize(params)) {
    return Invalid("indices ", indices, " cannot name places in a variable of shape [",
                   absl::StrJoin(params, ","), "]");
  }
  const int64_t depth = indices.dims().back();
  ASSIGN_OR_RETURN(const Dims values, IndexValues(indices));
  ASSIGN_OR_RETURN(Slices slices, ArrangeSlices(std::span(indices.dims()).first(indices.rank() - 1),
                                                std::span(params).subspan(depth)));
  for (int64_t i = 0; i < std::ssize(slices.starts); ++i) {
    const auto place = std::span(values).subspan(i * depth, depth);
    const int64_t position = PositionOf(place, params);
    if (position == Slices::kSkipped && !skip_bad) {
      return Invalid("indices[", i, "] = [", absl::StrJoin(place, ", "),
                     "] does not index into shape [", absl::StrJoin(params, ","), "]");
    }
    slices.starts[i] = position == Slices::kSkipped ? position : position * slices.length;
  }
  return slices;
}

absl::StatusOr<Tensor> GatherSlices(const Tensor& params, const Slices& slices, ThreadPool& pool) {
  ASSIGN_OR_RETURN(Tensor result, Tensor::Allocate(params.dtype(), slices.dims));
  const auto size = static_cast<int64_t>(SizeOf(params.dtype()));
  const int64_t slice_bytes = slices.length * size;
  pool.ParallelFor(std::ssize(slices.starts), 16 + (slice_bytes / 8),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t i = begin; i < end; ++i) {
                       CopyRow(params.dtype(), params.data<char>() + (slices.starts[i] * size),
                               result.data<char>() + (i * slice_bytes), slices.length);
                     }
                   });
  return result;
}

}  // namespace graphopt
