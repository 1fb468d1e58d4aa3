#ifndef GRAPH_GRAPH_SPEC_H_
#define GRAPH_GRAPH_SPEC_H_

// A graph as files and messages hold it: unchecked, and linked by names. This is all that graph/io
// and the rest of the project share, which keeps generated protobuf code out of the latter.
// Each `extra` is the serialized rest of the message (debug info, fields of newer writers), which
// is written back as it came.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/attr.h"
#include "graph/op.h"

namespace graphopt {

struct NodeSpec {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;  // "node", "node:port", then "^node" for control inputs.
  std::string device;
  AttrMap attrs;
  std::string extra;
};

// A function's body stays in this form, as its attrs may be placeholders until it is called.
struct FunctionSpec {
  OpDef signature;  // Has the trait kCall.
  AttrMap attrs;
  std::vector<NodeSpec> nodes;  // Inputs are "argument", "node:output_name:index" or "^node".
  std::map<std::string, std::string> results;          // By output name.
  std::map<std::string, std::string> control_results;  // Nodes that run even if unused.
  std::string extra;
};

struct FunctionLibrary {
  std::map<std::string, std::shared_ptr<const FunctionSpec>, std::less<>> functions;
  std::map<std::string, std::string> gradients;  // From a function to its gradient function.
  std::string extra;
};

// All of a graph but its nodes.
struct GraphHeader {
  FunctionLibrary library;
  int producer = 0;  // The version of its writer.
  std::string extra;
};

struct GraphSpec {
  std::vector<NodeSpec> nodes;
  GraphHeader header;
};

}  // namespace graphopt

#endif  // GRAPH_GRAPH_SPEC_H_
