#ifndef GRAPH_OPS_SIGNATURE_LINE_H_
#define GRAPH_OPS_SIGNATURE_LINE_H_

#include <string_view>

#include "graph/op.h"

namespace graphopt {

// Parses a line of signatures.txt, whose format tools/op_table/write_op_table.py defines.
OpDef ParseSignatureLine(std::string_view line);

}  // namespace graphopt

#endif  // GRAPH_OPS_SIGNATURE_LINE_H_
