#ifndef GRAPH_LIMITS_H_
#define GRAPH_LIMITS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace graphopt {

// A bound on what input may ask for.
struct Limit {
  std::string_view flag;  // Of the command, without its dashes.
  std::string_view unit;
  int64_t value;

  // Says that `subject` is over the limit, and names the flag.
  absl::Status Refuse(std::string_view subject,
                      absl::StatusCode code = absl::StatusCode::kResourceExhausted) const;
};

// Limits hold for the whole process. Set them before anything runs.
namespace limits {

inline constinit Limit tensor_bytes = {"max-tensor-bytes", "bytes a tensor", int64_t{16} << 30};
inline constinit Limit step_bytes = {"max-step-bytes", "bytes a step", int64_t{64} << 30};
inline constinit Limit nodes = {"max-nodes", "nodes a graph", 5'000'000};
inline constinit Limit call_depth = {"max-call-depth", "nested calls", 1000};
inline constinit Limit loop_depth = {"max-loop-depth", "nested loops", 100};

}  // namespace limits

// While one exists, the buffers that its thread allocates, less those that it frees, stay within
// limits::step_bytes. They may nest, and then the outermost counts.
class StepMemory {
 public:
  StepMemory();
  StepMemory(const StepMemory&) = delete;
  StepMemory& operator=(const StepMemory&) = delete;
  ~StepMemory();

  static absl::Status Take(size_t bytes);
  static void TakeAnyway(size_t bytes);
  static void GiveBack(size_t bytes);

 private:
  bool is_outermost_;
};

}  // namespace graphopt

#endif  // GRAPH_LIMITS_H_
