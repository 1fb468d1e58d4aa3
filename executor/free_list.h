#ifndef EXECUTOR_FREE_LIST_H_
#define EXECUTOR_FREE_LIST_H_

#include <memory>
#include <mutex>
#include <vector>

namespace graphopt {

// Keeps the state of finished runs for later ones, so that concurrent runs each have their own.
template <typename T>
class FreeList {
 public:
  // Null if none is idle.
  std::unique_ptr<T> Take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<T> item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }

  void Give(std::unique_ptr<T> item) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(item));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace graphopt

#endif  // EXECUTOR_FREE_LIST_H_
