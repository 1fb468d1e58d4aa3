#ifndef API_INTERNAL_SPLIT_FUNCTION_H_
#define API_INTERNAL_SPLIT_FUNCTION_H_

#include <memory>
#include <vector>

#include "api/internal/traced_function.h"

namespace graphopt::api {

// A function as two, for a tape that sees it called: one that also gives what its gradients need,
// and one that computes them. So no side effect and no work is repeated.
class SplitFunction final : public Operation {
 public:
  // `watched` says which inputs need gradients.
  SplitFunction(const TracedFunction& function, const std::vector<bool>& watched);

  // Only where ops run at once.
  Arrays Forward(const Arrays& inputs, const Name& name) const override;
  Arrays Backward(const Record& record, const Arrays& dys,
                  const std::vector<bool>& needed) const override;

 private:
  size_t num_results_;
  std::shared_ptr<const TracedFunction> forward_;
  std::shared_ptr<const TracedFunction> backward_;
  std::vector<size_t> seeded_;  // The results whose gradients `backward_` takes first.
  std::vector<size_t>
      saved_;  // What else it takes, among the inputs and then the outputs of `forward_`.
  std::vector<size_t> connected_;  // The inputs whose gradients it gives.
};

}  // namespace graphopt::api

#endif  // API_INTERNAL_SPLIT_FUNCTION_H_
