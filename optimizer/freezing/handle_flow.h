#ifndef OPTIMIZER_FREEZING_HANDLE_FLOW_H_
#define OPTIMIZER_FREEZING_HANDLE_FLOW_H_

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "graph/graph_spec.h"

namespace graphopt {

// Where the handles of variables go among the nodes of a graph or of one function.
struct HandleFlow {
  // Which of the handles that were followed an input or a result's name stands for, if any.
  std::optional<int> OriginOf(std::string_view input) const;

  absl::flat_hash_map<std::pair<std::string, int>, int> origins;  // By node and port.
  // The origins that something may write, or that go where they cannot be followed.
  std::set<int> escaped;
};

// The functions to which a node hands its inputs from `first_input` on.
struct Callees {
  static Callees Of(const NodeSpec& node, const FunctionLibrary& library);

  std::vector<std::string> names;
  int first_input = 0;
  bool is_loop = false;  // The names are then its condition and its body.
};

// Follows handles through identities, control flow and functions.
class HandleTracer {
 public:
  explicit HandleTracer(const FunctionLibrary& library) : library_(library) {}

  // `handles` are the names of nodes or arguments, each with a number for its origin.
  HandleFlow Trace(std::span<const NodeSpec> nodes, const std::map<std::string, int>& handles);

 private:
  // What a function does with its arguments.
  struct Summary {
    std::set<int> only_read;
    std::multimap<int, int> results;  // From an argument to the results that are it.
  };

  const Summary& Summarize(const std::string& function);
  // The ports by which the node passes that input on, or nothing if the handle escapes there.
  std::optional<std::vector<int>> PortsFor(const NodeSpec& node, int input);

  const FunctionLibrary& library_;
  std::map<std::string, Summary> summaries_;
  int depth_ = 0;
};

}  // namespace graphopt

#endif  // OPTIMIZER_FREEZING_HANDLE_FLOW_H_
