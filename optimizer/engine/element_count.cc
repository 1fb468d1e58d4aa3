#include "optimizer/engine/element_count.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "graph/symbols.h"
#include "optimizer/engine/values.h"

namespace graphopt {

std::optional<Count> CountOf(const Shape& shape) {
  if (!shape.has_rank()) return std::nullopt;
  Count count;
  for (const Dim size : shape.dims()) {
    if (size.anonymous()) return std::nullopt;
    if (size.Is(-1) && !count.open) {
      count.open = true;
      continue;
    }
    const Multiple part = size.known() ? Multiple{size.value(), 1} : AsMultiple(size);
    if (!size.known()) count.unknowns.push_back(part.unit);
    if (part.factor < 0 || __builtin_mul_overflow(count.factor, part.factor, &count.factor)) {
      return std::nullopt;
    }
  }
  return count;
}

std::optional<DimVector> SizesAskedBy(const Node& reshape) {
  return reshape.input(1).shape().rank() == 1 ? ElementsOf(reshape.input(1)) : std::nullopt;
}

std::optional<Count> CountAskedBy(const Node& reshape) {
  std::optional<DimVector> sizes = SizesAskedBy(reshape);
  return sizes ? CountOf(Shape(*std::move(sizes))) : std::nullopt;
}

bool Satisfies(const std::optional<Count>& given, const std::optional<Count>& asked) {
  if (!given || !asked) return false;
  if (asked->open) {
    return asked->unknowns.empty() && asked->factor > 0 && given->factor % asked->factor == 0;
  }
  return !given->open && given->factor == asked->factor &&
         std::ranges::is_permutation(given->unknowns, asked->unknowns);
}

bool ReshapeFits(const Node& reshape) {
  return Satisfies(CountOf(reshape.input(0).shape()), CountAskedBy(reshape));
}

}  // namespace graphopt
