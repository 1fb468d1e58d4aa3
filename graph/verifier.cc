#include "graph/verifier.h"

#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

absl::Status VerifyEdges(const Graph& graph, Node* node) {
  auto in_graph = [&](const Node* other) { return graph.Find(other->name()) == other; };
  for (const Value input : node->inputs()) {
    if (!in_graph(input.node) || input.port >= input.node->num_outputs()) {
      return Invalid("its input \"", input.name(), "\" is not in the graph");
    }
  }
  for (const Use use : node->uses()) {
    if (!in_graph(use.user) || use.user->input(use.input).node != node) {
      return Invalid("\"", use.user->name(), "\" is listed as its user, but is none");
    }
  }
  for (const Node* input : node->control_inputs()) {
    if (!in_graph(input) || !input->control_users().contains(node)) {
      return Invalid("its control input \"", input->name(), "\" is not in the graph");
    }
  }
  return absl::OkStatus();
}

absl::Status VerifySignature(const Node& node) {
  if (node.Has(Trait::kOpaque)) return absl::OkStatus();
  std::vector<DType> dtypes;
  for (const Value input : node.inputs()) dtypes.push_back(input.dtype());
  AttrMap attrs = node.attrs();
  ASSIGN_OR_RETURN(const auto results, BindSignature(node.op(), attrs, dtypes));
  bool same = std::ssize(results) == node.num_outputs() && attrs == node.attrs();
  for (int port = 0; same && port < node.num_outputs(); ++port) {
    same = results[port].dtype == node.type(port).dtype;
  }
  return same ? absl::OkStatus() : Invalid("its attrs and results do not match its signature");
}

absl::Status VerifyTypesAreFresh(const Graph& graph) {
  Graph refined = graph.Clone();
  refined.Refine();
  for (const Node* node : graph.nodes()) {
    const Node* twin = refined.Find(node->name());
    for (int port = 0; port < node->num_outputs(); ++port) {
      if (node->type(port) == twin->type(port)) continue;
      return node->Blame(Invalid("result ", port, " is ", twin->type(port), ", but is stale"));
    }
  }
  return absl::OkStatus();
}

absl::Status FirstFault(const Graph& graph) {
  for (Node* node : graph.nodes()) {
    RETURN_IF_ERROR(node->Blame(VerifyEdges(graph, node)));
    RETURN_IF_ERROR(node->Blame(VerifySignature(*node)));
  }
  RETURN_IF_ERROR(TopologicalOrder(graph).status());
  return VerifyTypesAreFresh(graph);
}

}  // namespace

absl::Status Verify(const Graph& graph) {
  const absl::Status fault = FirstFault(graph);
  return fault.ok() ? fault : absl::InternalError(fault.message());
}

}  // namespace graphopt
