#ifndef EXECUTOR_FRAMES_H_
#define EXECUTOR_FRAMES_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "graph/graph.h"

namespace graphopt {

bool IsEnter(const Node& node);
bool IsExit(const Node& node);
bool IsNextIteration(const Node& node);
bool IsMerge(const Node& node);

// Where TF1 control flow puts each node of a graph.
struct Frames {
  static constexpr int kRoot = 0;

  struct Frame {
    std::string name;
    int parent = kRoot;
    int depth = 0;
  };

  struct Place {
    int frame = kRoot;         // In which the node runs: the outer for Enter, the inner for Exit.
    int result_frame = kRoot;  // In which its results are.
    bool conditional = false;  // It is or follows control flow.
  };

  // `order` is topological. Refuses edges between frames that pass no Enter or Exit.
  static absl::StatusOr<Frames> Of(const Graph& graph, std::span<Node* const> order);

  const Place& operator[](const Node& node) const { return places[node.id()]; }

  std::vector<Frame> frames;  // Each comes after its parent.
  std::vector<Place> places;  // By node id.
};

}  // namespace graphopt

#endif  // EXECUTOR_FRAMES_H_
