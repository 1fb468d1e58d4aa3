#ifndef GRAPH_SYMBOLS_H_
#define GRAPH_SYMBOLS_H_

// How symbolic sizes are named.

#include "graph/shape.h"

namespace graphopt {

// The symbol for a size that first appears at this place, so that inferring twice gives the same
// one. Anonymous past the limits of 2^26 nodes and 2^12 results.
Dim SymbolAt(int node_id, int port, int axis);

// A symbol stands for a whole multiple of some unknown size.
struct Multiple {
  int64_t factor;
  Dim unit;
};
Multiple AsMultiple(Dim symbol);
// Anonymous unless the factor is positive and small enough to be kept.
Dim MultipleOf(Dim symbol, int64_t factor);

// What holds of a tensor that has one of two shapes.
Shape Either(const Shape& a, const Shape& b);
// With anonymous sizes for the symbols, which mean nothing in another graph.
Shape WithoutSymbols(const Shape& shape);

}  // namespace graphopt

#endif  // GRAPH_SYMBOLS_H_
