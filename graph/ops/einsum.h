#ifndef GRAPH_OPS_EINSUM_H_
#define GRAPH_OPS_EINSUM_H_

// The equation of an Einsum.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// A label for each axis of the operands and the result. The axes of an ellipsis have the labels
// ..., -2, -1, so that those which broadcast together are equal. The others have their character.
struct EinsumLabels {
  static bool IsBroadcast(int64_t label) { return label < 0; }

  std::vector<Dims> inputs;
  Dims output;
};

// Subscripts as they are written, but for "...", which is the one character kEllipsis.
struct EinsumEquation {
  static constexpr char kEllipsis = '.';

  // Takes an equation with one or two operands and an explicit result, such as "...ij,jk->...ik".
  static absl::StatusOr<EinsumEquation> Parse(std::string_view text);
  std::string ToString() const;

  // Spells out the ellipses for operands of these ranks, one for each of `inputs`.
  absl::StatusOr<EinsumLabels> LabelAxes(std::span<const int> ranks) const;

  std::vector<std::string> inputs;
  std::string output;
};

inline bool HasEllipsis(std::string_view subscripts) {
  return subscripts.find(EinsumEquation::kEllipsis) != std::string_view::npos;
}

}  // namespace graphopt

#endif  // GRAPH_OPS_EINSUM_H_
