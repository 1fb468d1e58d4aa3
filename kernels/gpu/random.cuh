// The streams and distributions of kernels/state/philox.cc, one block of words to a thread.

struct Philox {
  __device__ void Skip(u64 blocks) {
    low += blocks;
    high += low < blocks ? 1 : 0;
  }

  __device__ Pack<u32, 4> Block() const {
    Pack<u32, 4> words = {{u32(low), u32(low >> 32), u32(high), u32(high >> 32)}};
    for (u32 round = 0; round < 10; ++round) {
      const u64 first = 0xD2511F53ULL * words.at[0];
      const u64 second = 0xCD9E8D57ULL * words.at[2];
      words = {{u32(second >> 32) ^ words.at[1] ^ (u32(key) + round * 0x9E3779B9U), u32(second),
                u32(first >> 32) ^ words.at[3] ^ (u32(key >> 32) + round * 0xBB67AE85U), u32(first)}};
    }
    return words;
  }

  u64 key;
  u64 low;
  u64 high;
};

__device__ inline f32 Fraction(u32 word, int bits) {
  return f32(word % (1U << bits)) / f32(1U << bits);
}

__device__ inline Pack<f32, 2> NormalPair(u32 first, u32 second) {
  const f32 uniform = Fraction(first, 23);
  const f32 radius = sqrtf(-2 * logf(uniform < 1e-7F ? 1e-7F : uniform));
  const f32 angle = f32(6.283185307179586 * Fraction(second, 23));
  return {{sinf(angle) * radius, cosf(angle) * radius}};
}

// These give the numbers from 4 * `group` on. `bits` are those of the result's fraction.

__device__ inline Pack<f32, 4> Uniform(Philox stream, u64 group, int bits) {
  stream.Skip(group);
  const Pack<u32, 4> words = stream.Block();
  Pack<f32, 4> numbers;
  for (int i = 0; i < 4; ++i) numbers.at[i] = Fraction(words.at[i], bits);
  return numbers;
}

__device__ inline Pack<f32, 4> Normal(Philox stream, u64 group, int /*bits*/) {
  stream.Skip(group);
  const Pack<u32, 4> words = stream.Block();
  const Pack<f32, 2> first = NormalPair(words.at[0], words.at[1]);
  const Pack<f32, 2> second = NormalPair(words.at[2], words.at[3]);
  return {{first.at[0], first.at[1], second.at[0], second.at[1]}};
}

// Draws may be rejected, so each group has 256 blocks to itself.
__device__ inline Pack<f32, 4> TruncatedNormal(Philox stream, u64 group, int bits) {
  Pack<f32, 4> numbers;
  int done = 0;
  for (u64 block = group * 256; done < 4; ++block) {
    const Pack<f32, 4> drawn = Normal(stream, block, bits);
    for (int i = 0; i < 4 && done < 4; ++i) {
      if (fabsf(drawn.at[i]) < 2) numbers.at[done++] = drawn.at[i];
    }
  }
  return numbers;
}
