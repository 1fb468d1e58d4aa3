#include "graph/io/notation.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "graph/io/file.h"
#include "graph/io/literal.h"
#include "graph/names.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"

namespace graphopt {
namespace {

// That of TensorFlow 2.19. It makes a Placeholder's `[]` a scalar.
constexpr int kProducerVersion = 2129;

// Reads `name = Op(arguments) : dtype[sizes] @device`.
class NodeParser {
 public:
  explicit NodeParser(Scanner scanner) : scanner_(scanner) {}

  absl::StatusOr<NodeSpec> Parse() && {
    ASSIGN_OR_RETURN(node_.name, Name("a node's name"));
    RETURN_IF_ERROR(scanner_.Expect('='));
    ASSIGN_OR_RETURN(node_.op, Name("an op"));
    op_ = FindOp(node_.op);
    RETURN_IF_ERROR(WithContext(ParseAfterOp(), DescribeNode(node_.name, node_.op)));
    return std::move(node_);
  }

 private:
  bool IsConst() const { return node_.op == "Const"; }

  absl::StatusOr<std::string> Name(std::string_view wanted) {
    const std::string_view word = scanner_.Word();
    if (word.empty()) return scanner_.Unexpected(wanted);
    return std::string(word);
  }

  absl::Status ParseAfterOp() {
    RETURN_IF_ERROR(scanner_.Expect('('));
    Literal values;
    if (IsConst()) {
      ASSIGN_OR_RETURN(values, scanner_.Value());
      RETURN_IF_ERROR(EndArgument());
    }
    while (!scanner_.Consume(')')) {
      RETURN_IF_ERROR(ParseArgument());
      RETURN_IF_ERROR(EndArgument());
    }
    if (scanner_.Consume(':')) RETURN_IF_ERROR(ParseType());
    if (scanner_.Consume('@')) {
      node_.device = scanner_.Run();
      if (node_.device.empty()) return scanner_.Unexpected("a device");
    }
    if (!scanner_.AtEnd()) return scanner_.Unexpected("the end of the line");
    return IsConst() ? SetConstant(values) : SetType();
  }

  absl::Status EndArgument() {
    if (scanner_.Consume(',') || scanner_.Sees(')')) return absl::OkStatus();
    return scanner_.Unexpected("\",\" or \")\"");
  }

  absl::Status ParseArgument() {
    const bool control = scanner_.Consume('^');
    ASSIGN_OR_RETURN(std::string name, Name("an input or an attr"));
    if (control) {
      name.insert(0, "^");
    } else if (scanner_.Consume('=')) {
      return WithContext(ParseAttr(name), absl::StrCat("attr \"", name, "\""));
    } else if (scanner_.Consume(':')) {
      ASSIGN_OR_RETURN(const std::string port, Name("a port"));
      absl::StrAppend(&name, ":", port);
    }
    node_.inputs.push_back(std::move(name));
    return absl::OkStatus();
  }

  const AttrDef* FindAttr(std::string_view name) const {
    if (op_ == nullptr) return nullptr;
    const auto def = std::ranges::find(op_->attrs, name, &AttrDef::name);
    return def != op_->attrs.end() ? &*def : nullptr;
  }

  absl::Status ParseAttr(std::string_view name) {
    const AttrDef* def = FindAttr(name);
    // TensorFlow would ignore it, and a misspelt attr would then go unnoticed.
    if (def == nullptr && op_ != nullptr && !name.starts_with('_')) {
      std::vector<std::string_view> names;
      names.reserve(op_->attrs.size());
      for (const AttrDef& other : op_->attrs) names.emplace_back(other.name);
      return Invalid("the op has no such attr", DidYouMean(name, names));
    }
    ASSIGN_OR_RETURN(const Literal literal, scanner_.Value());
    ASSIGN_OR_RETURN(AttrValue value, ToAttr(literal, def != nullptr ? def->kind : ""));
    return SetOnce(name, std::move(value));
  }

  absl::Status ParseType() {
    ASSIGN_OR_RETURN(const std::string word, Name("a dtype"));
    ASSIGN_OR_RETURN(dtype_, ToDType(word));
    if (!scanner_.Sees('[')) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Literal sizes, scanner_.Value());
    ASSIGN_OR_RETURN(shape_, ToShape(sizes));
    return absl::OkStatus();
  }

  absl::Status SetOnce(std::string_view name, AttrValue value) {
    if (node_.attrs.Find(name) != nullptr) return Invalid("\"", name, "\" is given twice");
    node_.attrs.Set(name, std::move(value));
    return absl::OkStatus();
  }

  absl::Status SetConstant(const Literal& values) {
    ASSIGN_OR_RETURN(Tensor tensor, ToTensor(values, dtype_, shape_));
    RETURN_IF_ERROR(SetOnce("dtype", tensor.dtype()));
    return SetOnce("value", std::move(tensor));
  }

  // The dtype goes to the attr that types the first result, or else to `dtype`.
  absl::Status SetType() {
    if (!dtype_) return absl::OkStatus();
    std::string_view type_attr = "dtype";
    if (op_ != nullptr && !op_->outputs.empty() && !op_->outputs[0].type_attr.empty()) {
      type_attr = op_->outputs[0].type_attr;
    }
    if (op_ != nullptr && FindAttr(type_attr) == nullptr) {
      return Invalid("the op has no attr for the dtype of its result; leave out the type");
    }
    RETURN_IF_ERROR(SetOnce(type_attr, *dtype_));
    if (!shape_) return absl::OkStatus();
    if (op_ != nullptr && FindAttr("shape") == nullptr) {
      return Invalid("the op has no attr \"shape\"; leave out the sizes");
    }
    return SetOnce("shape", *shape_);
  }

  Scanner scanner_;
  NodeSpec node_;
  const OpDef* op_ = nullptr;  // Null for a custom op.
  std::optional<DType> dtype_;
  std::optional<Shape> shape_;
};

}  // namespace

absl::StatusOr<GraphSpec> ParseNotation(std::string_view text, int first_line) {
  GraphSpec graph{.header = {.producer = kProducerVersion}};
  int number = first_line;
  for (const std::string_view line : absl::StrSplit(WithoutByteOrderMark(text), '\n')) {
    if (Scanner scanner(line); !scanner.AtEnd()) {
      absl::StatusOr<NodeSpec> node = NodeParser(scanner).Parse();
      if (!node.ok()) return WithContext(node.status(), absl::StrCat("line ", number));
      graph.nodes.push_back(*std::move(node));
    }
    ++number;
  }
  return graph;
}

absl::StatusOr<Tensor> ParseTensor(std::string_view text) {
  Scanner scanner(text);
  ASSIGN_OR_RETURN(const Literal literal, scanner.Value());
  ASSIGN_OR_RETURN(const AttrValue value, ToAttr(literal, "tensor"));
  if (!scanner.AtEnd()) return scanner.Unexpected("the end of the tensor");
  return *value.As<Tensor>();
}

}  // namespace graphopt
