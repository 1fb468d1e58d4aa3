#ifndef API_INTERNAL_COLLECTION_H_
#define API_INTERNAL_COLLECTION_H_

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "api/collector.h"
#include "api/internal/traced_function.h"

namespace graphopt::api {

// One call on its way to the thread's collectors. If there are none, it does nothing.
class Collection {
 public:
  // Before the call.
  Collection(const TracedFunction& function, const Arrays& inputs);

  Trace* trace() { return call_ ? &call_->trace : nullptr; }
  void Finish(const std::vector<Tensor>& results, const Callable& callable,
              absl::FunctionRef<FunctionBody()> body);

 private:
  std::optional<CollectedCall> call_;
};

}  // namespace graphopt::api

#endif  // API_INTERNAL_COLLECTION_H_
