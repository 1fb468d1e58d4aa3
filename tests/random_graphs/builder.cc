// Draws motifs, adds their ops and chooses the endpoints.

#include "tests/random_graphs/builder.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/base/no_destructor.h"
#include "graph/ops/registry.h"
#include "kernels/prepare.h"

namespace graphopt::random_graphs {
namespace {

constexpr int64_t kMaxElements = 1024;

// Each motif as often as its weight, by name, as the order of registration is up to the linker.
std::vector<Motif>& Urn() {
  static absl::NoDestructor<std::vector<Motif>> urn;
  return *urn;
}

Certainty CertaintyOf(const Terms& inputs, const Tensor& result) {
  Certainty worst = IsTame(result) ? Certainty::kTame : Certainty::kSizes;
  for (const Term& input : inputs) worst = std::max(worst, input.certainty);
  return worst;
}

}  // namespace

bool RegisterMotif(Motif motif) {
  Urn().insert(std::ranges::lower_bound(Urn(), motif.name, {}, &Motif::name), motif.weight, motif);
  return true;
}

void Builder::AddMotifs(int count) {
  const MotifState outer = motif_;
  for (int i = 0; i < count; ++i) {
    motif_ = {.may_fail = Percent(20), .index_dtype = Percent(12) ? DType::kInt64 : DType::kInt32};
    Among(Urn()).add(*this);
  }
  motif_ = outer;
}

std::optional<std::vector<Tensor>> Builder::Examples(std::string_view op, const Terms& inputs,
                                                     const AttrMap& attrs, bool& fails) {
  std::vector<Tensor> operands;
  std::vector<DType> dtypes;
  for (const Term& input : inputs) {
    operands.push_back(input.example);
    dtypes.push_back(input.dtype);
  }
  absl::StatusOr<std::vector<Tensor>> results = Evaluate(op, operands, attrs);
  if (results.ok()) return *std::move(results);
  // With one code for all failures, it does not matter which comes first.
  if (!absl::IsInvalidArgument(results.status()) || draft_.test.fast_math || !motif_.may_fail) {
    return std::nullopt;
  }
  AttrMap completed = attrs;
  const auto types = BindSignature(*FindOp(op), completed, dtypes);
  const auto has_all_kernels = [](DType dtype) { return dtype == DType::kFloat || IsIndex(dtype); };
  if (!types.ok() || !std::ranges::all_of(dtypes, has_all_kernels)) return std::nullopt;
  fails = true;
  std::vector<Tensor> stand_ins;
  stand_ins.reserve(types->size());
  for (const ValueType& type : *types) {
    stand_ins.push_back(RandomTensor(*this, type.dtype, inputs[0].dims(), Flavor::kWhole));
  }
  return stand_ins;
}

Terms Builder::Ops(std::string_view op, const Terms& inputs, std::string_view attr_text) {
  if (motif_.stopped) return {inputs[0]};
  motif_.stopped = true;
  AttrMap attrs = ParseAttrs(op, attr_text);
  bool fails = false;
  const std::optional<std::vector<Tensor>> examples = Examples(op, inputs, attrs, fails);
  if (!examples || examples->empty()) return {inputs[0]};
  const bool fast_math = draft_.test.fast_math;
  Terms results;
  for (const Tensor& example : *examples) {
    const Certainty certainty = fails ? Certainty::kDType : CertaintyOf(inputs, example);
    std::optional<Fidelity> fidelity = FidelityOf(op, inputs, example, fast_math);
    if (motif_.rounds && !fidelity && certainty != Certainty::kDType) fidelity = Fidelity::kClose;
    if (!fidelity || example.size() > kMaxElements || (fast_math && !IsFinite(example))) {
      return {inputs[0]};
    }
    results.push_back({"", example.dtype(), example, certainty, *fidelity});
  }
  motif_.stopped = false;
  results = Append(op, inputs, std::move(attrs), std::move(results));
  // Only the first result of a batch norm is defined.
  if (FindOp(op)->Has(Trait::kBatchNorm)) results.resize(1);
  for (const Term& result : results) Offer(result);
  return results;
}

Terms Builder::Append(std::string_view op, const Terms& inputs, AttrMap attrs, Terms results) {
  std::vector<std::string> controls;
  if (const Terms& earlier = draft_.scope().terms; !earlier.empty() && Percent(5)) {
    controls.push_back(NodeNameOf(Among(earlier).name));
    if (Percent(40)) {
      controls[0] = draft_.Add("NoOp", {}, {}, {controls[0], NodeNameOf(earlier.back().name)});
    }
  }
  const std::string node = draft_.Add(op, inputs, std::move(attrs), controls);
  for (const std::string& control : controls) {
    draft_.test.spare_controls.emplace_back(node, "^" + control);
  }
  for (int port = 0; port < std::ssize(results); ++port) {
    results[port] = draft_.Named(node, port, results[port]);
  }
  const int chance = op == "PlaceholderWithDefault" ? 50 : Between(0, 2);
  if (draft_.depth() == 0 && Percent(chance)) Feed(results[Between(0, std::ssize(results) - 1)]);
  return results;
}

void Builder::Feed(Term& term) {
  if (term.fidelity != Fidelity::kBits || draft_.test.fast_math) return;
  const Dims dims = Percent(70) ? term.dims() : RandomDims(*this, Between(0, 3));
  const bool stays = IsInteger(term.dtype) && Percent(70);  // It may be an axis or a shape.
  const Flavor flavor = IsInteger(term.dtype) ? Flavor::kWhole : Flavor::kWild;
  if (!stays) term.example = RandomTensor(*this, term.dtype, dims, flavor);
  term.certainty = Certainty::kDType;
  draft_.test.feeds[term.name] = term.example;
  draft_.test.optional_feeds.insert(term.name);
}

Term Builder::Op(std::string_view op, const Terms& inputs, std::string_view attrs) {
  return Ops(op, inputs, attrs)[0];
}

Term Builder::Op(std::initializer_list<const char*> ops, const Terms& inputs,
                 std::string_view attrs) {
  return Op(Among(ops), inputs, attrs);
}

Term Builder::Either(std::initializer_list<const char*> ops, const Term& a, const Term& b) {
  return Op(ops, Percent(65) ? Terms{a, b} : Terms{b, a});
}

void Builder::Offer(const Term& term) {
  draft_.scope(term.depth).terms.push_back(term);
  if (term.depth == 0) draft_.test.fidelities[term.name] = term.fidelity;
}

Case Builder::Finish() {
  Case& test = draft_.test;
  std::set<std::string> used;
  for (const NodeSpec& node : test.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  const Terms& terms = draft_.scope().terms;
  for (const Term& term : terms) {
    if (&term == &terms.back() || Percent(used.contains(term.name) ? 4 : 85)) {
      test.fetches.push_back(term.name);
    } else if (Percent(2)) {
      test.targets.push_back(NodeNameOf(term.name));
    }
  }
  for (const std::string& effect : draft_.scope().Effects()) test.targets.push_back(effect);
  return std::move(test);
}

Case Generate(uint64_t seed, bool fast_math) {
  Builder builder(seed, fast_math);
  builder.AddMotifs(builder.Between(1, 7));
  while (builder.draft().scope().terms.empty()) builder.AddMotifs(1);
  return builder.Finish();
}

}  // namespace graphopt::random_graphs
