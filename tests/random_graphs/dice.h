#ifndef TESTS_RANDOM_GRAPHS_DICE_H_
#define TESTS_RANDOM_GRAPHS_DICE_H_

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <numeric>
#include <random>
#include <utility>

#include "graph/tensor.h"

namespace graphopt::random_graphs {

// Random choices. The standard distributions are avoided, as libraries differ in them.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  // Both ends count.
  int Between(int64_t least, int64_t most) {
    return static_cast<int>(least + static_cast<int64_t>(engine_() % (most - least + 1)));
  }
  bool Percent(int chance) { return Between(1, 100) <= chance; }
  bool Coin() { return Percent(50); }

  template <typename T>
  T OneOf(std::initializer_list<T> items) {
    return Among(items);
  }
  template <typename Items>
  auto Among(const Items& items) {
    return *std::next(std::begin(items), Between(0, std::ssize(items) - 1));
  }

  Dims Permutation(int rank) {
    Dims axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    for (int i = 1; i < rank; ++i) std::swap(axes[i], axes[Between(0, i)]);
    return axes;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace graphopt::random_graphs

#endif  // TESTS_RANDOM_GRAPHS_DICE_H_
