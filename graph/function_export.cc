#include "graph/function_export.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "graph/status_macros.h"
#include "graph/traversal.h"

namespace graphopt {
namespace {

class Exporter {
 public:
  explicit Exporter(const FunctionBody& body) : body_(body) {}

  absl::StatusOr<FunctionSpec> Run(std::string name) && {
    function_.signature = {.name = std::move(name), .traits = Trait::kCall};
    for (const Node* argument : body_.arguments) {
      const std::string& argument_name = names_[argument] = ArgumentName(argument->name());
      function_.signature.inputs.push_back({.name = argument_name, .type = argument->type().dtype});
    }
    ASSIGN_OR_RETURN(const std::vector<Node*> order, TopologicalOrder(body_.graph));
    for (const Node* node : order) {
      if (!node->Is("_Arg") && !node->Is("_Retval")) AddNode(*node);
    }
    for (const Node* result : body_.results) AddResult(*result);
    for (const Node* node : body_.control_results) {
      function_.control_results[node->name()] = node->name();
    }
    return std::move(function_);
  }

 private:
  // TensorFlow takes only lower-case names for arguments and results.
  std::string ArgumentName(std::string_view wish) {
    std::string base = absl::AsciiStrToLower(wish);
    std::ranges::replace_if(base, [](char letter) { return !absl::ascii_isalnum(letter); }, '_');
    if (base.empty() || !absl::ascii_isalpha(base[0])) base.insert(0, "x");
    std::string name = base;
    auto is_taken = [&] {
      const Node* node = body_.graph.Find(name);
      return taken_.contains(name) || (node != nullptr && !node->Is("_Arg"));
    };
    while (is_taken()) name = absl::StrCat(base, "_", ++last_suffix_);
    taken_.insert(name);
    return name;
  }

  const std::string& NameOf(const Node* node) const {
    const auto argument = names_.find(node);
    return argument != names_.end() ? argument->second : node->name();
  }

  // "argument" or "node:output:index".
  std::string TensorName(Value value) const {
    const Node& node = *value.node;
    if (node.Is("_Arg")) return NameOf(&node);
    int64_t index = value.port;
    auto output = node.op().outputs.begin();
    for (; index >= output->Count(node.attrs()); ++output) index -= output->Count(node.attrs());
    return absl::StrCat(node.name(), ":", output->name, ":", index);
  }

  void AddNode(const Node& node) {
    if (node.Has(Trait::kStateful)) function_.signature.traits = Trait::kCall | Trait::kStateful;
    NodeSpec& spec = function_.nodes.emplace_back(NodeSpec{.name = node.name(),
                                                           .op = node.op().name,
                                                           .device = node.device,
                                                           .attrs = node.attrs(),
                                                           .extra = node.extra});
    for (const Value input : node.inputs()) spec.inputs.push_back(TensorName(input));
    for (const Node* input : node.control_inputs()) spec.inputs.push_back("^" + NameOf(input));
  }

  // A result cannot have control inputs, so an Identity bears them.
  void AddResult(const Node& result) {
    std::string source = TensorName(result.input(0));
    const DType dtype = result.attrs().Type("T");
    if (!result.control_inputs().empty()) {
      NodeSpec& bearer = function_.nodes.emplace_back(NodeSpec{
          .name = result.name(), .op = "Identity", .inputs = {source}, .attrs = {{"T", dtype}}});
      for (const Node* input : result.control_inputs())
        bearer.inputs.push_back("^" + NameOf(input));
      source = absl::StrCat(result.name(), ":output:0");
    }
    std::string name = ArgumentName(absl::StrCat("result_", function_.results.size()));
    function_.signature.outputs.push_back({.name = name, .type = dtype});
    function_.results[std::move(name)] = std::move(source);
  }

  const FunctionBody& body_;
  FunctionSpec function_;
  absl::flat_hash_map<const Node*, std::string> names_;  // Of the arguments.
  absl::flat_hash_set<std::string> taken_;
  int last_suffix_ = 0;
};

}  // namespace

absl::StatusOr<FunctionSpec> ExportFunction(std::string name, const FunctionBody& body) {
  return Exporter(body).Run(std::move(name));
}

}  // namespace graphopt
