#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/text_format.h"
#include "graph/io/file.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

namespace pb = google::protobuf;

constexpr int kBlockBytes = 128 << 10;  // Small enough to stay in the cache between two copies.
constexpr size_t kMaxFileBytes = INT_MAX;
constexpr int kMaxNesting = 100;  // The limit of the binary parser.

absl::Status TooLarge() {
  return absl::ResourceExhaustedError("it is over the limit of 2 GiB for a GraphDef");
}

// Keeps the first error, as later ones follow from it.
class FirstError : public pb::io::ErrorCollector {
 public:
  void RecordError(int line, pb::io::ColumnNumber column, std::string_view message) override {
    constexpr size_t kLongestMessage = 300;  // It may quote a token of any length.
    status_.Update(Invalid("line ", line + 1, ", column ", column + 1,
                           ": not a valid text GraphDef: ", message.substr(0, kLongestMessage)));
  }
  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

absl::StatusOr<GraphSpec> ReadText(pb::io::ZeroCopyInputStream& stream) {
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kMaxNesting);
  tensorflow::GraphDef proto;
  if (parser.Parse(&stream, &proto)) return TakeGraph(proto);
  RETURN_IF_ERROR(error.status());
  return Invalid("not a valid text GraphDef");
}

// Reads nodes one at a time into one message, so that only their final form takes memory.
absl::StatusOr<GraphSpec> ReadBinary(pb::io::ZeroCopyInputStream& stream) {
  constexpr uint32_t kNodeTag = (tensorflow::GraphDef::kNodeFieldNumber << 3) | 2;
  pb::io::CodedInputStream input(&stream);
  GraphSpec graph;
  RepeatBudget budget;
  auto damaged = [&] {
    if (graph.nodes.empty()) return Invalid("it is truncated, or is no GraphDef");
    return Invalid("it is truncated or damaged after node \"", graph.nodes.back().name, "\"");
  };

  tensorflow::NodeDef node;
  const void* next = nullptr;
  int available = 0;
  while (input.GetDirectBufferPointer(&next, &available) &&
         *static_cast<const uint8_t*>(next) == kNodeTag) {
    int size = 0;
    if (!input.Skip(1) || !input.ReadVarintSizeAsInt(&size)) return damaged();
    const int64_t end = int64_t{input.CurrentPosition()} + size;
    const auto outer_limit = input.PushLimit(size);
    if (!node.ParseFromCodedStream(&input) || input.CurrentPosition() != end) return damaged();
    input.PopLimit(outer_limit);
    ASSIGN_OR_RETURN(graph.nodes.emplace_back(), TakeNode(node, budget));
  }

  // Writers put the nodes first, but the format lets more of them follow.
  tensorflow::GraphDef rest;
  if (!rest.ParseFromCodedStream(&input) || !input.ConsumedEntireMessage()) return damaged();
  for (tensorflow::NodeDef& late : *rest.mutable_node()) {
    ASSIGN_OR_RETURN(graph.nodes.emplace_back(), TakeNode(late, budget));
  }
  rest.clear_node();
  ASSIGN_OR_RETURN(graph.header, TakeHeader(rest, budget));
  return graph;
}

// The tag of a node's op, which follows its name, is a control character.
bool IsBinary(std::string_view start) {
  constexpr size_t kBytesToLookAt = 4096;
  return std::ranges::any_of(start.substr(0, kBytesToLookAt), [](unsigned char byte) {
    return byte < ' ' && !absl::ascii_isspace(byte);
  });
}

absl::Status RefuseOtherFormats(std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"\xFF\xFE", "UTF-16 text; save it as UTF-8"},
      {"\xFE\xFF", "UTF-16 text; save it as UTF-8"},
      {"\x1F\x8B", "compressed with gzip; unpack it first"},
      {"PK\x03\x04", "a zip archive, not a GraphDef"},
      {"\x89HDF", "an HDF5 file, not a GraphDef"},
      {"\x93NUMPY", "a .npy file, not a GraphDef"},
      {"\x08\x01\x12", "a SavedModel, not a GraphDef; freeze it first"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the file with `git lfs pull`"},
  };
  for (const auto& [signature, description] : kSignatures) {
    if (start.starts_with(signature)) return Invalid("it is ", description);
  }
  return absl::OkStatus();
}

absl::StatusOr<GraphSpec> ReadGraph(pb::io::ZeroCopyInputStream& stream) {
  const void* data = nullptr;
  int size = 0;
  if (!stream.Next(&data, &size)) return Invalid("it is empty");
  const std::string_view start(static_cast<const char*>(data), size);
  RETURN_IF_ERROR(RefuseOtherFormats(start));
  const bool binary = IsBinary(start);
  stream.BackUp(static_cast<int>(WithoutByteOrderMark(start).size()));

  ASSIGN_OR_RETURN(GraphSpec graph, binary ? ReadBinary(stream) : ReadText(stream));
  // Many other messages parse as a GraphDef with nothing but unknown fields.
  if (graph.nodes.empty()) return Invalid("it has no nodes, or is no GraphDef");
  return graph;
}

}  // namespace

absl::StatusOr<GraphSpec> ReadGraphFile(const std::string& path) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  if (file.size() > kMaxFileBytes) return WithContext(TooLarge(), path);
  pb::io::FileInputStream stream(file.descriptor(), kBlockBytes);
  absl::StatusOr<GraphSpec> graph = ReadGraph(stream);
  if (stream.GetErrno() != 0) return absl::ErrnoToStatus(stream.GetErrno(), "cannot read " + path);
  if (!graph.ok()) return WithContext(graph.status(), path);
  return graph;
}

absl::StatusOr<GraphSpec> ParseGraphFile(std::string_view contents) {
  if (contents.size() > kMaxFileBytes) return TooLarge();
  pb::io::ArrayInputStream stream(contents.data(), static_cast<int>(contents.size()));
  return ReadGraph(stream);
}

}  // namespace graphopt
