#include "tests/random_graphs/case.h"

#include <memory>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "graph/function_export.h"
#include "graph/io/notation.h"
#include "graph/link.h"
#include "graph/status_macros.h"

namespace graphopt::random_graphs {
namespace {

absl::StatusOr<FunctionSpec> Export(const Function& function, const GraphHeader& header) {
  FunctionBody body;
  ASSIGN_OR_RETURN(body.graph, Link({function.nodes, header}));
  for (const NodeSpec& node : function.nodes) {
    if (node.op == "_Arg") body.arguments.push_back(body.graph.Find(node.name));
    if (node.op == "_Retval") body.results.push_back(body.graph.Find(node.name));
  }
  for (const std::string& name : function.control_results) {
    body.control_results.push_back(body.graph.Find(name));
  }
  return ExportFunction(function.name, body);
}

std::string FormatList(const AttrList& list) {
  auto name = [](std::string* text, const FunctionRef& function) { *text += function.name; };
  return absl::StrCat("[", absl::StrJoin(list.ints, ", "), absl::StrJoin(list.types, ", "),
                      absl::StrJoin(list.shapes, ", "), absl::StrJoin(list.functions, ", ", name),
                      "]");
}

std::string FormatAttr(const AttrValue& value) {
  if (const auto* text = value.As<std::string>())
    return absl::StrCat("\"", absl::CEscape(*text), "\"");
  if (const auto* number = value.As<int64_t>()) return absl::StrCat(*number);
  if (const auto* number = value.As<float>()) return FormatElement(Tensor::Scalar(*number), 0);
  if (const auto* flag = value.As<bool>()) return *flag ? "true" : "false";
  if (const auto* dtype = value.As<DType>()) return NameOf(*dtype);
  if (const auto* shape = value.As<Shape>()) return shape->ToString();
  if (const auto* function = value.As<FunctionRef>()) return function->name;
  const auto* list = value.As<AttrList>();
  return list != nullptr ? FormatList(*list) : "?";
}

std::string FormatNode(const NodeSpec& node) {
  std::vector<std::string> arguments = node.inputs;
  std::string type;
  if (const auto* value = node.attrs.Find<Tensor>("value")) {
    const std::string text = FormatTensor(*value);
    const size_t space = text.find(' ');
    arguments.insert(arguments.begin(), text.substr(space + 1));
    type = absl::StrCat(" : ", text.substr(0, space));
  } else {
    for (const auto& [name, attr] : node.attrs.entries()) {
      arguments.push_back(absl::StrCat(name, "=", FormatAttr(attr)));
    }
  }
  return absl::StrCat(node.name, " = ", node.op, "(", absl::StrJoin(arguments, ", "), ")", type,
                      "\n");
}

std::string Setting(std::string_view name, const std::vector<std::string>& items) {
  return items.empty() ? "" : absl::StrCat(name, " ", absl::StrJoin(items, ", "), "\n");
}

}  // namespace

absl::StatusOr<Graph> GraphOf(const Case& test) {
  ASSIGN_OR_RETURN(GraphSpec spec, ParseNotation(""));
  const GraphHeader without_functions = spec.header;
  for (const Function& function : test.functions) {
    ASSIGN_OR_RETURN(FunctionSpec exported, Export(function, without_functions));
    spec.header.library.functions[function.name] =
        std::make_shared<const FunctionSpec>(std::move(exported));
  }
  spec.nodes = test.nodes;
  return Link(std::move(spec));
}

std::string NodeNameOf(std::string_view input) {
  input = absl::StripPrefix(input, "^");
  return std::string(input.substr(0, input.find(':')));
}

std::string FormatNodes(const std::vector<NodeSpec>& nodes) {
  std::string text;
  for (const NodeSpec& node : nodes) text += FormatNode(node);
  return text;
}

std::string FormatCase(const Case& test) {
  std::string text = absl::StrCat("graphopt golden 1\n\n[graph]\n", FormatNodes(test.nodes));
  for (const Function& function : test.functions) {
    std::string body = absl::StrCat("\nfunction ", function.name, "\n", FormatNodes(function.nodes),
                                    Setting("control results", function.control_results));
    body.pop_back();
    absl::StrAppend(&text, absl::StrReplaceAll(body, {{"\n", "\n# "}}), "\n");
  }
  absl::StrAppend(&text, "\n[run]\n", Setting("# first run", test.initializers));
  for (const auto& [name, value] : test.feeds) {
    absl::StrAppend(&text, "feed ", name, " = ", FormatTensor(value), "\n");
  }
  absl::StrAppend(&text, Setting("fetch", test.fetches), Setting("target", test.targets),
                  Setting("# then fetch", test.final_reads), test.fast_math ? "fast-math\n" : "",
                  "same-as-unoptimized\n");
  return text;
}

}  // namespace graphopt::random_graphs
