#ifndef KERNELS_PARSING_RECORDS_H_
#define KERNELS_PARSING_RECORDS_H_

// Parsed tf.Example and tf.SequenceExample records. This keeps protobuf's headers from the kernels.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/dtype.h"
#include "kernels/thread_pool.h"

namespace tensorflow {
class Feature;
}  // namespace tensorflow

namespace graphopt::parsing {

// The values under one key in one record, or in one step of it. It points into Records.
class Feature {
 public:
  Feature() = default;  // A missing one.
  explicit Feature(const tensorflow::Feature& message);

  bool present() const { return message_ != nullptr; }
  // Unknown if it is missing or of no kind.
  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }
  // `to` has room for size() elements of dtype().
  void CopyTo(void* to) const;

 private:
  const tensorflow::Feature* message_ = nullptr;
  DType dtype_ = DType::kUnknown;
  int64_t size_ = 0;
};

class Records {
 public:
  static absl::StatusOr<Records> Parse(std::span<const std::string> serialized, bool are_sequences,
                                       ThreadPool& pool);

  // A feature of an Example, or of the context of a SequenceExample.
  Feature Find(int64_t record, const std::string& key) const;
  // Appends the steps of a SequenceExample's feature list. False if it has no such list.
  bool AppendSteps(int64_t record, const std::string& key, std::vector<Feature>& steps) const;

 private:
  struct Messages;
  explicit Records(std::shared_ptr<const Messages> messages) : messages_(std::move(messages)) {}

  std::shared_ptr<const Messages> messages_;
};

}  // namespace graphopt::parsing

#endif  // KERNELS_PARSING_RECORDS_H_
