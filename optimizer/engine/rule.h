#ifndef OPTIMIZER_ENGINE_RULE_H_
#define OPTIMIZER_ENGINE_RULE_H_

#include <string_view>
#include <variant>
#include <vector>

#include "optimizer/engine/node_properties.h"
#include "optimizer/engine/patch.h"
#include "optimizer/engine/pattern.h"
#include "optimizer/engine/values.h"

namespace graphopt {

// What a rule does to floating-point results.
enum class Numerics : uint8_t {
  kExact,     // The same bits, though a subnormal may get through.
  kRounding,  // Rounds differently, in a way that is allowed by default.
  kFastMath,  // May change NaN, infinities, signed zeros or more. Only with `fast_math`.
  kIntegers,  // kExact if slot kX holds integers or bools, and otherwise kFastMath.
  kOptIn,     // Changes answers on purpose. Its pass runs only if an option asks for it.
};

// Why a rule leaves its match alone.
struct Decline {
  std::string_view reason;
};
// For a rule whose pattern admits many nodes that are none of its business. It is not explained.
inline constexpr Decline kNoMatch;

// A value for each of the root's results. Those that nothing uses may be left empty.
using Results = std::vector<Value>;

// The root need not wait for these control inputs.
struct DropControlInputs {
  std::vector<Node*> nodes;
};

// The root's users wait for its control inputs, and no longer for the root itself.
struct HandOverControlInputs {};

// A lone Value replaces the root's result 0.
using Outcome = std::variant<Decline, Value, Results, DropControlInputs, HandOverControlInputs>;

// A rule only says what computes the same. The engine sees to names, control edges, devices and
// dead nodes, and to whatever the replacement no longer reads but must still wait for.
struct Rule {
  std::string_view name;
  Numerics numerics;
  std::string_view summary;  // For the manual.
  // A pass that walks the graph by itself leaves these two out.
  Pattern match;
  Outcome (*rewrite)(const Match&, Patch&) = nullptr;
};

using Rules = std::vector<Rule>;

}  // namespace graphopt

#endif  // OPTIMIZER_ENGINE_RULE_H_
