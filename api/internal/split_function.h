#ifndef API_INTERNAL_SPLIT_FUNCTION_H_
#define API_INTERNAL_SPLIT_FUNCTION_H_

#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "api/internal/traced_function.h"

namespace graphopt::api {

// A function as two, for a tape that sees it called: one that also gives what its gradients need,
// and one that computes them. So no side effect and no work is repeated.
class SplitFunction final : public Operation {
 public:
  // `watched` says which inputs need gradients. Null if an op on their way has none, as it is not
  // known yet whether that will matter.
  static std::shared_ptr<const SplitFunction> Of(const TracedFunction& function,
                                                 const std::vector<bool>& watched);

  // Only where ops run at once.
  Arrays Forward(const Arrays& inputs, const Name& name) const override;
  Arrays Backward(const Record& record, const Arrays& dys,
                  const std::vector<bool>& needed) const override;

 private:
  // For the gradients of some of the results. Others get no zeros, which an infinite slope would
  // turn into NaN.
  struct Gradient {
    std::shared_ptr<const TracedFunction> function;
    std::vector<size_t> seeded;     // The results whose gradients it takes first.
    std::vector<int> saved;         // What else it takes, as slots of the forward script.
    std::vector<size_t> connected;  // The inputs whose gradients it gives.
  };

  // Traces the forward pass anew, which gives the same slots each time. It is kept if there is a
  // `forward` to keep it in.
  Gradient Differentiate(const std::vector<bool>& has_dy,
                         std::shared_ptr<const TracedFunction>* forward) const;
  const Gradient& GradientFor(const std::vector<bool>& has_dy) const;

  std::string name_;
  std::source_location location_;
  bool must_compile_ = false;
  Script script_;
  std::vector<std::pair<std::string, ValueType>> arguments_;
  std::vector<bool> watched_;
  std::shared_ptr<const TracedFunction> forward_;
  absl::flat_hash_map<int, size_t>
      places_;  // Of slots, among the inputs and then the outputs of `forward_`.
  Gradient whole_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<bool>, Gradient> partial_;
};

}  // namespace graphopt::api

#endif  // API_INTERNAL_SPLIT_FUNCTION_H_
