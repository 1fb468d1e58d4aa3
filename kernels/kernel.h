#ifndef KERNELS_KERNEL_H_
#define KERNELS_KERNEL_H_

// A kernel comes in two stages. Its factory sees attrs and real shapes, which the op's shape rule
// has checked, and does all look-ups and shape arithmetic. The kernel that it returns sees only
// memory, and runs step after step: in a plain plan, in a compiled cluster or in constant folding.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/op.h"
#include "graph/tensor.h"
#include "kernels/thread_pool.h"

namespace graphopt {

class ConstantPool;

// `bytes`, rounded up so that what follows them in a Buffer is aligned as the Buffer is.
constexpr size_t AlignedSize(size_t bytes) {
  return (bytes + Buffer::kAlignment - 1) / Buffer::kAlignment * Buffer::kAlignment;
}

// The memory of one call. Tensors are dense, and no output overlaps anything else. Subnormals are
// flushed on all threads. A kernel is not called if it has outputs and all of them are empty, but
// its inputs may be empty.
struct KernelCall {
  template <typename T>
  const T* Input(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <typename T>
  T* Output(int index = 0) const {
    return static_cast<T*>(outputs[index]);
  }

  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  void* scratch;  // Of Kernel::scratch_bytes, aligned like a Buffer.
  ThreadPool& pool;
};

struct Kernel {
  // Several threads may call it at once. Its errors need not name the node.
  std::function<absl::Status(const KernelCall&)> run;
  size_t scratch_bytes = 0;
};

// What the kernels of one model share.
struct Runtime {
  ThreadPool& pool;
  ConstantPool* constants = nullptr;  // Null where a kernel runs once, so packing does not pay.
};

// An input or output of a kernel that is being made.
struct Operand {
  DType dtype = DType::kUnknown;
  Dims dims;
  Tensor value;            // Valid if the value is at hand.
  bool is_weight = false;  // The value is the same in every run.
};

// What a factory sees. It is gone when the kernel runs, so the kernel must hold copies.
class KernelSetup {
 public:
  KernelSetup(const OpDef& op, const AttrMap& attrs, std::span<const Operand> inputs,
              std::span<const Operand> outputs, const Runtime& runtime)
      : op_(op), attrs_(attrs), inputs_(inputs), outputs_(outputs), runtime_(runtime) {}

  const OpDef& op() const { return op_; }
  const AttrMap& attrs() const { return attrs_; }
  const Runtime& runtime() const { return runtime_; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }
  DType dtype(int input) const { return inputs_[input].dtype; }
  const Dims& dims(int input) const { return inputs_[input].dims; }
  DType output_dtype(int output = 0) const { return outputs_[output].dtype; }
  const Dims& output_dims(int output = 0) const { return outputs_[output].dims; }

  // The input's value if it never changes, or null.
  const Tensor* Weight(int input) const {
    return inputs_[input].is_weight ? &inputs_[input].value : nullptr;
  }
  // The elements of an integer input, such as axes or a permutation. The kernel is then made anew
  // whenever they change. Fails where the value is not at hand, as inside a cluster.
  absl::StatusOr<Dims> Integers(int input);
  const std::vector<int>& values_asked() const { return values_asked_; }

  // UNIMPLEMENTED, for a dtype that the factory has no kernel for.
  absl::Status Unsupported(DType dtype) const;

 private:
  const OpDef& op_;
  const AttrMap& attrs_;
  std::span<const Operand> inputs_;
  std::span<const Operand> outputs_;
  const Runtime& runtime_;
  std::vector<int> values_asked_;
};

using KernelFactory = absl::StatusOr<Kernel> (*)(KernelSetup&);
// By op name. Each op family has a function that adds its factories.
using KernelRegistry = absl::flat_hash_map<std::string_view, KernelFactory>;

}  // namespace graphopt

#endif  // KERNELS_KERNEL_H_
