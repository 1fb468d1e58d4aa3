#ifndef EXECUTOR_JIT_SCHEDULE_H_
#define EXECUTOR_JIT_SCHEDULE_H_

#include <optional>
#include <vector>

#include "executor/jit/loop_nest.h"
#include "executor/jit/section.h"
#include "executor/jit/view.h"
#include "kernels/kernel.h"
#include "kernels/layers/layer.h"

namespace graphopt {

// A block of memory that calls read or write.
struct Memory {
  enum class Kind : uint8_t {
    kInput,
    kConstant,
    kTemporary,  // In the arena.
    kResult,     // A buffer of its own, which the caller gets.
  };

  Kind kind = Kind::kTemporary;
  size_t bytes = 0;
  size_t position = 0;  // An input's or a result's number, or a temporary's offset in the arena.
  std::shared_ptr<Buffer> constant;
};

struct Address {
  static Address Of(const View& view) {
    return {view.memory, view.offset * static_cast<int64_t>(SizeOf(view.dtype))};
  }

  int memory;
  int64_t offset;  // In bytes.
};

struct LoopCode;

struct Call {
  std::vector<Address> inputs;
  std::vector<Address> outputs;
  Kernel kernel;
  std::optional<LoopNest> loop;                 // If set, the kernel is compiled from it.
  std::shared_ptr<const LoopCode> code;         // The loop's, once it is compiled.
  std::optional<Product> product;               // Set if the kernel takes it, and has no ending.
  std::optional<ConvolutionLayer> convolution;  // Set if the kernel is that, on tiles.
  std::shared_ptr<const GpuWork> gpu_work;      // What a GPU does in the place of the kernel.
  int64_t cost = 0;                             // Roughly, in cycles of one core.
  int scratch = -1;                             // A memory, if the kernel needs one.
};

// A cluster as calls in order.
struct Schedule {
  int AddMemory(Memory memory);
  // A temporary that holds such a tensor.
  View NewTensor(DType dtype, const Dims& dims);
  void AddCall(Kernel kernel, std::span<const View> inputs, std::span<const View> outputs);
  void AddLoop(LoopNest loop, std::span<const View> inputs, std::span<const View> outputs);
  void CopyInto(const View& from, const View& to);
  // A copy of the elements, in a temporary.
  View Copy(const View& view);
  // `view` itself if it is dense, or else a copy.
  View Densify(const View& view) { return view.IsDense() ? view : Copy(view); }

  std::vector<Memory> memories;
  std::vector<Call> calls;
  Members members;
  std::vector<Section> sections;  // In order. The calls between them run one by one.
  std::vector<View> results;      // Each is the whole of a memory.
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_SCHEDULE_H_
