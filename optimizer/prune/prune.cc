#include "optimizer/prune/prune.h"

#include <ranges>

#include "graph/ops/structure.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"
#include "optimizer/engine/callees.h"
#include "optimizer/passes.h"

namespace graphopt {
namespace {

void RemoveUnusedFunctions(Graph& graph) {
  FunctionLibrary& library = graph.library();
  if (library.functions.empty()) return;
  FunctionCollector collector(library);
  for (const Node* node : graph.nodes()) collector.VisitNode(node->op().name, node->attrs());
  library = std::move(collector).Finish();
}

// TensorFlow refuses to import a wish for colocation with a node that is not there.
void RemoveDanglingColocations(Graph& graph, Node* node) {
  const auto* wishes = node->attrs().Find<AttrList>("_class");
  if (wishes == nullptr) return;
  constexpr std::string_view kPrefix = "loc:@";
  AttrList valid = *wishes;
  const size_t dangling = std::erase_if(valid.strings, [&](std::string_view wish) {
    return wish.starts_with(kPrefix) && graph.Find(wish.substr(kPrefix.size())) == nullptr;
  });
  if (valid.strings.empty()) {
    graph.EraseAttr(node, "_class");
  } else if (dangling > 0) {
    graph.SetAttr(node, "_class", std::move(valid));
  }
}

void RemoveStaleHints(Graph& graph, Node* node) {
  RemoveDanglingColocations(graph, node);
  if (node->attrs().Find(kClusterAttr) != nullptr) graph.EraseAttr(node, kClusterAttr);
  // Of a custom op nothing else tells the shapes, and no rewrite changes them.
  if (!node->Has(Trait::kOpaque) && node->attrs().Find("_output_shapes") != nullptr) {
    graph.EraseAttr(node, "_output_shapes");
  }
}

// By id: whether a run of all kept nodes reaches the node, even with every feed given.
std::vector<bool> AlwaysNeeded(const Editor& editor, std::span<Node* const> order) {
  std::vector<bool> needed(editor.graph().id_limit());
  for (const Node* node : std::views::reverse(order)) {
    if (editor.IsKept(*node) && !node->fed()) needed[node->id()] = true;
    if (!needed[node->id()]) continue;
    for (const Value input : node->inputs()) {
      if (!input.node->fed()) needed[input.node->id()] = true;
    }
    for (const Node* input : node->control_inputs()) needed[input->id()] = true;
  }
  return needed;
}

absl::Status Prune(const PassContext& context) {
  Graph& graph = context.editor.graph();
  graph.RemoveAllButInputsOf(context.editor.KeptNodes());
  for (Node* node : graph.nodes()) RemoveStaleHints(graph, node);
  RemoveUnusedFunctions(graph);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> KeepEndpoints(Editor& editor, const Endpoints& endpoints,
                                                       const OptimizerOptions& options) {
  Graph& graph = editor.graph();
  for (const std::string& name : endpoints.feeds) {
    ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(name));
    graph.MarkFed(value);
    editor.Keep(*value.node, value.port);
  }
  for (const std::string& name : endpoints.fetches) {
    ASSIGN_OR_RETURN(const Value value, graph.ValueNamed(name));
    editor.Keep(*value.node, value.port);
  }
  for (const std::string& name : endpoints.targets) {
    ASSIGN_OR_RETURN(const Node* node, graph.NodeNamed(name));
    editor.Keep(*node);
  }
  // If no feeds are named for a file, any input with a default may still be fed.
  if (endpoints.feeds.empty() && options.placement == Placement::kKeep) {
    for (Node* node : graph.nodes()) {
      if (node->Has(Trait::kInput) && node->num_inputs() > 0) graph.MarkFed(node->output());
    }
  }
  std::vector<std::string> sinks;
  if (!endpoints.fetches.empty() || !endpoints.targets.empty()) return sinks;
  for (const Node* node : Sinks(graph)) {
    editor.Keep(*node, node->num_outputs() - 1);
    sinks.push_back(node->name());
  }
  return sinks;
}

Pass PrunePass() { return {.name = "prune", .run = Prune, .is_asked_for = Always}; }

void ForgetResultShapes(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->attrs().Find(kResultShapesAttr) != nullptr) graph.EraseAttr(node, kResultShapesAttr);
  }
}

absl::Status FindCertainError(Editor& editor) {
  ASSIGN_OR_RETURN(const std::vector<Node*> order, editor.Survey());
  const std::vector<bool> needed = AlwaysNeeded(editor, order);
  for (const Node* node : order) {
    if (node->shape_error().ok() || !needed[node->id()] || editor.facts(*node).conditional)
      continue;
    std::string message(node->shape_error().message());
    constexpr int kMaxInputsShown = 8;
    for (int i = 0; i < std::min(node->num_inputs(), kMaxInputsShown); ++i) {
      absl::StrAppend(&message, "\n  ", node->op().InputName(node->attrs(), i), " = \"",
                      node->input(i).name(), "\" ", node->input(i).type());
    }
    return node->Blame({node->shape_error().code(), message});
  }
  return absl::OkStatus();
}

}  // namespace graphopt
