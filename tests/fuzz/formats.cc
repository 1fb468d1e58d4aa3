#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/crc/crc32c.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "glog/logging.h"
#include "graph/io/checkpoint.h"
#include "graph/io/file.h"
#include "graph/io/notation.h"
#include "graph/io/npy.h"
#include "graph/io/sorted_table.h"
#include "graph/io/tensor_proto.h"
#include "graph/link.h"
#include "proto/example.pb.h"
#include "server/rest/json_requests.h"
#include "server/rest/json_responses.h"
#include "tests/fuzz/targets.h"
#include "tools/golden/golden_file.h"

namespace graphopt {
namespace {

// `./dev fuzz` gives each run a temporary folder, and removes it.
std::string ScratchPath(std::string_view name) {
  return std::filesystem::temp_directory_path() / absl::StrCat(getpid(), "-", name);
}

void Put(const std::string& path, std::string_view contents) {
  CHECK(WriteFile(path, contents).ok()) << "cannot write " << path;
}

void CheckSurvivesWriting(const Tensor& tensor) {
  for (const TensorEncoding encoding :
       {TensorEncoding::kContent, TensorEncoding::kTyped, TensorEncoding::kCompact}) {
    tensorflow::TensorProto proto;
    TensorToProto(tensor, encoding, proto);
    RepeatBudget budget;
    CHECK(TakeTensor(proto, budget).value().SameBits(tensor)) << FormatTensor(tensor);
  }
  const std::string text = FormatTensor(tensor);
  CHECK_EQ(FormatTensor(ParseTensor(text).value()), text);
}

// An index of one block, which ends with its kind of compression. Its checksums are right, as the
// fuzzer would never make them so.
std::string IndexOfBlock(std::string_view block) {
  std::string file;
  auto append = [&](std::string_view bytes) {
    std::string handle = Varint(file.size()) + Varint(bytes.size() - 1);
    absl::StrAppend(&file, bytes, Fixed32(Masked(absl::ComputeCrc32c(bytes))));
    return handle;
  };
  const std::string handle = append(block);
  const std::string entry = absl::StrCat(Varint(0), Varint(0), Varint(handle.size()), handle);
  std::string footer = handle + append(entry + Fixed32(0) + Fixed32(1) + '\0');
  const std::string empty_table = FormatSortedTable({});
  footer.resize(40);
  return file + footer + empty_table.substr(empty_table.size() - 8);
}

}  // namespace

void FuzzTensor(std::string_view input) {
  if (const absl::StatusOr<Tensor> parsed = ParseTensor(input); parsed.ok()) {
    CheckSurvivesWriting(*parsed);
  }
  tensorflow::TensorProto proto;
  if (!proto.ParseFromString(input)) return;
  RepeatBudget budget;
  if (const absl::StatusOr<Tensor> taken = TakeTensor(proto, budget); taken.ok()) {
    CheckSurvivesWriting(*taken);
  }
}

void FuzzNpy(std::string_view input) {
  const std::string path = ScratchPath("tensor.npy");
  Put(path, input);
  const absl::StatusOr<Tensor> tensor = ReadNpy(path);
  if (!tensor.ok()) return;
  CHECK(WriteNpy(*tensor, path).ok());
  CHECK(ReadNpy(path).value().SameBits(*tensor)) << FormatTensor(*tensor);
}

void FuzzCheckpoint(std::string_view input) {
  if (const absl::StatusOr<SortedTable> table = ParseSortedTable(input); table.ok()) {
    CHECK(ParseSortedTable(FormatSortedTable(*table)).value() == *table);
  }
  const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(input, "<shard>");
  if (parts.first.empty()) return;
  const std::string prefix = ScratchPath("checkpoint");
  Put(prefix + ".index", IndexOfBlock(parts.first));
  Put(ShardPath(prefix, 0, 1), parts.second);
  const auto reader = CheckpointReader::Open(prefix, [](const std::string& path) { return path; });
  if (!reader.ok()) return;
  for (const auto& [name, entry] : reader->index()) {
    if (const absl::StatusOr<Tensor> tensor = reader->Read(name); tensor.ok()) {
      CheckSurvivesWriting(*tensor);
    }
  }
}

void FuzzGoldenFile(std::string_view input) {
  absl::StatusOr<GoldenFile> file = ParseGoldenFile(input, ScratchPath("absent"));
  if (!file.ok()) return;
  std::string rejoined;
  for (const GoldenLine& line : file->lines) {
    absl::StrAppend(&rejoined, line.indent, line.text, line.comment, line.ending);
  }
  CHECK_EQ(rejoined, input);
  Link(std::move(file->graph)).IgnoreError();
}

void FuzzRestBody(std::string_view input) {
  if (input.empty()) return;
  const auto dtype = static_cast<DType>(input[0] & 31);
  const std::string_view body = input.substr(1);
  ServedSignature signature = {.inputs = {{"x", {.dtype = dtype}}}};
  if ((input[0] & 32) != 0) signature.inputs["y_bytes"].dtype = DType::kString;
  const absl::StatusOr<JsonPrediction> request =
      ParsePrediction(body, [&](std::string_view /*name*/) { return &signature; });
  if (request.ok()) PredictionJson(request->inputs, request->layout).IgnoreError();
  serving::ModelSpec spec;
  serving::Input examples;
  ParseExamples(body, spec, examples).IgnoreError();
}

}  // namespace graphopt
