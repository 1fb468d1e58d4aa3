#include "api/gradient_tape.h"

#include <memory>
#include <optional>
#include <source_location>

#include "api/internal/tape.h"
#include "api/internal/tracer.h"
#include "api/ops.h"
#include "graph/status_macros.h"

namespace graphopt::api {
namespace {

Array SeedOf(const Array& target, const Array& given, const Name& name) {
  if (!IsFloating(target.dtype()))
    throw Error(Invalid("a target must be an array of floats, but is of ", target.dtype()),
                name.location);
  if (!given.has_value()) return OnesLike(target, name);
  if (given.dtype() == target.dtype() && Unify(given.shape(), target.shape()))
    return Ensured(given, target.shape(), name.location);
  throw Error(Invalid("a target is ", target.dtype(), target.shape(),
                      ", but its output gradient is ", given.dtype(), given.shape()),
              name.location);
}

Array ZerosFor(const Array& source, const Name& name) {
  const VariableFacts* const variable = source.state()->variable.get();
  return variable != nullptr ? Fill(variable->dims, 0, variable->dtype, name)
                             : ZerosLike(source, name);
}

}  // namespace

GradientTape::GradientTape(TapeOptions options)
    : options_(options), tape_(std::make_unique<Tape>()) {}

GradientTape::~GradientTape() = default;

void GradientTape::Stop() {
  if (tape_ != nullptr) tape_->Stop();
}

Tape& GradientTape::tape(const std::source_location& caller) const {
  if (tape_ != nullptr) return *tape_;
  throw Error(absl::FailedPreconditionError(
                  "the tape has given its gradients; make it persistent to use it again"),
              caller);
}

void GradientTape::WatchAll(const Arrays& sources, const std::source_location& caller) {
  for (const Array& source : sources) {
    if (!source.has_value()) continue;
    const DType dtype = source.state()->variable ? source.state()->variable->dtype : source.dtype();
    if (!IsFloating(dtype))
      throw Error(Invalid("a tape can watch only floats, not ", dtype), caller);
    tape(caller).Watch(source);
  }
}

Arrays GradientTape::Differentiate(const Arrays& targets,
                                   const std::optional<Arrays>& output_gradients,
                                   const Arrays& sources, Unconnected unconnected,
                                   const std::source_location& caller) {
  Tape& recorded = tape(caller);
  if (output_gradients && output_gradients->size() != targets.size()) {
    throw Error(Invalid("there are ", targets.size(), " targets, but ", output_gradients->size(),
                        " output gradients"),
                caller);
  }
  const Name name("", caller);
  Arrays seeds(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!targets[i].has_value()) continue;
    if (recorded.CannotSee(targets[i])) {
      throw Error(absl::FailedPreconditionError("a target comes from a function or a branch that "
                                                "began after the tape; make the tape inside it"),
                  caller);
    }
    seeds[i] = SeedOf(targets[i], output_gradients ? (*output_gradients)[i] : Array(), name);
  }
  Arrays gradients = recorded.Gradient(targets, seeds, sources, caller);
  if (!options_.persistent) tape_ = nullptr;
  for (size_t i = 0; unconnected == Unconnected::kZeros && i < sources.size(); ++i) {
    if (sources[i].has_value() && !gradients[i].has_value())
      gradients[i] = ZerosFor(sources[i], name);
  }
  return gradients;
}

}  // namespace graphopt::api
