#ifndef GRAPH_GRAPH_H_
#define GRAPH_GRAPH_H_

#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "graph/graph_spec.h"
#include "graph/op.h"
#include "graph/shape.h"

namespace graphopt {

class Node;

// One result of a node.
struct Value {
  Node* node = nullptr;
  int port = 0;

  const ValueType& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  // The tensor, if it is known before a run. The node need not be a Const: it may be a Shape.
  const Tensor* constant() const { return type().constant.valid() ? &type().constant : nullptr; }
  // "node:port", or "node" for port 0.
  std::string name() const;

  bool operator==(const Value&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Value& value) {
    return H::combine(std::move(hash), value.node, value.port);
  }
};

// A data edge, as its producer sees it.
struct Use {
  Node* user;
  int input;
};

struct NodeOrder {
  bool operator()(const Node* a, const Node* b) const;
};
using NodeSet = std::set<Node*, NodeOrder>;  // By id, so that iteration is deterministic.

// Only its Graph edits a node's edges, name and attrs.
class Node {
 public:
  // Small, unique in its graph, and never reused. Nodes that are added later have larger ones.
  int id() const { return id_; }
  const std::string& name() const { return name_; }
  const OpDef& op() const { return *op_; }
  bool Is(std::string_view op_name) const { return op_->name == op_name; }
  bool Has(Trait any) const { return op_->Has(any); }
  const AttrMap& attrs() const { return attrs_; }
  // A removed node stays addressable, so that worklists need not be cleaned.
  bool removed() const { return removed_; }

  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  Value input(int index) const { return inputs_[index]; }
  std::span<const Value> inputs() const { return inputs_; }
  int num_outputs() const { return static_cast<int>(types_.size()); }
  Value output(int port = 0) { return {this, port}; }
  const ValueType& type(int port = 0) const { return types_[port]; }
  // Of all results, in no useful order. An edit invalidates the span.
  std::span<const Use> uses() const { return uses_; }
  const NodeSet& control_inputs() const { return control_inputs_; }
  const NodeSet& control_users() const { return control_users_; }

  // Whether callers may feed one of its results. See Graph::MarkFed.
  bool fed() const { return !fed_ports_.empty(); }
  // Why the node cannot run, if its shape rule says so. Its shapes are then unknown. It is an
  // error only for a run that reaches the node, so rewrites must leave such a node alone.
  const absl::Status& shape_error() const { return shape_error_; }
  // `status` with this node named before its message.
  absl::Status Blame(const absl::Status& status) const;

  std::string device;
  std::string extra;  // As in NodeSpec.

 private:
  friend class Graph;

  int id_ = 0;
  bool removed_ = false;
  bool stale_ = false;
  std::string name_;
  const OpDef* op_ = nullptr;
  AttrMap attrs_;
  absl::InlinedVector<Value, 2> inputs_;
  absl::InlinedVector<int, 2> use_positions_;  // Where each input's Use is in its producer's list.
  std::vector<ValueType> types_;
  absl::InlinedVector<Use, 2> uses_;
  NodeSet control_inputs_;
  NodeSet control_users_;
  absl::InlinedVector<int, 2> fed_ports_;
  absl::Status shape_error_;
};

inline const ValueType& Value::type() const { return node->type(port); }
inline bool NodeOrder::operator()(const Node* a, const Node* b) const { return a->id() < b->id(); }

// The typed IR. Every node matches its signature, and has what its shape rule infers. An edit
// queues the nodes whose types it may change, and Refine brings them up to date.
class Graph {
 public:
  explicit Graph(GraphHeader header = {}) : header_(std::move(header)) {}
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;

  // A copy of the live nodes, in their order. Constants share their elements.
  Graph Clone() const;

  const GraphHeader& header() const { return header_; }
  // A function must stay as long as a node has it as its op.
  FunctionLibrary& library() { return header_.library; }

  int size() const { return static_cast<int>(by_name_.size()); }
  // All ids are below this.
  int id_limit() const { return static_cast<int>(nodes_.size()); }
  // A snapshot of the live nodes, by id.
  std::vector<Node*> nodes() const;
  Node* Find(std::string_view name) const;
  // For names from users: NOT_FOUND with the nearest name, or INVALID_ARGUMENT for a wrong port.
  absl::StatusOr<Node*> NodeNamed(std::string_view name) const;
  absl::StatusOr<Value> ValueNamed(std::string_view tensor_name) const;
  // `wish` if no node has that name, or else `wish` with a number after it.
  std::string UnusedName(std::string_view wish);

  // The function, TensorFlow op or, failing both, opaque op of that name.
  const OpDef& ResolveOp(std::string_view name);

  // Completes and checks `attrs` (see BindSignature), and infers the results' types.
  absl::StatusOr<Node*> AddNode(std::string name, std::string_view op,
                                std::span<const Value> inputs, AttrMap attrs = {});
  // A Const under UnusedName(wish).
  Node* AddConst(std::string_view wish, Tensor value);
  // The node must have no users of either kind.
  void RemoveNode(Node* node);
  // Removes every node that `roots` do not need. Returns how many.
  int RemoveAllButInputsOf(std::span<Node* const> roots);
  // No node may have that name.
  void Rename(Node* node, std::string name);
  // An opaque op has as many results as the graph uses. This makes `port` one of them.
  static void EnsureOpaqueResult(Node* node, int port);

  // `value` must have the dtype of the input that it replaces.
  void SetInput(Node* node, int index, Value value);
  void ReplaceAllUses(Value from, Value to);
  // Not for the attrs that decide dtypes or the number of inputs or results.
  void SetAttr(Node* node, std::string_view name, AttrValue value);
  void EraseAttr(Node* node, std::string_view name);
  static void AddControlEdge(Node* from, Node* to);
  static void RemoveControlEdge(Node* from, Node* to);
  // From now on nothing is assumed of the value, nor of its shape beyond what an input declares.
  void MarkFed(Value value);

  // Infers again what edits made stale, and on through the users of whatever changes. Returns the
  // nodes that it looked at.
  std::vector<Node*> Refine();

 private:
  Node* NewNode(std::string name, const OpDef& op);
  void MarkStale(Node* node);
  static void Connect(Node* node, int index, Value value);
  static void Disconnect(Node* node, int index);
  static void DisconnectInputs(Node* node);
  // Returns whether a type changed.
  static bool Infer(Node* node);

  GraphHeader header_;
  std::vector<std::unique_ptr<Node>> nodes_;
  absl::flat_hash_map<std::string_view, Node*> by_name_;
  absl::flat_hash_map<std::string, int> last_suffix_;
  absl::flat_hash_map<std::string, std::shared_ptr<const OpDef>> opaque_ops_;
  std::vector<int> stale_;  // A heap with the least id on top: producers mostly come first.
};

}  // namespace graphopt

#endif  // GRAPH_GRAPH_H_
