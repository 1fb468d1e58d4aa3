#include "kernels/tables/text_file.h"

#include <filesystem>
#include <fstream>
#include <vector>

#include "absl/strings/str_split.h"
#include "graph/limits.h"
#include "kernels/text/numbers.h"

namespace graphopt {
namespace {

// The values of key_index and value_index that name no column.
constexpr int64_t kLineNumber = -1;
constexpr int64_t kWholeLine = -2;

// The first `count` lines without carriage returns, or all if it is -1.
absl::StatusOr<std::vector<std::string>> ReadLines(const std::string& path, int64_t count) {
  std::error_code error;
  // This also refuses a pipe or a device, which might never end.
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot read it");
  std::ifstream file(path, std::ios::binary);
  if (!file) return absl::ErrnoToStatus(errno, "cannot open it");
  std::vector<std::string> lines;
  for (std::string line; std::ssize(lines) != count;) {
    if (bytes + (lines.size() * sizeof(std::string)) > limits::tensor_bytes.value) {
      return limits::tensor_bytes.Refuse("it");
    }
    if (!std::getline(file, line)) break;
    std::erase(line, '\r');
    if (line.empty() && file.eof()) break;
    if (line.empty()) return Invalid("line ", lines.size() + 1, " is empty");
    lines.push_back(line);
  }
  if (file.bad()) return absl::DataLossError("cannot read it to its end");
  if (count != -1 && std::ssize(lines) != count) {
    return Invalid("it has ", lines.size(), " lines, but vocab_size is ", count);
  }
  if (lines.empty()) return absl::OutOfRangeError("it gives no entries");
  return lines;
}

absl::Status CheckColumn(int64_t column, DType dtype, std::string_view name) {
  if (column < kWholeLine) return Invalid(name, " must be at least -2, but is ", column);
  if (column == kLineNumber && dtype != DType::kInt64) {
    return Invalid(name, " asks for line numbers, which are i64 and not ", dtype);
  }
  if (column == kWholeLine && dtype != DType::kString && !IsInteger(dtype)) {
    return Invalid(name, " asks for whole lines, which cannot be ", dtype);
  }
  if (dtype == DType::kBool) return Invalid("a file cannot give bools");
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> Field(std::string_view line, int64_t column, char delimiter) {
  if (column == kWholeLine) return line;
  int64_t count = 0;
  for (const std::string_view field : absl::StrSplit(line, delimiter)) {
    if (count++ == column) return field;
  }
  return Invalid("it has ", count, " columns, and so no column ", column);
}

absl::Status SetElement(std::string_view line, int64_t column, char delimiter, uint64_t offset,
                        const Tensor& elements, int64_t index) {
  if (column == kLineNumber) {
    elements.data<uint64_t>()[index] = index + offset;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::string_view field, Field(line, column, delimiter));
  if (elements.dtype() == DType::kString) {
    elements.data<std::string>()[index] = field;
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(ParseNumber(field, elements, index));
  // TensorFlow offsets the numbers of a column only if they are of this dtype.
  if (elements.dtype() == DType::kInt32) elements.data<uint32_t>()[index] += offset;
  return absl::OkStatus();
}

absl::StatusOr<Tensor> ReadColumn(const std::vector<std::string>& lines, const AttrMap& attrs,
                                  int64_t column, DType dtype) {
  const char delimiter = attrs.String("delimiter")[0];
  const int64_t offset = attrs.Int("offset");
  ASSIGN_OR_RETURN(Tensor elements, Tensor::Allocate(dtype, {std::ssize(lines)}));
  for (int64_t i = 0; i < std::ssize(lines); ++i) {
    const absl::Status status = SetElement(lines[i], column, delimiter, offset, elements, i);
    if (!status.ok()) return WithContext(status, absl::StrCat("line ", i + 1));
  }
  return elements;
}

}  // namespace

absl::StatusOr<TableEntries> ReadTableFile(const std::string& path, const AttrMap& attrs,
                                           const TableSpec& table) {
  const int64_t key_column = attrs.Int("key_index");
  const int64_t value_column = attrs.Int("value_index");
  if (attrs.String("delimiter").size() != 1) return Invalid("delimiter must be one byte");
  RETURN_IF_ERROR(CheckColumn(key_column, table.key_dtype, "key_index"));
  RETURN_IF_ERROR(CheckColumn(value_column, table.value_dtype, "value_index"));
  ASSIGN_OR_RETURN(const std::vector<std::string> lines, ReadLines(path, attrs.Int("vocab_size")));
  TableEntries entries;
  ASSIGN_OR_RETURN(entries.keys, ReadColumn(lines, attrs, key_column, table.key_dtype));
  ASSIGN_OR_RETURN(entries.values, ReadColumn(lines, attrs, value_column, table.value_dtype));
  return entries;
}

}  // namespace graphopt
