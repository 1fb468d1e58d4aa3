// Optionals, in which a branch of tf.cond hands its intermediate results to its gradient.

#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "graph/status_macros.h"
#include "kernels/containers/items.h"
#include "kernels/containers/kernels.h"
#include "kernels/containers/variant.h"
#include "kernels/tensor_factories.h"
#include "kernels/unsupported.h"

namespace graphopt {
namespace {

class Optional : public Variant {
 public:
  // With no components, it has no value.
  static absl::StatusOr<Tensor> Holding(std::vector<Tensor> components) {
    auto optional = std::make_shared<Optional>();
    for (const Tensor& component : components) {
      if (component.dtype() == DType::kResource) return NoKernelFor(component.dtype());
      RETURN_IF_ERROR(optional->Admit(component));
    }
    optional->components_ = std::move(components);
    return HandleOf(DType::kVariant, std::move(optional));
  }

  static absl::StatusOr<const Optional*> Of(const Tensor& handle) {
    return ObjectOf<Optional>(handle, "an optional");
  }

  const std::vector<Tensor>& components() const { return components_; }

  absl::StatusOr<Tensor> Plus(const Tensor& other) const override {
    ASSIGN_OR_RETURN(const Optional* right, Of(other));
    std::vector<Tensor> sums(components_.size());
    if (right->components_.size() != sums.size()) {
      return Invalid("cannot add optionals of ", sums.size(), " and ", right->components_.size(),
                     " components");
    }
    for (size_t i = 0; i < sums.size(); ++i) {
      ASSIGN_OR_RETURN(sums[i], AddValues(components_[i], right->components_[i]));
    }
    return Holding(std::move(sums));
  }

  absl::StatusOr<Tensor> Zeros() const override {
    std::vector<Tensor> zeros(components_.size());
    for (size_t i = 0; i < zeros.size(); ++i) {
      ASSIGN_OR_RETURN(zeros[i], ZerosLikeValue(components_[i]));
    }
    return Holding(std::move(zeros));
  }

 private:
  std::vector<Tensor> components_;
};

absl::Status Wrap(const TensorCall& call) {
  std::vector<Tensor> components(call.inputs.size());
  for (size_t i = 0; i < components.size(); ++i) components[i] = *call.inputs[i];
  ASSIGN_OR_RETURN(call.outputs[0], Optional::Holding(std::move(components)));
  return absl::OkStatus();
}

absl::Status HasValue(const TensorCall& call) {
  ASSIGN_OR_RETURN(const Optional* optional, Optional::Of(call.input(0)));
  call.outputs[0] = Tensor::Scalar(!optional->components().empty());
  return absl::OkStatus();
}

absl::Status GetValue(const AttrMap& attrs, const TensorCall& call) {
  ASSIGN_OR_RETURN(const Optional* optional, Optional::Of(call.input(0)));
  const std::vector<Tensor>& components = optional->components();
  const std::vector<Shape>& shapes = attrs.List("output_shapes").shapes;
  if (components.empty()) return Invalid("the optional has no value");
  if (components.size() != call.outputs.size() || components.size() != shapes.size()) {
    return Invalid("the optional has ", components.size(), " components, but output_types has ",
                   call.outputs.size(), " and output_shapes ", shapes.size());
  }
  for (size_t i = 0; i < components.size(); ++i) {
    RETURN_IF_ERROR(CheckItemShape(shapes[i], components[i].dims()));
    call.outputs[i] = components[i];
  }
  return absl::OkStatus();
}

}  // namespace

void AddOptionalKernels(TensorKernelRegistry& registry) {
  registry.insert({
      {"OptionalFromValue", Plain<Wrap>},
      {"OptionalNone", Plain<Wrap>},
      {"OptionalHasValue", Plain<HasValue>},
      {"OptionalGetValue", WithAttrs<GetValue>},
  });
}

}  // namespace graphopt
