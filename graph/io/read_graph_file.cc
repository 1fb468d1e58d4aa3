#include <algorithm>
#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/text_format.h"
#include "graph/io/file.h"
#include "graph/io/graph_file.h"
#include "graph/io/graph_proto.h"
#include "graph/io/message_file.h"
#include "graph/io/other_formats.h"
#include "graph/names.h"
#include "graph/status_macros.h"
#include "utf8_validity.h"

namespace graphopt {
namespace {

namespace pb = google::protobuf;

constexpr int kBlockBytes = 128 << 10;  // Small enough to stay in the cache between two copies.
constexpr size_t kMaxFileBytes = INT_MAX;
constexpr size_t kLongestQuote = 300;  // A token may have any length.
constexpr int kMaxNesting = 100;       // The limit of the binary parser.

absl::Status TooLarge() {
  return absl::ResourceExhaustedError("it is over the limit of 2 GiB for a GraphDef");
}

// Keeps the first error, as later ones follow from it.
class FirstError : public pb::io::ErrorCollector {
 public:
  explicit FirstError(std::string_view type) : type_(type) {}

  void RecordError(int line, pb::io::ColumnNumber column, std::string_view message) override {
    status_.Update(Invalid("line ", line + 1, ", column ", column + 1, ": not a valid text ", type_,
                           ": ", message.substr(0, kLongestQuote)));
  }
  // A field that is skipped may be a newer writer's, but one that is nearly a known one is a slip.
  void RecordWarning(int line, pb::io::ColumnNumber column, std::string_view message) override {
    const std::vector<std::string_view> parts = absl::StrSplit(message, '"');
    if (parts.size() != 5 || parts[2] != " has no field named ") return;
    const pb::Descriptor* const type =
        pb::DescriptorPool::generated_pool()->FindMessageTypeByName(parts[1]);
    // Only of a graph's messages do we declare all fields.
    if (type == nullptr || type->file() != tensorflow::GraphDef::descriptor()->file()) return;
    std::vector<std::string_view> known;
    known.reserve(type->field_count());
    for (int i = 0; i < type->field_count(); ++i) known.push_back(type->field(i)->name());
    if (const std::string hint = DidYouMean(parts[3], known); !hint.empty()) {
      RecordError(line, column, absl::StrCat(absl::StripSuffix(message, "."), hint));
    }
  }

  const absl::Status& status() const { return status_; }

 private:
  std::string_view type_;
  absl::Status status_;
};

// The text parser lets any bytes into a string field. The binary one, which has to read what we
// keep and write, takes only UTF-8.
absl::Status CheckStringsAreUtf8(const pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const bool is_list = field->is_repeated();
    const int count = is_list ? reflection.FieldSize(message, field) : 1;
    for (int i = 0; i < count; ++i) {
      if (field->type() == pb::FieldDescriptor::TYPE_MESSAGE) {
        RETURN_IF_ERROR(CheckStringsAreUtf8(is_list
                                                ? reflection.GetRepeatedMessage(message, field, i)
                                                : reflection.GetMessage(message, field)));
      } else if (field->type() == pb::FieldDescriptor::TYPE_STRING) {
        const std::string text = is_list ? reflection.GetRepeatedString(message, field, i)
                                         : reflection.GetString(message, field);
        if (utf8_range::IsStructurallyValid(text)) continue;
        return Invalid(field->full_name(), " \"", absl::CHexEscape(text.substr(0, kLongestQuote)),
                       "\" is not UTF-8; save the file as UTF-8");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ParseText(pb::io::ZeroCopyInputStream& stream, pb::Message& message,
                       bool skips_unknown_fields) {
  const std::string_view type = message.GetDescriptor()->name();
  FirstError error(type);
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.SetRecursionLimit(kMaxNesting);
  parser.AllowUnknownField(skips_unknown_fields);
  const bool is_parsed = parser.Parse(&stream, &message);
  RETURN_IF_ERROR(error.status());
  return is_parsed ? CheckStringsAreUtf8(message) : Invalid("not a valid text ", type);
}

absl::StatusOr<GraphSpec> ReadText(pb::io::ZeroCopyInputStream& stream) {
  tensorflow::GraphDef proto;
  RETURN_IF_ERROR(ParseText(stream, proto, /*skips_unknown_fields=*/true));
  return TakeGraph(proto);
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

// Leaves the stream after any byte order mark.
absl::StatusOr<std::string_view> PeekStart(pb::io::ZeroCopyInputStream& stream) {
  const void* data = nullptr;
  int size = 0;
  if (!stream.Next(&data, &size)) return Invalid("it is empty");
  const std::string_view start(static_cast<const char*>(data), size);
  RETURN_IF_ERROR(RefuseOtherFormats(start));
  stream.BackUp(static_cast<int>(WithoutByteOrderMark(start).size()));
  return start;
}

absl::Status ReadMessage(pb::io::ZeroCopyInputStream& stream, pb::Message& message) {
  ASSIGN_OR_RETURN(const std::string_view start, PeekStart(stream));
  if (!IsBinary(start)) return ParseText(stream, message, /*skips_unknown_fields=*/true);
  if (message.ParseFromZeroCopyStream(&stream)) return absl::OkStatus();
  return Invalid("it is truncated, or is no ", message.GetDescriptor()->name());
}

absl::Status ReadThrough(const std::string& path,
                         absl::FunctionRef<absl::Status(pb::io::ZeroCopyInputStream&)> read) {
  ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  if (file.size() > kMaxFileBytes) return WithContext(TooLarge(), path);
  pb::io::FileInputStream stream(file.descriptor(), kBlockBytes);
  const absl::Status status = read(stream);
  if (stream.GetErrno() != 0) return absl::ErrnoToStatus(stream.GetErrno(), "cannot read " + path);
  return WithContext(status, path);
}

absl::StatusOr<GraphSpec> ReadGraph(pb::io::ZeroCopyInputStream& stream) {
  ASSIGN_OR_RETURN(const std::string_view start, PeekStart(stream));
  if (start.starts_with("\x08\x01\x12"))
    return Invalid("it is part of a SavedModel, not a GraphDef; give its folder");
  ASSIGN_OR_RETURN(GraphSpec graph, IsBinary(start) ? ReadBinary(stream) : ReadText(stream));
  // Many other messages parse as a GraphDef with nothing but unknown fields.
  if (graph.nodes.empty()) return Invalid("it has no nodes, or is no GraphDef");
  return graph;
}

}  // namespace

absl::StatusOr<GraphSpec> ReadGraphFile(const std::string& path) {
  absl::StatusOr<GraphSpec> graph;
  RETURN_IF_ERROR(
      ReadThrough(path, [&](auto& stream) { return (graph = ReadGraph(stream)).status(); }));
  return graph;
}

absl::Status ReadMessageFile(const std::string& path, pb::Message& message) {
  return ReadThrough(path, [&](auto& stream) { return ReadMessage(stream, message); });
}

absl::Status ReadSettingsFile(const std::string& path, pb::Message& message) {
  ASSIGN_OR_RETURN(const std::string contents, ReadFile(path));
  const std::string_view text = WithoutByteOrderMark(contents);
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  RETURN_IF_ERROR(WithContext(RefuseOtherFormats(text), path));
  return WithContext(ParseText(stream, message, /*skips_unknown_fields=*/false), path);
}

absl::StatusOr<GraphSpec> ParseGraphFile(std::string_view contents) {
  if (contents.size() > kMaxFileBytes) return TooLarge();
  pb::io::ArrayInputStream stream(contents.data(), static_cast<int>(contents.size()));
  return ReadGraph(stream);
}

}  // namespace graphopt
