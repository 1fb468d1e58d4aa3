#include "executor/call_step.h"

#include "absl/base/call_once.h"
#include "executor/executable.h"
#include "executor/recording.h"
#include "graph/function.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

constexpr int kMaxCallDepth = 100;

std::vector<std::string> NamesOf(std::span<Node* const> nodes) {
  std::vector<std::string> names;
  for (const Node* node : nodes) names.push_back(node->name());
  return names;
}

class CallStep final : public Step {
 public:
  CallStep(const Node& call, const GraphHeader& header, Model& model)
      : call_(call),
        header_(header),
        model_(model),
        must_compile_(call.attrs().Bool("_XlaMustCompile")) {}

  std::unique_ptr<Runner> NewRunner() const override { return std::make_unique<CallRunner>(*this); }

 private:
  class CallRunner final : public Runner {
   public:
    explicit CallRunner(const CallStep& step) : step_(step) {}

    absl::Status Run(StepInputs inputs, std::span<Tensor> outputs, RunContext& context) override {
      if (context.call_depth >= kMaxCallDepth) {
        return step_.call_.Blame(absl::ResourceExhaustedError(
            absl::StrCat("calls nest deeper than the limit of ", kMaxCallDepth)));
      }
      const StepTimer timer(context.trace);
      if (body_ == nullptr) {
        ASSIGN_OR_RETURN(body_, step_.NewBodyRunner());
      }
      Trace body_trace;
      RunContext inner{context.options, context.buffers, context.trace ? &body_trace : nullptr,
                       context.call_depth + 1};
      RETURN_IF_ERROR(body_->Run(inputs, outputs, inner));
      if (context.trace != nullptr) step_.Record(timer, body_trace, *context.trace);
      return absl::OkStatus();
    }

   private:
    const CallStep& step_;
    std::unique_ptr<Runner> body_;
  };

  absl::StatusOr<Executable> PlanBody() const {
    ASSIGN_OR_RETURN(FunctionBody body, InstantiateCall(call_, header_));
    const Boundary boundary{NamesOf(body.arguments), NamesOf(body.results),
                            NamesOf(body.control_results)};
    const Clustering clustering = ClusteringFor(must_compile_ ? Jit::kAlways : model_.options.jit);
    return Executable::Make(std::move(body.graph), boundary, clustering, model_);
  }

  // The body is planned when it first runs, as it may call itself.
  absl::StatusOr<std::unique_ptr<Runner>> NewBodyRunner() const {
    absl::call_once(planned_, [&] { body_ = PlanBody(); });
    if (!body_.ok()) return call_.Blame(body_.status());
    return body_->plan->NewRunner();
  }

  // The body's steps follow the call's label. A compiled call has the one label, with members.
  void Record(const StepTimer& timer, const Trace& body, Trace& trace) const {
    std::vector<OpRecord>& members = timer.Record(RecordOf(call_)).members;
    if (!must_compile_) {
      trace.insert(trace.end(), body.begin(), body.end());
      return;
    }
    for (const StepRecord& step : body) {
      members.insert(members.end(), step.members.begin(), step.members.end());
      if (!step.op.starts_with("_Xla")) members.push_back(static_cast<const OpRecord&>(step));
    }
  }

  const Node& call_;
  const GraphHeader& header_;
  Model& model_;
  const bool must_compile_;
  mutable absl::once_flag planned_;
  mutable absl::StatusOr<Executable> body_;
};

}  // namespace

std::unique_ptr<Step> MakeCallStep(const Node& call, const GraphHeader& header, Model& model) {
  return std::make_unique<CallStep>(call, header, model);
}

}  // namespace graphopt
