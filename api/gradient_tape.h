#ifndef API_GRADIENT_TAPE_H_
#define API_GRADIENT_TAPE_H_

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <source_location>
#include <string_view>
#include <utility>

#include "api/nest.h"

namespace graphopt::api {

class Tape;

struct TapeOptions {
  bool persistent =
      false;  // Otherwise it gives gradients once, and then lets go of what it recorded.
};

// What a source gets if no target depends on it.
enum class Unconnected : uint8_t { kNoArray, kZeros };

// Records, from its birth on, the ops of its thread and context that depend on watched arrays or on
// trainable variables. For a higher order, take the gradient while another tape records.
class GradientTape {
 public:
  explicit GradientTape(TapeOptions options = {});
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;
  ~GradientTape();

  // Each of these takes a nest of arrays and variables.
  template <typename Sources>
  void Watch(const Sources& sources,
             std::source_location caller = std::source_location::current()) {
    WatchAll(LeavesOf(sources), caller);
  }

  // The gradient of the sum of all the targets' elements, in the structure of the sources.
  template <typename Targets, typename Sources>
  auto Gradient(const Targets& targets, const Sources& sources,
                Unconnected unconnected = Unconnected::kNoArray,
                std::source_location caller = std::source_location::current()) {
    return Like(sources,
                Differentiate(LeavesOf(targets), {}, LeavesOf(sources), unconnected, caller));
  }

  // The same with a weight for each element. Where `output_gradients` has no array, that is 1.
  template <typename Targets, typename Sources, typename Weights>
  auto Gradient(const Targets& targets, const Sources& sources, const Weights& output_gradients,
                Unconnected unconnected = Unconnected::kNoArray,
                std::source_location caller = std::source_location::current()) {
    return Like(sources, Differentiate(LeavesOf(targets), LeavesOf(output_gradients),
                                       LeavesOf(sources), unconnected, caller));
  }

  // For sources in braces, which count as a vector.
  template <typename Source>
  void Watch(std::initializer_list<Source> sources,
             std::source_location caller = std::source_location::current()) {
    Watch(std::vector<Source>(sources), caller);
  }
  template <typename Targets, typename Source>
  auto Gradient(const Targets& targets, std::initializer_list<Source> sources,
                Unconnected unconnected = Unconnected::kNoArray,
                std::source_location caller = std::source_location::current()) {
    return Gradient(targets, std::vector<Source>(sources), unconnected, caller);
  }

  // It keeps what it has, and records no more.
  void Stop();

 private:
  // Lists the leaves, and puts `replacements`, if there are any, in their places.
  struct Walker {
    Array Leaf(const Array& array) {
      leaves.push_back(array);
      return replacements.empty() ? Array() : replacements[leaves.size() - 1];
    }
    Array Leaf(const Variable& variable) { return Leaf(variable.handle()); }
    void Describe(std::string_view /*bytes*/) {}

    Arrays replacements;
    Arrays leaves;
  };

  template <typename Nest>
  static Arrays LeavesOf(const Nest& all) {
    Walker walker;
    nest::MapNest(walker, all);
    return std::move(walker.leaves);
  }

  template <typename Nest>
  static auto Like(const Nest& all, Arrays leaves) {
    Walker walker{std::move(leaves)};
    return nest::MapNest(walker, all);
  }

  Tape& tape(const std::source_location& caller) const;
  void WatchAll(const Arrays& sources, const std::source_location& caller);
  Arrays Differentiate(const Arrays& targets, const std::optional<Arrays>& output_gradients,
                       const Arrays& sources, Unconnected unconnected,
                       const std::source_location& caller);

  TapeOptions options_;
  std::unique_ptr<Tape> tape_;
};

// From the gradients of the results, which are zeros where none arrives, to one for each input.
using BackwardFunction = std::function<Arrays(const Arrays& dys)>;

// The `results`, as arrays that tapes take to depend on `inputs` alone, with the gradient
// `backward`.
Arrays WithGradient(const Arrays& inputs, const Arrays& results, BackwardFunction backward,
                    const Name& name = {});

}  // namespace graphopt::api

#endif  // API_GRADIENT_TAPE_H_
