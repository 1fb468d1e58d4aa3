#ifndef GRAPH_IO_NOTATION_H_
#define GRAPH_IO_NOTATION_H_

// A short text form for small graphs and tensors, described in docs/files.md:
//
//   x = Placeholder() : f32[?,2]          # One node a line.
//   w = Const([[1, 2], [3, 4]]) : f32[2,2]
//   y = MatMul(x, w, ^other, transpose_b=true) @/cpu:0

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "graph/graph_spec.h"
#include "graph/tensor.h"

namespace graphopt {

// Errors start with "line N", counting from `first_line`. Link supplies the attrs that inputs
// imply.
absl::StatusOr<GraphSpec> ParseNotation(std::string_view text, int first_line = 1);

// Reads `f32[2,2] [[1, 2], [3, 4]]`. The values may be one flat list, or one value that fills.
absl::StatusOr<Tensor> ParseTensor(std::string_view text);

// One line from which ParseTensor gives the same bits, but that all NaNs become one.
std::string FormatTensor(const Tensor& tensor);
// One element, as FormatTensor writes it.
std::string FormatElement(const Tensor& tensor, int64_t index);
// FormatTensor if it has at most `max_elements`; else its first and last elements and its range.
std::string SummarizeTensor(const Tensor& tensor, int64_t max_elements = 32);

}  // namespace graphopt

#endif  // GRAPH_IO_NOTATION_H_
