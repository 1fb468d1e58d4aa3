#ifndef KERNELS_TENSOR_KERNEL_H_
#define KERNELS_TENSOR_KERNEL_H_

// The second form of kernel, for ops that a Kernel cannot serve: those with state or handles, and
// those whose results' shapes depend on data. It sees whole tensors, checks them itself, and makes
// its own results. Such an op is never folded or clustered, and its shape rule serves graphs only.

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/op.h"
#include "graph/tensor.h"
#include "kernels/resources.h"
#include "kernels/thread_pool.h"

namespace graphopt {

// Subnormals are flushed. An input or output that the signature marks as a reference is a handle of
// a Reference; a reference that flows into any other input arrives as its value.
struct TensorCall {
  const Tensor& input(int index) const { return *inputs[index]; }

  std::span<const Tensor* const> inputs;  // Their elements must not be written.
  std::span<Tensor> outputs;              // The kernel sets them all.
  ThreadPool& pool;
};

// Serves one run at a time, so it may keep what it prepared. Errors need not name the node.
using TensorKernel = std::function<absl::Status(const TensorCall&)>;

class FileAccess;

// All of it outlives the kernel.
struct TensorKernelSetup {
  const OpDef& op;
  const AttrMap& attrs;
  const std::string& node_name;
  ResourceStore& shared;   // Variables, which may outlive the session.
  ResourceStore& session;  // What belongs to a node across the session's plans: a random stream.
  const FileAccess& files;
};

using TensorKernelFactory = absl::StatusOr<TensorKernel> (*)(const TensorKernelSetup&);
// By op name.
using TensorKernelRegistry = absl::flat_hash_map<std::string_view, TensorKernelFactory>;

}  // namespace graphopt

#endif  // KERNELS_TENSOR_KERNEL_H_
