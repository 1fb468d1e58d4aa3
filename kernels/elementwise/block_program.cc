#include "kernels/elementwise/block_program.h"

#include <algorithm>
#include <cstring>

namespace graphopt {
namespace {

int64_t ChunkCost(const Instruction& instruction) {
  switch (instruction.primitive) {
    case Primitive::kCall:
      return 30 * kChunk;
    case Primitive::kDiv:
    case Primitive::kRem:
    case Primitive::kSqrt:
      return IsFloating(instruction.type) ? kChunk : 8 * kChunk;
    default:
      return kChunk / 4;
  }
}

}  // namespace

// Turns instructions into steps, and gives their results registers, each reused once it is dead.
class BlockProgram::Builder {
 public:
  Builder(const ScalarProgram& program, std::span<const int> broadcast, BlockProgram& built)
      : program_(program),
        instructions_(program.instructions()),
        broadcast_(broadcast),
        built_(built),
        places_(instructions_.size()),
        owners_(instructions_.size()),
        last_uses_(instructions_.size()) {}

  void Build(int result) {
    const std::vector<int> needed = program_.Needed({&result, 1});
    for (const int index : needed) NoteUses(index);
    const int owner = owners_[result];
    last_uses_[owner] = result + 1;
    for (const int index : needed) Translate(index, /*is_result=*/index == owner);
    if (places_[owner].kind == Place::kOutput) return;
    const DType type = instructions_[owner].type;
    built_.steps_.push_back({.loop = FindLoop({Primitive::kBitcast, type}, type),
                             .operands = {places_[owner]},
                             .result = {Place::kOutput, places_[owner].lane_bytes}});
  }

 private:
  // A kBitcast or kFailIf computes nothing: its lanes are those of an earlier owner.
  void NoteUses(int index) {
    const Instruction& instruction = instructions_[index];
    owners_[index] = index;
    if (instruction.primitive == Primitive::kBitcast) {
      owners_[index] = owners_[instruction.operands[0]];
    } else if (instruction.primitive == Primitive::kFailIf) {
      owners_[index] = owners_[instruction.operands[1]];
    }
    for (const int operand : instruction.operands) {
      if (operand >= 0) last_uses_[owners_[operand]] = index;
    }
  }

  void Translate(int index, bool is_result) {
    const Instruction& instruction = instructions_[index];
    Place& place = places_[index];
    place.lane_bytes = SizeOf(instruction.type);
    built_.widest_lane_ = std::max<size_t>(built_.widest_lane_, place.lane_bytes);
    if (instruction.primitive == Primitive::kInput) {
      PlaceInput(static_cast<int>(instruction.immediate), place);
    } else if (instruction.primitive == Primitive::kConstant) {
      PlaceConstant(instruction.immediate, place);
    } else if (instruction.primitive == Primitive::kFailIf) {
      built_.steps_.push_back(
          {.operands = OperandsOf(instruction), .immediate = built_.failures_.size()});
      built_.failures_.push_back(program_.failure(instruction.immediate));
    } else if (instruction.primitive != Primitive::kBitcast) {
      place.kind = is_result ? Place::kOutput : Place::kRegister;
      if (!is_result) place.index = TakeRegister();
      built_.steps_.push_back({FindLoop(instruction, instructions_[instruction.operands[0]].type),
                               OperandsOf(instruction), place, instruction.immediate});
      built_.chunk_cost_ += ChunkCost(instruction);
    }
    FreeDeadOperands(index);
  }

  void PlaceInput(int number, Place& place) const {
    const auto found = std::ranges::find(broadcast_, number);
    const bool is_dense = found == broadcast_.end();
    place.kind = is_dense ? Place::kDenseInput : Place::kBroadcastInput;
    place.index = is_dense ? number : static_cast<int>(found - broadcast_.begin());
  }

  void PlaceConstant(uint64_t bits, Place& place) {
    place.kind = Place::kConstant;
    place.index = static_cast<int>(built_.constants_.size());
    std::byte* lanes = built_.constants_.emplace_back().bytes.data();
    for (int i = 0; i < kChunk; ++i) {
      std::memcpy(lanes + (i * place.lane_bytes), &bits, place.lane_bytes);
    }
  }

  std::array<Place, 3> OperandsOf(const Instruction& instruction) const {
    std::array<Place, 3> places;
    std::ranges::transform(instruction.operands, places.begin(), [&](int operand) {
      return operand < 0 ? Place() : places_[owners_[operand]];
    });
    return places;
  }

  int TakeRegister() {
    if (free_registers_.empty()) return built_.num_registers_++;
    const int taken = free_registers_.back();
    free_registers_.pop_back();
    return taken;
  }

  void FreeDeadOperands(int index) {
    for (const int operand : instructions_[index].operands) {
      if (operand < 0) continue;
      const int owner = owners_[operand];
      if (last_uses_[owner] != index || places_[owner].kind != Place::kRegister) continue;
      free_registers_.push_back(places_[owner].index);
      last_uses_[owner] = -1;  // It may be another operand too.
    }
  }

  const ScalarProgram& program_;
  const std::vector<Instruction>& instructions_;
  std::span<const int> broadcast_;
  BlockProgram& built_;
  std::vector<Place> places_;
  std::vector<int> owners_;
  std::vector<int> last_uses_;
  std::vector<int> free_registers_;
};

BlockProgram::BlockProgram(const ScalarProgram& program, int result,
                           std::span<const int> broadcast) {
  Builder(program, broadcast, *this).Build(result);
}

inline Stream BlockProgram::StreamAt(Place place, const Block& block) const {
  if (place.kind == Place::kNowhere) return {};
  if (place.kind == Place::kRegister) {
    return {block.registers + (place.index * block.register_bytes), kChunk};
  }
  if (place.kind == Place::kConstant) return {&constants_[place.index], 0};
  if (place.kind == Place::kBroadcastInput) return block.broadcast_inputs[place.index];
  const void* tensor =
      place.kind == Place::kOutput ? block.output : block.dense_inputs[place.index];
  return {static_cast<const std::byte*>(tensor) + (block.offset * place.lane_bytes), kChunk};
}

const std::string* BlockProgram::Run(const Block& block) const {
  for (const Step& step : steps_) {
    const std::array<Stream, 3> operands = {StreamAt(step.operands[0], block),
                                            StreamAt(step.operands[1], block),
                                            StreamAt(step.operands[2], block)};
    if (step.loop != nullptr) {
      void* result = const_cast<void*>(StreamAt(step.result, block).data);
      step.loop(operands, result, block.size, step.immediate);
    } else if (std::memchr(operands[0].data, 1, operands[0].step == 0 ? 1 : block.size) !=
               nullptr) {
      return &failures_[step.immediate];
    }
  }
  return nullptr;
}

}  // namespace graphopt
