// Sets of the numbers below a size, which can be united.

#ifndef GRAPH_DISJOINT_SETS_H_
#define GRAPH_DISJOINT_SETS_H_

#include <algorithm>
#include <numeric>
#include <vector>

namespace graphopt {

class DisjointSets {
 public:
  explicit DisjointSets(int size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  int Find(int item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }
  void Unite(int a, int b) {
    a = Find(a);
    b = Find(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<int> parents_;
};

}  // namespace graphopt

#endif  // GRAPH_DISJOINT_SETS_H_
