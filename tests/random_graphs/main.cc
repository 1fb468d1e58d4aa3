// Compares optimized and compiled runs of random graphs with unoptimized ones. See
// docs/development.md.

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <iostream>
#include <mutex>
#include <thread>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "optimizer/optimizer.h"
#include "tests/random_graphs/builder.h"
#include "tests/random_graphs/check.h"
#include "tests/random_graphs/shrink.h"

namespace graphopt::random_graphs {
namespace {

constexpr std::string_view kUsage = R"(usage: ./dev random-graphs [FLAGS]

  --graphs=N         how many graphs to check (10000)
  --seed=N           the seed of the first; each further graph has the next one (1)
  --compile-every=N  also compile the graphs whose seed is a multiple of N (10)
  --failures=N       stop after so many failures (5)
  --threads=N        how many graphs to check at once (one for each core)
)";

// Coprime to the default share of compiled graphs, so that some are both.
constexpr int kFastMathEvery = 7;
// In a smaller sample a rule may stay idle by chance.
constexpr uint64_t kGraphsForAllRules = 2000;

constexpr uint64_t kProgressEvery = 2500;

struct Flags {
  uint64_t graphs = 10'000;
  uint64_t seed = 1;
  uint64_t compile_every = 10;
  uint64_t failures = 5;
  uint64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
};

std::optional<Flags> ParseFlags(std::span<char* const> arguments) {
  Flags flags;
  const std::map<std::string_view, uint64_t*> numbers = {{"--graphs", &flags.graphs},
                                                         {"--seed", &flags.seed},
                                                         {"--compile-every", &flags.compile_every},
                                                         {"--failures", &flags.failures},
                                                         {"--threads", &flags.threads}};
  for (const char* argument : arguments) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(argument, '=');
    const auto flag = numbers.find(parts.first);
    if (flag == numbers.end() || !absl::SimpleAtoi(parts.second, flag->second) ||
        *flag->second == 0) {
      return std::nullopt;
    }
  }
  return flags;
}

thread_local std::string last_words;

void ReportCrash(int signal) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// The generator cannot try an op out on an operand that fails, so it may pick one with no kernel.
// A TruncateDiv by zero is INTERNAL, as in TensorFlow, and which of two failures comes first is
// open.
bool HasNoOneOutcome(const absl::Status& status) {
  return (absl::IsUnimplemented(status) &&
          absl::StrContains(status.message(), "has no kernel for")) ||
         (absl::IsInternal(status) &&
          absl::StrContains(status.message(), "(TruncateDiv): Integer division"));
}

std::pair<Case, Observation> DrawCase(uint64_t seed) {
  constexpr uint64_t kNextDraw = uint64_t{1} << 31;
  Case test = Generate(seed, seed % kFastMathEvery == 0);
  Observation expected = ObserveUnoptimized(test);
  if (HasNoOneOutcome(expected.status)) {
    test = Generate(seed + kNextDraw, seed % kFastMathEvery == 0);
    expected = ObserveUnoptimized(test);
  }
  return {std::move(test), std::move(expected)};
}

// The shrunk case, and the rules without any one of which it passes.
std::string Diagnose(const Case& whole, Route route) {
  const absl::StatusCode code = ObserveUnoptimized(whole).status.code();
  RuleCounts fired;
  const Case test = Shrink(whole, [&](const Case& smaller) {
    const Observation expected = ObserveUnoptimized(smaller);
    return expected.status.code() == code && FindDifference(smaller, expected, route, {}, fired);
  });
  fired.clear();
  const Observation expected = ObserveUnoptimized(test);
  const std::optional<std::string> difference = FindDifference(test, expected, route, {}, fired);
  std::vector<std::string_view> culprits;
  for (const RuleInfo& rule : AllRules()) {
    const std::string name(rule.name);
    if (fired.contains(name) && !FindDifference(test, expected, route, {name}, fired)) {
      culprits.push_back(rule.name);
    }
  }
  return absl::StrCat(difference.value_or("it does not fail every time"),
                      "\nIt passes without any one of these rules: ", absl::StrJoin(culprits, ", "),
                      "\n\n", FormatCase(test), "\nExported, it becomes:\n", FormatOptimized(test));
}

struct Tally {
  uint64_t graphs = 0;
  uint64_t compiled = 0;
  uint64_t fast_math = 0;
  uint64_t errors = 0;  // Graphs whose run is meant to fail.
  uint64_t nodes = 0;
  uint64_t failures = 0;
  RuleCounts fired;            // Without fast math.
  RuleCounts fired_fast_math;  // With it.
};

class Campaign {
 public:
  explicit Campaign(Flags flags) : flags_(flags) {}

  Tally Run() && {
    std::vector<std::jthread> threads(flags_.threads);
    for (std::jthread& thread : threads) {
      thread = std::jthread([this] {
        for (uint64_t i = next_++; i < flags_.graphs; i = next_++) Check(flags_.seed + i);
      });
    }
    threads.clear();
    return std::move(tally_);
  }

 private:
  void Check(uint64_t seed) {
    last_words = absl::StrCat("crashed on --seed=", seed, " --graphs=1\n");
    const auto [test, expected] = DrawCase(seed);
    const bool compiles = seed % flags_.compile_every == 0;
    std::vector<Route> routes = {Route::kSession, Route::kExported};
    if (!test.optional_feeds.empty()) routes.push_back(Route::kUnfed);
    if (compiles) routes.push_back(Route::kCompiled);
    RuleCounts fired;
    const auto failed = std::ranges::find_if(routes, [&](Route route) {
      return FindDifference(test, expected, route, {}, fired).has_value();
    });
    const std::string diagnosis = failed != routes.end() ? Diagnose(test, *failed) : "";

    const std::scoped_lock lock(mutex_);
    if (++tally_.graphs % kProgressEvery == 0) std::cerr << tally_.graphs << " graphs so far\n";
    tally_.compiled += compiles ? 1 : 0;
    tally_.fast_math += test.fast_math ? 1 : 0;
    tally_.errors += expected.status.ok() ? 0 : 1;
    tally_.nodes += test.nodes.size();
    for (const auto& [rule, count] : fired)
      (test.fast_math ? tally_.fired_fast_math : tally_.fired)[rule] += count;
    if (failed == routes.end()) return;
    std::cout << "FAIL --seed=" << seed << " --graphs=1 (" << kRouteNames[static_cast<int>(*failed)]
              << ")\n"
              << diagnosis << "\n"
              << std::flush;
    if (++tally_.failures >= flags_.failures) next_ = flags_.graphs;
  }

  Flags flags_;
  std::atomic<uint64_t> next_ = 0;
  std::mutex mutex_;
  Tally tally_;
};

// Returns whether all rules that are on by default fired, and without fast math.
bool ReportRules(const Tally& tally) {
  int defaults = 0;
  std::vector<std::string_view> idle;
  std::multimap<int64_t, std::string_view> by_count;
  std::vector<std::string_view> idle_fast_math;
  for (const RuleInfo& rule : AllRules()) {
    const std::string name(rule.name);
    if (rule.numerics == "fast-math") {
      if (!tally.fired_fast_math.contains(name)) idle_fast_math.push_back(rule.name);
    } else if (rule.numerics != "opt-in") {
      ++defaults;
      if (const auto count = tally.fired.find(name); count != tally.fired.end()) {
        by_count.emplace(count->second, rule.name);
      } else {
        idle.push_back(rule.name);
      }
    }
  }
  std::cout << defaults - idle.size() << " of " << defaults << " default rules fired";
  if (!by_count.empty()) {
    std::cout << "; the rarest, " << by_count.begin()->second << ", " << by_count.begin()->first
              << " times";
  }
  std::cout << "\n";
  if (tally.graphs < kGraphsForAllRules) return true;
  if (!idle.empty()) std::cout << "never fired: " << absl::StrJoin(idle, ", ") << "\n";
  if (!idle_fast_math.empty()) {
    std::cout << "never fired under fast math: " << absl::StrJoin(idle_fast_math, ", ") << "\n";
  }
  return idle.empty();
}

int Main(std::span<char* const> arguments) {
  const std::optional<Flags> flags = ParseFlags(arguments);
  if (!flags) {
    std::cerr << kUsage;
    return 2;
  }
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGBUS, SIGILL})
    std::signal(signal, ReportCrash);
  const Tally tally = Campaign(*flags).Run();
  std::cout << tally.graphs << " graphs of " << tally.nodes / tally.graphs
            << " nodes on average: " << tally.compiled << " also compiled, " << tally.fast_math
            << " under fast math, " << tally.errors << " with an op that fails\n";
  const bool all_fired = ReportRules(tally);
  std::cout << tally.graphs - tally.failures << " passed, " << tally.failures << " failed\n";
  return tally.failures == 0 && all_fired ? 0 : 1;
}

}  // namespace
}  // namespace graphopt::random_graphs

int main(int argc, char** argv) { return graphopt::random_graphs::Main({argv + 1, argv + argc}); }
