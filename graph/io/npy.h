#ifndef GRAPH_IO_NPY_H_
#define GRAPH_IO_NPY_H_

#include <string>

#include "absl/status/statusor.h"
#include "graph/tensor.h"

namespace graphopt {

// NumPy's .npy format, versions 1 to 3, in either byte order and either element order. Strings have
// dtype `S`, and bfloat16 is `V2`, as NumPy saves it. Errors name the file.
absl::StatusOr<Tensor> ReadNpy(const std::string& path);
absl::Status WriteNpy(const Tensor& tensor, const std::string& path);

}  // namespace graphopt

#endif  // GRAPH_IO_NPY_H_
