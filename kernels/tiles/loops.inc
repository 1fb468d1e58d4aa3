// The loops of tiles.h. Each file that includes this has defined, for one instruction set: Vector,
// Mask, kLanes, kVectors (across a tile), MaskOf, LoadFirst, StoreFirst, Splat, MultiplyAdd and Clamp.

// The vectors along a row of a tile. With `kRagged`, the last one is cut short.
template <int kCount, bool kRagged>
struct Row {
  explicit Row(int64_t columns) : mask(MaskOf(static_cast<int>(columns) - ((kCount - 1) * kLanes))) {}

  [[gnu::always_inline]] Vector Load(const float* row, int index) const {
    if (kRagged && index == kCount - 1) return LoadFirst(row + (index * kLanes), mask);
    Vector value;
    __builtin_memcpy(&value, row + (index * kLanes), sizeof(value));
    return value;
  }

  [[gnu::always_inline]] void Store(float* row, int index, Vector value) const {
    if (kRagged && index == kCount - 1) return StoreFirst(row + (index * kLanes), mask, value);
    __builtin_memcpy(row + (index * kLanes), &value, sizeof(value));
  }

  Mask mask;
};

// Calls `body(i)` for each i below the count, with no loop left, so that arrays become registers.
template <int kCount, typename Body>
[[gnu::always_inline]] inline void Unrolled(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < kCount; ++i) body(i);
}

#define GRAPHOPT_INLINE __attribute__((always_inline))

// `ending` and `result` are for the tile's first row and column.
template <int kRows, int kCount, bool kRagged>
[[gnu::always_inline]] inline void Finish(Vector (&sums)[kRows][kCount], const Row<kCount, kRagged>& row,
                                          const TileEnding ending, float* result, int64_t stride) {
  auto each = [&](const auto& body) GRAPHOPT_INLINE {
    Unrolled<kRows * kCount>([&](int i) GRAPHOPT_INLINE { body(sums[i / kCount][i % kCount], i / kCount, i % kCount); });
  };
  if (ending.bias != nullptr) {
    each([&](Vector& sum, int /*r*/, int v) GRAPHOPT_INLINE { sum += row.Load(ending.bias, v); });
  }
  if (ending.residual != nullptr) {
    each([&](Vector& sum, int r, int v) GRAPHOPT_INLINE { sum += row.Load(ending.residual + (r * stride), v); });
  }
  if (ending.clamps) {
    // Adding 0 turns a -0 into 0, as Relu does.
    const Vector limit = Splat(ending.limit);
    each([&](Vector& sum, int /*r*/, int /*v*/) GRAPHOPT_INLINE { sum = Clamp(sum, limit) + Vector{}; });
  }
  each([&](Vector& sum, int r, int v) GRAPHOPT_INLINE { row.Store(result + (r * stride), v, sum); });
}

// Multiplies `count` tiles of `kRows` rows each, from row `first` on.
template <int kRows, int kCount, bool kRagged>
void MultiplyTiles(const Strip& strip, int64_t first, int64_t count) {
  // A small tile keeps several sums for each element, or each step would wait for the last.
  constexpr int kSets = kRows * kCount <= 2 ? 4 : (kRows * kCount <= 4 ? 2 : 1);
  constexpr int kLinesPerRow = ((kCount * kLanes) + 15) / 16;
  const Row<kCount, kRagged> row(strip.columns);
  const int64_t a_step = strip.a_step;
  const int64_t b_row = strip.b_row;
  const auto* upcoming = reinterpret_cast<const char*>(strip.upcoming != nullptr ? strip.upcoming : strip.b);
  const int64_t fetch_step = strip.upcoming != nullptr ? std::min<int64_t>((64 * kLinesPerRow + count - 1) / count, 64) : 0;
  for (int64_t top = first; top < first + (count * kRows); top += kRows) {
    const float* a[kRows];
    Unrolled<kRows>([&](int r) GRAPHOPT_INLINE {
      a[r] = strip.a + (strip.row_offsets != nullptr ? strip.row_offsets[top + r] : (top + r) * strip.a_row);
    });
    float* const c = strip.c + (top * strip.c_row);
    Vector sums[kSets][kRows][kCount];
    Unrolled<kSets * kRows * kCount>([&](int i) GRAPHOPT_INLINE { sums[i / (kRows * kCount)][i / kCount % kRows][i % kCount] = Vector{}; });
    if (strip.accumulates) {
      Unrolled<kRows * kCount>([&](int i) GRAPHOPT_INLINE {
        sums[0][i / kCount][i % kCount] = row.Load(c + (i / kCount * strip.c_row), i % kCount);
      });
    }
    const float* b = strip.b;
    int64_t at = 0;
    auto step = [&](int set) GRAPHOPT_INLINE {
      Vector weights[kCount];
      Unrolled<kCount>([&](int v) GRAPHOPT_INLINE { weights[v] = row.Load(b, v); });
      Unrolled<kRows>([&](int r) GRAPHOPT_INLINE {
        const Vector factor = Splat(a[r][at]);
        Unrolled<kCount>([&](int v) GRAPHOPT_INLINE { sums[set][r][v] = MultiplyAdd(factor, weights[v], sums[set][r][v]); });
      });
      __builtin_prefetch(upcoming, 0, 2);
      upcoming += fetch_step;
      at += a_step;
      b += b_row;
    };
    for (int64_t tap = 0; tap < strip.taps; ++tap) {
      at = strip.tap_offsets != nullptr ? strip.tap_offsets[tap] : 0;
      int64_t left = strip.depth;
      for (; left >= kSets; left -= kSets) Unrolled<kSets>(step);
      for (; kSets > 1 && left > 0; --left) step(0);
    }
    Unrolled<(kSets - 1) * kRows * kCount>([&](int i) GRAPHOPT_INLINE {
      sums[0][i / kCount % kRows][i % kCount] += sums[1 + (i / (kRows * kCount))][i / kCount % kRows][i % kCount];
    });
    Finish(sums[0], row, strip.ending.At(0, top * strip.c_row), c, strip.c_row);
  }
}

template <int kCount, bool kRagged>
void MultiplyRows(const Strip& strip) {
  constexpr int kRows = TileKernels::kRows;
  constexpr void (*kByRows[])(const Strip&, int64_t, int64_t) = {
      nullptr, MultiplyTiles<1, kCount, kRagged>, MultiplyTiles<2, kCount, kRagged>, MultiplyTiles<3, kCount, kRagged>,
      MultiplyTiles<4, kCount, kRagged>, MultiplyTiles<5, kCount, kRagged>};
  int64_t whole = strip.rows / kRows;
  int64_t rest = strip.rows % kRows;
  // Two middling tiles are quicker than a whole one and a sliver.
  const bool evens_out = whole > 0 && (rest == 1 || rest == 2);
  if (evens_out) --whole;
  if (whole > 0) MultiplyTiles<kRows, kCount, kRagged>(strip, 0, whole);
  if (evens_out) {
    MultiplyTiles<4, kCount, kRagged>(strip, whole * kRows, 1);
    rest += kRows - 4;
  }
  if (rest > 0) kByRows[rest](strip, strip.rows - rest, 1);
}

template <int kCount = kVectors>
void Multiply(const Strip& strip) {
  if constexpr (kCount > 1) {
    if (strip.columns <= (kCount - 1) * kLanes) return Multiply<kCount - 1>(strip);
  }
  (strip.columns == kCount * kLanes ? MultiplyRows<kCount, false> : MultiplyRows<kCount, true>)(strip);
}

template <int kPixels, int kCount, bool kRagged>
[[gnu::always_inline]] inline void DepthwiseTile(const DepthwiseRun& run, int64_t pixel, int64_t channel) {
  const Row<kCount, kRagged> row(run.channels - channel);
  const float* const input = run.input + (pixel * run.input_step) + channel;
  Vector sums[kPixels][kCount];
  Unrolled<kPixels * kCount>([&](int i) GRAPHOPT_INLINE { sums[i / kCount][i % kCount] = Vector{}; });
  for (int64_t y = 0; y < run.tap_rows; ++y) {
    const float* under = input + (y * run.input_tap_row);
    const float* tap = run.filter + (y * run.filter_row) + channel;
    for (int64_t x = 0; x < run.tap_columns; ++x, under += run.input_tap_column, tap += run.channels) {
      Unrolled<kCount>([&](int v) GRAPHOPT_INLINE {
        const Vector weight = row.Load(tap, v);
        Unrolled<kPixels>([&](int p) GRAPHOPT_INLINE {
          sums[p][v] = MultiplyAdd(row.Load(under + (p * run.input_step), v), weight, sums[p][v]);
        });
      });
    }
  }
  const int64_t element = (pixel * run.channels) + channel;
  Finish(sums, row, run.ending.At(channel, element), run.result + element, run.channels);
}

template <int kPixels, int kCount>
void DepthwisePixels(const DepthwiseRun run, int64_t pixel) {
  int64_t channel = 0;
  for (; channel + (kCount * kLanes) <= run.channels; channel += kCount * kLanes) {
    DepthwiseTile<kPixels, kCount, false>(run, pixel, channel);
  }
  for (; channel + kLanes <= run.channels; channel += kLanes) DepthwiseTile<kPixels, 1, false>(run, pixel, channel);
  if (channel < run.channels) DepthwiseTile<kPixels, 1, true>(run, pixel, channel);
}

void Depthwise(const DepthwiseRun& run) {
  constexpr int kPixels = 4;
  int64_t pixel = 0;
  for (; pixel + kPixels <= run.pixels; pixel += kPixels) DepthwisePixels<kPixels, 2>(run, pixel);
  for (; pixel < run.pixels; ++pixel) DepthwisePixels<1, 6>(run, pixel);
}

#undef GRAPHOPT_INLINE
