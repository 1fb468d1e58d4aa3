#include "tests/random_graphs/shrink.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/random_graphs/check.h"

namespace graphopt::random_graphs {
namespace {

using Names = absl::flat_hash_set<std::string>;

void NoteCallees(const std::vector<NodeSpec>& nodes, Names& names) {
  for (const NodeSpec& node : nodes) {
    for (const auto& [name, value] : node.attrs.entries()) {
      if (const auto* function = value.As<FunctionRef>()) names.insert(function->name);
    }
    for (const FunctionRef& branch : node.attrs.List("branches").functions)
      names.insert(branch.name);
  }
}

// Removes the nodes that `needed` do not lead to, and adds the others to it.
void PruneNodes(std::vector<NodeSpec>& nodes, Names& needed) {
  for (size_t known = 0; known != needed.size();) {
    known = needed.size();
    for (const NodeSpec& node : std::views::reverse(nodes)) {
      if (!needed.contains(node.name)) continue;
      for (const std::string& input : node.inputs) needed.insert(NodeNameOf(input));
    }
  }
  std::erase_if(nodes, [&](const NodeSpec& node) { return !needed.contains(node.name); });
}

Case Pruned(Case test) {
  Names needed;
  for (const auto* names : {&test.fetches, &test.targets, &test.initializers, &test.final_reads}) {
    for (const std::string& name : *names) needed.insert(NodeNameOf(name));
  }
  PruneNodes(test.nodes, needed);
  std::erase_if(test.feeds,
                [&](const auto& feed) { return !needed.contains(NodeNameOf(feed.first)); });
  NoteCallees(test.nodes, needed);
  for (Function& function : std::views::reverse(test.functions)) {  // Callers come last.
    if (!needed.contains(function.name)) continue;
    Names boundary(function.control_results.begin(), function.control_results.end());
    for (const NodeSpec& node : function.nodes) {
      if (node.op.starts_with('_')) boundary.insert(node.name);
    }
    PruneNodes(function.nodes, boundary);
    NoteCallees(function.nodes, needed);
  }
  std::erase_if(test.functions, [&](const Function& each) { return !needed.contains(each.name); });
  return test;
}

class Shrinker {
 public:
  Shrinker(Case test, absl::FunctionRef<bool(const Case&)> fails)
      : best_(std::move(test)), fails_(fails) {}

  Case Run() && {
    Try([](Case& /*test*/) {});
    do {
      changed_ = false;
      DropEndpoints();
      DropControls();
      FetchEarlier();
      CutInputs();
    } while (changed_);
    return std::move(best_);
  }

 private:
  bool Try(absl::FunctionRef<void(Case&)> edit) {
    Case smaller = best_;
    edit(smaller);
    if (smaller.fetches.empty() && smaller.targets.empty()) return false;
    smaller = Pruned(std::move(smaller));
    if (!fails_(smaller)) return false;
    best_ = std::move(smaller);
    return changed_ = true;
  }

  void DropEndpoints() {
    for (const auto list :
         {&Case::fetches, &Case::targets, &Case::final_reads, &Case::initializers}) {
      for (const std::string& name : std::vector(best_.*list)) {
        Try([&](Case& test) { std::erase(test.*list, name); });
      }
    }
    for (const std::string& name : std::set(best_.optional_feeds)) {
      Try([&](Case& test) {
        test.optional_feeds.erase(name);
        test.feeds.erase(name);
      });
    }
  }

  void DropControls() {
    for (const auto& edge : std::vector(best_.spare_controls)) {
      Try([&](Case& test) {
        std::erase(test.spare_controls, edge);
        auto drop = [&](std::vector<NodeSpec>& nodes) {
          const auto node = std::ranges::find(nodes, edge.first, &NodeSpec::name);
          if (node == nodes.end()) return;
          const auto input = std::ranges::find(node->inputs, edge.second);
          if (input != node->inputs.end()) node->inputs.erase(input);
        };
        drop(test.nodes);
        for (Function& function : test.functions) drop(function.nodes);
      });
    }
  }

  // The tensors of the main graph that a motif gave and some node reads, the last first.
  std::vector<std::string> InnerTensors() const {
    std::vector<std::string> names;
    for (const NodeSpec& node : std::views::reverse(best_.nodes)) {
      for (const std::string& input : node.inputs) {
        if (best_.fidelities.contains(input)) names.push_back(input);
      }
    }
    return names;
  }

  bool HasNodeOf(const std::string& tensor) const {
    return std::ranges::count(best_.nodes, NodeNameOf(tensor), &NodeSpec::name) > 0;
  }

  void FetchEarlier() {
    for (const std::string& name : InnerTensors()) {
      Case probe = best_;
      probe.fetches = {name};
      probe.targets.clear();
      if (!HasNodeOf(name) || Pruned(probe).nodes.size() == best_.nodes.size()) continue;
      Try([&](Case& test) { test = probe; });
    }
  }

  void CutInputs() {
    for (const std::string& name : InnerTensors()) {
      if (!HasNodeOf(name) || best_.fidelities[name] != Fidelity::kBits) continue;
      Case probe = best_;
      probe.fetches = {name};
      probe.targets.clear();
      const Observation seen = ObserveUnoptimized(probe);
      if (seen.values.empty()) continue;
      const Tensor& value = seen.values[0].second;
      const std::string input = absl::StrCat("cut_", absl::StrReplaceAll(name, {{":", "_"}}));
      if (HasNodeOf(input)) continue;
      Try([&](Case& test) {
        for (NodeSpec& node : test.nodes) std::ranges::replace(node.inputs, name, input);
        test.nodes.insert(test.nodes.begin(), {.name = input,
                                               .op = "Placeholder",
                                               .attrs = {{"dtype", value.dtype()},
                                                         {"shape", Shape::Of(value.dims())}}});
        test.feeds[input] = value;
      });
    }
  }

  Case best_;
  absl::FunctionRef<bool(const Case&)> fails_;
  bool changed_ = false;
};

}  // namespace

Case Shrink(Case test, absl::FunctionRef<bool(const Case&)> fails) {
  return Shrinker(std::move(test), fails).Run();
}

}  // namespace graphopt::random_graphs
