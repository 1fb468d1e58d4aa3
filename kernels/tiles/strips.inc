// The loops of a Strip.

// Multiplies `count` tiles of `kRows` rows each, from row `first` on.
template <int kRows, int kCount, bool kRagged>
void MultiplyTiles(const Strip& strip, int64_t first, int64_t count) {
  // A small tile keeps several sums for each element, or each step would wait for the last.
  constexpr int kSets = kRows * kCount <= 2 ? 4 : (kRows * kCount <= 6 ? 2 : 1);
  constexpr int kLinesPerRow = ((kCount * kLanes) + 15) / 16;
  const Row<kCount, kRagged> row(strip.columns);
  const int64_t a_step = strip.a_step;
  const int64_t b_row = strip.b_row;
  const auto* upcoming = reinterpret_cast<const char*>(strip.upcoming != nullptr ? strip.upcoming : strip.b);
  const int64_t fetch_step = strip.upcoming != nullptr ? std::min<int64_t>((64 * kLinesPerRow + count - 1) / count, 64) : 0;
  for (int64_t top = first; top < first + (count * kRows); top += kRows) {
    const float* a[kRows];
    if (strip.row_offsets != nullptr) {
      Unrolled<kRows>([&](int r) GRAPHOPT_INLINE { a[r] = strip.a + strip.row_offsets[top + r]; });
    } else {
      Unrolled<kRows>([&](int r) GRAPHOPT_INLINE { a[r] = Opaque(r == 0 ? strip.a + (top * strip.a_row) : a[r - 1] + strip.a_row); });
    }
    float* const c = strip.c + (top * strip.c_row);
    Vector sums[kSets][kRows][kCount];
    Unrolled<kSets * kRows * kCount>([&](int i) GRAPHOPT_INLINE { sums[i / (kRows * kCount)][i / kCount % kRows][i % kCount] = Vector{}; });
    if (strip.accumulates) {
      ForEachSum(sums[0], c, strip.c_row, [&](Vector& sum, const float* start, int v) GRAPHOPT_INLINE { sum = row.Load(start, v); });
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
