#ifndef OPTIMIZER_TESTING_H_
#define OPTIMIZER_TESTING_H_

// For the optimizer's unit tests. Input that does not parse or link ends the test program.

#include <string>
#include <string_view>
#include <vector>

#include "optimizer/optimizer.h"

namespace graphopt {

// From the notation for small graphs.
GraphSpec ParseOrDie(std::string_view text);
Graph LinkOrDie(GraphSpec spec);
inline Graph GraphOf(std::string_view text) { return LinkOrDie(ParseOrDie(text)); }

// "name = Op(inputs)" for each node.
std::vector<std::string> Lines(const Graph& graph);

// Optimizes with the verifier on. Returns the lines, or else the error as the only line.
std::vector<std::string> Optimized(Graph& graph, const Endpoints& endpoints,
                                   OptimizerOptions options = {});
std::vector<std::string> Optimized(std::string_view text, const Endpoints& endpoints,
                                   OptimizerOptions options = {});

}  // namespace graphopt

#endif  // OPTIMIZER_TESTING_H_
