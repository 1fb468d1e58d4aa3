#include "executor/gpu/cuda_loop.h"

#include <algorithm>
#include <bit>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "executor/gpu/cuda_scalars.h"
#include "executor/jit/row_passes.h"
#include "kernels/gpu/device.h"

namespace graphopt {
namespace {

using absl::Substitute;
using absl::SubstituteAndAppend;
using gpu::kThreadsInBlock;

constexpr int kWarp = 32;
constexpr int kPack = 4;

// In the text, `i2` is the position along axis 2 of the domain, `in1` is load 1 and `out0` store 0.
class LoopEmitter {
 public:
  explicit LoopEmitter(const Call& call)
      : call_(call), loop_(*call.loop), last_(static_cast<int>(loop_.domain.size()) - 1) {
    for (int load = 0; load < std::ssize(loop_.loads); ++load)
      load_of_[loop_.loads[load].instruction] = load;
  }

  KernelSource Emit() && {
    DeclareOperands();
    if (!loop_.reductions.empty()) {
      EmitRows();
    } else if (const int axis = TransposedAxis(); axis >= 0) {
      EmitTiles(axis);
    } else {
      EmitElements();
    }
    return std::move(kernel_);
  }

 private:
  template <typename... Parts>
  void Write(std::string_view pattern, const Parts&... parts) {
    SubstituteAndAppend(&kernel_.body, pattern, parts...);
  }

  const Instruction& InstructionOf(const LoopAccess& access) const {
    return loop_.body.instructions()[access.instruction];
  }
  std::string TypeOf(const LoopAccess& access) const {
    return CudaType(InstructionOf(access).type);
  }
  bool IsGather(const LoopAccess& load) const { return InstructionOf(load).operands[0] >= 0; }

  // Divisions in 32 bits are several times as quick.
  bool FitsInt32() const {
    int64_t most = ElementCount(loop_.domain);
    for (const auto* accesses : {&loop_.loads, &loop_.stores}) {
      for (const LoopAccess& access : *accesses) {
        int64_t reach = 0;
        for (int axis = 0; axis <= last_; ++axis)
          reach += std::abs(access.strides[axis]) * loop_.domain[axis];
        most = std::max(most, reach);
      }
    }
    return most < (1 << 30);
  }

  void DeclareOperands() {
    Write("using Index = i$0;\nusing Count = u$0;\n", FitsInt32() ? 32 : 64);
    for (int i = 0; i < std::ssize(loop_.loads); ++i) {
      const LoopAccess& load = loop_.loads[i];
      Write("const $0* const __restrict__ in$1 = (const $0*)words.at[$2] + $3;\n", TypeOf(load), i,
            load.operand, load.offset);
    }
    for (int i = 0; i < std::ssize(loop_.stores); ++i) {
      const LoopAccess& store = loop_.stores[i];
      Write("$0* const __restrict__ out$1 = ($0*)words.at[$2] + $3;\n", TypeOf(store), i,
            call_.inputs.size() + store.operand, store.offset);
    }
    kernel_.pointers = static_cast<int>(call_.inputs.size() + call_.outputs.size());
    kernel_.can_fail = !loop_.Checks().empty();
    if (kernel_.can_fail) Write("i32* const failed = (i32*)words.at[$0];\n", kernel_.pointers++);
  }

  // Passes `count` at run time, and starts enough blocks for it.
  void DeclareCount(int64_t count, int64_t in_block) {
    Write("const Count count = Count(words.at[$0]);\n", kernel_.pointers);
    kernel_.numbers = {static_cast<uint64_t>(count)};
    kernel_.blocks = CeilDiv(count, in_block);
  }

  // Turns the variable `rest` into `name`0 and so on, for an array of such sizes.
  void Unravel(std::string_view name, std::span<const int64_t> sizes) {
    for (size_t axis = sizes.size(); axis-- > 1;) {
      Write("const Index $0$1 = rest % $2;\nrest /= $2;\n", name, axis, sizes[axis]);
    }
    if (!sizes.empty()) Write("const Index $00 = rest;\n", name);
  }

  std::string Position(const LoopAccess& access) const {
    std::string sum = "0";
    for (int axis = 0; axis <= last_; ++axis) {
      if (access.strides[axis] != 0)
        SubstituteAndAppend(&sum, " + i$0 * $1", axis, access.strides[axis]);
    }
    return sum;
  }

  void Compute(std::span<const int> instructions) {
    for (const int index : instructions) {
      const auto load = load_of_.find(index);
      if (const auto held = held_.find(index); held != held_.end()) {
        kernel_.body += CudaDefinition(loop_.body, index, held->second);
      } else if (load != load_of_.end()) {
        kernel_.body += CudaDefinition(loop_.body, index, Load(load->second));
      } else {
        kernel_.body += CudaStatement(loop_.body, index);
      }
    }
  }

  std::string Load(int number) const {
    const LoopAccess& load = loop_.loads[number];
    std::string position = Position(load);
    if (IsGather(load))
      SubstituteAndAppend(&position, " + v$0 * $1", InstructionOf(load).operands[0],
                          load.index_stride);
    return Substitute("in$0[$1]", number, position);
  }

  void Store(int number, std::string_view guard = "") {
    const LoopAccess& store = loop_.stores[number];
    Write("$0out$1[$2] = v$3;\n", guard, number, Position(store), store.instruction);
  }

  // Whether each pack along a row is one aligned run of memory.
  bool IsPacked(const LoopAccess& access, const Address& start) const {
    const auto size = static_cast<int64_t>(SizeOf(InstructionOf(access).type));
    return access.strides.back() == 1 && ((start.offset / size) + access.offset) % kPack == 0 &&
           std::all_of(access.strides.begin(), access.strides.end() - 1,
                       [](int64_t stride) { return stride % kPack == 0; });
  }

  // Small loops do better with more threads.
  void EmitElements() {
    constexpr int64_t kLeastPacked = 1024;
    const int64_t elements = ElementCount(loop_.domain);
    const bool packs = loop_.columns() % kPack == 0 && elements >= kLeastPacked;
    DeclareCount(packs ? elements / kPack : elements, kThreadsInBlock);
    Write("Count rest = Count(blockIdx.x) * kThreads + threadIdx.x;\nif (rest >= count) return;\n");
    if (packs) return EmitPack();
    Unravel("i", loop_.domain);
    Compute(loop_.Needed());
    for (int store = 0; store < std::ssize(loop_.stores); ++store) Store(store);
  }

  void EmitPack() {
    Write("rest *= $0;\n", kPack);
    Unravel("i", loop_.domain);
    for (int i = 0; i < std::ssize(loop_.loads); ++i) {
      const LoopAccess& load = loop_.loads[i];
      if (IsGather(load) || !IsPacked(load, call_.inputs[load.operand])) continue;
      Write("const auto loaded$0 = *(const Pack<$1, $2>*)&$3;\n", i, TypeOf(load), kPack, Load(i));
      held_[load.instruction] = Substitute("loaded$0.at[lane]", i);
    }
    std::string stores;
    std::string packed_stores;
    for (int i = 0; i < std::ssize(loop_.stores); ++i) {
      const LoopAccess& store = loop_.stores[i];
      std::string place = Substitute("out$0[$1]", i, Position(store));
      if (IsPacked(store, call_.outputs[store.operand])) {
        Write("Pack<$0, $1> made$2;\n", TypeOf(store), kPack, i);
        SubstituteAndAppend(&packed_stores, "*(Pack<$0, $1>*)&$2 = made$3;\n", TypeOf(store), kPack,
                            place, i);
        place = Substitute("made$0.at[lane]", i);
      }
      SubstituteAndAppend(&stores, "$0 = v$1;\n", place, store.instruction);
    }
    Write("const Index first = i$0;\n#pragma unroll\nfor (int lane = 0; lane < $1; ++lane) {\n",
          last_, kPack);
    Write("const Index i$0 = first + lane;\n", last_);
    Compute(loop_.Needed());
    Write("$0}\n$1", stores, packed_stores);
  }

  bool RunsAlong(const LoopAccess& load, int axis) const {
    return !IsGather(load) && std::abs(load.strides.back()) > 1 && load.strides[axis] == 1 &&
           loop_.domain[axis] >= kWarp / 2;
  }

  // An axis before the last along which some load has its neighbours, or -1.
  int TransposedAxis() const {
    for (int axis = 0; axis < last_ && loop_.columns() >= kWarp / 2; ++axis) {
      if (std::ranges::any_of(loop_.loads,
                              [&](const LoopAccess& load) { return RunsAlong(load, axis); }))
        return axis;
    }
    return -1;
  }

  // A block reads a square along `axis` and computes it along the last. The spare column keeps a
  // warp's accesses in different banks.
  void EmitTiles(int axis) {
    constexpr size_t kMostTiles = 4;  // Within 48 KiB of shared memory.
    Dims tiles = loop_.domain;
    for (const int tiled : {axis, last_}) tiles[tiled] = CeilDiv(tiles[tiled], kWarp);
    kernel_.blocks = ElementCount(tiles);
    Write("const int x = threadIdx.x % kWarp;\nCount rest = blockIdx.x;\n");
    Unravel("t", tiles);
    for (int other = 0; other < last_; ++other) {
      if (other != axis) Write("const Index i$0 = t$0;\n", other);
    }
    auto open_walk = [&](std::string_view along_axis, std::string_view along_last) {
      Write("for (int y = threadIdx.x / kWarp; y < kWarp; y += kThreads / kWarp) {\n");
      Write("const Index i$0 = t$0 * kWarp + $1;\nconst Index i$2 = t$2 * kWarp + $3;\n", axis,
            along_axis, last_, along_last);
      Write("if (i$0 >= $1 || i$2 >= $3) continue;\n", axis, loop_.domain[axis], last_,
            loop_.columns());
    };

    std::string staging;
    for (int i = 0; i < std::ssize(loop_.loads) && held_.size() < kMostTiles; ++i) {
      if (!RunsAlong(loop_.loads[i], axis)) continue;
      Write("__shared__ $0 tile$1[kWarp][kWarp + 1];\n", TypeOf(loop_.loads[i]), i);
      SubstituteAndAppend(&staging, "tile$0[y][x] = $1;\n", i, Load(i));
      held_[loop_.loads[i].instruction] = Substitute("tile$0[x][y]", i);
    }
    open_walk("x", "y");
    Write("$0}\n__syncthreads();\n", staging);
    open_walk("y", "x");
    Compute(loop_.Needed());
    for (int store = 0; store < std::ssize(loop_.stores); ++store) Store(store);
    Write("}\n");
  }

  // Where neighbours in memory are in different rows, a warp takes 32 rows and not one. Threads
  // past the last row repeat it without storing, as all must take part in a fold.
  void EmitRows() {
    const bool spreads = last_ > 0 && std::ranges::any_of(loop_.loads, [&](const LoopAccess& load) {
                           return RunsAlong(load, last_ - 1);
                         });
    const auto columns = static_cast<uint64_t>(loop_.columns());
    const uint64_t wanted =
        std::bit_ceil(std::max(std::min<uint64_t>(columns, kWarp), columns / kPack));
    const int group = static_cast<int>(
        std::min<uint64_t>(wanted, spreads ? kThreadsInBlock / kWarp : kThreadsInBlock));
    const int rows = kThreadsInBlock / group;
    DeclareCount(loop_.rows(), rows);
    Write(spreads ? "const int lane = threadIdx.x / $1;\nconst int local_row = threadIdx.x % $1;\n"
                  : "const int lane = threadIdx.x % $0;\nconst int local_row = threadIdx.x / $0;\n",
          group, rows);
    Write("Count rest = Count(blockIdx.x) * $0 + local_row;\n", rows);
    Write("const bool active = rest < count;\nif (!active) rest = count - 1;\n");
    Unravel("i", std::span(loop_.domain).first(last_));
    for (const RowPass& pass : PlanPasses(loop_, /*save_bytes=*/0)) EmitPass(pass, group, spreads);
  }

  void EmitPass(const RowPass& pass, int group, bool spreads) {
    Compute(pass.uniform);
    for (const int store : pass.stores) {
      if (!loop_.stores[store].varies_along_row()) Store(store, "if (active && lane == 0) ");
    }
    for (const int number : pass.reductions) {
      const LoopReduction& reduction = loop_.reductions[number];
      Write("auto combine$0 = $1;\n", number, CudaLambda(reduction.combiner, reduction.combined));
      Write("auto folded$0 = $1;\n", number,
            CudaConstant(loop_.body.instructions()[reduction.folded].type, reduction.identity));
      held_[reduction.instruction] = absl::StrCat("folded", number);
    }
    Write("for (Index i$0 = lane; i$0 < $1; i$0 += $2) {\n", last_, loop_.columns(), group);
    Compute(pass.varying);
    for (const int store : pass.stores) {
      if (loop_.stores[store].varies_along_row()) Store(store, "if (active) ");
    }
    for (const int number : pass.reductions)
      Write("folded$0 = combine$0(folded$0, v$1);\n", number, loop_.reductions[number].folded);
    Write("}\n");
    for (const int number : pass.reductions)
      Write("folded$0 = FoldRow<$1, $2>(folded$0, combine$0);\n", number, group, spreads);
  }

  const Call& call_;
  const LoopNest& loop_;
  const int last_;
  absl::flat_hash_map<int, int> load_of_;       // By instruction.
  absl::flat_hash_map<int, std::string> held_;  // The inputs that are not read from memory.
  KernelSource kernel_;
};

}  // namespace

absl::StatusOr<KernelSource> EmitCudaLoop(const Call& call) {
  if (!CanEmitCuda(call.loop->body) || call.loop->accumulates()) {
    return absl::UnimplementedError("a loop has no GPU form");
  }
  return LoopEmitter(call).Emit();
}

}  // namespace graphopt
