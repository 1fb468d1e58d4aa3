#ifndef GRAPH_IO_ATTR_PROTO_H_
#define GRAPH_IO_ATTR_PROTO_H_

#include <string>

#include "absl/status/statusor.h"
#include "graph/attr.h"
#include "graph/io/tensor_proto.h"
#include "proto/graph.pb.h"

namespace graphopt {

using AttrProtoMap = google::protobuf::Map<std::string, tensorflow::AttrValue>;

// A tensor that cannot be held, for its dtype or its size, makes the value an OpaqueAttr.
absl::StatusOr<AttrValue> TakeAttr(tensorflow::AttrValue& proto, RepeatBudget& budget);
void AttrToProto(const AttrValue& value, tensorflow::AttrValue& proto);

// Empties `protos`, but for the entries that say more than an AttrValue can, such as the names of
// dimensions. Those stay, to become part of their owner's `extra`.
absl::StatusOr<AttrMap> TakeAttrs(AttrProtoMap& protos, RepeatBudget& budget);
// `protos` starts as TakeAttrs left it. Such an entry is kept if its value has not changed.
void AttrsToProto(const AttrMap& attrs, AttrProtoMap& protos);

// Map entries are sorted, so equal messages give equal bytes.
void AppendSerialized(const google::protobuf::MessageLite& message, std::string& bytes);
std::string Serialized(const google::protobuf::MessageLite& message);
// For bytes that came from Serialized.
void MergeSerialized(std::string_view bytes, google::protobuf::MessageLite& message);

}  // namespace graphopt

#endif  // GRAPH_IO_ATTR_PROTO_H_
