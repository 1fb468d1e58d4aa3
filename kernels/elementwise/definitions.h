#ifndef KERNELS_ELEMENTWISE_DEFINITIONS_H_
#define KERNELS_ELEMENTWISE_DEFINITIONS_H_

#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/attr.h"
#include "kernels/elementwise/scalar_program.h"

namespace graphopt {

// One element of a tensor of `dtype`, as the instruction that gives it in lanes of LaneType(dtype).
struct Element {
  int instruction = -1;
  DType dtype = DType::kUnknown;
};

// Whether DefineElementwise knows the op, for some dtypes at least.
bool HasElementwiseDefinition(std::string_view op);

// Appends to `program` what `op` does to one element of each input. `attrs` need only have what the
// op's arithmetic depends on: `DstT` for Cast, `alpha` for LeakyRelu, none for Mul. UNIMPLEMENTED
// if the op is not defined on these dtypes.
absl::StatusOr<Element> DefineElementwise(ScalarProgram& program, std::string_view op,
                                          const AttrMap& attrs, std::span<const Element> inputs);

// How an elementwise op lines up its inputs. Returns sizes for the input that have its elements in
// their order and broadcast to `output` by NumPy's rule. They differ from `input` for a BiasAdd in
// NCHW and for the vector condition of Select.
Dims BroadcastableDims(std::string_view op, const AttrMap& attrs, int index, const Dims& input,
                       const Dims& output);

}  // namespace graphopt

#endif  // KERNELS_ELEMENTWISE_DEFINITIONS_H_
