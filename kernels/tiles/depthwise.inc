// The loops of a DepthwiseRun and a DepthwiseSlide.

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
  const int64_t element = (pixel * run.result_step) + channel;
  Finish(sums, row, run.ending.At(channel, element), run.result + element, run.result_step);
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

// The filter stays in registers, and each column of the input is loaded once for the sums that it is in.
template <int kRows, int kStride, bool kRagged>
[[gnu::always_inline]] inline void SlideVector(const DepthwiseSlide& slide, int64_t channel) {
  const Row<1, kRagged> row(slide.channels - channel);
  Vector weights[kRows][3];
  Unrolled<kRows * 3>([&](int i) GRAPHOPT_INLINE { weights[i / 3][i % 3] = row.Load(slide.filter + (i * slide.channels) + channel, 0); });
  const float* rows[kRows];
  Unrolled<kRows>([&](int y) GRAPHOPT_INLINE { rows[y] = slide.input + slide.input_tap_rows[y] + channel; });
  const auto width = static_cast<uint64_t>(slide.input_pixels * slide.channels);
  int64_t at = -slide.pad_before * slide.channels;
  // Adds the next column to the sums that meet it with their first, second and last taps.
  auto take = [&](Vector* first, Vector* second, Vector* last) GRAPHOPT_INLINE {
    if (first != nullptr) *first = Vector{};
    if (static_cast<uint64_t>(at) < width) [[likely]] {
      Unrolled<kRows>([&](int y) GRAPHOPT_INLINE {
        const Vector value = row.Load(rows[y] + at, 0);
        if (first != nullptr) *first = MultiplyAdd(value, weights[y][0], *first);
        if (second != nullptr) *second = MultiplyAdd(value, weights[y][1], *second);
        if (last != nullptr) *last = MultiplyAdd(value, weights[y][2], *last);
      });
    }
    at += slide.channels;
  };
  Vector current;
  Vector next;
  take(&current, nullptr, nullptr);
  if (kStride == 1) take(&next, &current, nullptr);
  const Vector bias = slide.ending.bias != nullptr ? row.Load(slide.ending.bias + channel, 0) : -Vector{};
  const Vector limit = Splat(slide.ending.limit);
  float* result = slide.result + channel;
  for (int64_t left = slide.pixels; left > 0; --left, result += slide.result_step) {
    Vector sum = current;
    if constexpr (kStride == 1) {
      current = next;
      take(&next, &current, &sum);
    } else {
      take(nullptr, &sum, nullptr);
      take(&current, nullptr, &sum);
    }
    sum += bias;
    row.Store(result, 0, slide.ending.clamps ? Clamp(sum, limit) : sum);
  }
}

template <int kRows, int kStride>
void Slide(const DepthwiseSlide slide) {
  int64_t channel = 0;
  for (; channel + kLanes <= slide.channels; channel += kLanes) SlideVector<kRows, kStride, false>(slide, channel);
  if (channel < slide.channels) SlideVector<kRows, kStride, true>(slide, channel);
}

void SlideDepthwise(const DepthwiseSlide& slide) {
  constexpr void (*kByShape[3][2])(DepthwiseSlide) = {{Slide<1, 1>, Slide<1, 2>}, {Slide<2, 1>, Slide<2, 2>}, {Slide<3, 1>, Slide<3, 2>}};
  kByShape[slide.tap_rows - 1][slide.stride - 1](slide);
}
