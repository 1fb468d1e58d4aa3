// StringNGrams: the runs of adjacent tokens in each padded row of a ragged tensor.

#include <algorithm>
#include <limits>

#include "kernels/containers/items.h"
#include "kernels/tensor_factories.h"
#include "kernels/text/kernels.h"
#include "kernels/text/strings.h"

namespace graphopt {
namespace {

using Row = std::span<const std::string>;

// The n-grams of one width in one row.
struct Windows {
  int64_t count() const { return std::ssize(row) + (2 * padding) - width + 1; }

  Row row;
  int64_t width;
  int64_t padding;  // On each side.
};

class NGrams {
 public:
  explicit NGrams(const AttrMap& attrs)
      : separator_(attrs.String("separator")),
        left_pad_(attrs.String("left_pad")),
        right_pad_(attrs.String("right_pad")),
        widths_(attrs.Ints("ngram_widths")),
        pad_width_(attrs.Int("pad_width")),
        keeps_short_rows_(attrs.Bool("preserve_short_sequences")) {}

  absl::Status CheckAttrs() const {
    constexpr int64_t kMaxWidth = std::numeric_limits<int32_t>::max();
    if (pad_width_ > kMaxWidth) return Invalid("pad_width must be at most ", kMaxWidth);
    for (const int64_t width : widths_) {
      if (width < 1 || width > kMaxWidth) {
        return Invalid("ngram_widths must be in [1, ", kMaxWidth, "], but has ", width);
      }
    }
    if (widths_.empty() && keeps_short_rows_ && pad_width_ < 0) {
      return Invalid("without ngram_widths, preserve_short_sequences needs a pad_width");
    }
    return absl::OkStatus();
  }

  // Visits those that have any n-grams.
  void ForWindows(Row row, absl::FunctionRef<void(const Windows&)> visit) const {
    bool is_short = true;
    for (const int64_t width : widths_) {
      const Windows windows{row, width, std::min(pad_width_ < 0 ? width : pad_width_, width - 1)};
      if (windows.count() <= 0) continue;
      is_short = false;
      visit(windows);
    }
    if (is_short && keeps_short_rows_ && !row.empty()) {
      visit({row, std::ssize(row) + (2 * pad_width_), pad_width_});
    }
  }

  // A bound on their bytes: no token or pad is in more n-grams than their width or their number.
  double MaxBytes(const Windows& windows) const {
    const double padding = 1.0 * windows.padding * (left_pad_.size() + right_pad_.size());
    return ((TextSize(windows.row) + padding) * std::min(windows.width, windows.count())) +
           (1.0 * windows.count() * (windows.width - 1) * separator_.size());
  }

  void Write(const Windows& windows, int64_t index, std::string& ngram) const {
    const int64_t first = index - windows.padding;
    const int64_t end = first + windows.width;
    const int64_t size = std::ssize(windows.row);
    // Pads that add nothing are skipped, as no limit on bytes bounds their number.
    const int64_t from =
        separator_.empty() && left_pad_.empty() ? std::max<int64_t>(first, 0) : first;
    const int64_t to = separator_.empty() && right_pad_.empty() ? std::min(end, size) : end;
    for (int64_t i = from; i < to; ++i) {
      if (i > first) ngram += separator_;
      ngram += i < 0 ? left_pad_ : i < size ? windows.row[i] : right_pad_;
    }
  }

 private:
  const std::string& separator_;
  const std::string& left_pad_;
  const std::string& right_pad_;
  const std::span<const int64_t> widths_;
  const int64_t pad_width_;  // If negative, as much as each width allows.
  const bool keeps_short_rows_;
};

absl::Status StringNGrams(const AttrMap& attrs, const TensorCall& call) {
  const NGrams ngrams(attrs);
  RETURN_IF_ERROR(ngrams.CheckAttrs());
  const Tensor& data = call.input(0);
  const Tensor& data_splits = call.input(1);
  RETURN_IF_ERROR(CheckRank(data, 1, "data"));
  RETURN_IF_ERROR(CheckRank(data_splits, 1, "data_splits"));
  if (data.size() == 0 && data_splits.size() == 0) {
    call.outputs[0] = data;
    call.outputs[1] = data_splits;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Dims splits, RowSplits(data_splits, data.size()));
  auto row = [&](size_t i) { return StringsOf(data).first(splits[i + 1]).subspan(splits[i]); };
  // Empty rows have n-grams of padding, but in TensorFlow not if all rows are empty.
  const size_t rows = data.size() == 0 ? 0 : splits.size() - 1;
  std::vector<int64_t> starts(splits.size());
  double bytes = 0;
  for (size_t i = 0; i < rows; ++i) {
    starts[i + 1] = starts[i];
    ngrams.ForWindows(row(i), [&](const Windows& windows) {
      starts[i + 1] += windows.count();
      bytes += ngrams.MaxBytes(windows) + (1.0 * windows.count() * sizeof(std::string));
    });
    RETURN_IF_ERROR(CheckTextSize(bytes));
  }
  ASSIGN_OR_RETURN(call.outputs[1], IndexVector(data_splits.dtype(), starts));
  ASSIGN_OR_RETURN(call.outputs[0], Tensor::Allocate(DType::kString, {starts.back()}));
  auto* result = call.outputs[0].data<std::string>();
  for (size_t i = 0; i < rows; ++i) {
    ngrams.ForWindows(row(i), [&](const Windows& windows) {
      for (int64_t j = 0; j < windows.count(); ++j) ngrams.Write(windows, j, *result++);
    });
  }
  return absl::OkStatus();
}

}  // namespace

void AddNGramKernels(TensorKernelRegistry& registry) {
  registry.emplace("StringNGrams", WithAttrs<StringNGrams>);
}

}  // namespace graphopt
