#ifndef KERNELS_LAYERS_COMPOSITION_H_
#define KERNELS_LAYERS_COMPOSITION_H_

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/kernel.h"
#include "kernels/layers/kernel_sequence.h"

namespace graphopt {

// Builds the kernel of a node from a layer and elementwise ops. The last of them gives the result.
// It keeps the first error, so formulas need no checks.
class Composition {
 public:
  struct Part {
    Operand operand;
    KernelSequence::Source source;
  };

  explicit Composition(const KernelSetup& setup) : setup_(setup) {}

  // The node's input, which the kernel will be given as `dtype`.
  Part Input(int index, DType dtype) const;
  static Part Number(double value, DType dtype);

  // The layer that `factory` makes with the node's op and attrs. It has the shape of the result.
  Part Layer(KernelFactory factory, const Part& a, const Part& b);
  // An op of one or two operands, the larger of which has the shape of its result.
  Part Map(std::string_view op, std::initializer_list<Part> inputs, const AttrMap& attrs = {});
  Part Cast(const Part& x, DType dtype);

  absl::StatusOr<Kernel> Finish() &&;

 private:
  Part Add(KernelFactory factory, const OpDef& op, const AttrMap& attrs,
           std::initializer_list<Part> inputs, const Operand& result);

  const KernelSetup& setup_;
  KernelSequence sequence_;
  absl::Status status_;
};

}  // namespace graphopt

#endif  // KERNELS_LAYERS_COMPOSITION_H_
