#ifndef GRAPH_IO_GRAPH_PROTO_H_
#define GRAPH_IO_GRAPH_PROTO_H_

// Between GraphDef and GraphSpec, losing nothing. The Take functions move strings and tensors out
// of the message. The others expect an empty one.

#include "absl/status/statusor.h"
#include "graph/graph_spec.h"
#include "graph/io/tensor_proto.h"
#include "proto/graph.pb.h"

namespace graphopt {

absl::StatusOr<GraphSpec> TakeGraph(tensorflow::GraphDef& proto);
void GraphToProto(const GraphSpec& graph, tensorflow::GraphDef& proto);

// The parts, for those who go through a large graph a node at a time.
absl::StatusOr<NodeSpec> TakeNode(tensorflow::NodeDef& proto, RepeatBudget& budget);
void NodeToProto(const NodeSpec& node, tensorflow::NodeDef& proto);
absl::StatusOr<GraphHeader> TakeHeader(tensorflow::GraphDef& proto, RepeatBudget& budget);
void HeaderToProto(const GraphHeader& header, tensorflow::GraphDef& proto);

}  // namespace graphopt

#endif  // GRAPH_IO_GRAPH_PROTO_H_
