// The loops of Dots.

constexpr int kDotColumns = 4;
constexpr int kDotRows = kLanes == 16 ? 4 : 3;  // What the registers hold.

// Each four lanes get the sums of the two pairs that `a` has there, then those of `b`.
template <int... kLane>
[[gnu::always_inline]] inline Vector PairSums(Vector a, Vector b, std::integer_sequence<int, kLane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, ((kLane & ~3) + ((kLane & 2) / 2 * kLanes) + (2 * (kLane & 1)))...) +
         __builtin_shufflevector(a, b, ((kLane & ~3) + ((kLane & 2) / 2 * kLanes) + (2 * (kLane & 1)) + 1)...);
}

[[gnu::always_inline]] inline __m128 SumOfEach(const Vector (&vectors)[kDotColumns]) {
  constexpr auto kAll = std::make_integer_sequence<int, kLanes>();
  const Vector sums = PairSums(PairSums(vectors[0], vectors[1], kAll), PairSums(vectors[2], vectors[3], kAll), kAll);
  __m128 quarters[kLanes / 4];
  __builtin_memcpy(quarters, &sums, sizeof(sums));
  Unrolled<(kLanes / 4) - 1>([&](int i) GRAPHOPT_INLINE { quarters[0] += quarters[i + 1]; });
  return quarters[0];
}

// Past the last column, a tile takes that one again.
template <int kRows>
void DotRows(const Dots dots, int64_t top) {
  const Row<1, false> whole(kLanes);
  const Row<1, true> rest(dots.depth % kLanes);
  const float* const a = dots.a + (top * dots.a_row);
  for (int64_t left = 0; left < dots.columns; left += kDotColumns) {
    int64_t column[kDotColumns];
    Unrolled<kDotColumns>([&](int c) GRAPHOPT_INLINE { column[c] = std::min(left + c, dots.columns - 1); });
    Vector sums[kRows][kDotColumns];
    Unrolled<kRows * kDotColumns>([&](int i) GRAPHOPT_INLINE { sums[i / kDotColumns][i % kDotColumns] = Vector{}; });
    auto step = [&](const auto& row, int64_t at) GRAPHOPT_INLINE {
      Vector factors[kRows];
      Unrolled<kRows>([&](int r) GRAPHOPT_INLINE { factors[r] = row.Load(a + (r * dots.a_row) + at, 0); });
      Unrolled<kDotColumns>([&](int c) GRAPHOPT_INLINE {
        const Vector other = row.Load(dots.b + (column[c] * dots.b_column) + at, 0);
        Unrolled<kRows>([&](int r) GRAPHOPT_INLINE { sums[r][c] = MultiplyAdd(factors[r], other, sums[r][c]); });
      });
    };
    int64_t at = 0;
    for (; at + kLanes <= dots.depth; at += kLanes) step(whole, at);
    if (at < dots.depth) step(rest, at);
    Unrolled<kRows>([&](int r) GRAPHOPT_INLINE {
      const __m128 totals = SumOfEach(sums[r]);
      float* const c_row = dots.c + ((top + r) * dots.c_row);
      Unrolled<kDotColumns>([&](int c) GRAPHOPT_INLINE { c_row[column[c] * dots.c_column] = totals[c]; });
    });
  }
}

void MultiplyDots(const Dots& dots) {
  constexpr void (*kByRows[])(Dots, int64_t) = {nullptr, DotRows<1>, DotRows<2>, DotRows<3>, DotRows<kDotRows>};
  for (int64_t top = 0; top < dots.rows; top += kDotRows) kByRows[std::min<int64_t>(dots.rows - top, kDotRows)](dots, top);
}
