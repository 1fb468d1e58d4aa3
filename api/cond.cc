#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "api/internal/tape.h"
#include "api/internal/tracer.h"
#include "api/ops.h"
#include "graph/status_macros.h"
#include "graph/symbols.h"

namespace graphopt::api {
namespace {

using Branch = std::shared_ptr<const TracedFunction>;

// Its inputs are the condition, then those of both branches.
class Choice final : public Operation {
 public:
  explicit Choice(std::array<Branch, 2> branches) : branches_(std::move(branches)) {}

  Arrays Forward(const Arrays& inputs, const Name& name) const override {
    Tracer* const tracer = Context::Current().tracer;
    if (tracer == nullptr)
      return branches_[inputs[0].item() != 0 ? 0 : 1]->script.Play(
          {inputs.begin() + 1, inputs.end()});
    AttrMap attrs = AttrsForResults(ResultTypes(name));
    attrs.Set("then_branch", FunctionRef{branches_[0]->spec->signature.name});
    attrs.Set("else_branch", FunctionRef{branches_[1]->spec->signature.name});
    const auto& [any, writes] = branches_[0]->effects;
    Effects effects = {any || branches_[1]->effects.any, {false}};
    for (size_t i = 0; i < writes.size(); ++i)
      effects.writes.push_back(writes[i] || branches_[1]->effects.writes[i]);
    Arrays outputs = tracer->AddNode({"If",
                                      std::move(attrs),
                                      std::move(effects),
                                      shared_from_this(),
                                      {branches_[0], branches_[1]}},
                                     inputs, name);
    Tape::RecordOnAll(*this, inputs, outputs, name.location);
    return outputs;
  }

  Arrays Backward(const Record& record, const Arrays& /*dys*/,
                  const std::vector<bool>& /*needed*/) const override {
    throw Error(absl::NotFoundError("in a function, Cond has no gradient; use Where"),
                record.location);
  }

 private:
  std::vector<ValueType> ResultTypes(const Name& name) const {
    std::vector<ValueType> types = branches_[0]->ResultTypes();
    const std::vector<ValueType> others = branches_[1]->ResultTypes();
    if (!std::ranges::equal(types, others, {}, &ValueType::dtype, &ValueType::dtype)) {
      throw Error(Invalid("the branches of Cond give different results: [",
                          absl::StrJoin(types, ", "), "] and [", absl::StrJoin(others, ", "), "]"),
                  name.location);
    }
    for (size_t i = 0; i < types.size(); ++i) {
      types[i].shape = Either(types[i].shape, others[i].shape);
    }
    return types;
  }

  std::array<Branch, 2> branches_;
};

Branch TraceBranch(absl::FunctionRef<Arrays()> branch, const Name& name) {
  Tracer tracer({"branch", name.location});
  return tracer.Finish(branch());
}

// The branch as a function of `shared`, which has all its captures.
Branch Taking(const Arrays& shared, const TracedFunction& branch) {
  Tracer tracer({branch.name, branch.location});
  absl::flat_hash_map<const ArrayState*, Array> arguments;
  for (const Array& capture : shared)
    arguments[capture.state()] = tracer.AddArgument(TypeOf(capture));
  Arrays inputs(branch.captures.size());
  std::ranges::transform(branch.captures, inputs.begin(),
                         [&](const Array& capture) { return arguments[capture.state()]; });
  return tracer.Finish(branch.script.Play(inputs));
}

}  // namespace

Arrays Cond(const Array& condition, absl::FunctionRef<Arrays()> if_true,
            absl::FunctionRef<Arrays()> if_false, const Name& name) {
  CheckInputs("Cond", {condition}, name.location);
  if (condition.dtype() != DType::kBool || !condition.shape().Admits({})) {
    throw Error(Invalid("the condition of Cond must be a bool scalar, but is ", condition.dtype(),
                        condition.shape()),
                name.location);
  }
  if (Context::Current().tracer == nullptr) return condition.item() != 0 ? if_true() : if_false();
  const std::array branches = {TraceBranch(if_true, name), TraceBranch(if_false, name)};
  Arrays shared;
  absl::flat_hash_set<const ArrayState*> seen;
  for (const Branch& branch : branches) {
    std::ranges::copy_if(branch->captures, std::back_inserter(shared),
                         [&](const Array& capture) { return seen.insert(capture.state()).second; });
  }
  const auto choice = std::make_shared<Choice>(
      std::array{Taking(shared, *branches[0]), Taking(shared, *branches[1])});
  shared.insert(shared.begin(), condition);
  return choice->Forward(shared, name);
}

}  // namespace graphopt::api
