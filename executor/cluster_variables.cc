#include "executor/cluster_variables.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace graphopt {

bool ClusterVariables::Run(
    std::span<const Tensor* const> inputs, std::span<Tensor> outputs, BufferPool& buffers,
    absl::FunctionRef<bool(std::span<const Tensor* const>, std::span<Tensor>)> run) {
  const absl::Cleanup release = [&] {
    values_.clear();  // A value that is held would make the variable's next update copy it.
    results_.clear();
    locks_.clear();
  };
  inputs_.assign(inputs.begin(), inputs.end());
  results_.resize(outputs.size() + updated_.size());
  if (!FindVariables(inputs) || !Read() || !run(inputs_, results_)) return false;
  std::ranges::move(std::span(results_).first(outputs.size()), outputs.begin());
  Update(std::span(results_).subspan(outputs.size()), buffers);
  return true;
}

// Locks are taken in the order of their addresses, as the training ops take them.
bool ClusterVariables::FindVariables(std::span<const Tensor* const> inputs) {
  variables_.assign(inputs.size(), nullptr);
  sorted_.clear();
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i]->dtype() != DType::kResource) continue;
    variables_[i] = VariableOf(*inputs[i]).value_or(nullptr);
    if (variables_[i] == nullptr) return false;
    sorted_.push_back(variables_[i]);
  }
  if (updated_.empty()) return true;
  // A reference that was fed is a value.
  if (std::ranges::any_of(updated_, [&](int input) { return variables_[input] == nullptr; }))
    return false;
  std::ranges::sort(sorted_);
  // A program takes two handles for two variables.
  if (std::ranges::adjacent_find(sorted_) != sorted_.end()) return false;
  for (Variable* variable : sorted_) locks_.emplace_back(variable->mutex());
  return true;
}

bool ClusterVariables::Read() {
  values_.resize(variables_.size());
  for (size_t i = 0; i < variables_.size(); ++i) {
    if (variables_[i] == nullptr) continue;
    if (updated_.empty()) values_[i] = variables_[i]->Read().value_or(Tensor());
    inputs_[i] = updated_.empty() ? &values_[i] : &variables_[i]->held();
    if (!inputs_[i]->valid() || !IsReal(inputs_[i]->dtype())) return false;
  }
  return true;
}

// The old values' buffers take the next step's results.
void ClusterVariables::Update(std::span<Tensor> values, BufferPool& buffers) {
  for (size_t i = 0; i < values.size(); ++i) {
    Tensor& held = variables_[updated_[i]]->held();
    std::shared_ptr<Buffer> old = held.buffer();
    held = std::move(values[i]);
    buffers.Give(std::move(old));
  }
}

}  // namespace graphopt
