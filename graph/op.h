#ifndef GRAPH_OP_H_
#define GRAPH_OP_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/attr.h"

namespace graphopt {

// What passes may assume of an op, so that they keep no lists of op names.
enum class Trait : uint32_t {
  kNone = 0,
  kCompilable = 1 << 0,     // May be in a cluster, if its tensors are of real dtypes.
  kElementwise = 1 << 1,    // Each result element depends on the broadcast inputs' elements there.
  kView = 1 << 2,           // Its result is input 0's elements in their order. It needs no kernel.
  kIdentity = 1 << 3,       // Result i is input i.
  kShapeOnly = 1 << 4,      // Reads its inputs' shapes, not their elements.
  kReduction = 1 << 5,      // (input, axes) with `keep_dims`.
  kInput = 1 << 6,          // Its value comes from outside the graph.
  kOutput = 1 << 7,         // Hands a value to the outside.
  kControlFlow = 1 << 8,    // Makes or joins dead values or frames: Switch, Merge, Enter and so on.
  kCall = 1 << 9,           // Calls the function that its op or its attr `f` names.
  kBatchNorm = 1 << 10,     // (x, scale, offset, mean, variance) with `epsilon` and `is_training`.
  kProduct = 1 << 11,       // A matrix product, batched or not.
  kInvolution = 1 << 12,    // f(f(x)) has the bits of x.
  kIdempotent = 1 << 13,    // f(f(x)) has the bits of f(x).
  kSum = 1 << 14,           // Add or AddV2.
  kStateful = 1 << 15,      // From the signature: has effects, or depends on more than its inputs.
  kCommutative = 1 << 16,   // From the signature.
  kOpaque = 1 << 17,        // Has no signature: a custom op. Nothing is assumed of it.
  kIncreasing = 1 << 18,    // Of one operand, and x <= y gives f(x) <= f(y) wherever f is defined.
  kDecreasing = 1 << 19,    // Likewise, but f(x) >= f(y).
  kRearranges = 1 << 20,    // Its one result holds elements of input 0 and nothing else.
  kConvolution = 1 << 21,   // Slides a filter, which is input 1, over its data.
  kDebug = 1 << 22,         // Only checks or prints. Its result, if any, is input 0.
  kNeedsFloat = 1 << 23,    // Overflows or loses too much in 16 bits.
  kOnlyReads = 1 << 24,     // Uses state, but need not run unless its result is needed.
  kTrustsValues = 1 << 25,  // Cannot fail once its shape rule has accepted real shapes.
  kVariable = 1 << 26,      // Declares a variable, and gives its handle or a reference to it.
};

constexpr Trait operator|(Trait a, Trait b) {
  return static_cast<Trait>(static_cast<uint32_t>(a) | static_cast<uint32_t>(b));
}

// An input or output of a signature. It stands for one tensor, or for a list of them.
struct ArgDef {
  std::string name;
  DType type = DType::kUnknown;  // Unless `type_attr` or `type_list_attr` gives it.
  std::string type_attr;
  std::string number_attr;
  std::string type_list_attr;
  bool is_ref = false;

  // The number of tensors under `attrs`.
  int64_t Count(const AttrMap& attrs) const;
  DType TypeOf(const AttrMap& attrs, int index) const;
};

struct AttrDef {
  std::string name;
  std::string kind;  // As in an OpDef: "int", "list(type)" and so on.
  std::optional<AttrValue> default_value;
};

class ShapeContext;

// Checks a node's inputs and attrs, and says what is known of its results. The one rule serves
// graphs, where little may be known, and runs, where it sizes the results and guards the kernel.
using ShapeRule = absl::Status (*)(ShapeContext&);

// An op or a function, as its callers see it.
struct OpDef {
  std::string name;
  std::vector<ArgDef> inputs;
  std::vector<ArgDef> outputs;
  std::vector<AttrDef> attrs;
  Trait traits = Trait::kNone;
  ShapeRule shape_rule = nullptr;  // Without one, nothing is known of the results' shapes.

  // Whether it has any of these traits.
  bool Has(Trait any) const {
    return (static_cast<uint32_t>(traits) & static_cast<uint32_t>(any)) != 0;
  }
  // The name of the argument that a node's input belongs to.
  std::string_view InputName(const AttrMap& node_attrs, int index) const;
};

// What graph/ops adds to the signature of an op.
struct OpSpec {
  std::string_view name;
  ShapeRule shape = nullptr;
  Trait traits = Trait::kNone;
};

// Completes `attrs` with the defaults and with the types and counts that `inputs` imply, checks
// both against the signature, and returns the results' dtypes.
absl::StatusOr<std::vector<ValueType>> BindSignature(const OpDef& op, AttrMap& attrs,
                                                     std::span<const DType> inputs);

}  // namespace graphopt

#endif  // GRAPH_OP_H_
