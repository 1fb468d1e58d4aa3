#include "kernels/state/philox.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <type_traits>

#include "graph/status_macros.h"
#include "kernels/cpu/loops.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

constexpr int kBlockWords = Philox::kBlockWords;

// The words that one number takes, and the numbers that one block gives.
template <typename T>
constexpr int kWordsOf = sizeof(T) == 8 ? 2 : 1;
template <typename T>
constexpr int kPerBlock = kBlockWords / kWordsOf<T>;

[[gnu::flatten]] void WriteBlocks(Philox start, int64_t blocks, uint32_t* words) {
  for (int64_t i = 0; i < blocks; ++i) {
    const auto block = start.Skip(i).Block();
#pragma GCC unroll 4
    for (int word = 0; word < kBlockWords; ++word) words[(i * kBlockWords) + word] = block[word];
  }
}

// The low bits become the fraction of a number in [1, 2), from which 1 is taken.
template <typename T>
T Uniform(const uint32_t* words) {
  if constexpr (std::is_same_v<T, double>) {
    const uint64_t fraction = (uint64_t{words[0] & 0xfffff} << 32) | words[1];
    return std::bit_cast<double>(std::bit_cast<uint64_t>(1.0) | fraction) - 1;
  } else {
    constexpr int kBits = std::is_same_v<T, float> ? 23 : (std::is_same_v<T, Half> ? 10 : 7);
    return T(static_cast<float>(static_cast<int32_t>(words[0] % (1 << kBits))) / (1 << kBits));
  }
}

// Two normal numbers from the words of two uniform ones, by Box and Muller.
template <typename T>
std::array<T, 2> NormalPair(const uint32_t* words) {
  const T radius = std::sqrt(-2 * std::log(std::max(Uniform<T>(words), static_cast<T>(1e-7))));
  const auto angle = static_cast<T>(2 * std::numbers::pi * Uniform<T>(words + kWordsOf<T>));
  return {std::sin(angle) * radius, std::cos(angle) * radius};
}

// These make `count` numbers. `words` has whole blocks.

template <typename T>
void ToUniform(const uint32_t* words, T* numbers, int64_t count) {
  for (int64_t i = 0; i < count; ++i) numbers[i] = Uniform<T>(words + (i * kWordsOf<T>));
}

template <typename T>
void ToNormal(const uint32_t* words, T* numbers, int64_t count) {
  for (int64_t i = 0; i < count; i += 2) {
    const auto pair = NormalPair<Computed<T>>(words + (i * kWordsOf<T>));
    numbers[i] = T(pair[0]);
    if (i + 1 < count) numbers[i + 1] = T(pair[1]);
  }
}

template <typename T>
void ToBits(const uint32_t* words, T* numbers, int64_t count) {
  std::memcpy(numbers, words, count * sizeof(T));
}

// `cost` is for one number.
template <typename T, auto convert, int cost>
void FillFromBlocks(Philox start, void* numbers, int64_t count, ThreadPool& pool) {
  constexpr int64_t kChunk = 64 * kPerBlock<T>;
  pool.ParallelFor(CeilDiv(count, kChunk), kChunk * cost, [&](int64_t begin, int64_t end) {
    uint32_t words[kChunk * kWordsOf<T>];
    for (int64_t first = begin * kChunk; first < end * kChunk; first += kChunk) {
      const int64_t length = std::min(kChunk, count - first);
      WriteBlocks(start.Skip(first / kPerBlock<T>), CeilDiv(length, kPerBlock<T>), words);
      convert(words, static_cast<T*>(numbers) + first, length);
    }
  });
}

template <typename T>
void DrawTruncated(PhiloxReader reader, T* numbers, int64_t count) {
  for (int64_t done = 0; done < count;) {
    uint32_t words[2 * kWordsOf<T>];
    for (uint32_t& word : words) word = reader.Word();
    for (const auto number : NormalPair<Computed<T>>(words)) {
      if (std::abs(number) < 2 && done < count) numbers[done++] = T(number);
    }
  }
}

// Draws may be rejected, so each group of numbers has a stretch of the stream to itself.
template <typename T>
void FillTruncated(Philox start, void* numbers, int64_t count, ThreadPool& pool) {
  constexpr int64_t kGroup = kPerBlock<T>;
  constexpr int64_t kBlocksPerNumber = 64;
  pool.ParallelFor(CeilDiv(count, kGroup), 200, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * kGroup; first < end * kGroup; first += kGroup) {
      DrawTruncated(PhiloxReader(start.Skip(first * kBlocksPerNumber)),
                    static_cast<T*>(numbers) + first, std::min(kGroup, count - first));
    }
  });
}

}  // namespace

std::array<uint32_t, kBlockWords> Philox::Block() const {
  auto lower = [](uint64_t bits) { return static_cast<uint32_t>(bits); };
  auto upper = [](uint64_t bits) { return static_cast<uint32_t>(bits >> 32); };
  std::array<uint32_t, kBlockWords> words = {lower(low), upper(low), lower(high), upper(high)};
#pragma GCC unroll 10
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * words[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * words[2];
    words = {upper(second) ^ words[1] ^ (lower(key) + (round * 0x9E3779B9)), lower(second),
             upper(first) ^ words[3] ^ (upper(key) + (round * 0xBB67AE85)), lower(first)};
  }
  return words;
}

absl::Status CheckIsPhilox(int64_t algorithm) {
  constexpr int kAnyAlgorithm = 3;
  if (algorithm == kPhiloxAlgorithm || algorithm == kAnyAlgorithm) return absl::OkStatus();
  return Invalid("alg must be 1 (Philox) or 3 (any), but is ", algorithm);
}

uint32_t PhiloxReader::Word() {
  if (used_ == kBlockWords) {
    block_ = next_.Block();
    next_ = next_.Skip(1);
    used_ = 0;
  }
  return block_[used_++];
}

double PhiloxReader::UniformDouble() {
  const uint32_t words[] = {Word(), Word()};
  return Uniform<double>(words);
}

absl::StatusOr<RandomFill> FindRandomFill(Distribution distribution, DType dtype) {
  RandomFill fill = nullptr;
  VisitAmong<Half, BFloat16, float, double>(dtype, [&]<typename T>() {
    if (distribution == Distribution::kUniform) fill = FillFromBlocks<T, ToUniform<T>, 4>;
    if (distribution == Distribution::kNormal) fill = FillFromBlocks<T, ToNormal<T>, 30>;
    if (distribution == Distribution::kTruncatedNormal) fill = FillTruncated<T>;
  });
  if (distribution == Distribution::kBits && IsInteger(dtype)) {
    if (SizeOf(dtype) == 4) fill = FillFromBlocks<uint32_t, ToBits<uint32_t>, 4>;
    if (SizeOf(dtype) == 8) fill = FillFromBlocks<uint64_t, ToBits<uint64_t>, 8>;
  }
  if (fill != nullptr) return fill;
  return NoKernelFor(dtype);
}

absl::Status ConfineIntegers(DType dtype, const void* minval, const void* maxval, void* numbers,
                             int64_t count) {
  absl::Status status;
  const bool known = VisitAmong<int32_t, int64_t>(dtype, [&]<typename T>() {
    using Bits = std::make_unsigned_t<T>;
    const T low = *static_cast<const T*>(minval);
    const T high = *static_cast<const T*>(maxval);
    if (low >= high) {
      status = Invalid("minval ", low, " must be below maxval ", high);
      return;
    }
    const Bits range = static_cast<Bits>(high) - static_cast<Bits>(low);
    for (Bits& number : std::span(static_cast<Bits*>(numbers), count)) {
      number = static_cast<Bits>(low) + (number % range);
    }
  });
  return known ? status : NoKernelFor(dtype);
}

}  // namespace graphopt
