// The nodes that read, set, save and restore a model's state.

#ifndef EXECUTOR_MODELS_STATE_NODES_H_
#define EXECUTOR_MODELS_STATE_NODES_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "executor/models/frozen_model.h"

namespace graphopt {

inline constexpr std::string_view kRestoreNode = "graphopt_state/restore";

// Whether the node is a variable, or a table that a checkpoint can hold.
bool HoldsState(const NodeSpec& node);

struct StateReading {
  std::string is_set;               // A bool tensor. Empty if it always is.
  std::vector<std::string> values;  // A variable's value, or a table's keys and values.
};

// Adds the nodes that give those tensors. `purpose` keeps their names apart from those of a saver
// that an earlier optimization added.
StateReading AddStateReading(const NodeSpec& holder, std::string_view purpose,
                             std::vector<NodeSpec>& nodes);

// The constant with one of a holder's values.
std::string StateValueName(std::string_view holder, size_t index);

// Adds those constants, and kRestoreNode, which gives each holder its own.
void AddRestoring(std::span<const FrozenModel::Holder> holders, std::vector<NodeSpec>& nodes);

// Makes those constants come from a checkpoint, under their own names, and adds the nodes that
// write one.
Saver AddSaver(std::span<const FrozenModel::Holder> holders, std::vector<NodeSpec>& nodes);

}  // namespace graphopt

#endif  // EXECUTOR_MODELS_STATE_NODES_H_
