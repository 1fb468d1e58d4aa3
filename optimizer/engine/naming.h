#ifndef OPTIMIZER_ENGINE_NAMING_H_
#define OPTIMIZER_ENGINE_NAMING_H_

#include <string>
#include <string_view>

namespace graphopt {

// The passes, as the names of rewritten nodes show them.
enum class PassLabel {
  kArithmetic,
  kBatchNorm,
  kDependency,
  kFolding,
  kFunction,
  kLayout,
  kLoop,
  kPrecision,
  kShape,
};

// "<scope>/<Pass>/<Rule>_<base>" for a node "<scope>/<base>". The pass and rule of an earlier
// rewrite give way to these.
std::string RewrittenName(std::string_view name, PassLabel pass, std::string_view rule);

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_NAMING_H_
