#include "executor/jit/loop_nest.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace graphopt {
namespace {

void AppendProgram(const ScalarProgram& program, std::string& key) {
  for (const Instruction& i : program.instructions()) {
    absl::StrAppend(&key, static_cast<int>(i.primitive), i.type, ",",
                    absl::StrJoin(i.operands, ","), ",", i.immediate, ";");
  }
}

}  // namespace

std::vector<int> LoopNest::Checks() const {
  std::vector<int> checks;
  for (int index = 0; index < std::ssize(body.instructions()); ++index) {
    if (body.instructions()[index].primitive == Primitive::kFailIf) checks.push_back(index);
  }
  return checks;
}

std::vector<int> LoopNest::Needed() const {
  std::vector<int> results = Checks();
  results.reserve(results.size() + stores.size() + reductions.size());
  for (const LoopAccess& store : stores) results.push_back(store.instruction);
  for (const LoopReduction& reduction : reductions) results.push_back(reduction.folded);
  return body.Needed(results);
}

void LoopNest::MergeAxes() {
  std::vector<Dims*> all_strides;
  all_strides.reserve(loads.size() + stores.size());
  for (LoopAccess& access : loads) all_strides.push_back(&access.strides);
  for (LoopAccess& access : stores) all_strides.push_back(&access.strides);
  auto erase = [&](size_t axis) {
    domain.erase(domain.begin() + axis);
    for (Dims* strides : all_strides) strides->erase(strides->begin() + axis);
  };
  for (size_t axis = domain.size(); axis-- > 0;) {
    if (domain[axis] == 1 && domain.size() > 1) erase(axis);
  }
  for (size_t inner = domain.size() - 1; inner > 0; --inner) {
    if (inner + 1 == domain.size() && !reductions.empty()) continue;
    auto continues = [&](const Dims* s) { return (*s)[inner - 1] == (*s)[inner] * domain[inner]; };
    if (!std::ranges::all_of(all_strides, continues)) continue;
    domain[inner] *= domain[inner - 1];
    erase(inner - 1);
  }
}

std::string LoopNest::Key() const {
  std::string key = absl::StrJoin(std::span(domain).subspan(domain.size() > 1 ? 1 : 0), "x");
  for (const auto* accesses : {&loads, &stores}) {
    key += '|';
    for (const LoopAccess& access : *accesses) {
      absl::StrAppend(&key, access.instruction, "@", absl::StrJoin(access.strides, ","), ":",
                      access.operand, "+", access.offset, "+", access.index_stride,
                      access.accumulates ? "+;" : ";");
    }
  }
  AppendProgram(body, key);
  for (const LoopReduction& r : reductions) {
    absl::StrAppend(&key, "|", r.instruction, ",", r.folded, ",", r.identity, ",", r.combined, ":");
    AppendProgram(r.combiner, key);
  }
  return key;
}

}  // namespace graphopt
