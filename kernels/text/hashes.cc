#include "kernels/text/hashes.h"

#include <bit>
#include <cstring>
#include <utility>

namespace graphopt {
namespace {

using std::rotl;
using std::rotr;

static_assert(std::endian::native == std::endian::little);

// Up to eight bytes as a number.
uint64_t Word(std::string_view text, size_t start, size_t count = 8) {
  uint64_t word = 0;
  if (count > 0) std::memcpy(&word, text.data() + start, count);
  return word;
}

uint64_t FoldHighBits(uint64_t x) { return x ^ (x >> 47); }

// FarmHash's multipliers.
constexpr uint64_t kPrime0 = 0xc3a5c85c97cb3127;
constexpr uint64_t kPrime1 = 0xb492b66fbe98f273;
constexpr uint64_t kPrime2 = 0x9ae16a3b2f90404f;

struct WordPair {
  uint64_t low = 0, high = 0;
};

uint64_t Merge(WordPair pair, uint64_t factor) {
  const uint64_t mixed = FoldHighBits((pair.low ^ pair.high) * factor);
  return FoldHighBits((pair.high ^ mixed) * factor) * factor;
}

WordPair MixFourWords(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t salt) {
  return {rotr(a + b, 43) + rotr(c, 30) + d, a + rotr(b + salt, 18) + c};
}

uint64_t FingerprintUpTo16(std::string_view text) {
  const size_t size = text.size();
  const uint64_t factor = kPrime2 + (2 * size);
  if (size == 0) return kPrime2;
  if (size < 4) {
    const uint64_t front = Word(text, 0, 1) + (Word(text, size / 2, 1) << 8);
    const uint64_t back = size + (Word(text, size - 1, 1) << 2);
    return FoldHighBits((front * kPrime2) ^ (back * kPrime0)) * kPrime2;
  }
  if (size < 8) return Merge({size + (Word(text, 0, 4) << 3), Word(text, size - 4, 4)}, factor);
  const uint64_t front = Word(text, 0) + kPrime2;
  const uint64_t back = Word(text, size - 8);
  return Merge({(rotr(back, 37) * factor) + front, (rotr(front, 25) + back) * factor}, factor);
}

uint64_t FingerprintUpTo64(std::string_view text) {
  const size_t size = text.size();
  const uint64_t factor = kPrime2 + (2 * size);
  const uint64_t front = Word(text, 0) * (size <= 32 ? kPrime1 : kPrime2);
  const WordPair ends = MixFourWords(front, Word(text, 8), Word(text, size - 8) * factor,
                                     Word(text, size - 16) * kPrime2, kPrime2);
  const uint64_t hash = Merge(ends, factor);
  if (size <= 32) return hash;
  return Merge(MixFourWords(Word(text, 16) * factor, Word(text, 24),
                            (ends.low + Word(text, size - 32)) * factor,
                            (hash + Word(text, size - 24)) * factor, front),
               factor);
}

// What FarmHash carries from one block of 64 bytes to the next.
struct FarmState {
  static WordPair MixHalfBlock(std::string_view half, uint64_t seed0, uint64_t seed1) {
    const uint64_t first = seed0 + Word(half, 0);
    const uint64_t three = first + Word(half, 8) + Word(half, 16);
    const uint64_t last = Word(half, 24);
    return {three + last, rotr(seed1 + first + last, 21) + rotr(three, 44) + first};
  }

  void Absorb(std::string_view block, uint64_t factor, uint64_t weight) {
    x = (rotr(x + y + front.low + Word(block, 8), 37) * factor) ^ (back.high * weight);
    y = (rotr(y + front.high + Word(block, 48), 42) * factor) + (front.low * weight) +
        Word(block, 40);
    z = rotr(z + back.low, 33) * factor;
    front = MixHalfBlock(block, front.high * factor, x + back.low);
    back = MixHalfBlock(block.substr(32), z + back.high, y + Word(block, 16));
    std::swap(x, z);
  }

  uint64_t x, y, z;
  WordPair front, back;
};

uint64_t FingerprintOfBlocks(std::string_view text) {
  constexpr uint64_t kSeed = 81;
  constexpr uint64_t kFirstY = (kSeed * kPrime1) + 113;
  FarmState state{.x = (kSeed * kPrime2) + Word(text, 0),
                  .y = kFirstY,
                  .z = FoldHighBits((kFirstY * kPrime2) + 113) * kPrime2};
  for (size_t start = 0; start + 64 < text.size(); start += 64) {
    state.Absorb(text.substr(start), kPrime1, 1);
  }
  // The last block ends with the text, so it may overlap the one before.
  const uint64_t factor = kPrime1 + (2 * (state.z & 0xff));
  state.back.low += (text.size() - 1) % 64;
  state.front.low += state.back.low;
  state.back.low += state.front.low;
  state.Absorb(text.substr(text.size() - 64), factor, 9);
  const uint64_t lows = Merge({state.front.low, state.back.low}, factor);
  const uint64_t highs = Merge({state.front.high, state.back.high}, factor);
  return Merge({lows + (FoldHighBits(state.y) * kPrime0) + state.z, highs + state.x}, factor);
}

struct SipState {
  void Rounds(int count) {
    for (; count > 0; --count) {
      v0 += v1;
      v2 += v3;
      v1 = rotl(v1, 13) ^ v0;
      v3 = rotl(v3, 16) ^ v2;
      v0 = rotl(v0, 32) + v3;
      v2 += v1;
      v1 = rotl(v1, 17) ^ v2;
      v3 = rotl(v3, 21) ^ v0;
      v2 = rotl(v2, 32);
    }
  }

  void Absorb(uint64_t word) {
    v3 ^= word;
    Rounds(2);
    v0 ^= word;
  }

  uint64_t v0, v1, v2, v3;
};

}  // namespace

uint64_t Fingerprint64(std::string_view text) {
  if (text.size() <= 16) return FingerprintUpTo16(text);
  return text.size() <= 64 ? FingerprintUpTo64(text) : FingerprintOfBlocks(text);
}

uint64_t MurmurHash64(std::string_view text) {
  constexpr uint64_t kSeed = 0xdecafcaffe;
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  uint64_t hash = kSeed ^ (text.size() * kFactor);
  for (; text.size() >= 8; text.remove_prefix(8)) {
    hash = (hash ^ (FoldHighBits(Word(text, 0) * kFactor) * kFactor)) * kFactor;
  }
  if (!text.empty()) hash = (hash ^ Word(text, 0, text.size())) * kFactor;
  return FoldHighBits(FoldHighBits(hash) * kFactor);
}

uint64_t SipHash64(std::string_view text, uint64_t key0, uint64_t key1) {
  SipState state{key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d, key0 ^ 0x6c7967656e657261,
                 key1 ^ 0x7465646279746573};
  const uint64_t size = text.size();
  for (; text.size() >= 8; text.remove_prefix(8)) state.Absorb(Word(text, 0));
  state.Absorb(Word(text, 0, text.size()) | (size << 56));
  state.v2 ^= 0xff;
  state.Rounds(4);
  return state.v0 ^ state.v1 ^ state.v2 ^ state.v3;
}

}  // namespace graphopt
