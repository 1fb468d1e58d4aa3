#ifndef KERNELS_TEXT_HASHES_H_
#define KERNELS_TEXT_HASHES_H_

// The hashes that trained models depend on. Their values must never change.

#include <cstdint>
#include <string_view>

namespace graphopt {

// FarmHash's Fingerprint64.
uint64_t Fingerprint64(std::string_view text);
// MurmurHash64A with TensorFlow's seed.
uint64_t MurmurHash64(std::string_view text);
// SipHash-2-4.
uint64_t SipHash64(std::string_view text, uint64_t key0, uint64_t key1);

}  // namespace graphopt

#endif  // KERNELS_TEXT_HASHES_H_
