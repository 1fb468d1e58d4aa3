#include <algorithm>
#include <deque>
#include <list>

#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "optimizer/clustering/clustering.h"
#include "optimizer/engine/marks.h"
#include "optimizer/functions/open_node.h"
#include "optimizer/inline/splice.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

constexpr std::string_view kRule = "InlineCall";
constexpr int kMaxDepth = 64;
constexpr int64_t kMaxInlinedNodes = 1'000'000;

// Nothing for a body that cannot be copied, which stays a call.
absl::StatusOr<std::optional<Template>> MakeTemplate(const Node& call, const GraphHeader& header) {
  absl::StatusOr<FunctionBody> body = InstantiateCall(call, header);
  // It has a custom op, whose results have names that only the op's signature can resolve.
  if (absl::IsNotFound(body.status())) return std::nullopt;
  RETURN_IF_ERROR(body.status());
  body->graph.RemoveAllButInputsOf(BoundaryOf(*body));
  ASSIGN_OR_RETURN(std::vector<Node*> order, TopologicalOrder(body->graph));
  bool has_effects = false;
  for (const Node* node : order) {
    // Two copies of a TF1 loop would share the name of their frame.
    if (node->attrs().Find("frame_name") != nullptr) return std::nullopt;
    for (const Value input : node->inputs()) {
      if (IsBackEdge(input.node->op().name, node->op().name)) return std::nullopt;
    }
    has_effects |= node->Has(Trait::kStateful) && !node->Has(Trait::kInput | Trait::kOutput);
  }
  return Template{*std::move(body), std::move(order), has_effects};
}

class Inliner {
 public:
  explicit Inliner(const PassContext& context)
      : context_(context), graph_(context.editor.graph()) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(const std::vector<Node*> order, context_.editor.Survey());
    for (Node* node : order) {
      if (node->Has(Trait::kCall) && node->id() >= context_.first_new_id)
        sites_.push_back({.call = node});
    }
    // Inlining adds sites, so no iterator would last.
    for (size_t next = 0; next < sites_.size(); ++next) {  // NOLINT(modernize-loop-convert)
      RETURN_IF_ERROR(Inline(sites_[next]));
    }
    return absl::OkStatus();
  }

 private:
  struct Site {
    Node* call;
    const Site* parent = nullptr;  // The call whose body this one came from.
    // What it runs: a function or an op, differentiated `order` times.
    const FunctionSpec* function = nullptr;
    int order = 0;
  };
  struct Instance {
    AttrMap attrs;
    int order;
    int num_inputs;
    std::vector<DType> dtypes;  // Of the inputs, then the results.
    std::optional<Template> function;
  };

  void Identify(Site& site, const FunctionRef& callee) const {
    constexpr std::string_view kGradient = "SymbolicGradient";
    const FunctionRef* target = &callee;
    site.order = site.call->Is(kGradient) ? 1 : 0;
    for (; target->name == kGradient; ++site.order) target = &target->attrs.Get<FunctionRef>("f");
    const auto& functions = graph_.header().library.functions;
    const auto found = functions.find(target->name);
    if (found != functions.end()) site.function = found->second.get();
  }

  // A gradient has the marks of its function.
  static const bool* FindMark(const Site& site, std::string_view mark) {
    const AttrMap& attrs = site.call->attrs();
    const bool* own = attrs.Find<bool>(mark);
    if (own == nullptr) own = attrs.Get<FunctionRef>("f").attrs.Find<bool>(mark);
    return own != nullptr || site.function == nullptr ? own : site.function->attrs.Find<bool>(mark);
  }

  static bool HasMark(const Site& site, std::string_view mark) {
    const bool* value = FindMark(site, mark);
    return value != nullptr && *value;
  }

  static std::optional<bool> CompileMark(const Site& site) {
    if (HasMark(site, kMustCompileMark)) return true;
    const bool* mark = FindMark(site, kCompileMark);
    return mark != nullptr ? std::optional(*mark) : std::nullopt;
  }

  // Empty if nothing speaks against it.
  std::string_view WhyNotInline(const Site& site) const {
    if (site.call->fed()) return "it is fed";
    int depth = 0;
    for (const Site* outer = site.parent; outer != nullptr; outer = outer->parent) {
      const bool recurs = site.function != nullptr && outer->function == site.function &&
                          outer->order == site.order;
      if (recurs || ++depth >= kMaxDepth) return "it recurs, or is nested too deeply";
    }
    // TensorFlow marks such a function `_noinline` only to keep it in one piece, as a cluster does.
    const Clustering clustering = context_.options.clustering;
    if (HasMark(site, kMustCompileMark) && clustering != Clustering::kNone) {
      return clustering == Clustering::kMarked ? "it is compiled as a whole" : "";
    }
    return HasMark(site, "_noinline") ? "it is marked _noinline" : "";
  }

  // Null if the body cannot be copied.
  absl::StatusOr<const Template*> TemplateFor(const Site& site, const FunctionRef& callee) {
    const Node& call = *site.call;
    // With these equal, what was checked of an earlier call holds for this one.
    std::vector<DType> dtypes;
    for (const Value input : call.inputs()) dtypes.push_back(input.dtype());
    for (int port = 0; port < call.num_outputs(); ++port) dtypes.push_back(call.type(port).dtype);
    AttrMap attrs = callee.attrs;
    for (const auto& [name, value] : callee.attrs.entries()) {
      if (name.starts_with('_')) attrs.Erase(name);
    }
    std::list<Instance>& instances = instances_[callee.name];
    auto instance = std::ranges::find_if(instances, [&](const Instance& known) {
      return known.order == site.order && known.num_inputs == call.num_inputs() &&
             known.dtypes == dtypes && known.attrs == attrs;
    });
    if (instance == instances.end()) {
      ASSIGN_OR_RETURN(std::optional<Template> function, MakeTemplate(call, graph_.header()));
      instance = instances.insert(instance, {std::move(attrs), site.order, call.num_inputs(),
                                             std::move(dtypes), std::move(function)});
    }
    return instance->function ? &*instance->function : nullptr;
  }

  absl::Status Leave(const Site& site, std::string_view reason) const {
    context_.Explain(kRule, *site.call, reason);
    return absl::OkStatus();
  }

  absl::Status Inline(Site& site) {
    if (site.call->removed()) return absl::OkStatus();
    const FunctionRef callee = Callee(*site.call);
    Identify(site, callee);
    if (HasMark(site, kMustCompileMark) && context_.options.clustering != Clustering::kNone) {
      RETURN_IF_ERROR(CheckCompilable(*site.call, graph_.header().library));
      graph_.SetAttr(site.call, kMustCompileMark, true);  // Where a plan looks, if the call stays.
    }
    if (!context_.journal.HasFuel()) return absl::OkStatus();
    if (const std::string_view reason = WhyNotInline(site); !reason.empty())
      return Leave(site, reason);
    ASSIGN_OR_RETURN(const Template* function, TemplateFor(site, callee));
    if (function == nullptr) return Leave(site, "its body has a custom op or a TF1 loop");
    if (std::ssize(function->order) > budget_) return Leave(site, "the graph would grow too large");
    Event event = context_.EventAt(kRule, *site.call);
    budget_ -= std::ssize(function->order);
    ASSIGN_OR_RETURN(const std::vector<Node*> calls,
                     Splice(context_.editor, *site.call, *function, CompileMark(site)));
    for (Node* call : calls) sites_.push_back({.call = call, .parent = &site});
    context_.Log(kRule, std::move(event));
    return absl::OkStatus();
  }

  const PassContext& context_;
  Graph& graph_;
  std::deque<Site> sites_;
  absl::flat_hash_map<std::string, std::list<Instance>> instances_;
  int64_t budget_ = kMaxInlinedNodes;
};

absl::Status InlineCalls(const PassContext& context) { return Inliner(context).Run(); }

}  // namespace

Pass InlinePass() {
  Rules rules = {{kRule, Numerics::kExact,
                  "A call gives way to its function's body, whose nodes are named `call/node`."}};
  return {.name = "inline", .rules = std::move(rules), .run = InlineCalls};
}

}  // namespace graphopt
