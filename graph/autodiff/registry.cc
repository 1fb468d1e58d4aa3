#include "graph/autodiff/registry.h"

#include <map>
#include <optional>

#include "absl/base/no_destructor.h"
#include "graph/ops/registry.h"

namespace graphopt::autodiff {

// One function for each file of gradients.
GradientRules AlgebraGradients();
GradientRules ArrayGradients();
GradientRules ElementwiseGradients();
GradientRules LayerGradients();
GradientRules MatrixGradients();
GradientRules MediaGradients();
GradientRules RecurrentGradients();
GradientRules ReductionGradients();

namespace {

using Registry = std::map<std::string_view, GradientFunction>;

const Registry& AllGradients() {
  static const absl::NoDestructor<Registry> kRegistry([] {
    Registry registry;
    for (const auto family :
         {AlgebraGradients, ArrayGradients, ElementwiseGradients, LayerGradients, MatrixGradients,
          MediaGradients, RecurrentGradients, ReductionGradients}) {
      for (const GradientRule& rule : family()) registry.emplace(rule.op, rule.function);
    }
    return registry;
  }());
  return *kRegistry;
}

// The axes of `to` along which `from` is stretched, if the shapes tell.
std::optional<Dims> StretchedAxes(const Shape& from, const Shape& to) {
  if (!from.has_rank() || from.rank() > to.rank()) return std::nullopt;
  const int added = to.rank() - from.rank();
  Dims axes;
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (axis >= added && ProvablyEqual(from[axis - added], to[axis])) continue;
    if (axis >= added && !from[axis - added].Is(1)) return std::nullopt;
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Term Backward::dy(int port) const { return HasDy(port) ? dys_[port] : Op("ZerosLike", {y(port)}); }

Terms Backward::xs() const {
  Terms terms(node_.num_inputs());
  for (int i = 0; i < node_.num_inputs(); ++i) terms[i] = x(i);
  return terms;
}

Terms Backward::dys() const {
  Terms terms(node_.num_outputs());
  for (int port = 0; port < node_.num_outputs(); ++port) terms[port] = dy(port);
  return terms;
}

Term Backward::Like(std::string_view op, const Terms& inputs, const AttrMap& more) const {
  const OpDef* signature = FindOp(op);
  if (signature == nullptr) return builder_.Fail(UnknownOpError(op));
  AttrMap taken = more;
  for (const AttrDef& def : signature->attrs) {
    const AttrValue* value = attrs().Find(def.name);
    if (value != nullptr && def.kind != "type" && more.Find(def.name) == nullptr) {
      taken.Set(def.name, *value);
    }
  }
  return builder_.Add(op, inputs, std::move(taken));
}

Term Backward::SumTo(int input, Term gradient) const {
  const std::optional<Dims> axes = StretchedAxes(x(input).shape(), y().shape());
  if (!axes) return SumToSizes(gradient, ShapeOf(x(input)));
  if (axes->empty()) return gradient;
  return Reshape(Sum(gradient, builder_.Ints(*axes)), ShapeOf(x(input)));
}

GradientFunction FindGradient(std::string_view op) {
  const auto found = AllGradients().find(op);
  return found == AllGradients().end() ? nullptr : found->second;
}

std::vector<std::string_view> OpsWithGradients() {
  std::vector<std::string_view> ops;
  for (const auto& [op, function] : AllGradients()) ops.push_back(op);
  return ops;
}

}  // namespace graphopt::autodiff
