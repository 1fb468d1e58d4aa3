#ifndef GRAPH_NAMES_H_
#define GRAPH_NAMES_H_

#include <span>
#include <string>
#include <string_view>

namespace graphopt {

// "node:port", or "node" for port 0.
struct TensorName {
  // Text whose end is no port number is all a node's name. The result points into `text`.
  static TensorName Parse(std::string_view text);
  // Without a suffix for port 0.
  std::string ToString() const;

  std::string_view node;
  int port = 0;
};

// `; did you mean "x"?` for the candidate nearest to `name`, or "" if none is near.
std::string DidYouMean(std::string_view name, std::span<const std::string_view> candidates);

// `node "name" (Op)`, the way in which every error names a node.
std::string DescribeNode(std::string_view name, std::string_view op);

}  // namespace graphopt

#endif  // GRAPH_NAMES_H_
