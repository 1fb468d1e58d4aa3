#include "graph/symbols.h"

namespace graphopt {
namespace {

// From its low bits up, an id has the axis, the port, the node and the factor less one.
constexpr int kPortShift = 8;
constexpr int kNodeShift = 20;
constexpr int kFactorShift = 46;
constexpr int64_t kMaxFactor = int64_t{1} << (63 - kFactorShift);

}  // namespace

Dim SymbolAt(int node_id, int port, int axis) {
  if (node_id >= 1 << (kFactorShift - kNodeShift) || port >= 1 << (kNodeShift - kPortShift))
    return {};
  return Dim::Symbol((int64_t{node_id} << kNodeShift) | (int64_t{port} << kPortShift) | axis);
}

Multiple AsMultiple(Dim symbol) {
  const int64_t id = symbol.value();
  return {(id >> kFactorShift) + 1, Dim::Symbol(id & ((int64_t{1} << kFactorShift) - 1))};
}

Dim MultipleOf(Dim symbol, int64_t factor) {
  if (symbol.anonymous() || factor <= 0) return {};
  const Multiple old = AsMultiple(symbol);
  if (factor > kMaxFactor / old.factor) return {};
  return Dim::Symbol(old.unit.value() | (((old.factor * factor) - 1) << kFactorShift));
}

Shape Either(const Shape& a, const Shape& b) {
  if (!a.has_rank() || a.rank() != b.rank()) return {};
  Shape result = a;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a[axis] != b[axis]) result[axis] = Dim();
  }
  return result;
}

Shape WithoutSymbols(const Shape& shape) {
  return shape.has_rank() ? Shape::Of(shape.Sizes()) : shape;
}

}  // namespace graphopt
