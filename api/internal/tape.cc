#include "api/internal/tape.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <source_location>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "api/internal/tracer.h"
#include "api/scopes.h"

namespace graphopt::api {
namespace {

bool CarriesGradient(const Array& array) {
  return IsFloating(array.dtype()) || IsComplex(array.dtype());
}

// The name scope for the gradient of a record, while a function is traced.
std::optional<NameScope> ScopeOfGradient(const Record& record) {
  const Symbol* const symbol = record.outputs[0].state()->symbol.get();
  if (Context::Current().tracer == nullptr || symbol == nullptr || symbol->tracer.expired())
    return std::nullopt;
  return std::optional<NameScope>(std::in_place,
                                  absl::StrCat("gradients/", symbol->value.node->name(), "_grad"));
}

// What has been added so far to the gradient of each array that depends on a source.
class Sums {
 public:
  explicit Sums(const std::source_location& location) : location_(location) {}

  void Follow(const Array& array) { parts_.try_emplace(array.state()); }
  bool Follows(const Array& array) const { return parts_.contains(array.state()); }

  void Add(const Array& array, Array gradient) {
    const auto found = parts_.find(array.state());
    if (found != parts_.end() && gradient.has_value()) found->second.push_back(std::move(gradient));
  }

  Array Total(const Array& array) {
    const auto found = parts_.find(array.state());
    if (found == parts_.end() || found->second.empty()) return {};
    if (found->second.size() > 1) found->second = RawOp("AddN", found->second, {}, {"", location_});
    return found->second[0];
  }

  void Forget(const Array& array) { parts_.erase(array.state()); }

 private:
  absl::flat_hash_map<const ArrayState*, Arrays> parts_;
  std::source_location location_;
};

}  // namespace

Tape::Tape() : active_(Context::Current().tapes) { active_->push_back(this); }

void Tape::Stop() { std::erase(*active_, this); }

bool Tape::CannotSee(const Array& array) const {
  const auto owner = array.state()->symbol ? array.state()->symbol->tracer.lock() : nullptr;
  return owner != nullptr && *owner != tracer_ &&
         (tracer_ == nullptr || (*owner)->IsWithin(tracer_));
}

void Tape::Watch(const Array& array) {
  if (followed_.insert(array.state()).second) watched_.push_back(array);
}

std::vector<Tape*> Tape::Following(const Arrays& inputs) {
  std::vector<Tape*> tapes;
  for (Tape* tape : *Context::Current().tapes) {
    if (tape->is_paused_) continue;
    for (const Array& input : inputs) {
      if (input.state()->variable && input.state()->variable->is_trainable) tape->Watch(input);
    }
    if (std::ranges::any_of(inputs, [&](const Array& input) { return tape->Follows(input); }))
      tapes.push_back(tape);
  }
  return tapes;
}

void Tape::RecordOnAll(const Operation& operation, const Arrays& inputs, const Arrays& outputs,
                       const std::source_location& location) {
  const std::vector<Tape*> tapes = Following(inputs);
  if (tapes.empty() || std::ranges::none_of(outputs, CarriesGradient)) return;
  const auto record = std::make_shared<const Record>(operation.shared_from_this(), inputs, outputs,
                                                     Context::Current().marks, location);
  for (Tape* tape : tapes) {
    tape->records_.push_back(record);
    for (const Array& output : outputs) {
      if (CarriesGradient(output)) tape->followed_.insert(output.state());
    }
  }
}

Arrays Tape::Gradient(const Arrays& targets, const Arrays& output_gradients, const Arrays& sources,
                      const std::source_location& location) {
  is_paused_ = true;
  const absl::Cleanup resume = [&] { is_paused_ = false; };
  Sums sums(location);
  absl::flat_hash_set<const ArrayState*> kept;
  for (const Array& source : sources) {
    if (Follows(source)) sums.Follow(source);
    kept.insert(source.state());
  }
  std::vector<const Record*> path;
  for (const std::shared_ptr<const Record>& record : records_) {
    if (std::ranges::none_of(record->inputs,
                             [&](const Array& input) { return sums.Follows(input); }))
      continue;
    path.push_back(record.get());
    for (const Array& output : record->outputs) {
      if (CarriesGradient(output)) sums.Follow(output);
    }
  }
  for (size_t i = 0; i < targets.size(); ++i) sums.Add(targets[i], output_gradients[i]);
  std::vector<bool> needed;
  for (const Record* record : std::views::reverse(path)) {
    const std::optional<NameScope> names = ScopeOfGradient(*record);
    const MarksScope marks(record->marks);
    Arrays dys;
    for (const Array& output : record->outputs) {
      dys.push_back(sums.Total(output));
      if (!kept.contains(output.state())) sums.Forget(output);
    }
    if (std::ranges::none_of(dys, &Array::has_value)) continue;
    needed.clear();
    for (const Array& input : record->inputs) needed.push_back(sums.Follows(input));
    Arrays dxs = record->operation->Backward(*record, dys, needed);
    for (size_t i = 0; i < dxs.size(); ++i) sums.Add(record->inputs[i], std::move(dxs[i]));
  }
  Arrays gradients(sources.size());
  std::ranges::transform(sources, gradients.begin(),
                         [&](const Array& source) { return sums.Total(source); });
  return gradients;
}

}  // namespace graphopt::api
