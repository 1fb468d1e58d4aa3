#ifndef GRAPH_IO_TENSOR_PROTO_H_
#define GRAPH_IO_TENSOR_PROTO_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "graph/shape.h"
#include "graph/tensor.h"
#include "proto/graph.pb.h"

namespace graphopt {

// A typed field repeats its last value, so a tiny message can describe a huge tensor. This bounds
// the memory that the tensors of one graph or one request may gain that way.
struct RepeatBudget {
  int64_t bytes = int64_t{1} << 30;
};

// Reads any encoding, and takes the elements out of `proto`. It leaves `proto` as it was with
// UNIMPLEMENTED, for a dtype that no Tensor holds, and with RESOURCE_EXHAUSTED, past a limit.
absl::StatusOr<Tensor> TakeTensor(tensorflow::TensorProto& proto, RepeatBudget& budget);

// Strings go into `string_val` in each of them, as tf.make_ndarray reads no other form.
enum class TensorEncoding : uint8_t {
  kContent,  // Raw bytes: the quickest.
  kTyped,    // Every element in its typed field: readable in JSON.
  kCompact,  // Typed for a single value or a long run of equal ones at the end, and otherwise raw.
};

void TensorToProto(const Tensor& tensor, TensorEncoding encoding, tensorflow::TensorProto& proto);
// Whether kCompact would write raw bytes.
bool CompactFormIsRaw(const Tensor& tensor);
// The dtype and the shape alone.
void TensorTypeToProto(const Tensor& tensor, tensorflow::TensorProto& proto);

Shape ShapeFromProto(const tensorflow::TensorShapeProto& proto);
void ShapeToProto(const Shape& shape, tensorflow::TensorShapeProto& proto);

}  // namespace graphopt

#endif  // GRAPH_IO_TENSOR_PROTO_H_
