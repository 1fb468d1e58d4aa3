#include "optimizer/functions/bodies.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "graph/function_export.h"
#include "graph/ops/registry.h"
#include "graph/status_macros.h"
#include "optimizer/engine/callees.h"

namespace graphopt {
namespace {

constexpr int kMaxDepth = 32;
constexpr int64_t kLeastBudget = 20'000;
constexpr int64_t kOpeningsPerNode = 16;

// These describe a signature that no longer holds, or promise that another function can stand in.
constexpr std::string_view kOutdatedAttrs[] = {"_input_shapes",         "_implements",
                                               "api_implements",        "api_preferred_device",
                                               "forward_function_name", "backward_function_name"};

size_t HashOfBody(const FunctionSpec& function) {
  size_t hash = function.signature.inputs.size();
  for (const NodeSpec& node : function.nodes) {
    hash = absl::HashOf(hash, node.name, node.op, node.inputs);
    for (const auto& [name, value] : node.attrs.entries()) hash = absl::HashOf(hash, value.Hash());
  }
  return hash;
}

bool HaveSameBody(const FunctionSpec& a, const FunctionSpec& b) {
  auto same_argument = [](const ArgDef& x, const ArgDef& y) {
    return x.name == y.name && x.type == y.type;
  };
  auto same_node = [](const NodeSpec& x, const NodeSpec& y) {
    return x.name == y.name && x.op == y.op && x.inputs == y.inputs && x.device == y.device &&
           x.attrs == y.attrs;
  };
  return std::ranges::equal(a.signature.inputs, b.signature.inputs, same_argument) &&
         std::ranges::equal(a.nodes, b.nodes, same_node) && a.results == b.results &&
         a.control_results == b.control_results && a.attrs == b.attrs;
}

}  // namespace

Bodies::Bodies(const FunctionLibrary& library, Simplify simplify)
    : simplify_(std::move(simplify)), budget_(kLeastBudget) {
  for (const auto& [name, function] : library.functions) {
    names_.insert(name);
    budget_ += kOpeningsPerNode * std::ssize(function->nodes);
  }
}

bool Bodies::Recurs(const Node& node, const FunctionLibrary& library) {
  bool recurs = false;
  ForEachCallee(node.op().name, node.attrs(), library,
                [&](const FunctionSpec& callee) { recurs |= Recurs(callee, library, 0); });
  return recurs;
}

bool Bodies::Recurs(const FunctionSpec& function, const FunctionLibrary& library, int depth) {
  // It counts as recurring while it is being searched.
  const auto [entry, is_new] = recurs_.try_emplace(function.signature.name, true);
  if (!is_new || depth >= kMaxDepth) return entry->second;
  bool recurs = false;
  for (const NodeSpec& node : function.nodes) {
    ForEachCallee(node.op, node.attrs, library, [&](const FunctionSpec& callee) {
      recurs |= Recurs(callee, library, depth + 1);
    });
  }
  return recurs_[function.signature.name] = recurs;
}

absl::StatusOr<std::shared_ptr<const FunctionSpec>> Bodies::Export(const FunctionSpec& original,
                                                                   const FunctionBody& body) {
  ASSIGN_OR_RETURN(FunctionSpec function, ExportFunction("", body));
  function.attrs = original.attrs;
  for (const std::string_view name : kOutdatedAttrs) function.attrs.Erase(name);
  std::vector<std::shared_ptr<const FunctionSpec>>& alike = exported_[HashOfBody(function)];
  for (const auto& earlier : alike) {
    if (HaveSameBody(*earlier, function)) return earlier;
  }
  const std::string origin =
      origins_.try_emplace(original.signature.name, original.signature.name).first->second;
  std::string& name = function.signature.name = absl::StrCat(origin, "_optimized");
  while (FindOp(name) != nullptr || !names_.insert(name).second) {
    name = absl::StrCat(origin, "_optimized_", ++last_suffix_);
  }
  origins_[name] = origin;
  return alike.emplace_back(std::make_shared<const FunctionSpec>(std::move(function)));
}

}  // namespace graphopt
