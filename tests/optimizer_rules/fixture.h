#ifndef TESTS_OPTIMIZER_RULES_FIXTURE_H_
#define TESTS_OPTIMIZER_RULES_FIXTURE_H_

// For what a golden file cannot say: graphs with functions, and the options of a file.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "graph/graph.h"
#include "graph/graph_spec.h"
#include "gtest/gtest.h"
#include "optimizer/optimizer.h"

namespace graphopt {

// What a test says of one rule.
struct Claim {
  std::string rule;
  bool fires = false;

  auto operator<=>(const Claim&) const = default;
};

// That of `TEST_F(Rule, Fires...)` or `TEST_F(Rule, Declines...)`.
std::optional<Claim> ClaimOf(const testing::TestInfo& test);
void ExpectHolds(const Claim& claim, const OptimizerReport& report);

// Optimizes one graph as for a file, and runs it. If the test's name is a claim, it must hold.
// Text that does not parse or link ends the test program.
class RuleTest : public testing::Test {
 protected:
  using Strings = std::vector<std::string>;

  // A function whose arguments are the Placeholders of `body`, in order. Only their dtypes count.
  void Define(const std::string& name, std::string_view body, const Strings& results,
              const Strings& effects = {});
  // Also verifies the graph after each pass.
  absl::Status TryRewrite(std::string_view text, Endpoints endpoints, OptimizerOptions options);
  void Rewrite(std::string_view text, Endpoints endpoints, OptimizerOptions options = {});

  // Of the result, sorted, and without Const, Placeholder and identities.
  Strings Ops() const;
  // Likewise for the function that an attr of `node` names. `index` is for a list of them.
  Strings OpsIn(std::string_view node, std::string_view attr, int index = 0) const;
  const NodeSpec& NodeNamed(std::string_view name) const;

  // The fetches as text, or else the code of the error. `feeds` follow the endpoints' order.
  // A session that optimizes, and one that does not, must get the same from the original graph.
  Strings Answers(const Strings& feeds) const;
  // The same for options that change answers, so without a comparison.
  Strings ChangedAnswers(const Strings& feeds) const;
  Strings OriginalAnswers(const Strings& feeds) const;
  // For a result whose endpoints are no longer those of the original.
  void UseEndpoints(Endpoints endpoints) { endpoints_ = std::move(endpoints); }

  void TearDown() override;

 private:
  Strings Run(const GraphSpec& graph, const Strings& feeds, bool optimizes) const;

  GraphHeader header_;
  Endpoints endpoints_;
  GraphSpec original_;
  GraphSpec result_;
  std::optional<OptimizerReport> report_;
};

}  // namespace graphopt

#endif  // TESTS_OPTIMIZER_RULES_FIXTURE_H_
