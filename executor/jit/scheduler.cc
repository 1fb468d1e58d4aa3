// Ops are taken in order. One that can be fused joins an open group, which stays open until some op
// outside it needs one of its results, and then becomes a loop. An open group depends only on what
// is scheduled already, so merging two of them never makes a cycle.

#include "executor/jit/scheduler.h"

#include <algorithm>
#include <deque>
#include <span>

#include "executor/jit/layer_scheduler.h"
#include "executor/jit/loop_builder.h"
#include "graph/status_macros.h"
#include "kernels/prepare.h"

namespace graphopt {
namespace {

// LLVM's time grows faster than a loop's size.
constexpr size_t kMostOpsInLoop = 48;

Dims WithoutLeadingOnes(const Dims& dims) {
  return {std::ranges::find_if(dims, [](int64_t size) { return size != 1; }), dims.end()};
}

bool ReadsMemory(const StaticOp& op) {
  return op.kind == OpKind::kGather || op.kind == OpKind::kShortProduct;
}

struct Group {
  // Whether an op over `op_domain` fits in: it visits the same elements, or one for each row.
  bool Admits(const Dims& op_domain) const {
    if (op_domain == domain) return true;
    if (!reduces) return false;
    Dims row_results = domain;
    row_results.back() = 1;
    return op_domain == WithoutLeadingOnes(row_results);
  }

  Dims domain;  // Without leading sizes of 1.
  bool reduces = false;
  size_t size = 0;
  std::vector<const StaticOp*> ops;  // None once it is closed.
};

class Scheduler {
 public:
  Scheduler(const StaticGraph& graph, const Runtime& runtime, const CallMaker& make_calls)
      : graph_(graph),
        runtime_(runtime),
        make_calls_(make_calls),
        uses_(graph.CountUses()),
        views_(graph.tensors.size()),
        pieces_(graph.tensors.size()),
        group_of_(graph.tensors.size()),
        layers_(graph, runtime, schedule_) {}

  absl::StatusOr<Schedule> Run() && {
    for (size_t number = 0; number < graph_.inputs.size(); ++number) {
      const int tensor = graph_.inputs[number];
      if (graph_.tensors[tensor].value.valid()) continue;
      Place(tensor, {.kind = Memory::Kind::kInput, .position = number});
    }
    for (const StaticOp& op : graph_.ops) {
      if (op.kind == OpKind::kConcat) PlaceConcat(op);
    }
    for (const StaticOp& op : graph_.ops) RETURN_IF_ERROR(Add(op));
    for (const int tensor : graph_.outputs) RETURN_IF_ERROR(AddResult(tensor));
    // Nothing uses the results of the groups that are left, but their ops may fail.
    for (Group& group : groups_) RETURN_IF_ERROR(Close(group));
    return std::move(schedule_);
  }

 private:
  const Dims& DimsOf(int tensor) const { return graph_.tensors[tensor].dims; }

  void Place(int tensor, Memory memory) {
    const Operand& operand = graph_.tensors[tensor];
    memory.bytes = ElementCount(operand.dims) * SizeOf(operand.dtype);
    views_[tensor] =
        View::Dense(schedule_.AddMemory(std::move(memory)), operand.dtype, operand.dims);
  }

  // Where each input of a kConcat lies in its result.
  std::vector<View> PiecesOf(const StaticOp& op) const {
    View piece = views_[op.outputs[0]];
    const int64_t slice = ElementCount(piece.dims) / piece.dims[op.axis];
    std::vector<View> pieces;
    for (const int input : op.inputs) {
      piece.dims[op.axis] = ElementCount(DimsOf(input)) / slice;
      pieces.push_back(piece.Reshaped(DimsOf(input)).value_or(piece));
      piece.offset += piece.dims[op.axis] * piece.strides[op.axis];
    }
    return pieces;
  }

  // A loop that makes a piece will store it in its place, unless that takes a store for each lane.
  void PlaceConcat(const StaticOp& op) {
    Place(op.outputs[0], {});
    const std::vector<View> pieces = PiecesOf(op);
    for (size_t i = 0; i < pieces.size(); ++i) {
      const bool has_runs =
          pieces[i].dims.empty() || (pieces[i].strides.back() == 1 && pieces[i].dims.back() > 1);
      if (has_runs || uses_[op.inputs[i]] == 1) pieces_[op.inputs[i]] = pieces[i];
    }
  }

  void AddConcat(const StaticOp& op, std::span<const View> inputs) {
    const std::vector<View> pieces = PiecesOf(op);
    for (size_t i = 0; i < pieces.size(); ++i) {
      const bool is_in_place = inputs[i].memory == pieces[i].memory &&
                               inputs[i].offset == pieces[i].offset &&
                               inputs[i].strides == pieces[i].strides;
      if (!is_in_place) schedule_.CopyInto(inputs[i], pieces[i]);
    }
  }

  // Of a tensor that is in no open group.
  const View& ViewOf(int tensor) {
    const Tensor& constant = graph_.tensors[tensor].value;
    if (views_[tensor].memory < 0) {
      Place(tensor, {.kind = Memory::Kind::kConstant, .constant = constant.buffer()});
    }
    return views_[tensor];
  }

  absl::StatusOr<View> Materialize(int tensor) {
    if (group_of_[tensor] != nullptr) RETURN_IF_ERROR(Close(*group_of_[tensor]));
    return ViewOf(tensor);
  }

  absl::Status Add(const StaticOp& op) {
    if (op.kind == OpKind::kMap || op.kind == OpKind::kReduce) return Fuse(op);
    if (op.kind == OpKind::kColumnSum) return AddColumnSum(op);
    if (op.kind == OpKind::kReshape && group_of_[op.inputs[0]] != nullptr &&
        WithoutLeadingOnes(DimsOf(op.inputs[0])) == WithoutLeadingOnes(DimsOf(op.outputs[0]))) {
      Join(*group_of_[op.inputs[0]], op);
      return absl::OkStatus();
    }
    std::vector<View> inputs;
    for (const int input : op.inputs) {
      ASSIGN_OR_RETURN(inputs.emplace_back(), Materialize(input));
    }
    if (make_calls_ && (op.kind == OpKind::kKernel || op.kind == OpKind::kLayer)) {
      ASSIGN_OR_RETURN(views_[op.outputs[0]], make_calls_(op, std::move(inputs), schedule_));
      return absl::OkStatus();
    }
    if (op.kind == OpKind::kKernel) return AddKernel(op, std::move(inputs));
    if (ReadsMemory(op)) {
      Join(groups_.emplace_back(WithoutLeadingOnes(DimsOf(op.outputs[0]))), op);
      return absl::OkStatus();
    }
    View& result = views_[op.outputs[0]];
    const Dims& dims = DimsOf(op.outputs[0]);
    if (op.kind == OpKind::kLayer) {
      ASSIGN_OR_RETURN(result, layers_.Add(op, std::move(inputs)));
    } else if (op.kind == OpKind::kConcat) {
      AddConcat(op, inputs);
    } else if (op.kind == OpKind::kRestride) {
      result = inputs[0].Walked(op.walks, dims);
    } else {
      const std::optional<View> in_place = inputs[0].Reshaped(dims);
      result = in_place ? *in_place : *schedule_.Copy(inputs[0]).Reshaped(dims);
    }
    return absl::OkStatus();
  }

  absl::Status AddKernel(const StaticOp& op, std::vector<View> inputs) {
    std::vector<Operand> operands;
    for (size_t i = 0; i < inputs.size(); ++i) {
      operands.push_back(graph_.tensors[op.inputs[i]]);
      inputs[i] = views_[op.inputs[i]] = schedule_.Densify(views_[op.inputs[i]]);
    }
    ASSIGN_OR_RETURN(PreparedOp prepared, PrepareOp(*op.node, operands, runtime_));
    std::vector<View> outputs;
    for (const int output : op.outputs) {
      Place(output, {});
      outputs.push_back(views_[output]);
    }
    schedule_.AddCall(std::move(prepared.kernel), inputs, outputs);
    return absl::OkStatus();
  }

  void Join(Group& group, const StaticOp& op) {
    group.ops.push_back(&op);
    group.size += op.kind == OpKind::kShortProduct
                      ? 1 + (ElementCount(DimsOf(op.inputs[1])) / DimsOf(op.outputs[0])[1] / 2)
                      : 1;
    group.reduces |= op.kind == OpKind::kReduce;
    group_of_[op.outputs[0]] = &group;
  }

  // The op joins the groups of its inputs, which become one. Those that do not fit are closed.
  absl::Status Fuse(const StaticOp& op) {
    const Dims domain =
        WithoutLeadingOnes(DimsOf(op.kind == OpKind::kReduce ? op.inputs[0] : op.outputs[0]));
    Group* home = nullptr;
    for (const int input : op.inputs) {
      Group* const group = group_of_[input];
      if (group == nullptr || group == home) continue;
      const size_t size = group->size + (home != nullptr ? home->size : 0);
      if (!group->Admits(domain) || size >= kMostOpsInLoop ||
          (home != nullptr && home->domain != group->domain)) {
        RETURN_IF_ERROR(Close(*group));
      } else if (home == nullptr) {
        home = group;
      } else {
        for (const StaticOp* member : std::exchange(group->ops, {})) Join(*home, *member);
      }
    }
    Join(home != nullptr ? *home : groups_.emplace_back(domain), op);
    return absl::OkStatus();
  }

  // Its result is complete only when the loop is, so it ends its group. Threads share such a loop
  // by columns, which they could not if it folded rows too.
  absl::Status AddColumnSum(const StaticOp& op) {
    Group* group = group_of_[op.inputs[0]];
    if (group != nullptr && group->reduces) RETURN_IF_ERROR(Close(*std::exchange(group, nullptr)));
    if (group == nullptr) group = &groups_.emplace_back(WithoutLeadingOnes(DimsOf(op.inputs[0])));
    Join(*group, op);
    return Close(*group);
  }

  // A short product reads its right operand once for each row, so that should come in vectors.
  View SecondInputOf(const StaticOp& reader) {
    const View& given = ViewOf(reader.inputs[1]);
    if (reader.kind != OpKind::kShortProduct || DimsOf(reader.outputs[0])[0] == 1) return given;
    return layers_.WithContiguousRows(reader, given);
  }

  absl::Status Close(Group& group) {
    const std::vector<const StaticOp*> ops = std::exchange(group.ops, {});
    LoopBuilder builder(graph_, group.domain);
    for (const StaticOp* op : ops) {
      if (ReadsMemory(*op)) {
        builder.AddReader(*op, ViewOf(op->inputs[0]), SecondInputOf(*op));
        continue;
      }
      for (const int input : op->inputs) {
        if (!builder.Has(input)) builder.Load(input, [&] { return ViewOf(input); });
        if (group_of_[input] == &group) --uses_[input];
      }
      RETURN_IF_ERROR(builder.Add(*op));
    }
    for (const StaticOp* op : ops) {
      const int tensor = op->outputs[0];
      group_of_[tensor] = nullptr;
      if (uses_[tensor] == 0) continue;
      views_[tensor] = pieces_[tensor];
      if (views_[tensor].memory < 0) Place(tensor, {});
      builder.Store(*op, views_[tensor]);
    }
    if (builder.outputs.empty() && builder.loop.Checks().empty()) return absl::OkStatus();
    schedule_.AddLoop(std::move(builder.loop), builder.inputs, builder.outputs);
    return absl::OkStatus();
  }

  absl::Status AddResult(int tensor) {
    ASSIGN_OR_RETURN(View view, Materialize(tensor));
    const size_t bytes = ElementCount(view.dims) * SizeOf(view.dtype);
    if (!view.IsDense() || schedule_.memories[view.memory].bytes != bytes)
      view = schedule_.Copy(view);
    Memory& memory = schedule_.memories[view.memory];
    if (memory.kind == Memory::Kind::kTemporary) memory.kind = Memory::Kind::kResult;
    schedule_.results.push_back(view);
    return absl::OkStatus();
  }

  const StaticGraph& graph_;
  const Runtime& runtime_;
  const CallMaker& make_calls_;
  Schedule schedule_;
  std::vector<int> uses_;  // For each tensor, less those inside the loop that makes it.
  std::vector<View> views_;
  std::vector<View> pieces_;  // For some tensors, where a concatenation wants them.
  std::deque<Group> groups_;
  std::vector<Group*> group_of_;  // For each tensor, the open group that makes it, or null.
  LayerScheduler layers_;
};

}  // namespace

absl::StatusOr<Schedule> MakeSchedule(const StaticGraph& graph, const Runtime& runtime,
                                      const CallMaker& make_calls) {
  return Scheduler(graph, runtime, make_calls).Run();
}

}  // namespace graphopt
