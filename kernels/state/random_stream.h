// Where in their streams random ops draw, on any device.

#ifndef KERNELS_STATE_RANDOM_STREAM_H_
#define KERNELS_STATE_RANDOM_STREAM_H_

#include <atomic>
#include <memory>
#include <random>
#include <span>

#include "kernels/state/philox.h"
#include "kernels/tensor_kernel.h"

namespace graphopt {

// The blocks that TensorFlow sets aside for each number, however few it uses.
inline constexpr uint64_t kBlocksPerNumber = 256;

// The stream of one node in one session.
class RandomStream : public Object {
 public:
  static std::shared_ptr<RandomStream> Of(const TensorKernelSetup& setup) {
    const int64_t seed = setup.attrs.Int("seed");
    const int64_t seed2 = setup.attrs.Int("seed2");
    // Nodes of different functions may have one name.
    const std::string name = absl::StrCat(seed, " ", seed2, " ", setup.node_name);
    return std::static_pointer_cast<RandomStream>(setup.session.FindOrCreate(
        "random streams", name, [&] { return std::make_shared<RandomStream>(seed, seed2); }));
  }

  RandomStream(uint64_t seed, uint64_t seed2) : start_{.key = seed, .high = seed2} {
    if (seed != 0 || seed2 != 0) return;
    std::random_device device;
    std::uniform_int_distribution<uint64_t> any;
    start_ = {.key = any(device), .high = any(device)};
  }

  // The start of `blocks` that no other run gets.
  Philox Reserve(uint64_t blocks) { return start_.Skip(used_.fetch_add(blocks)); }

 private:
  Philox start_;
  std::atomic<uint64_t> used_ = 0;
};

// Where a stateless op begins, from the elements of its inputs. `seed` is the dtype of its seed, or
// kUnknown for the form with a key and a counter.
absl::StatusOr<Philox> StreamOfInputs(std::span<const void* const> inputs, DType seed);

}  // namespace graphopt

#endif  // KERNELS_STATE_RANDOM_STREAM_H_
