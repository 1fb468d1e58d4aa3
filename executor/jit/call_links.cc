#include "executor/jit/call_links.h"

namespace graphopt {

CallLinks::CallLinks(Schedule& schedule)
    : schedule_(schedule), makers_(schedule.memories.size()), uses_(schedule.memories.size()) {
  for (Call& call : schedule.calls) {
    for (const Address& input : call.inputs) ++uses_[input.memory];
    for (const Address& output : call.outputs) {
      ++uses_[output.memory];
      makers_[output.memory] = &call;
    }
  }
}

Call* CallLinks::MakerOf(const Address& address) const {
  const bool is_private = schedule_.memories[address.memory].kind == Memory::Kind::kTemporary &&
                          uses_[address.memory] == 2;
  Call* const maker = makers_[address.memory];
  return is_private && address.offset == 0 && maker != nullptr && maker->outputs.size() == 1
             ? maker
             : nullptr;
}

void CallLinks::DropEmptyCalls() {
  std::erase_if(schedule_.calls,
                [](const Call& call) { return !call.kernel.run && call.outputs.empty(); });
}

}  // namespace graphopt
