#include "api/internal/context.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

thread_local Context* entered = nullptr;

}  // namespace

Context& Context::Current() {
  thread_local Context eager;
  return entered != nullptr ? *entered : eager;
}

Context* Context::Enter(Context* context) { return std::exchange(entered, context); }

MarksScope::MarksScope(const Marks& marks) {
  if (marks.device.empty() && !marks.compiles) return;
  Marks& current = Context::Current().marks;
  outer_ = current;
  if (!marks.device.empty()) current.device = marks.device;
  current.compiles |= marks.compiles;
}

MarksScope::~MarksScope() {
  if (outer_) Context::Current().marks = *std::move(outer_);
}

Array ArrayOf(Tensor tensor) {
  return Array(std::make_shared<const ArrayState>(std::move(tensor)));
}

ValueType TypeOf(const Array& array) {
  const ArrayState& state = *array.state();
  ValueType type = {.dtype = array.dtype(), .shape = array.shape()};
  if (state.is_literal) type.constant = state.symbol ? state.symbol->type.constant : state.tensor;
  if (state.symbol) type.held_shape = state.symbol->type.held_shape;
  if (state.variable) type.held_shape = Shape::Of(state.variable->dims);
  return type;
}

void CheckName(const Name& name) {
  auto starts = [](char letter) { return absl::ascii_isalnum(letter) || letter == '.'; };
  auto follows = [&](char letter) { return starts(letter) || absl::StrContains("_/->", letter); };
  if (name.text.empty() || (starts(name.text[0]) && std::ranges::all_of(name.text, follows)))
    return;
  throw Error(
      Invalid("\"", absl::CEscape(name.text),
              "\" is no name: use letters, digits and dots, and after the first also _, - and /"),
      name.location);
}

}  // namespace graphopt::api
