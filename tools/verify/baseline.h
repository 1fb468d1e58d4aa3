#ifndef TOOLS_VERIFY_BASELINE_H_
#define TOOLS_VERIFY_BASELINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"
#include "tools/verify/tolerance.h"
#include "tools/verify/trial.h"

namespace graphopt {

struct Comparison {
  std::optional<std::string> difference;  // The first, with the tensor or variable that shows it.
  Tolerance tolerance;
  double largest_share = 0;  // Of any float that was compared, in the tolerance's terms.
  size_t fetches = 0;
  size_t variables = 0;
  size_t trials = 0;
  size_t random_inputs = 0;
};

// A graph's answers, for others to be held against.
class Baseline {
 public:
  // Completes `trial`, and runs it. Without fetches and targets, the results of the sinks are
  // fetched. Placeholders without a feed, those of `rival` too, get random ones, in two draws. It
  // is an error if `graph` runs on neither.
  static absl::StatusOr<Baseline> Record(const Graph& graph, Trial trial, uint64_t seed,
                                         const Graph* rival = nullptr);

  // A run that fails is a difference. Only the variables that both graphs have are compared.
  Comparison Compare(const Graph& graph, const Tolerance& tolerance) const;

  // One that the graph has passed.
  const Trial& trial() const { return runs_.front().trial; }

 private:
  struct Run {
    Trial trial;
    Answers answers;
  };

  Baseline() = default;

  std::vector<Run> runs_;
  size_t random_inputs_ = 0;
};

}  // namespace graphopt

#endif  // TOOLS_VERIFY_BASELINE_H_
