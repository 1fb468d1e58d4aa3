#include "executor/jit/row_passes.h"

#include <algorithm>

namespace graphopt {
namespace {

struct Facts {
  int first_pass = 0;  // The first in which all reductions that it needs are done.
  bool varies = false;
  int computed_in = -1;  // The last pass that did so.
  bool saved = false;
};

std::vector<Facts> FactsOf(const LoopNest& loop) {
  const std::vector<Instruction>& instructions = loop.body.instructions();
  std::vector<Facts> facts(instructions.size());
  for (const LoopAccess& load : loop.loads)
    facts[load.instruction].varies = load.varies_along_row();
  auto reduction = loop.reductions.begin();
  for (int index = 0; index < std::ssize(instructions); ++index) {
    Facts& own = facts[index];
    if (reduction != loop.reductions.end() && reduction->instruction == index) {
      own.first_pass = facts[reduction++->folded].first_pass + 1;
    }
    for (const int operand : instructions[index].operands) {
      if (operand < 0) continue;
      own.first_pass = std::max(own.first_pass, facts[operand].first_pass);
      own.varies |= facts[operand].varies;
    }
  }
  return facts;
}

class Planner {
 public:
  Planner(const LoopNest& loop, int64_t save_bytes)
      : loop_(loop), facts_(FactsOf(loop)), save_bytes_(save_bytes) {}

  std::vector<RowPass> Run() && {
    for (int i = 0; i < std::ssize(loop_.stores); ++i) {
      PassOf(loop_.stores[i].instruction).stores.push_back(i);
    }
    for (int i = 0; i < std::ssize(loop_.reductions); ++i) {
      PassOf(loop_.reductions[i].folded).reductions.push_back(i);
    }
    for (const int index : loop_.Needed()) {
      RowPass& pass = PassOf(index);
      if (!facts_[index].varies) pass.uniform.push_back(index);
    }
    for (int pass = 0; pass < std::ssize(passes_); ++pass) FindVarying(pass);
    return std::move(passes_);
  }

 private:
  RowPass& PassOf(int instruction) {
    const size_t pass = facts_[instruction].first_pass;
    if (passes_.size() <= pass) passes_.resize(pass + 1);
    return passes_[pass];
  }

  void FindVarying(int number) {
    RowPass& pass = passes_[number];
    std::vector<bool> needed(facts_.size());
    for (const int store : pass.stores) needed[loop_.stores[store].instruction] = true;
    for (const int reduction : pass.reductions) needed[loop_.reductions[reduction].folded] = true;
    for (const int check : loop_.Checks()) {
      if (facts_[check].first_pass == number) needed[check] = true;
    }
    for (int index = static_cast<int>(facts_.size()) - 1; index >= 0; --index) {
      if (!needed[index] || !facts_[index].varies) continue;
      if (Save(index)) {
        pass.reloaded.push_back(index);
        continue;
      }
      pass.varying.push_back(index);
      facts_[index].computed_in = number;
      for (const int operand : loop_.body.instructions()[index].operands) {
        if (operand >= 0) needed[operand] = true;
      }
    }
    std::ranges::reverse(pass.varying);
    std::ranges::reverse(pass.reloaded);
  }

  // Has the earlier pass that computed the instruction save it, if there is one and there is room.
  bool Save(int index) {
    Facts& facts = facts_[index];
    if (facts.saved) return true;
    const Instruction& instruction = loop_.body.instructions()[index];
    const int64_t bytes = loop_.columns() * static_cast<int64_t>(SizeOf(instruction.type));
    if (facts.computed_in < 0 || instruction.primitive == Primitive::kInput ||
        bytes > save_bytes_) {
      return false;
    }
    save_bytes_ -= bytes;
    passes_[facts.computed_in].saved.push_back(index);
    return facts.saved = true;
  }

  const LoopNest& loop_;
  std::vector<Facts> facts_;
  int64_t save_bytes_;
  std::vector<RowPass> passes_;
};

}  // namespace

std::vector<RowPass> PlanPasses(const LoopNest& loop, int64_t save_bytes) {
  return Planner(loop, save_bytes).Run();
}

}  // namespace graphopt
