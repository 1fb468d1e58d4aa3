#include "optimizer/engine/facts.h"

#include <algorithm>

namespace graphopt {
namespace {

bool TouchesReference(const Node& node) {
  for (int port = 0; port < node.num_outputs(); ++port) {
    if (node.type(port).is_ref) return true;
  }
  return std::ranges::any_of(node.inputs(), [](Value input) { return input.type().is_ref; });
}

// Naming a variable or a table neither reads nor changes it.
bool OnlyMakesHandle(const Node& node) {
  return node.num_inputs() == 0 && node.num_outputs() == 1 && node.type().dtype == DType::kResource;
}

bool HasEffect(const Node& node) {
  if (node.Has(Trait::kCall) || TouchesReference(node)) return true;
  return node.Has(Trait::kStateful) && !node.Has(Trait::kInput) && !OnlyMakesHandle(node);
}

// Integer arithmetic is left out: it can divide by zero.
bool IsSafeFloatArithmetic(const Node& node) {
  if (!node.Has(Trait::kElementwise) || node.num_inputs() == 0) return false;
  auto is_float = [](Value input) { return IsFloating(input.dtype()); };
  if (!std::ranges::all_of(node.inputs(), is_float)) return false;
  if (node.num_inputs() == 1) return true;
  auto fits_first = [&](Value input) {
    return BroadcastKeepsShape(node.input(0).shape(), input.shape());
  };
  return node.num_inputs() == 2 && std::ranges::all_of(node.inputs().subspan(1), fits_first);
}

// A shape rule has followed the elements through it. Only an unknown divisor is left to go wrong.
bool IsSafeShapeArithmetic(const Node& node) {
  if (node.num_outputs() == 0 || !node.type().elements) return false;
  return !node.Has(Trait::kElementwise) || node.num_inputs() != 2 || Commutes(node) ||
         node.input(1).constant() != nullptr;
}

}  // namespace

void FactTable::Note(const Node& node) {
  if (node.id() >= std::ssize(facts_)) facts_.resize(node.id() + 1);
  Facts facts{.conditional = node.Has(Trait::kControlFlow),
              .effectful = HasEffect(node),
              .inert = CannotFail(node)};
  auto inherit = [&](const Node* input) {
    if (input->id() >= std::ssize(facts_)) return;  // A back edge, which enters a Merge.
    facts.conditional |= facts_[input->id()].conditional;
    facts.effectful |= facts_[input->id()].effectful;
    facts.inert &= facts_[input->id()].inert;
  };
  for (const Value input : node.inputs()) inherit(input.node);
  for (const Node* input : node.control_inputs()) inherit(input);
  facts.inert &= !facts.conditional && !facts.effectful;
  facts_[node.id()] = facts;
}

bool IsTransparent(const Node& node) {
  if (node.fed() || !node.shape_error().ok() || TouchesReference(node)) return false;
  if (node.Has(Trait::kStateful | Trait::kOpaque | Trait::kCall | Trait::kControlFlow))
    return false;
  return std::ranges::none_of(node.inputs(),
                              [](Value input) { return input.dtype() == DType::kUnknown; });
}

bool CannotFail(const Node& node) {
  if (!node.shape_error().ok()) return false;
  // A Placeholder fails unless it is fed. The stateful inputs are those that a caller fills.
  if (node.Has(Trait::kInput)) return node.fed() || node.Has(Trait::kStateful);
  if (node.Has(Trait::kIdentity) || node.Is("Const") || node.Is("NoOp")) return true;
  if (node.num_outputs() == 1 && node.type().constant.valid()) return true;
  return node.Has(Trait::kShapeOnly) || IsSafeShapeArithmetic(node) || IsSafeFloatArithmetic(node);
}

bool RunsFunctions(const Node& node) {
  return node.Has(Trait::kCall) || std::ranges::any_of(node.op().attrs, [](const AttrDef& attr) {
           return attr.kind == "func" || attr.kind == "list(func)";
         });
}

bool Commutes(const Node& node) {
  return node.num_inputs() == 2 && node.Has(Trait::kCommutative | Trait::kSum) &&
         node.input(0).dtype() != DType::kString;
}

bool BroadcastKeepsShape(const Shape& shape, const Shape& other) {
  if (other.rank() == 0) return true;
  if (!other.has_rank() || other.rank() > shape.rank()) return false;
  for (int axis = -other.rank(); axis < 0; ++axis) {
    if (!other[axis].Is(1) && !ProvablyEqual(other[axis], shape[axis])) return false;
  }
  return true;
}

std::optional<DimVector> ElementsOf(Value value) {
  const Tensor* constant = value.constant();
  if (constant == nullptr) return value.type().elements;
  if (!IsIndex(constant->dtype()) || constant->rank() > 1 || constant->size() > kMaxRank) {
    return std::nullopt;
  }
  const Dims integers = constant->Integers();
  return DimVector(integers.begin(), integers.end());
}

}  // namespace graphopt
