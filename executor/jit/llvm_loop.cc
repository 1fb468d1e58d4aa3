#include "executor/jit/llvm_loop.h"

#include <llvm/IR/Module.h>

#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "executor/jit/llvm_primitives.h"
#include "executor/jit/row_passes.h"

namespace graphopt {
namespace {

using llvm::BasicBlock;
using llvm::Value;
using Values = std::vector<Value*>;

// What passes hand each other lies on the stack, and should stay in the second-level cache.
constexpr int64_t kSaveBytes = 128 << 10;

enum Parameter : uint8_t { kInputs, kOutputs, kRowBegin, kRowEnd, kColumnBegin, kColumnEnd };

// All values are vectors. Those that are uniform along a row have one lane.
class LoopEmitter {
 public:
  LoopEmitter(const LoopNest& loop, int vector_bytes, llvm::Function& function)
      : loop_(loop),
        code_(loop.body.instructions()),
        passes_(PlanPasses(loop, kSaveBytes)),
        vector_bytes_(vector_bytes),
        function_(function),
        b_(BasicBlock::Create(function.getContext(), "", &function)),
        failure_(NewBlock()),
        load_of_(code_.size(), -1),
        uniform_(code_.size()),
        saved_(code_.size()) {
    for (int i = 0; i < std::ssize(loop.loads); ++i) load_of_[loop.loads[i].instruction] = i;
  }

  void Emit() {
    llvm::IRBuilder<>(failure_).CreateRet(b_.getInt8(0));
    for (const RowPass& pass : passes_) {
      for (const int index : pass.saved) {
        saved_[index] = b_.CreateAlloca(llvm::ArrayType::get(MemoryType(index), loop_.columns()));
        saved_[index]->setAlignment(llvm::Align(vector_bytes_));
      }
    }
    EmitCountedLoop(function_.getArg(kRowBegin), function_.getArg(kRowEnd), 1, {},
                    [&](Value* row, Values& /*carried*/) {
                      row_ = row;
                      inputs_ = RowStarts(kInputs, loop_.loads, row);
                      outputs_ = RowStarts(kOutputs, loop_.stores, row);
                      for (const RowPass& pass : passes_) EmitPass(pass);
                    });
    b_.CreateRet(b_.getInt8(1));
  }

 private:
  BasicBlock* NewBlock() { return BasicBlock::Create(function_.getContext(), "", &function_); }

  llvm::Type* MemoryType(int index) {
    const DType type = code_[index].type;
    return type == DType::kBool ? b_.getInt8Ty() : LaneTypeOf(b_, type);
  }

  // Runs `body` for each index from `begin` at which a whole step fits before `end`. The body may
  // change the carried values; their last ones are returned.
  Values EmitCountedLoop(Value* begin, Value* end, int step, Values carried,
                         llvm::function_ref<void(Value*, Values&)> body) {
    Value* const last = b_.CreateSub(end, b_.getInt64(step));
    BasicBlock* const before = b_.GetInsertBlock();
    BasicBlock* const head = NewBlock();
    BasicBlock* const after = NewBlock();
    b_.CreateCondBr(b_.CreateICmpSLE(begin, last), head, after);

    b_.SetInsertPoint(head);
    llvm::PHINode* const index = b_.CreatePHI(b_.getInt64Ty(), 2);
    Values phis;
    for (Value* value : carried) phis.push_back(b_.CreatePHI(value->getType(), 2));
    Values updated = phis;
    body(index, updated);
    Value* const next = b_.CreateNSWAdd(index, b_.getInt64(step));
    BasicBlock* const latch = b_.GetInsertBlock();
    b_.CreateCondBr(b_.CreateICmpSLE(next, last), head, after);

    auto join = [&](Value* phi, Value* first, Value* later) {
      llvm::cast<llvm::PHINode>(phi)->addIncoming(first, before);
      llvm::cast<llvm::PHINode>(phi)->addIncoming(later, latch);
      return phi;
    };
    join(index, begin, next);
    b_.SetInsertPoint(after);
    for (size_t i = 0; i < carried.size(); ++i) {
      join(phis[i], carried[i], updated[i]);
      carried[i] = join(b_.CreatePHI(carried[i]->getType(), 2), carried[i], updated[i]);
    }
    return carried;
  }

  Value* RowOffset(const Dims& strides, Value* row) {
    Value* offset = b_.getInt64(0);
    for (size_t axis = loop_.domain.size() - 1; axis-- > 0;) {
      Value* const size = b_.getInt64(loop_.domain[axis]);
      Value* const index = axis == 0 ? row : b_.CreateURem(row, size);
      offset = b_.CreateAdd(offset, b_.CreateMul(index, b_.getInt64(strides[axis])));
      if (axis > 0) row = b_.CreateUDiv(row, size);
    }
    return offset;
  }

  // Whether no earlier row stores where this one does.
  Value* IsFirstVisit(const LoopAccess& store) {
    Dims repeating(store.strides.size());
    std::ranges::transform(store.strides, repeating.begin(),
                           [](int64_t stride) { return stride == 0 ? 1 : 0; });
    return b_.CreateIsNull(RowOffset(repeating, row_));
  }

  Value* RowStart(Parameter pointers, const LoopAccess& access, Value* row) {
    Value* const offset = RowOffset(access.strides, row);
    Value* const slot =
        b_.CreateConstGEP1_64(b_.getPtrTy(), function_.getArg(pointers), access.operand);
    return b_.CreateGEP(MemoryType(access.instruction), b_.CreateLoad(b_.getPtrTy(), slot), offset);
  }

  // Accesses that differ only in their offsets share a register.
  Values RowStarts(Parameter pointers, std::span<const LoopAccess> accesses, Value* row) {
    Values starts;
    std::map<std::pair<int, Dims>, Value*> shared;
    for (const LoopAccess& access : accesses) {
      Value*& start = shared[{access.operand, access.strides}];
      if (start == nullptr) start = RowStart(pointers, access, row);
      starts.push_back(start);
    }
    return starts;
  }

  // Where the lanes of an instruction lie in memory.
  struct Place {
    Value* first;
    int64_t stride = 1;
    Value* offsets = nullptr;  // Further ones, for each lane.
  };

  Place PlaceIn(int index, Value* row_start, Value* column, int64_t stride = 1,
                int64_t offset = 0) {
    Value* const at_column =
        b_.CreateGEP(MemoryType(index), row_start, b_.CreateMul(column, b_.getInt64(stride)));
    return {b_.CreateGEP(MemoryType(index), at_column, b_.getInt64(offset)), stride};
  }

  Value* AddressOf(int index, const Place& place, int lane) {
    Value* offset = b_.getInt64(lane * place.stride);
    if (place.offsets != nullptr)
      offset = b_.CreateAdd(offset, b_.CreateExtractElement(place.offsets, lane));
    return b_.CreateGEP(MemoryType(index), place.first, offset);
  }

  Value* Load(int index, const Place& place, int lanes) {
    llvm::Type* const type = MemoryType(index);
    llvm::Type* const vector = llvm::FixedVectorType::get(type, lanes);
    const llvm::Align alignment(SizeOf(code_[index].type));
    Value* value = llvm::PoisonValue::get(vector);
    if (place.stride == 1 && place.offsets == nullptr) {
      value = b_.CreateAlignedLoad(vector, place.first, alignment);
    } else {
      for (int lane = 0; lane < lanes; ++lane) {
        value = b_.CreateInsertElement(
            value, b_.CreateAlignedLoad(type, AddressOf(index, place, lane), alignment), lane);
      }
    }
    return code_[index].type == DType::kBool ? b_.CreateIsNotNull(value) : value;
  }

  void Store(int index, Value* value, const Place& place) {
    if (code_[index].type == DType::kBool) {
      value = b_.CreateZExt(value, value->getType()->getWithNewType(MemoryType(index)));
    }
    const llvm::Align alignment(SizeOf(code_[index].type));
    if (place.stride == 1) {
      b_.CreateAlignedStore(value, place.first, alignment);
      return;
    }
    for (int lane = 0; lane < LanesOf(value); ++lane) {
      b_.CreateAlignedStore(b_.CreateExtractElement(value, lane), AddressOf(index, place, lane),
                            alignment);
    }
  }

  void StoreOutput(int number, const Values& values, Value* column) {
    const LoopAccess& store = loop_.stores[number];
    const Place place = PlaceIn(store.instruction, outputs_[number], column, store.strides.back());
    Value* value = values[store.instruction];
    if (store.accumulates) {
      Value* const zeros = llvm::Constant::getNullValue(value->getType());
      Value* const keep = b_.CreateVectorSplat(LanesOf(value), b_.CreateNot(IsFirstVisit(store)));
      value = b_.CreateFAdd(
          b_.CreateSelect(keep, Load(store.instruction, place, LanesOf(value)), zeros), value);
    }
    Store(store.instruction, value, place);
  }

  Value* Compute(int index, const Values& values, Value* column, int lanes) {
    if (load_of_[index] < 0) return EmitPrimitive(b_, loop_.body, index, values, lanes, failure_);
    const LoopAccess& load = loop_.loads[load_of_[index]];
    Place place =
        PlaceIn(index, inputs_[load_of_[index]], column, load.strides.back(), load.offset);
    const int position = code_[index].operands[0];
    if (position >= 0 && uniform_[position] != nullptr) {
      Value* const steps = b_.CreateExtractElement(uniform_[position], uint64_t{0});
      place = PlaceIn(index, place.first, steps, load.index_stride);
      place.stride = load.strides.back();
    } else if (position >= 0) {
      place.offsets =
          b_.CreateMul(values[position], EmitConstant(b_, DType::kInt64, load.index_stride, lanes));
    }
    return Load(index, place, lanes);
  }

  Value* Combine(const LoopReduction& reduction, Value* left, Value* right) {
    const int lanes = LanesOf(left);
    const std::vector<Instruction>& code = reduction.combiner.instructions();
    Values values(code.size());
    for (const int index : reduction.combiner.Needed({&reduction.combined, 1})) {
      if (code[index].primitive == Primitive::kInput) {
        values[index] = code[index].immediate == 0 ? left : right;
      } else {
        values[index] = EmitPrimitive(b_, reduction.combiner, index, values, lanes, failure_);
      }
    }
    return values[reduction.combined];
  }

  static int LanesOf(Value* vector) {
    return static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements());
  }

  Value* Identity(const LoopReduction& reduction, int lanes) {
    return EmitConstant(b_, code_[reduction.folded].type, reduction.identity, lanes);
  }

  Value* Lanes(Value* vector, int first, int count) {
    llvm::SmallVector<int, 64> mask(count);
    std::iota(mask.begin(), mask.end(), first);
    return b_.CreateShuffleVector(vector, mask);
  }

  // Fills a row's last, short vector up with the identity.
  Value* Padded(const LoopReduction& reduction, Value* vector, int lanes) {
    const int used = LanesOf(vector);
    if (used == lanes) return vector;
    llvm::SmallVector<int, 64> mask(lanes, used);
    std::iota(mask.begin(), mask.begin() + used, 0);
    return b_.CreateShuffleVector(vector, Identity(reduction, used), mask);
  }

  Value* FoldLanes(const LoopReduction& reduction, Value* vector) {
    for (int half = LanesOf(vector) / 2; half > 0; half /= 2) {
      vector = Combine(reduction, Lanes(vector, 0, half), Lanes(vector, half, half));
    }
    return vector;
  }

  // Several registers' worth, so that independent chains hide latency.
  int LanesFor(const RowPass& pass) const {
    constexpr size_t kShortBody = 12;
    constexpr int kLanesAroundCalls = 4;
    size_t widest = sizeof(float);
    for (const int index : pass.varying) {
      if (code_[index].primitive == Primitive::kCall) return kLanesAroundCalls;
      widest = std::max(widest, SizeOf(code_[index].type));
    }
    const size_t registers = pass.varying.size() <= kShortBody ? 4 : 2;
    return static_cast<int>(
        std::min(registers * vector_bytes_ / widest, std::bit_ceil<size_t>(loop_.columns())));
  }

  Values Splats(int lanes) {
    Values splats(code_.size());
    const llvm::SmallVector<int, 64> first_lane(lanes, 0);
    for (size_t index = 0; index < code_.size(); ++index) {
      if (uniform_[index]) splats[index] = b_.CreateShuffleVector(uniform_[index], first_lane);
    }
    return splats;
  }

  void EmitElements(const RowPass& pass, Values values, Value* column, int lanes, Values& sums) {
    for (const int index : pass.reloaded)
      values[index] = Load(index, PlaceIn(index, saved_[index], column), lanes);
    for (const int index : pass.varying) values[index] = Compute(index, values, column, lanes);
    for (const int index : pass.saved)
      Store(index, values[index], PlaceIn(index, saved_[index], column));
    for (const int number : pass.stores) {
      if (loop_.stores[number].varies_along_row()) StoreOutput(number, values, column);
    }
    for (size_t i = 0; i < sums.size(); ++i) {
      const LoopReduction& reduction = loop_.reductions[pass.reductions[i]];
      sums[i] = Combine(reduction, sums[i],
                        Padded(reduction, values[reduction.folded], LanesOf(sums[i])));
    }
  }

  // The row's last elements that fill no whole vector, if the range of columns has them.
  void EmitTail(const RowPass& pass, int lanes, Values& sums) {
    const int count = static_cast<int>(loop_.columns() % lanes);
    if (count == 0) return;
    BasicBlock* after = nullptr;
    if (loop_.reductions.empty()) {
      BasicBlock* const tail = NewBlock();
      after = NewBlock();
      b_.CreateCondBr(b_.CreateICmpEQ(function_.getArg(kColumnEnd), b_.getInt64(loop_.columns())),
                      tail, after);
      b_.SetInsertPoint(tail);
    }
    EmitElements(pass, Splats(count), b_.getInt64(loop_.columns() - count), count, sums);
    if (after == nullptr) return;
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

  void EmitPass(const RowPass& pass) {
    Value* const zero = b_.getInt64(0);
    for (const int index : pass.uniform) {
      if (uniform_[index] == nullptr) uniform_[index] = Compute(index, uniform_, zero, 1);
    }
    for (const int number : pass.stores) {
      if (!loop_.stores[number].varies_along_row()) StoreOutput(number, uniform_, zero);
    }
    const int lanes = LanesFor(pass);
    Values sums;
    for (const int number : pass.reductions)
      sums.push_back(Identity(loop_.reductions[number], lanes));
    if (loop_.columns() >= lanes) {
      const Values splats = Splats(lanes);
      sums = EmitCountedLoop(function_.getArg(kColumnBegin), function_.getArg(kColumnEnd), lanes,
                             sums, [&](Value* column, Values& carried) {
                               EmitElements(pass, splats, column, lanes, carried);
                             });
    }
    EmitTail(pass, lanes, sums);
    for (size_t i = 0; i < sums.size(); ++i) {
      const LoopReduction& reduction = loop_.reductions[pass.reductions[i]];
      uniform_[reduction.instruction] = FoldLanes(reduction, sums[i]);
    }
  }

  const LoopNest& loop_;
  const std::vector<Instruction>& code_;
  const std::vector<RowPass> passes_;
  const int vector_bytes_;
  llvm::Function& function_;
  llvm::IRBuilder<> b_;
  BasicBlock* const failure_;
  Value* row_ = nullptr;
  Values inputs_;  // Where the current row starts in each.
  Values outputs_;
  // The rest is by instruction.
  std::vector<int> load_of_;
  Values uniform_;
  std::vector<llvm::AllocaInst*> saved_;
};

}  // namespace

void EmitLoop(const LoopNest& loop, const std::string& name, int vector_bytes,
              llvm::Module& module) {
  llvm::IRBuilder<> types(module.getContext());
  llvm::Type* const pointer = types.getPtrTy();
  llvm::Type* const index = types.getInt64Ty();
  auto* const type = llvm::FunctionType::get(
      types.getInt8Ty(), {pointer, pointer, index, index, index, index}, /*isVarArg=*/false);
  auto* const function =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, module);
  function->setDoesNotThrow();
  // What LLVM folds must come out as it would in a run, where subnormals are flushed.
  function->addFnAttr("denormal-fp-math", "preserve-sign,preserve-sign");
  function->addFnAttr("prefer-vector-width", std::to_string(8 * vector_bytes));
  LoopEmitter(loop, vector_bytes, *function).Emit();
}

}  // namespace graphopt
