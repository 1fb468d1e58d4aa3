#include "server/metrics.h"

#include <unistd.h>

#include <fstream>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "executor/cache_counters.h"
#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"

namespace graphopt {
namespace {

using prometheus::Counter;
using prometheus::Histogram;

Histogram::BucketBoundaries Geometric(double first, double factor, int count) {
  Histogram::BucketBoundaries bounds = {first};
  while (std::ssize(bounds) < count) bounds.push_back(bounds.back() * factor);
  return bounds;
}

template <typename Builder>
auto& Declare(Builder builder, const std::string& name, const std::string& help,
              prometheus::Registry& registry) {
  return builder.Name(name).Help(help).Register(registry);
}

// What is counted as it happens.
struct Events {
  struct Outcome {
    Counter* calls = nullptr;
    Histogram* seconds = nullptr;
  };

  // Prometheus's own look-up builds strings, which costs too much for each small step.
  Outcome OutcomeOf(std::string_view method, absl::StatusCode code) {
    const std::scoped_lock lock(mutex);
    Outcome& outcome = outcomes[{method, code}];
    if (outcome.calls == nullptr) {
      const std::string name(method);
      outcome = {&calls.Add({{"method", name}, {"code", absl::StatusCodeToString(code)}}),
                 &seconds.Add({{"method", name}}, Geometric(50e-6, 2, 20))};
    }
    return outcome;
  }

  prometheus::Registry registry;
  prometheus::Family<Counter>& calls =
      Declare(prometheus::BuildCounter(), "graphopt_calls_total", "Calls that ended.", registry);
  prometheus::Family<Histogram>& seconds = Declare(
      prometheus::BuildHistogram(), "graphopt_call_seconds", "How long calls took.", registry);
  prometheus::Family<Counter>& loads =
      Declare(prometheus::BuildCounter(), "graphopt_model_loads_total",
              "Attempts to load a version of a model.", registry);
  Histogram& batch_rows = Declare(prometheus::BuildHistogram(), "graphopt_batch_rows",
                                  "The sizes of batches, without padding.", registry)
                              .Add({}, Geometric(1, 2, 12));
  std::mutex mutex;
  absl::flat_hash_map<std::pair<std::string_view, absl::StatusCode>, Outcome> outcomes;
};

Events& TheEvents() {
  static absl::NoDestructor<Events> events;
  return *events;
}

int64_t ResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

// What is read when someone asks.
std::vector<prometheus::MetricFamily> Readings() {
  prometheus::Registry registry;
  auto gauge = [&](const std::string& name, const std::string& help, int64_t value) {
    Declare(prometheus::BuildGauge(), name, help, registry).Add({}).Set(static_cast<double>(value));
  };
  gauge("graphopt_running_calls", "Calls that have not ended.", gauges.running_calls);
  gauge("graphopt_sessions", "Open sessions.", gauges.sessions);
  gauge("graphopt_queued_rows", "Rows that wait for a batch.", gauges.queued_rows);
  gauge("graphopt_loaded_versions", "Versions of models in memory.", gauges.loaded_versions);
  gauge("process_resident_memory_bytes", "Resident memory.", ResidentBytes());
  auto& lookups = Declare(prometheus::BuildCounter(), "graphopt_cache_lookups_total",
                          "Look-ups of plans, compiled programs and code on disk.", registry);
  for (const auto& [name, cache] :
       {std::pair("plans", &cache_counters.plans), std::pair("programs", &cache_counters.programs),
        std::pair("code", &cache_counters.code)}) {
    lookups.Add({{"cache", name}, {"result", "hit"}}).Increment(static_cast<double>(cache->hits));
    lookups.Add({{"cache", name}, {"result", "miss"}})
        .Increment(static_cast<double>(cache->misses));
  }
  return registry.Collect();
}

}  // namespace

void CountCall(std::string_view method, absl::StatusCode code, absl::Duration time) {
  const Events::Outcome outcome = TheEvents().OutcomeOf(method, code);
  outcome.calls->Increment();
  outcome.seconds->Observe(absl::ToDoubleSeconds(time));
}

void CountBatch(int64_t rows) { TheEvents().batch_rows.Observe(static_cast<double>(rows)); }

void CountLoad(bool succeeded) {
  TheEvents().loads.Add({{"result", succeeded ? "loaded" : "failed"}}).Increment();
}

std::string MetricsPage() {
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(TheEvents().registry.Collect()) + serializer.Serialize(Readings());
}

}  // namespace graphopt
