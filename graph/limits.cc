#include "graph/limits.h"

#include <optional>

#include "absl/strings/str_cat.h"

namespace graphopt {

namespace {

constinit thread_local std::optional<int64_t> bytes_of_step;  // Empty outside of one.

}  // namespace

absl::Status Limit::Refuse(std::string_view subject, absl::StatusCode code) const {
  return {code,
          absl::StrCat(subject, " is over the limit of ", value, " ", unit, " (--", flag, ")")};
}

StepMemory::StepMemory() : is_outermost_(!bytes_of_step) {
  if (is_outermost_) bytes_of_step = 0;
}

StepMemory::~StepMemory() {
  if (is_outermost_) bytes_of_step.reset();
}

absl::Status StepMemory::Take(size_t bytes) {
  if (!bytes_of_step) return absl::OkStatus();
  const int64_t total = *bytes_of_step + static_cast<int64_t>(bytes);
  if (total > limits::step_bytes.value) {
    return limits::step_bytes.Refuse(absl::StrCat("the need for ", total, " bytes"));
  }
  bytes_of_step = total;
  return absl::OkStatus();
}

void StepMemory::TakeAnyway(size_t bytes) {
  if (bytes_of_step) *bytes_of_step += static_cast<int64_t>(bytes);
}

void StepMemory::GiveBack(size_t bytes) {
  if (bytes_of_step) *bytes_of_step -= static_cast<int64_t>(bytes);
}

}  // namespace graphopt
