#ifndef API_FUNCTION_H_
#define API_FUNCTION_H_

#include <any>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "api/nest.h"
#include "graph/graph_spec.h"

namespace graphopt::api {

struct FunctionOptions {
  // Its graph is compiled before it first runs, and an op that cannot is an error.
  bool must_compile = false;
  // If there are any, one for each array among the arguments. A size of -1 admits any, so that one
  // trace serves them all. So does std::nullopt for any rank.
  std::vector<std::optional<Dims>> shapes;
};

class TracedFunction;

// The part of a Function that does not depend on its callable's type. Not for users.
class FunctionCache {
 public:
  struct Entry {
    std::shared_ptr<const TracedFunction> function;
    std::any results;  // The nest that the callable gave.
  };
  // Calls the callable on stand-ins for the arrays, and gives its results as a nest and flat.
  using Trace = absl::FunctionRef<std::pair<std::any, Arrays>(const Arrays&)>;

  FunctionCache(const Name& name, FunctionOptions options);

  std::shared_ptr<const Entry> Find(std::string signature, const Arrays& arguments, Trace trace);
  Arrays Call(const Entry& entry, Arrays arguments) const;
  static GraphSpec Export(const Entry& entry);
  int traces() const { return traces_; }

 private:
  std::vector<ValueType> TypesOf(const Arrays& arguments) const;

  const std::string name_;
  const std::source_location location_;
  const FunctionOptions options_;
  std::recursive_mutex mutex_;
  std::map<std::string, std::shared_ptr<const Entry>> entries_;
  std::atomic<int> traces_ = 0;
};

// A callable whose ops run as an optimized graph. It is traced once for each signature: the
// structure of the arguments, the dtypes and shapes of their arrays, and the values of all else.
// Copies share their traces, and threads may share it.
template <typename Callable>
class Function {
 public:
  Function(const Name& name, Callable callable, FunctionOptions options = {})
      : callable_(std::move(callable)),
        cache_(std::make_shared<FunctionCache>(name, std::move(options))) {}

  template <typename... Arguments>
  auto operator()(const Arguments&... arguments) const {
    Arrays arrays;
    const auto entry = Find(arrays, arguments...);
    const Arrays results = cache_->Call(*entry, std::move(arrays));
    using Results = decltype(Invoke(nest::Refill(std::tie(arguments...), arrays)));
    if constexpr (!std::is_same_v<Results, Nothing>)
      return nest::Refill(std::any_cast<const Results&>(entry->results), results);
  }

  // A graph for arguments like these, which TensorFlow can run. Its placeholders are "input_0" and
  // so on, for the arrays in their order, and its results "output_0" and so on. The node "call"
  // makes the call, and "init" gives the variables the values that they have now.
  template <typename... Arguments>
  GraphSpec Export(const Arguments&... arguments) const {
    Arrays arrays;
    return FunctionCache::Export(*Find(arrays, arguments...));
  }

  int traces() const { return cache_->traces(); }

 private:
  enum class Nothing : uint8_t { kAtAll };

  template <typename Tuple>
  auto Invoke(const Tuple& arguments) const {
    if constexpr (std::is_void_v<decltype(std::apply(callable_, arguments))>) {
      std::apply(callable_, arguments);
      return Nothing::kAtAll;
    } else {
      return std::apply(callable_, arguments);
    }
  }

  template <typename... Arguments>
  std::shared_ptr<const FunctionCache::Entry> Find(Arrays& arrays,
                                                   const Arguments&... arguments) const {
    const auto all = std::tie(arguments...);
    nest::Flattener flat = nest::Flatten(all);
    arrays = std::move(flat.arrays);
    return cache_->Find(typeid(nest::Refill(all, arrays)).name() + ('/' + flat.description), arrays,
                        [&](const Arrays& stand_ins) {
                          auto results = Invoke(nest::Refill(all, stand_ins));
                          Arrays flat_results = nest::Flatten(results).arrays;
                          return std::pair<std::any, Arrays>(std::move(results),
                                                             std::move(flat_results));
                        });
  }

  Callable callable_;
  std::shared_ptr<FunctionCache> cache_;
};

}  // namespace graphopt::api

#endif  // API_FUNCTION_H_
