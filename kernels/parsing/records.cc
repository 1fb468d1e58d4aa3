#include "kernels/parsing/records.h"

#include <algorithm>
#include <utility>

#include "graph/status_macros.h"

namespace graphopt::parsing {
namespace {

// Of protobuf's wire format. Groups, which no record has, count as malformed.
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

constexpr uint64_t Tag(int number, WireType type = kDelimited) { return (number << 3) | type; }

bool TakeVarint(std::string_view& bytes, uint64_t& number) {
  number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

// Calls `visit(tag, body)` until it returns false. A number's body is its bytes, so that it reads
// as a packed list of one.
template <typename Visit>
bool ForEachField(std::string_view message, const Visit& visit) {
  while (!message.empty()) {
    uint64_t tag = 0;
    if (!TakeVarint(message, tag) || tag < Tag(1, kVarint)) return false;
    uint64_t size = 0;
    std::string_view rest = message;
    switch (tag & 7) {
      case kVarint:
        if (!TakeVarint(rest, size)) return false;
        size = message.size() - rest.size();
        break;
      case kDelimited:
        if (!TakeVarint(message, size)) return false;
        break;
      case kFixed32:
        size = 4;
        break;
      case kFixed64:
        size = 8;
        break;
      default:
        return false;
    }
    if (size > message.size() || !visit(tag, message.substr(0, size))) return false;
    message.remove_prefix(size);
  }
  return true;
}

// The same for the messages or strings of one field.
template <typename Visit>
bool ForEachOf(int number, std::string_view message, const Visit& visit) {
  return ForEachField(message, [&](uint64_t tag, std::string_view body) {
    return tag != Tag(number) || visit(body);
  });
}

// For the maps that are field 1 of the messages in field `number`.
template <typename Visit>
bool ForEachEntry(int number, std::string_view message, const Visit& visit) {
  auto read_entry = [&](std::string_view entry) {
    std::string_view key;
    std::string_view value;
    auto take = [&](uint64_t tag, std::string_view body) {
      if (tag == Tag(1)) key = body;
      if (tag == Tag(2)) value = body;
      return true;
    };
    return ForEachField(entry, take) && visit(key, value);
  };
  return ForEachOf(number, message,
                   [&](std::string_view map) { return ForEachOf(1, map, read_entry); });
}

// Of the list that is this field of a Feature.
DType DTypeOfList(uint64_t tag) {
  if (tag == Tag(1)) return DType::kString;
  if (tag == Tag(2)) return DType::kFloat;
  return tag == Tag(3) ? DType::kInt64 : DType::kUnknown;
}

// Calls `visit` with each string, or with the bytes of each run of numbers.
template <typename Visit>
bool ForEachRun(DType dtype, std::string_view list, const Visit& visit) {
  uint64_t unpacked = Tag(1);
  if (dtype != DType::kString) unpacked = Tag(1, dtype == DType::kFloat ? kFixed32 : kVarint);
  return ForEachField(list, [&](uint64_t tag, std::string_view run) {
    return (tag != Tag(1) && tag != unpacked) || visit(run);
  });
}

bool CountElements(DType dtype, std::string_view run, int64_t& count) {
  if (dtype != DType::kInt64) {
    count += dtype == DType::kString ? 1 : std::ssize(run) / 4;
    return dtype == DType::kString || run.size() % 4 == 0;
  }
  for (uint64_t number = 0; !run.empty(); ++count) {
    if (!TakeVarint(run, number)) return false;
  }
  return true;
}

}  // namespace

// As in protobuf, a list extends one of its kind before it, and replaces one of another.
std::optional<Feature> Feature::Parse(std::string_view message) {
  Feature feature;
  feature.present_ = true;
  const char* field_start = message.data();
  auto add_list = [&](uint64_t tag, std::string_view list) {
    const char* const start = std::exchange(field_start, list.end());
    const DType dtype = DTypeOfList(tag);
    if (dtype == DType::kUnknown) return true;
    if (std::exchange(feature.dtype_, dtype) != dtype) {
      feature.lists_ = {start, message.end()};
      feature.size_ = 0;
    }
    return ForEachRun(dtype, list, [&](std::string_view run) {
      return CountElements(dtype, run, feature.size_);
    });
  };
  return ForEachField(message, add_list) ? std::optional(feature) : std::nullopt;
}

void Feature::CopyTo(void* to) const {
  int64_t next = 0;
  auto copy = [&](std::string_view run) {
    if (dtype_ == DType::kString) {
      static_cast<std::string*>(to)[next++] = run;
    } else if (dtype_ == DType::kFloat) {
      std::ranges::copy(run, static_cast<char*>(to) + next);
      next += std::ssize(run);
    } else {
      for (uint64_t number = 0; TakeVarint(run, number);)
        static_cast<uint64_t*>(to)[next++] = number;
    }
    return true;
  };
  ForEachField(lists_, [&](uint64_t tag, std::string_view list) {
    return DTypeOfList(tag) != dtype_ || ForEachRun(dtype_, list, copy);
  });
}

// A key that comes again replaces the earlier one.
bool Records::Record::Parse(std::string_view message, bool is_sequence) {
  constexpr size_t kTypicalEntryBytes = 24;
  constexpr size_t kMostReserved = 56;  // A long record may be one image.
  features.reserve(std::min(message.size() / kTypicalEntryBytes, kMostReserved));
  auto add_feature = [&](std::string_view key, std::string_view value) {
    const std::optional<Feature> feature = Feature::Parse(value);
    if (feature) features[key] = *feature;
    return feature.has_value();
  };
  auto add_list = [&](std::string_view key, std::string_view value) {
    std::vector<Feature>& steps = lists[key];
    steps.clear();
    return ForEachOf(1, value, [&](std::string_view step) {
      return steps.emplace_back(Feature::Parse(step).value_or(Feature())).present();
    });
  };
  return ForEachEntry(1, message, add_feature) &&
         (!is_sequence || ForEachEntry(2, message, add_list));
}

absl::StatusOr<Records> Records::Parse(std::span<const std::string> serialized, bool are_sequences,
                                       ThreadPool& pool) {
  constexpr int64_t kCyclesPerByte = 6;
  Records parsed;
  std::vector<Record>& records = parsed.records_;
  records.resize(serialized.size());
  const int64_t typical_size = serialized.empty() ? 0 : std::ssize(serialized[0]);
  pool.ParallelFor(std::ssize(records), kCyclesPerByte * (typical_size + 1),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t i = begin; i < end; ++i)
                       records[i].is_whole = records[i].Parse(serialized[i], are_sequences);
                   });
  const auto malformed = std::ranges::find(records, false, &Record::is_whole);
  if (malformed == records.end()) return parsed;
  return Invalid("record ", malformed - records.begin(), " is not a serialized ",
                 are_sequences ? "SequenceExample" : "Example");
}

Feature Records::Find(int64_t record, std::string_view key) const {
  const auto& features = records_[record].features;
  const auto found = features.find(key);
  return found == features.end() ? Feature() : found->second;
}

bool Records::AppendSteps(int64_t record, std::string_view key, std::vector<Feature>& steps) const {
  const auto& lists = records_[record].lists;
  const auto found = lists.find(key);
  if (found == lists.end()) return false;
  steps.insert(steps.end(), found->second.begin(), found->second.end());
  return true;
}

}  // namespace graphopt::parsing
