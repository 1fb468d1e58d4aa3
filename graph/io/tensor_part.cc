#include "graph/io/tensor_part.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

using namespace std::string_view_literals;  // NOLINT(*-using-namespace)

// Bytes that sort as the numbers do: big-endian, with as many leading ones as there are bytes.
std::string Ordered(int64_t number) {
  if (number == TensorPart::kToTheEnd) return "\x7F";
  int size = 1;
  while (size < 8 && number >> ((7 * size) - 1) != 0) ++size;
  const uint64_t bits = number | (((uint64_t{1} << size) - 1) << (7 * size));
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(bits >> (8 * size));
  return bytes;
}

TensorPart Overlap(const TensorPart& a, const TensorPart& b) {
  TensorPart both = TensorPart::AllOf(a.whole);
  const Dims a_dims = a.dims();
  const Dims b_dims = b.dims();
  for (size_t axis = 0; axis < a_dims.size(); ++axis) {
    const int64_t start = std::max(a.extents[axis].start, b.extents[axis].start);
    const int64_t end =
        std::min(a.extents[axis].start + a_dims[axis], b.extents[axis].start + b_dims[axis]);
    both.extents[axis] = {start, std::max<int64_t>(end - start, 0)};
  }
  return both;
}

// Where element `index` of `inner`, which has such sizes, lies among those of `outer`.
int64_t Locate(const TensorPart& inner, const Dims& sizes, int64_t index, const TensorPart& outer,
               const Dims& strides) {
  int64_t offset = 0;
  for (size_t axis = sizes.size(); axis-- > 0; index /= sizes[axis]) {
    offset += (inner.extents[axis].start - outer.extents[axis].start + (index % sizes[axis])) *
              strides[axis];
  }
  return offset;
}

}  // namespace

absl::StatusOr<TensorPart> TensorPart::Parse(std::string_view text) {
  const std::vector<std::string_view> words = absl::StrSplit(text, ' ');
  TensorPart part;
  bool is_valid = words.size() <= kMaxRank + 1;
  for (size_t i = 0; is_valid && i + 1 < words.size(); ++i)
    is_valid = absl::SimpleAtoi(words[i], &part.whole.emplace_back());
  for (const std::string_view extent : absl::StrSplit(words.back(), ':')) {
    const std::pair<std::string_view, std::string_view> numbers =
        absl::StrSplit(extent, absl::MaxSplits(',', 1));
    auto& [start, length] = part.extents.emplace_back();
    is_valid =
        is_valid && (extent == "-" || (absl::SimpleAtoi(numbers.first, &start) &&
                                       absl::SimpleAtoi(numbers.second, &length) && length > 0));
  }
  if (is_valid && part.IsInside()) return part;
  return Invalid("\"", text, "\" is no shape with a slice inside it, such as \"20 3 5,2:-\"");
}

bool TensorPart::IsInside() const {
  return std::ranges::equal(extents, whole, [](const Extent& extent, int64_t size) {
    if (extent.length == kToTheEnd) return extent.start == 0 && size >= 0;
    return extent.start >= 0 && extent.length >= 0 && extent.start <= size &&
           extent.length <= size - extent.start;
  });
}

Dims TensorPart::dims() const {
  Dims sizes = whole;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (extents[axis].length != kToTheEnd) sizes[axis] = extents[axis].length;
  }
  return sizes;
}

std::string TensorPart::Key(std::string_view name) const {
  std::string key = absl::StrCat(
      "\0"sv, absl::StrReplaceAll(name, {{"\0"sv, "\0\xFF"sv}, {"\xFF"sv, "\xFF\0"sv}}),
      "\0\1\1"sv);
  key += static_cast<char>(extents.size());
  for (const Extent& extent : extents)
    absl::StrAppend(&key, Ordered(extent.start), Ordered(extent.length));
  return key;
}

int64_t CountOverlap(const TensorPart& a, const TensorPart& b) {
  return ElementCount(Overlap(a, b).dims());
}

void CopyOverlap(const TensorPart& from_part, const Tensor& from, const TensorPart& to_part,
                 const Tensor& to) {
  const TensorPart both = Overlap(from_part, to_part);
  const Dims sizes = both.dims();
  const Dims from_strides = DenseStrides(from.dims());
  const Dims to_strides = DenseStrides(to.dims());
  const int64_t run = sizes.empty() ? 1 : sizes.back();
  const size_t bytes = SizeOf(to.dtype());
  for (int64_t index = 0, count = ElementCount(sizes); index < count; index += run) {
    const int64_t source = Locate(both, sizes, index, from_part, from_strides);
    const int64_t target = Locate(both, sizes, index, to_part, to_strides);
    if (to.dtype() == DType::kString) {
      std::copy_n(from.data<std::string>() + source, run, to.data<std::string>() + target);
    } else {
      std::memcpy(to.data<char>() + (target * bytes), from.data<char>() + (source * bytes),
                  run * bytes);
    }
  }
}

}  // namespace graphopt
