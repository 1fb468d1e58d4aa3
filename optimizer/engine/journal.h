#ifndef OPTIMIZER_ENGINE_JOURNAL_H_
#define OPTIMIZER_ENGINE_JOURNAL_H_

#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// Decides which rules may fire, and keeps the record of what they did. A graph and the bodies of
// its functions share one.
class Journal {
 public:
  Journal(const OptimizerOptions& options, OptimizerReport& report)
      : options_(options), report_(report) {}

  // By the options' names alone.
  bool Enables(std::string_view pass, std::string_view rule) const;
  bool HasFuel() const { return report_.rewrites < options_.max_rewrites; }

  int64_t rewrites() const { return report_.rewrites; }
  void CountRewrite() { ++report_.rewrites; }
  // Keeps a refusal only the first time.
  void Record(Event event);

 private:
  const OptimizerOptions& options_;
  OptimizerReport& report_;
  absl::flat_hash_set<std::tuple<std::string, std::string, std::string, std::string>> refusals_;
};

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_JOURNAL_H_
