#ifndef TOOLS_CLI_PASS_TABLES_H_
#define TOOLS_CLI_PASS_TABLES_H_

#include "optimizer/optimizer.h"

namespace graphopt {

// The sinks that were kept, the ops before and after, and what each pass did.
void PrintPassTables(const OptimizerReport& report);

}  // namespace graphopt

#endif  // TOOLS_CLI_PASS_TABLES_H_
