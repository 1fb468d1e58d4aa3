#include "tests/random_graphs/bodies.h"

namespace graphopt::random_graphs {
namespace {

bool IsExact(const Term& term) { return IsReal(term.dtype) && term.fidelity == Fidelity::kBits; }

Term CastTo(Builder& b, const Term& term, DType dtype) {
  if (term.dtype == dtype) return term;
  const std::string cast = b.draft().Add("Cast", {term}, {{"DstT", dtype}});
  return b.draft().Named(cast, 0, {.dtype = dtype, .example = Filled(dtype, term.dims(), 1)});
}

}  // namespace

bool MayNest(Builder& b) { return b.draft().depth() < 2 && b.draft().scope().may_nest; }

Term PlainConstant(Builder& b, const Tensor& value) {
  const std::string node = b.draft().Add("Const", {}, {{"dtype", value.dtype()}, {"value", value}});
  return b.draft().Named(node, 0, {.dtype = value.dtype(), .example = value});
}

Term Predicate(Builder& b) {
  if (const std::optional<Term> earlier = b.Earlier([](const Term& term) {
        return term.dtype == DType::kBool && term.rank() == 0 &&
               term.certainty != Certainty::kDType;
      });
      earlier && b.Coin()) {
    return *earlier;
  }
  const Tensor value = Tensor::Scalar(b.Coin());
  Term predicate = b.Coin() ? PlainConstant(b, value) : b.Input(value);
  if (b.Coin()) b.Offer(predicate);
  return predicate;
}

Term TripCount(Builder& b) {
  const Tensor count = Tensor::Scalar<int32_t>(b.Between(0, 3));
  return b.Coin() ? PlainConstant(b, count) : b.Input(count);
}

Term ExactTerm(Builder& b) {
  const std::optional<Term> earlier = b.Earlier(IsExact);
  return earlier && b.Percent(90) ? *earlier : b.Input(b.AnyDType(Kind::kNumber), RandomDims(b, 2));
}

Term BranchResult(Builder& b, const Term& model) {
  const std::optional<Term> alike =
      b.Earlier([&](const Term& term) { return IsExact(term) && term.dtype == model.dtype; });
  return alike && b.Coin() ? *alike : CastTo(b, ExactTerm(b), model.dtype);
}

Term NextState(Builder& b, const Term& state) {
  const bool may_reshape = b.Percent(10);
  const std::optional<Term> next = b.Earlier([&](const Term& term) {
    return IsExact(term) && (term.dims() == state.dims() ||
                             (may_reshape && term.example.size() <= state.example.size()));
  });
  return next && b.Percent(85) ? CastTo(b, *next, state.dtype) : state;
}

Term Varying(Term term) {
  term.certainty = Certainty::kDType;
  return term;
}

Term Plain(Builder& b, std::string_view op, const Terms& inputs,
           const std::vector<std::string>& controls) {
  return b.draft().Named(b.draft().Add(op, inputs, {}, controls), 0, inputs[0]);
}

}  // namespace graphopt::random_graphs
