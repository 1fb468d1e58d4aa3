// The transforms of Winograd's form, for squares of `kSide` results a side. Points are in the order
// 0, each positive one before its negative, infinity.

template <int kSide>
[[gnu::always_inline]] inline void ToPoints(const Vector (&d)[kSide + 2], Vector (&points)[kSide + 2]) {
  if constexpr (kSide == 2) {
    points[0] = d[2] - d[0];
    points[1] = d[2] + d[1];
    points[2] = d[2] - d[1];
    points[3] = d[3] - d[1];
  } else {
    constexpr float kNear2 = kWinogradNear * kWinogradNear;
    constexpr float kFar2 = kWinogradFar * kWinogradFar;
    Unrolled<2>([&](int i) GRAPHOPT_INLINE {
      points[5 * i] = MultiplyAdd(Splat(kNear2 * kFar2), d[i], MultiplyAdd(Splat(-kNear2 - kFar2), d[i + 2], d[i + 4]));
      const Vector other = Splat(i == 0 ? -kFar2 : -kNear2);
      const Vector even = MultiplyAdd(other, d[2], d[4]);
      const Vector odd = MultiplyAdd(other, d[1], d[3]);
      const float point = i == 0 ? kWinogradNear : kWinogradFar;
      points[1 + (2 * i)] = MultiplyAdd(Splat(point), odd, even);
      points[2 + (2 * i)] = MultiplyAdd(Splat(-point), odd, even);
    });
  }
}

template <int kSide>
[[gnu::always_inline]] inline void FromPoints(const Vector (&m)[kSide + 2], Vector (&results)[kSide]) {
  const Vector even = m[1] + m[2];
  const Vector odd = m[1] - m[2];
  if constexpr (kSide == 2) {
    results[0] = m[0] + even;
    results[1] = odd + m[3];
  } else {
    constexpr float kNear = kWinogradNear;
    constexpr float kFar = kWinogradFar;
    const Vector far_even = m[3] + m[4];
    const Vector far_odd = m[3] - m[4];
    results[0] = m[0] + even + far_even;
    results[1] = MultiplyAdd(Splat(kNear), odd, Splat(kFar) * far_odd);
    results[2] = MultiplyAdd(Splat(kNear * kNear), even, Splat(kFar * kFar) * far_even);
    results[3] = MultiplyAdd(Splat(kNear * kNear * kNear), odd, MultiplyAdd(Splat(kFar * kFar * kFar), far_odd, m[5]));
  }
}

template <int kSide, bool kRagged>
[[gnu::always_inline]] inline void TransformInputVector(const WinogradInput& square, int64_t channel) {
  constexpr int kPoints = kSide + 2;
  const Row<1, kRagged> row(square.channels - channel);
  Vector across[kPoints][kPoints];
  Vector line[kPoints];
  Unrolled<kPoints>([&](int y) GRAPHOPT_INLINE {
    Unrolled<kPoints>([&](int x) GRAPHOPT_INLINE { line[x] = row.Load(square.pixels[(y * kPoints) + x] + channel, 0); });
    ToPoints<kSide>(line, across[y]);
  });
  Unrolled<kPoints>([&](int x) GRAPHOPT_INLINE {
    Vector points[kPoints];
    Unrolled<kPoints>([&](int y) GRAPHOPT_INLINE { line[y] = across[y][x]; });
    ToPoints<kSide>(line, points);
    Unrolled<kPoints>([&](int y) GRAPHOPT_INLINE {
      row.Store(square.points + (((y * kPoints) + x) * square.point_stride) + channel, 0, points[y]);
    });
  });
}

template <int kSide>
void TransformInput(const WinogradInput& given) {
  const WinogradInput square = given;  // No store can change a copy.
  int64_t channel = 0;
  for (; channel + kLanes <= square.channels; channel += kLanes) TransformInputVector<kSide, false>(square, channel);
  if (channel < square.channels) TransformInputVector<kSide, true>(square, channel);
}

// Returns zeros, or NaN where a sum is not finite.
template <int kSide, bool kRagged>
[[gnu::always_inline]] inline Vector TransformOutputVector(const WinogradOutput& square, int64_t channel) {
  constexpr int kPoints = kSide + 2;
  const Row<1, kRagged> row(square.channels - channel);
  Vector across[kPoints][kSide];
  Vector line[kPoints];
  Unrolled<kPoints>([&](int y) GRAPHOPT_INLINE {
    Unrolled<kPoints>([&](int x) GRAPHOPT_INLINE {
      line[x] = row.Load(square.points + (((y * kPoints) + x) * square.point_stride) + channel, 0);
    });
    FromPoints<kSide>(line, across[y]);
  });
  Vector total{};
  Unrolled<kSide>([&](int x) GRAPHOPT_INLINE {
    if (x >= square.columns) return;
    Vector results[kSide];
    Unrolled<kPoints>([&](int y) GRAPHOPT_INLINE { line[y] = across[y][x]; });
    FromPoints<kSide>(line, results);
    Unrolled<kSide>([&](int y) GRAPHOPT_INLINE {
      if (y >= square.rows) return;
      total += results[y];
      Vector sum[1][1] = {{results[y]}};
      const int64_t element = (y * square.result_row) + (x * square.result_column) + channel;
      Finish(sum, row, square.ending.At(channel, element), square.result + element, 0);
    });
  });
  return total * Vector{};
}

template <int kSide>
bool TransformOutput(const WinogradOutput& given) {
  const WinogradOutput square = given;
  Vector zeros{};
  int64_t channel = 0;
  for (; channel + kLanes <= square.channels; channel += kLanes) zeros += TransformOutputVector<kSide, false>(square, channel);
  if (channel < square.channels) zeros += TransformOutputVector<kSide, true>(square, channel);
  return SumOfEach({zeros, zeros, zeros, zeros})[0] == 0;
}
