// DecodeCSV, which makes a tensor of each column of its records.

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernels/cpu/rows.h"
#include "kernels/parsing/kernels.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/numbers.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

class FieldReader {
 public:
  FieldReader(const AttrMap& attrs, std::string_view record)
      : unread_(record),
        delimiter_(attrs.String("field_delim")[0]),
        has_quotes_(attrs.Bool("use_quote_delim")),
        ends_with_empty_field_(record.ends_with(delimiter_)) {}

  // False once the record has no more fields.
  absl::StatusOr<bool> Next(std::string& field) {
    field.clear();
    Skip(unread_.find_first_not_of("\r\n"));
    if (unread_.empty()) return std::exchange(ends_with_empty_field_, false);
    RETURN_IF_ERROR(has_quotes_ && unread_[0] == '"' ? ReadQuoted(field) : ReadBare(field));
    Skip(1);
    return true;
  }

 private:
  void Skip(size_t count) { unread_.remove_prefix(std::min(count, unread_.size())); }

  absl::Status ReadBare(std::string& field) {
    field = unread_.substr(0, unread_.find(delimiter_));
    Skip(field.size());
    if (field.find_first_of(has_quotes_ ? "\r\n\"" : "\r\n") == std::string::npos) {
      return absl::OkStatus();
    }
    return Invalid("a field with a quote or a line break must be quoted");
  }

  absl::Status ReadQuoted(std::string& field) {
    while (true) {
      Skip(1);
      const size_t quote = unread_.find('"');
      if (quote == std::string_view::npos) return Invalid("a quoted field has no closing quote");
      field += unread_.substr(0, quote);
      Skip(quote + 1);
      if (unread_.empty() || unread_[0] == delimiter_) return absl::OkStatus();
      if (unread_[0] != '"') return Invalid("a quote within a quoted field must be doubled");
      field += '"';
    }
  }

  std::string_view unread_;
  char delimiter_;
  bool has_quotes_;
  bool ends_with_empty_field_;
};

absl::Status Store(const std::string& field, bool is_missing, const Tensor& fallback,
                   const Tensor& column, int64_t row) {
  if (is_missing) {
    if (fallback.size() == 0) return Invalid("a field that has no default is missing");
    CopyRow(column.dtype(), fallback.raw(), RowLayout(column.dtype(), 1).At(column.raw(), row), 1);
    return absl::OkStatus();
  }
  if (column.dtype() != DType::kString) return ParseNumber(field, column, row);
  column.data<std::string>()[row] = field;
  return absl::OkStatus();
}

// What follows the last selected column is not read.
absl::Status DecodeRecord(const AttrMap& attrs, const TensorCall& call, int64_t row) {
  const std::span<const int64_t> selected = attrs.Ints("select_cols");
  const std::string& missing = attrs.String("na_value");
  const int wanted = static_cast<int>(call.outputs.size());
  FieldReader reader(attrs, call.input(0).data<std::string>()[row]);
  std::string field;
  int found = 0;
  for (int64_t column = 0; selected.empty() || found < wanted; ++column) {
    ASSIGN_OR_RETURN(const bool has_field, reader.Next(field));
    if (!has_field) break;
    if (!selected.empty() && selected[found] != column) continue;
    if (found == wanted) return Invalid("it has more than ", wanted, " fields");
    RETURN_IF_ERROR(Store(field, field.empty() || field == missing, call.input(1 + found),
                          call.outputs[found], row));
    ++found;
  }
  return found == wanted ? absl::OkStatus() : Invalid("it has ", found, " of ", wanted, " fields");
}

absl::Status DecodeCsv(const AttrMap& attrs, const TensorCall& call) {
  const Tensor& records = call.input(0);
  for (int i = 0; i < std::ssize(call.outputs); ++i) {
    const Tensor& fallback = call.input(1 + i);
    if (!VisitAmong<float, double, int32_t, int64_t, std::string>(fallback.dtype(),
                                                                  []<typename T>() {})) {
      return NoKernelFor(fallback.dtype());
    }
    ASSIGN_OR_RETURN(call.outputs[i], Tensor::Allocate(fallback.dtype(), records.dims()));
    if (fallback.dtype() == DType::kString && fallback.size() == 1) {  // Each row may copy it.
      const Dims text = {records.size(), std::ssize(*fallback.data<std::string>())};
      RETURN_IF_ERROR(CheckedByteSize(DType::kUInt8, text).status());
    }
  }
  for (int64_t row = 0, rows = records.size(); row < rows; ++row) {
    const absl::Status status = DecodeRecord(attrs, call, row);
    if (!status.ok()) return Invalid("record ", row, ": ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace

void AddCsvKernel(TensorKernelRegistry& registry) {
  registry.emplace("DecodeCSV", Guarded<DecodeCsv>);
}

}  // namespace graphopt
