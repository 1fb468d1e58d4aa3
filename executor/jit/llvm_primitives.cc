#include "executor/jit/llvm_primitives.h"

namespace graphopt {
namespace {

using llvm::CmpInst;
using Opcode = llvm::Instruction::BinaryOps;

class PrimitiveEmitter {
 public:
  PrimitiveEmitter(llvm::IRBuilder<>& builder, const ScalarProgram& program, int index,
                   std::span<llvm::Value* const> values, int lanes)
      : b_(builder), instruction_(program.instructions()[index]), lanes_(lanes) {
    for (const int operand : instruction_.operands) {
      if (operand >= 0) x_.push_back(values[operand]);
    }
    if (!x_.empty()) operand_type_ = program.instructions()[instruction_.operands[0]].type;
  }

  llvm::Value* Emit(llvm::BasicBlock* failure) {
    namespace intrinsic = llvm::Intrinsic;
    // clang-format off
    switch (instruction_.primitive) {
      case Primitive::kConstant: return EmitConstant(b_, instruction_.type, instruction_.immediate, lanes_);
      case Primitive::kAdd: return Binary(Opcode::FAdd, Opcode::Add, Opcode::Add);
      case Primitive::kSub: return Binary(Opcode::FSub, Opcode::Sub, Opcode::Sub);
      case Primitive::kMul: return Binary(Opcode::FMul, Opcode::Mul, Opcode::Mul);
      case Primitive::kDiv: return Binary(Opcode::FDiv, Opcode::SDiv, Opcode::UDiv);
      case Primitive::kRem: return Binary(Opcode::FRem, Opcode::SRem, Opcode::URem);
      case Primitive::kMulAdd: return MulAdd();
      case Primitive::kNeg: return IsFloating(operand_type_) ? b_.CreateFNeg(x_[0]) : b_.CreateNeg(x_[0]);
      case Primitive::kAbs: return b_.CreateUnaryIntrinsic(intrinsic::fabs, x_[0]);
      case Primitive::kMin: return b_.CreateSelect(Less(x_[0], x_[1]), x_[0], x_[1]);
      case Primitive::kMax: return b_.CreateSelect(Less(x_[1], x_[0]), x_[0], x_[1]);
      case Primitive::kSqrt: return b_.CreateUnaryIntrinsic(intrinsic::sqrt, x_[0]);
      case Primitive::kFloor: return b_.CreateUnaryIntrinsic(intrinsic::floor, x_[0]);
      case Primitive::kCeil: return b_.CreateUnaryIntrinsic(intrinsic::ceil, x_[0]);
      case Primitive::kRoundEven: return b_.CreateUnaryIntrinsic(intrinsic::nearbyint, x_[0]);
      case Primitive::kAnd: return b_.CreateAnd(x_[0], x_[1]);
      case Primitive::kOr: return b_.CreateOr(x_[0], x_[1]);
      case Primitive::kXor: return b_.CreateXor(x_[0], x_[1]);
      case Primitive::kShiftLeft: return b_.CreateShl(x_[0], x_[1]);
      case Primitive::kShiftRight: return Binary(Opcode::AShr, Opcode::AShr, Opcode::LShr);
      case Primitive::kLess: return Less(x_[0], x_[1]);
      case Primitive::kLessEqual: return Compare(CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE);
      case Primitive::kEqual: return Compare(CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ, CmpInst::ICMP_EQ);
      case Primitive::kNotEqual: return Compare(CmpInst::FCMP_UNE, CmpInst::ICMP_NE, CmpInst::ICMP_NE);
      case Primitive::kSelect: return b_.CreateSelect(x_[0], x_[1], x_[2]);
      case Primitive::kConvert: return Convert();
      case Primitive::kBitcast: return Bitcast();
      case Primitive::kWidenHalf: return b_.CreateFPExt(b_.CreateBitCast(x_[0], Halves()), ResultType());
      case Primitive::kNarrowToHalf: return NarrowToHalf();
      case Primitive::kCall: return CallOnEachLane();
      case Primitive::kFailIf: return FailIf(failure);
      case Primitive::kInput: break;
    }
    // clang-format on
    return nullptr;
  }

 private:
  template <typename T>
  T ByOperandType(T floating, T is_signed, T is_unsigned) const {
    if (IsFloating(operand_type_)) return floating;
    return IsSignedInteger(operand_type_) ? is_signed : is_unsigned;
  }

  llvm::Type* ResultType() const {
    return llvm::FixedVectorType::get(LaneTypeOf(b_, instruction_.type), lanes_);
  }

  llvm::Value* Binary(Opcode floating, Opcode is_signed, Opcode is_unsigned) {
    return b_.CreateBinOp(ByOperandType(floating, is_signed, is_unsigned), x_[0], x_[1]);
  }

  llvm::Value* Compare(CmpInst::Predicate floating, CmpInst::Predicate is_signed,
                       CmpInst::Predicate is_unsigned) {
    return b_.CreateCmp(ByOperandType(floating, is_signed, is_unsigned), x_[0], x_[1]);
  }

  llvm::Value* Less(llvm::Value* left, llvm::Value* right) {
    return b_.CreateCmp(ByOperandType(CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT),
                        left, right);
  }

  llvm::Value* MulAdd() {
    if (HostHasFma()) return b_.CreateIntrinsic(llvm::Intrinsic::fma, {ResultType()}, x_);
    return b_.CreateFAdd(b_.CreateFMul(x_[0], x_[1]), x_[2]);
  }

  llvm::Value* Convert() {
    const auto opcode = llvm::CastInst::getCastOpcode(
        x_[0], IsSignedInteger(operand_type_), ResultType(), IsSignedInteger(instruction_.type));
    return b_.CreateCast(opcode, x_[0], ResultType());
  }

  llvm::Value* Bitcast() {
    if (operand_type_ == DType::kBool || instruction_.type == DType::kBool) {
      return b_.CreateZExtOrTrunc(x_[0], ResultType());
    }
    return b_.CreateBitCast(x_[0], ResultType());
  }

  llvm::Type* Halves() const { return llvm::FixedVectorType::get(b_.getHalfTy(), lanes_); }

  // The fence keeps LLVM from merging this rounding with the one that made the operand.
  llvm::Value* NarrowToHalf() {
    llvm::Value* const fenced = b_.CreateArithmeticFence(x_[0], x_[0]->getType());
    return b_.CreateBitCast(b_.CreateFPTrunc(fenced, Halves()), ResultType());
  }

  llvm::Value* CallOnEachLane() {
    llvm::Type* const lane_type = LaneTypeOf(b_, instruction_.type);
    const llvm::SmallVector<llvm::Type*, 2> parameters(x_.size(), lane_type);
    const llvm::FunctionCallee function(
        llvm::FunctionType::get(lane_type, parameters, /*isVarArg=*/false),
        b_.CreateIntToPtr(b_.getInt64(instruction_.immediate), b_.getPtrTy()));
    llvm::Value* result = llvm::PoisonValue::get(ResultType());
    for (int lane = 0; lane < lanes_; ++lane) {
      llvm::SmallVector<llvm::Value*, 2> arguments;
      for (llvm::Value* operand : x_) arguments.push_back(b_.CreateExtractElement(operand, lane));
      result = b_.CreateInsertElement(result, b_.CreateCall(function, arguments), lane);
    }
    return result;
  }

  llvm::Value* FailIf(llvm::BasicBlock* failure) {
    auto* const next = llvm::BasicBlock::Create(b_.getContext(), "", failure->getParent());
    b_.CreateCondBr(b_.CreateOrReduce(x_[0]), failure, next);
    b_.SetInsertPoint(next);
    return x_[1];
  }

  llvm::IRBuilder<>& b_;
  const Instruction& instruction_;
  const int lanes_;
  llvm::SmallVector<llvm::Value*, 3> x_;  // The operands.
  DType operand_type_ = DType::kUnknown;  // Of the first.
};

}  // namespace

llvm::Type* LaneTypeOf(llvm::IRBuilder<>& builder, DType type) {
  if (type == DType::kFloat) return builder.getFloatTy();
  if (type == DType::kDouble) return builder.getDoubleTy();
  return builder.getIntNTy(type == DType::kBool ? 1 : 8 * SizeOf(type));
}

llvm::Value* EmitConstant(llvm::IRBuilder<>& builder, DType type, uint64_t bits, int lanes) {
  llvm::Type* const lane_type = LaneTypeOf(builder, type);
  llvm::Value* const integer = builder.getIntN(lane_type->getScalarSizeInBits(), bits);
  return builder.CreateVectorSplat(lanes, builder.CreateBitCast(integer, lane_type));
}

llvm::Value* EmitPrimitive(llvm::IRBuilder<>& builder, const ScalarProgram& program, int index,
                           std::span<llvm::Value* const> values, int lanes,
                           llvm::BasicBlock* failure) {
  return PrimitiveEmitter(builder, program, index, values, lanes).Emit(failure);
}

}  // namespace graphopt
