#ifndef EXECUTOR_JIT_CALL_LINKS_H_
#define EXECUTOR_JIT_CALL_LINKS_H_

#include <vector>

#include "executor/jit/schedule.h"

namespace graphopt {

// Lets a pass merge calls that hand a temporary from one to the next.
class CallLinks {
 public:
  explicit CallLinks(Schedule& schedule);

  // The call that makes just this temporary, for its one reader. Or null.
  Call* MakerOf(const Address& address) const;

  // Removes the calls that were merged into others, and emptied.
  void DropEmptyCalls();

 private:
  Schedule& schedule_;
  // By memory.
  std::vector<Call*> makers_;
  std::vector<int> uses_;
};

}  // namespace graphopt

#endif  // EXECUTOR_JIT_CALL_LINKS_H_
