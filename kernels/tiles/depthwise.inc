// The loops of a DepthwiseRun.

template <int kPixels, int kCount, bool kRagged>
[[gnu::always_inline]] inline void DepthwiseTile(const DepthwiseRun& run, int64_t pixel, int64_t channel) {
  const Row<kCount, kRagged> row(run.channels - channel);
  const float* const input = run.input + (pixel * run.input_step) + channel;
  Vector sums[kPixels][kCount];
  Unrolled<kPixels * kCount>([&](int i) GRAPHOPT_INLINE { sums[i / kCount][i % kCount] = Vector{}; });
  for (int64_t y = 0; y < run.tap_rows; ++y) {
    const float* under = input + run.input_tap_rows[y];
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
