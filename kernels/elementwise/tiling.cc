#include "kernels/elementwise/tiling.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace graphopt {
namespace {

// An innermost axis of this size pays for a tile's overhead, so no input is copied for longer ones.
constexpr int64_t kLongAxis = 256;
// Shorter runs are faster read element by element.
constexpr int64_t kShortestRun = 8;

}  // namespace

BroadcastAxes CollapseAxes(const Dims& output, std::span<const BroadcastInput> inputs) {
  BroadcastAxes axes{.strides = std::vector<Dims>(inputs.size())};
  Dims sizes(inputs.size(), 1);  // Of each input, along the axes done so far.
  Dims strides(inputs.size());
  for (size_t back = 1; back <= output.size(); ++back) {
    const int64_t size = output[output.size() - back];
    if (size == 1) continue;
    bool joins = !axes.dims.empty();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Dims& dims = inputs[i].dims;
      const bool repeats = back > dims.size() || dims[dims.size() - back] == 1;
      joins = joins && repeats == (strides[i] == 0);
      strides[i] = repeats ? 0 : std::exchange(sizes[i], sizes[i] * size);
    }
    if (joins) {
      axes.dims.front() *= size;
      continue;
    }
    axes.dims.insert(axes.dims.begin(), size);
    for (size_t i = 0; i < inputs.size(); ++i) {
      axes.strides[i].insert(axes.strides[i].begin(), strides[i]);
    }
  }
  if (axes.dims.empty()) return {{1}, std::vector<Dims>(inputs.size(), {0})};
  return axes;
}

int64_t OffsetOf(int64_t index, const Dims& dims, const Dims& strides) {
  int64_t offset = 0;
  for (size_t axis = dims.size(); axis > 1; --axis) {
    offset += index % dims[axis - 1] * strides[axis - 1];
    index /= dims[axis - 1];
  }
  return dims.empty() ? 0 : offset + (index * strides[0]);
}

Tiling::Tiling(const Dims& output, std::span<const BroadcastInput> inputs, int64_t largest_tile) {
  const BroadcastAxes axes = CollapseAxes(output, inputs);
  size_t row_axis = axes.dims.size() - 1;
  while (row_axis > 0 && axes.dims.back() < kLongAxis &&
         row_size_ * axes.dims[row_axis] <= largest_tile) {
    row_size_ *= axes.dims[row_axis--];
  }
  outer_dims_.assign(axes.dims.begin(), axes.dims.begin() + row_axis);
  rows_ = axes.dims[row_axis];
  rows_per_tile_ = std::min(rows_, largest_tile / row_size_);
  const int64_t rows_for_whole_chunks = kChunk / std::gcd<int64_t>(kChunk, row_size_);
  if (rows_per_tile_ < rows_ && rows_per_tile_ > rows_for_whole_chunks) {
    rows_per_tile_ -= rows_per_tile_ % rows_for_whole_chunks;
  }
  tiles_per_outer_ = (rows_ + rows_per_tile_ - 1) / rows_per_tile_;
  count_ = ElementCount(outer_dims_) * tiles_per_outer_;

  Dims tile_dims(axes.dims.begin() + row_axis, axes.dims.end());
  tile_dims.front() = rows_per_tile_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Dims& strides = axes.strides[i];
    Pattern pattern = PatternOf(tile_dims, Dims(strides.begin() + row_axis, strides.end()));
    pattern.strides.assign(strides.begin(), strides.begin() + row_axis + 1);
    pattern.lane_bytes = inputs[i].lane_bytes;
    patterns_.push_back(std::move(pattern));
  }
}

Tiling::Pattern Tiling::PatternOf(Dims tile_dims, Dims tile_strides) {
  Pattern pattern{.repeats = tile_strides.back() == 0};
  Dims dims = tile_dims;
  while (!dims.empty() &&
         (dims.back() == 1 || (tile_strides[dims.size() - 1] == 0) == pattern.repeats)) {
    pattern.run_size *= dims.back();
    dims.pop_back();
  }
  if (dims.empty()) return pattern;
  if (pattern.run_size < kShortestRun) {
    pattern.run_size = 1;
    dims = std::move(tile_dims);
  }
  pattern.run_starts.resize(ElementCount(dims));
  for (size_t run = 0; run < pattern.run_starts.size(); ++run) {
    pattern.run_starts[run] = OffsetOf(run, dims, tile_strides);
  }
  return pattern;
}

Tiling::Tile Tiling::TileOf(int64_t outer, int64_t row) const {
  return {.offset = ((outer * rows_) + row) * row_size_,
          .size = std::min(rows_per_tile_, rows_ - row) * row_size_,
          .outer = outer,
          .row = row};
}

Tiling::Tile Tiling::At(int64_t index) const {
  if (index == 0) return TileOf(0, 0);  // Spares small tensors the division.
  return TileOf(index / tiles_per_outer_, index % tiles_per_outer_ * rows_per_tile_);
}

Tiling::Tile Tiling::After(const Tile& tile) const {
  const int64_t row = tile.row + rows_per_tile_;
  return row < rows_ ? TileOf(tile.outer, row) : TileOf(tile.outer + 1, 0);
}

template <typename T>
void Tiling::Expand(const Pattern& pattern, const std::byte* source, int64_t size, void* buffer) {
  auto load = [source](int64_t index) {
    T element;
    std::memcpy(&element, source + (index * sizeof(T)), sizeof(T));
    return element;
  };
  T* lanes = static_cast<T*>(buffer);
  const uint16_t* starts = pattern.run_starts.data();
  const int64_t run_size = pattern.run_size;
  if (pattern.run_starts.empty()) {
    std::fill_n(lanes, kChunk, load(0));
  } else if (run_size == 1) {
    for (int64_t i = 0; i < size; ++i) lanes[i] = load(starts[i]);
  } else if (pattern.repeats) {
    for (const T* end = lanes + size; lanes < end; lanes += run_size) {
      const T element = load(*starts++);
      // Whole vectors only: the last one overlaps.
      for (int64_t i = 0; i < run_size; i += kShortestRun) {
        std::fill_n(lanes + std::min(i, run_size - kShortestRun), kShortestRun, element);
      }
    }
  } else {
    for (const T* end = lanes + size; lanes < end; lanes += run_size) {
      std::memcpy(lanes, source + (*starts++ * sizeof(T)), run_size * sizeof(T));
    }
  }
}

Stream Tiling::Read(int input, const void* data, const Tile& tile, Reader& reader) const {
  const Pattern& pattern = patterns_[input];
  const int64_t offset =
      OffsetOf(tile.outer, outer_dims_, pattern.strides) + (tile.row * pattern.strides.back());
  const std::byte* source = static_cast<const std::byte*>(data) + (offset * pattern.lane_bytes);
  const bool is_one_run = pattern.run_starts.empty();
  if (is_one_run && !pattern.repeats) return {source, kChunk};
  if (source != reader.source || tile.size > reader.size) {
    const auto expand = pattern.lane_bytes == 1   ? Expand<uint8_t>
                        : pattern.lane_bytes == 2 ? Expand<uint16_t>
                        : pattern.lane_bytes == 4 ? Expand<uint32_t>
                                                  : Expand<uint64_t>;
    expand(pattern, source, tile.size, reader.buffer);
    reader.source = source;
    reader.size = tile.size;
  }
  return {reader.buffer, is_one_run ? 0 : kChunk};
}

}  // namespace graphopt
