#ifndef KERNELS_ELEMENTWISE_BLOCK_PROGRAM_H_
#define KERNELS_ELEMENTWISE_BLOCK_PROGRAM_H_

// A ScalarProgram made ready to be interpreted on blocks of elements.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kernels/elementwise/loops.h"
#include "kernels/elementwise/scalar_program.h"

namespace graphopt {

// The memory of one block.
struct Block {
  std::span<const void* const> dense_inputs;  // Whole tensors, by input number.
  std::span<const Stream> broadcast_inputs;   // This block's part.
  void* output = nullptr;                     // The whole tensor.
  int64_t offset = 0;
  int64_t size = 0;
  std::byte* registers = nullptr;
  size_t register_bytes = 0;
};

class BlockProgram {
 public:
  // `broadcast` has the numbers of the inputs that come as Block::broadcast_inputs, in their order.
  BlockProgram(const ScalarProgram& program, int result, std::span<const int> broadcast);

  int num_registers() const { return num_registers_; }
  size_t widest_lane() const { return widest_lane_; }
  // Roughly the processor cycles for a chunk.
  int64_t chunk_cost() const { return chunk_cost_; }

  // Returns the message of a kFailIf that fired, or null.
  const std::string* Run(const Block& block) const;

 private:
  class Builder;

  // Where the lanes of an instruction are.
  struct Place {
    enum Kind : uint8_t { kNowhere, kRegister, kConstant, kDenseInput, kBroadcastInput, kOutput };
    Kind kind = kNowhere;
    uint8_t lane_bytes = 0;
    int index = 0;
  };

  struct Step {
    Loop loop = nullptr;  // Null for the check of a kFailIf.
    std::array<Place, 3> operands;
    Place result;
    uint64_t immediate = 0;
  };

  struct alignas(64) ConstantChunk {
    std::array<std::byte, kChunk * sizeof(uint64_t)> bytes;
  };

  Stream StreamAt(Place place, const Block& block) const;

  std::vector<Step> steps_;
  std::vector<ConstantChunk> constants_;
  std::vector<std::string> failures_;
  int num_registers_ = 0;
  size_t widest_lane_ = 1;
  int64_t chunk_cost_ = 0;
};

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_BLOCK_PROGRAM_H_
