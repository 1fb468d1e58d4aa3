#include "kernels/parsing/records.h"

#include <algorithm>

#include "google/protobuf/arena.h"
#include "graph/status_macros.h"
#include "proto/example.pb.h"

namespace graphopt::parsing {

struct Records::Messages {
  // Leaves the record's entries null if it is malformed.
  void Parse(int64_t record, const std::string& bytes, bool is_sequence) {
    if (is_sequence) {
      auto* sequence = google::protobuf::Arena::Create<tensorflow::SequenceExample>(&arena);
      if (!sequence->ParseFromString(bytes)) return;
      features[record] = &sequence->context();
      lists[record] = &sequence->feature_lists();
    } else {
      auto* example = google::protobuf::Arena::Create<tensorflow::Example>(&arena);
      if (example->ParseFromString(bytes)) features[record] = &example->features();
    }
  }

  google::protobuf::Arena arena;
  std::vector<const tensorflow::Features*> features;
  std::vector<const tensorflow::FeatureLists*> lists;
};

Feature::Feature(const tensorflow::Feature& message) : message_(&message) {
  if (message.has_bytes_list()) {
    dtype_ = DType::kString;
    size_ = message.bytes_list().value_size();
  } else if (message.has_float_list()) {
    dtype_ = DType::kFloat;
    size_ = message.float_list().value_size();
  } else if (message.has_int64_list()) {
    dtype_ = DType::kInt64;
    size_ = message.int64_list().value_size();
  }
}

void Feature::CopyTo(void* to) const {
  auto copy = [](const auto& values, auto* out) { std::copy(values.begin(), values.end(), out); };
  if (dtype_ == DType::kString) copy(message_->bytes_list().value(), static_cast<std::string*>(to));
  if (dtype_ == DType::kFloat) copy(message_->float_list().value(), static_cast<float*>(to));
  if (dtype_ == DType::kInt64) copy(message_->int64_list().value(), static_cast<int64_t*>(to));
}

absl::StatusOr<Records> Records::Parse(std::span<const std::string> serialized, bool are_sequences,
                                       ThreadPool& pool) {
  constexpr int64_t kCyclesPerByte = 20;
  const int64_t count = std::ssize(serialized);
  auto messages = std::make_shared<Messages>();
  messages->features.resize(count);
  messages->lists.resize(count);
  const int64_t typical_size = count == 0 ? 0 : std::ssize(serialized[0]);
  pool.ParallelFor(count, kCyclesPerByte * (typical_size + 1), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) messages->Parse(i, serialized[i], are_sequences);
  });
  const auto malformed = std::ranges::find(messages->features, nullptr);
  if (malformed != messages->features.end()) {
    return Invalid("record ", malformed - messages->features.begin(), " is not a serialized ",
                   are_sequences ? "SequenceExample" : "Example");
  }
  return Records(std::move(messages));
}

Feature Records::Find(int64_t record, const std::string& key) const {
  const auto& features = messages_->features[record]->feature();
  const auto found = features.find(key);
  return found == features.end() ? Feature() : Feature(found->second);
}

bool Records::AppendSteps(int64_t record, const std::string& key,
                          std::vector<Feature>& steps) const {
  const auto& lists = messages_->lists[record]->feature_list();
  const auto found = lists.find(key);
  if (found == lists.end()) return false;
  for (const tensorflow::Feature& step : found->second.feature()) steps.emplace_back(step);
  return true;
}

}  // namespace graphopt::parsing
