// Ops that split a vector of strings into a sparse matrix of tokens.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "kernels/containers/items.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"

namespace graphopt {
namespace {

using TokenSink = absl::FunctionRef<void(std::string_view)>;

// Splits everything twice, so that the results are sized before anything is kept.
absl::Status SplitEach(const TensorCall& call,
                       absl::FunctionRef<void(std::string_view, TokenSink)> split) {
  RETURN_IF_ERROR(CheckRank(call.input(0), 1, "input"));
  const std::span<const std::string> rows = StringsOf(call.input(0));
  int64_t count = 0;
  for (const std::string& text : rows) split(text, [&](std::string_view) { ++count; });
  ASSIGN_OR_RETURN(call.outputs[1], Tensor::Allocate(DType::kString, {count}));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kInt64, {count, 2}));
  auto* index = call.outputs[0].data<int64_t>();
  auto* value = call.outputs[1].data<std::string>();
  int64_t columns = 0;
  for (int64_t row = 0; row < std::ssize(rows); ++row) {
    int64_t column = 0;
    split(rows[row], [&](std::string_view token) {
      *index++ = row;
      *index++ = column++;
      *value++ = token;
    });
    columns = std::max(columns, column);
  }
  call.outputs[2] = Tensor::Of<int64_t>({2}, {std::ssize(rows), columns});
  return absl::OkStatus();
}

// Each byte of the delimiter separates. An empty one gives single bytes.
absl::Status StringSplit(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const std::string_view delimiters, StringScalar(call.input(1), "delimiter"));
  const bool skip_empty = attrs.Bool("skip_empty");
  return SplitEach(call, [&](std::string_view text, TokenSink emit) {
    if (text.empty()) return;
    for (const std::string_view token : absl::StrSplit(text, absl::ByAnyChar(delimiters))) {
      if (!skip_empty || !token.empty()) emit(token);
    }
  });
}

// After `max_splits` words, the rest is one token, even if it is empty.
void SplitWords(std::string_view text, int64_t max_splits, TokenSink emit) {
  text = absl::StripLeadingAsciiWhitespace(text);
  for (; max_splits != 0; --max_splits) {
    if (text.empty()) return;
    const size_t length = std::ranges::find_if(text, absl::ascii_isspace) - text.begin();
    emit(text.substr(0, length));
    text = absl::StripLeadingAsciiWhitespace(text.substr(length));
  }
  emit(text);
}

void SplitAt(std::string_view separator, std::string_view text, int64_t max_splits,
             TokenSink emit) {
  for (; max_splits != 0; --max_splits) {
    const size_t length = text.find(separator);
    if (length == std::string_view::npos) break;
    emit(text.substr(0, length));
    text.remove_prefix(length + separator.size());
  }
  emit(text);
}

absl::Status StringSplitV2(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const std::string_view separator, StringScalar(call.input(1), "sep"));
  const int64_t max_splits = std::max<int64_t>(attrs.Int("maxsplit"), -1);
  return SplitEach(call, [&](std::string_view text, TokenSink emit) {
    if (separator.empty() && max_splits != 0) return SplitWords(text, max_splits, emit);
    SplitAt(separator, text, max_splits, emit);
  });
}

}  // namespace

void AddStringSplitKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"StringSplit", WithAttrs<StringSplit>},
      {"StringSplitV2", WithAttrs<StringSplitV2>},
  });
}

}  // namespace graphopt
