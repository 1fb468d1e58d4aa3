#ifndef OPTIMIZER_ENGINE_ELEMENT_COUNT_H_
#define OPTIMIZER_ENGINE_ELEMENT_COUNT_H_

#include <cstdint>
#include <optional>

#include "graph/graph.h"

namespace graphopt {

// A number of elements: `factor` times some unknown sizes.
struct Count {
  int64_t factor = 1;
  DimVector unknowns;
  bool open = false;  // Times any whole number, as for a shape with a -1.
};

std::optional<Count> CountOf(const Shape& shape);
std::optional<DimVector> SizesAskedBy(const Node& reshape);
std::optional<Count> CountAskedBy(const Node& reshape);

// Whether every tensor with `given` elements can take a shape that asks for `asked`.
bool Satisfies(const std::optional<Count>& given, const std::optional<Count>& asked);

// Whether the Reshape's check of the number of elements must pass.
bool ReshapeFits(const Node& reshape);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_ELEMENT_COUNT_H_
