// tf.Example and tf.SequenceExample records, read where they lie. Building protobuf's messages for
// them takes several times as long as all the rest of parsing.

#ifndef KERNELS_PARSING_RECORDS_H_
#define KERNELS_PARSING_RECORDS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "graph/dtype.h"
#include "kernels/thread_pool.h"

namespace graphopt::parsing {

// The values under one key in one record, or in one step of it. It points into the record.
class Feature {
 public:
  Feature() = default;  // A missing one.
  // Of a serialized Feature, unless that is malformed.
  static std::optional<Feature> Parse(std::string_view message);

  bool present() const { return present_; }
  // Unknown if it is missing or of no kind.
  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }
  // `to` has room for size() elements of dtype().
  void CopyTo(void* to) const;

 private:
  std::string_view lists_;  // The end of the message, in which all lists are of one kind.
  int64_t size_ = 0;
  DType dtype_ = DType::kUnknown;
  bool present_ = false;
};

class Records {
 public:
  // The result points into `serialized`.
  static absl::StatusOr<Records> Parse(std::span<const std::string> serialized, bool are_sequences,
                                       ThreadPool& pool);

  // A feature of an Example, or of the context of a SequenceExample.
  Feature Find(int64_t record, std::string_view key) const;
  // Appends the steps of a SequenceExample's feature list. False if it has no such list.
  bool AppendSteps(int64_t record, std::string_view key, std::vector<Feature>& steps) const;

 private:
  struct Record {
    bool Parse(std::string_view message, bool is_sequence);

    absl::flat_hash_map<std::string_view, Feature> features;
    absl::flat_hash_map<std::string_view, std::vector<Feature>> lists;
    bool is_whole = false;
  };

  std::vector<Record> records_;
};

}  // namespace graphopt::parsing

#endif  // KERNELS_PARSING_RECORDS_H_
