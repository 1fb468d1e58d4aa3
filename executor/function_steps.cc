#include "executor/function_steps.h"

#include <algorithm>

#include "executor/function_plan.h"
#include "executor/recording.h"
#include "executor/transfers.h"
#include "graph/ops/structure.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// Runs a node's functions, and records their steps in the trace if there is one.
using Work = std::function<absl::Status(StepInputs, std::span<Tensor>, RunContext&, Trace*)>;

bool MustCompile(const Node& node) { return node.attrs().Bool("_XlaMustCompile"); }

class FunctionRunner final : public Step::Runner {
 public:
  FunctionRunner(const Node& node, const Work& work) : node_(node), work_(work) {}

  absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
    if (context.trace == nullptr) return work_(inputs, outputs, context, nullptr);
    const StepTimer timer(context.trace);
    Trace body;
    RETURN_IF_ERROR(work_(inputs, outputs, context, &body));
    std::vector<OpRecord>& members = timer.Record(RecordOf(node_)).members;
    if (!MustCompile(node_)) {
      std::ranges::move(body, std::back_inserter(*context.trace));
      return absl::OkStatus();
    }
    // A compiled call has one label, as a cluster has.
    for (const StepRecord& step : body) {
      members.insert(members.end(), step.members.begin(), step.members.end());
      if (!step.op.starts_with("_Xla")) members.push_back(static_cast<const OpRecord&>(step));
    }
    return absl::OkStatus();
  }

 private:
  const Node& node_;
  const Work& work_;
};

// As TensorFlow reads a condition: a scalar is true unless it is zero or an empty string, and any
// other tensor unless it is empty.
absl::StatusOr<bool> IsTrue(const Tensor& condition) {
  if (condition.rank() > 0) return condition.size() > 0;
  if (condition.dtype() == DType::kString) return !condition.data<std::string>()->empty();
  if (!IsReal(condition.dtype())) return Invalid("a condition cannot be ", condition);
  return condition.DoubleAt(0) != 0;
}

std::vector<DType> ResultDtypes(const Node& node) {
  std::vector<DType> dtypes(node.num_outputs());
  for (int port = 0; port < node.num_outputs(); ++port) dtypes[port] = node.type(port).dtype;
  return dtypes;
}

// The body for arguments of which only the dtypes are known.
absl::StatusOr<FunctionBody> Instantiate(const CallSite& site, const FunctionRef& function,
                                         std::span<const Value> arguments,
                                         std::span<const DType> results) {
  std::vector<ValueType> types;
  for (const Value argument : arguments) types.push_back({.dtype = argument.dtype()});
  return InstantiateFunction(site.node, function, types, results, site.graph->header());
}

// Tells the body what is known of an argument, so that a weight is folded and packed there too.
void Bind(FunctionBody& body, size_t index, Value value) {
  Node* const argument = body.arguments[index];
  if (const Tensor* constant = value.constant()) {
    body.graph.ReplaceAllUses(argument->output(),
                              body.graph.AddConst(argument->name(), *constant)->output());
  } else if (value.shape().has_rank() && !value.type().is_ref) {
    body.graph.SetAttr(argument, kArgumentShapeAttr, Shape::Of(value.shape().Sizes()));
  }
}

bool PassesThrough(const FunctionBody& body, size_t index) {
  Value result = body.results[index]->input(0);
  while (result.node->Has(Trait::kIdentity)) result = result.node->input(result.port);
  return result.node == body.arguments[index];
}

std::shared_ptr<FunctionPlan> PlanOf(const CallSite& site, std::string_view part,
                                     FunctionPlan::Instantiate instantiate) {
  const Clustering clustering = MustCompile(site.node) ? Clustering::kAlways : site.clustering;
  return std::make_shared<FunctionPlan>(
      std::move(instantiate),
      Surroundings{clustering, DeviceNamed(site.node.device),
                   absl::StrCat(site.unique_name, "/", part, "/")},
      site.model);
}

// Equal calls share one plan, which knows no shapes, so that a recursion is planned once.
Work CallWork(const CallSite& site) {
  auto instantiate = [site]() -> absl::StatusOr<FunctionBody> {
    ASSIGN_OR_RETURN(FunctionBody body, InstantiateCall(site.node, site.graph->header()));
    for (Node* argument : body.arguments) body.graph.EraseAttr(argument, kArgumentShapeAttr);
    body.graph.Refine();
    return body;
  };
  FunctionPlan* const plan =
      site.model.SharedCall(site.node, [&] { return PlanOf(site, "body", instantiate); });
  return std::bind_front(&FunctionPlan::Run, plan);
}

std::shared_ptr<FunctionPlan> BranchPlan(const CallSite& site, size_t index,
                                         const FunctionRef& function) {
  return PlanOf(site, absl::StrCat("branch_", index),
                [site, function]() -> absl::StatusOr<FunctionBody> {
                  const std::span<const Value> arguments = site.node.inputs().subspan(1);
                  ASSIGN_OR_RETURN(FunctionBody body,
                                   Instantiate(site, function, arguments, ResultDtypes(site.node)));
                  for (size_t i = 0; i < arguments.size(); ++i) Bind(body, i, arguments[i]);
                  body.graph.Refine();
                  return body;
                });
}

Work IfWork(const CallSite& site) {
  const Node& node = site.node;
  return [&node, if_true = BranchPlan(site, 0, node.attrs().Get<FunctionRef>("then_branch")),
          if_false = BranchPlan(site, 1, node.attrs().Get<FunctionRef>("else_branch"))](
             StepInputs inputs, std::span<Tensor> outputs, RunContext& context, Trace* trace) {
    const absl::StatusOr<bool> holds = IsTrue(*inputs[0]);
    if (!holds.ok()) return node.Blame(holds.status());
    return (*holds ? if_true : if_false)->Run(inputs.subspan(1), outputs, context, trace);
  };
}

// An index out of range picks the last branch.
Work CaseWork(const CallSite& site) {
  std::vector<std::shared_ptr<FunctionPlan>> branches;
  for (const FunctionRef& function : site.node.attrs().List("branches").functions) {
    branches.push_back(BranchPlan(site, branches.size(), function));
  }
  return [&node = site.node, branches](StepInputs inputs, std::span<Tensor> outputs,
                                       RunContext& context, Trace* trace) {
    if (branches.empty()) return node.Blame(Invalid("it has no branches"));
    if (inputs[0]->rank() != 0) {
      return node.Blame(Invalid("branch_index must be a scalar, but is ", *inputs[0]));
    }
    const auto index = std::min<size_t>(*inputs[0]->data<uint32_t>(), branches.size() - 1);
    return branches[index]->Run(inputs.subspan(1), outputs, context, trace);
  };
}

struct WhileLoop {
  // The outputs hold the loop's state.
  absl::Status operator()(StepInputs inputs, std::span<Tensor> outputs, RunContext& context,
                          Trace* trace) const {
    std::vector<const Tensor*> state;
    state.reserve(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) state.push_back(&(outputs[i] = *inputs[i]));
    std::vector<Tensor> next(outputs.size());
    while (true) {
      if (context.options.interruption) RETURN_IF_ERROR(context.options.interruption());
      Tensor verdict;
      RETURN_IF_ERROR(condition->Run(state, {&verdict, 1}, context, trace));
      if (RemoteBuffer::Of(verdict) != nullptr) {
        ASSIGN_OR_RETURN(verdict, CopyToHost(verdict, condition->result(0), trace));
      }
      const absl::StatusOr<bool> goes_on = IsTrue(verdict);
      context.buffers.Give(verdict.TakeBuffer());
      if (!goes_on.ok() || !*goes_on) return node.Blame(goes_on.status());
      RETURN_IF_ERROR(body->Run(state, next, context, trace));
      for (size_t i = 0; i < outputs.size(); ++i) {
        context.buffers.Give(outputs[i].TakeBuffer());
        outputs[i] = std::move(next[i]);
      }
    }
  }

  const Node& node;
  std::shared_ptr<FunctionPlan> condition;
  std::shared_ptr<FunctionPlan> body;
};

Work WhileWork(const CallSite& site) {
  auto condition = [site] {
    return Instantiate(site, site.node.attrs().Get<FunctionRef>("cond"), site.node.inputs(),
                       std::array{DType::kUnknown});
  };
  auto iteration = [site]() -> absl::StatusOr<FunctionBody> {
    const Node& node = site.node;
    ASSIGN_OR_RETURN(FunctionBody body, Instantiate(site, node.attrs().Get<FunctionRef>("body"),
                                                    node.inputs(), ResultDtypes(node)));
    std::vector<int> invariants;
    for (int i = 0; i < node.num_inputs(); ++i) {
      if (PassesThrough(body, i)) invariants.push_back(i);
    }
    for (const int index : invariants) Bind(body, index, node.input(index));
    body.graph.Refine();
    return body;
  };
  return WhileLoop{site.node, PlanOf(site, "cond", condition), PlanOf(site, "body", iteration)};
}

using WorkFactory = Work (*)(const CallSite&);

WorkFactory WorkFactoryOf(const OpDef& op) {
  if (op.Has(Trait::kCall)) return CallWork;
  if (op.name == "If" || op.name == "StatelessIf") return IfWork;
  if (op.name == "Case" || op.name == "StatelessCase") return CaseWork;
  if (op.name == "While" || op.name == "StatelessWhile") return WhileWork;
  return nullptr;
}

}  // namespace

bool RunsFunctions(const OpDef& op) { return WorkFactoryOf(op) != nullptr; }

bool ChoosesBranch(const OpDef& op) {
  return WorkFactoryOf(op) == IfWork || WorkFactoryOf(op) == CaseWork;
}

std::unique_ptr<Step> MakeFunctionStep(const CallSite& site) {
  return StepOf([&node = site.node, work = WorkFactoryOf(site.node.op())(site)] {
    return std::make_unique<FunctionRunner>(node, work);
  });
}

}  // namespace graphopt
