#ifndef TOOLS_REPORT_ATTR_TEXT_H_
#define TOOLS_REPORT_ATTR_TEXT_H_

#include <string>

#include "graph/attr.h"

namespace graphopt {

// One short line. Long tensors, lists and strings are cut.
std::string SummarizeAttr(const AttrValue& value);

}  // namespace graphopt

#endif  // TOOLS_REPORT_ATTR_TEXT_H_
