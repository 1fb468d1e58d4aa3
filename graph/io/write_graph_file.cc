#include <algorithm>
#include <climits>
#include <deque>

#include "absl/strings/match.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/text_format.h"
#include "graph/io/attr_proto.h"
#include "graph/io/file.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/io/message_file.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace tf = tensorflow;
using google::protobuf::io::CodedOutputStream;

constexpr size_t kMaxFileBytes = INT_MAX;
constexpr std::string_view kValueAttr = "value";

// A NodeDef's entry for the attr `value`, up to the tensor's elements.
std::string ValueEntryStart(const Tensor& tensor) {
  constexpr int kMapKey = 1;
  constexpr int kMapValue = 2;
  const size_t tail = tensor.byte_size();
  tf::TensorProto type;
  TensorTypeToProto(tensor, type);
  const std::string content = FieldStart(tf::TensorProto::kTensorContentFieldNumber, "", tail);
  const std::string attr =
      FieldStart(tf::AttrValue::kTensorFieldNumber, Serialized(type) + content, tail);
  const std::string entry = FieldStart(kMapKey, kValueAttr, 0) + FieldStart(kMapValue, attr, tail);
  return FieldStart(tf::NodeDef::kAttrFieldNumber, entry, tail);
}

// The bytes of a GraphDef, in pieces, so that weights go from their tensors straight to the file.
class BinaryGraph {
 public:
  explicit BinaryGraph(const GraphSpec& graph) {
    for (const NodeSpec& node : graph.nodes) AddNode(node);
    tf::GraphDef header;
    HeaderToProto(graph.header, header);
    Append(header);
    pieces_.emplace_back(own_bytes_.back());
  }

  size_t size() const { return size_; }

  absl::Status WriteTo(const std::string& path, std::string_view start = "") && {
    if (start.size() + size_ > kMaxFileBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("cannot write ", path, ": it would be over the 2 GiB limit of a GraphDef"));
    }
    pieces_.insert(pieces_.begin(), start);
    return WriteFilePieces(path, pieces_);
  }

 private:
  static constexpr size_t kLargeTensorBytes = 16 << 10;

  void AddNode(const NodeSpec& node) {
    proto_.Clear();
    const auto* tensor = node.attrs.Find<Tensor>(kValueAttr);
    if (tensor == nullptr || tensor->byte_size() < kLargeTensorBytes || MayHoldAttrs(node.extra) ||
        !CompactFormIsRaw(*tensor)) {
      NodeToProto(node, proto_);
      Append(FieldStart(tf::GraphDef::kNodeFieldNumber, "", proto_.ByteSizeLong()));
      Append(proto_);
      return;
    }
    NodeSpec rest = node;
    rest.attrs.Erase(kValueAttr);
    NodeToProto(rest, proto_);
    Append(FieldStart(tf::GraphDef::kNodeFieldNumber, Serialized(proto_) + ValueEntryStart(*tensor),
                      tensor->byte_size()));
    pieces_.emplace_back(own_bytes_.back());
    own_bytes_.emplace_back();
    size_ += pieces_.emplace_back(tensor->data<char>(), tensor->byte_size()).size();
  }

  // Whether `extra` is large enough to hold a fuller form of a large tensor. See TakeAttrs.
  static bool MayHoldAttrs(std::string_view extra) { return extra.size() >= kLargeTensorBytes; }

  void Append(std::string_view bytes) {
    size_ += bytes.size();
    own_bytes_.back() += bytes;
  }

  void Append(const google::protobuf::MessageLite& message) {
    size_ += message.ByteSizeLong();
    if (size_ <= kMaxFileBytes) AppendSerialized(message, own_bytes_.back());
  }

  tf::NodeDef proto_;
  std::deque<std::string> own_bytes_ = {""};  // All but the last are among the pieces.
  std::vector<std::string_view> pieces_;
  size_t size_ = 0;
};

absl::Status WriteText(const GraphSpec& graph, const std::string& path) {
  tf::GraphDef proto;
  GraphToProto(graph, proto);
  const size_t whole_size = proto.ByteSizeLong();
  proto.DiscardUnknownFields();
  if (proto.ByteSizeLong() != whole_size) {
    return Invalid("cannot write ", path, ": the graph has fields of a newer TensorFlow, which ",
                   "only the binary format can keep; use the extension .pb");
  }
  std::string text;
  if (!google::protobuf::TextFormat::PrintToString(proto, &text) || text.size() > kMaxFileBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("cannot write ", path, ": as text it would be over 2 GiB"));
  }
  return WriteFile(path, text);
}

}  // namespace

bool NamesTextFile(std::string_view path) {
  constexpr std::string_view kExtensions[] = {".pbtxt",     ".pbtext", ".prototxt",
                                              ".textproto", ".txtpb",  ".txt"};
  return std::ranges::any_of(kExtensions, [&](std::string_view extension) {
    return absl::EndsWithIgnoreCase(path, extension);
  });
}

std::string FieldStart(int number, std::string_view head, size_t tail_size) {
  constexpr int kLengthDelimited = 2;
  uint8_t prefix[16];
  uint8_t* end = CodedOutputStream::WriteTagToArray((number << 3) | kLengthDelimited, prefix);
  end = CodedOutputStream::WriteVarint64ToArray(head.size() + tail_size, end);
  return absl::StrCat(std::string_view(reinterpret_cast<char*>(prefix), end - prefix), head);
}

absl::Status WriteMessageWithGraph(const GraphSpec& graph,
                                   absl::FunctionRef<std::string(size_t)> start,
                                   const std::string& path) {
  BinaryGraph bytes(graph);
  const std::string before = start(bytes.size());
  return std::move(bytes).WriteTo(path, before);
}

absl::Status WriteGraphFile(const GraphSpec& graph, const std::string& path) {
  return NamesTextFile(path) ? WriteText(graph, path) : BinaryGraph(graph).WriteTo(path);
}

}  // namespace graphopt
