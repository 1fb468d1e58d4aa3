#ifndef GRAPH_IO_TENSOR_PART_H_
#define GRAPH_IO_TENSOR_PART_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// A box within a tensor, as checkpoints store partitioned variables.
struct TensorPart {
  static constexpr int64_t kToTheEnd = -1;

  struct Extent {
    int64_t start = 0;
    int64_t length = kToTheEnd;
  };

  static TensorPart AllOf(const Dims& whole) { return {whole, std::vector<Extent>(whole.size())}; }
  // From the whole's sizes and then an extent for each axis, as in "20000 3 9000,2:-".
  static absl::StatusOr<TensorPart> Parse(std::string_view text);

  bool IsInside() const;
  Dims dims() const;
  // That of its entry in the index.
  std::string Key(std::string_view name) const;

  Dims whole;
  std::vector<Extent> extents;
};

// The number of elements that two parts of one tensor have in common.
int64_t CountOverlap(const TensorPart& a, const TensorPart& b);
// Copies those. Each tensor has its part's sizes.
void CopyOverlap(const TensorPart& from_part, const Tensor& from, const TensorPart& to_part,
                 const Tensor& to);

}  // namespace graphopt

#endif  // GRAPH_IO_TENSOR_PART_H_
