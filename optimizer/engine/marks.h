#ifndef OPTIMIZER_ENGINE_MARKS_H_
#define OPTIMIZER_ENGINE_MARKS_H_

#include <string_view>

namespace graphopt {

// On an op, a call or a function: true asks for compilation, and false forbids it.
inline constexpr std::string_view kCompileMark = "_XlaCompile";

// On a call or a function: true if it is to run compiled as a whole.
inline constexpr std::string_view kMustCompileMark = "_XlaMustCompile";

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_MARKS_H_
