// test/Target/miscompiles.mlir and architectures.test pin these.

#include "PTXWorkarounds.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace tile {

static bool isNarrowIntegerVector(const Type *type) {
  return type->isVectorTy() && type->isIntOrIntVectorTy() && type->getScalarSizeInBits() > 1 &&
         type->getScalarSizeInBits() <= 16;
}

static bool isVariableShift(const Instruction &instruction) {
  return instruction.isLogicalShift() && !isa<Constant>(instruction.getOperand(1));
}

/// ptxas 13.0 can lose the constant of an `add.s16x2` whose halves are used apart: it adds 0 to the
/// low one. So no arithmetic is left for the back end to turn into packed 16-bit instructions.
static bool mayUsePackedIntegers(const Instruction &instruction) {
  if (!isNarrowIntegerVector(instruction.getType()))
    return false;
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return isTriviallyVectorizable(call->getIntrinsicID());
  return instruction.isBinaryOp() && !instruction.isBitwiseLogicOp();
}

/// The back end spells the magnitudes of a vector as maxima too.
static bool comparesWordVectors(const Instruction &instruction) {
  return instruction.getType()->isVectorTy() && instruction.getType()->isIntOrIntVectorTy(32) &&
         (isa<MinMaxIntrinsic>(instruction) || match(&instruction, m_Intrinsic<Intrinsic::abs>()));
}

/// The same operation on one lane of each vector operand.
static Value *computeLane(IRBuilder<> &builder, Instruction &instruction, unsigned lane) {
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  SmallVector<Value *> operands(call ? call->args() : instruction.operands());
  for (Value *&operand : operands)
    if (operand->getType()->isVectorTy())
      operand = builder.CreateExtractElement(operand, lane);
  if (call)
    return builder.CreateIntrinsic(call->getType()->getScalarType(), call->getIntrinsicID(),
                                   operands);
  return builder.CreateNAryOp(instruction.getOpcode(), operands);
}

static Value *splitIntoLanes(Instruction &instruction) {
  IRBuilder<> builder(&instruction);
  auto *type = cast<FixedVectorType>(instruction.getType());
  Value *result = PoisonValue::get(type);
  for (unsigned lane = 0; lane < type->getNumElements(); ++lane)
    result = builder.CreateInsertElement(result, computeLane(builder, instruction, lane), lane);
  return result;
}

/// Null unless `call` is a minimum or maximum over integers of at most 32 bits, or a sum of narrow
/// ones.
static Value *splitReduction(IntrinsicInst &call) {
  Intrinsic::ID id = call.getIntrinsicID();
  bool compares = is_contained({Intrinsic::vector_reduce_smax, Intrinsic::vector_reduce_smin,
                                Intrinsic::vector_reduce_umax, Intrinsic::vector_reduce_umin},
                               id);
  if ((!compares && id != Intrinsic::vector_reduce_add) ||
      !(isNarrowIntegerVector(call.getArgOperand(0)->getType()) ||
        (compares && call.getType()->isIntegerTy(32))))
    return nullptr;
  IRBuilder<> builder(&call);
  Value *vector = call.getArgOperand(0);
  return getOrderedReduction(builder, getReductionIdentity(id, call.getType(), {}), vector,
                             getArithmeticReductionInstruction(id),
                             getMinMaxReductionRecurKind(id));
}

/// Every PTX version has this instruction, but LLVM 22 selects it only from 8.0 and sm_90 on.
static Value *spellOutPrefetch(IntrinsicInst &call) {
  auto *prefetch = InlineAsm::get(call.getFunctionType(), "prefetch.global.L2 [$0];", "l",
                                  /*hasSideEffects=*/true);
  return IRBuilder<>(&call).CreateCall(prefetch, call.getArgOperand(0));
}

static Value *replaceIfNeeded(Instruction &instruction) {
  if (mayUsePackedIntegers(instruction) || comparesWordVectors(instruction) ||
      (isVariableShift(instruction) && instruction.getType()->isVectorTy()))
    return splitIntoLanes(instruction);
  auto *call = dyn_cast<IntrinsicInst>(&instruction);
  if (!call)
    return nullptr;
  return call->getIntrinsicID() == Intrinsic::nvvm_prefetch_global_L2 ? spellOutPrefetch(*call)
                                                                      : splitReduction(*call);
}

/// LLVM 22 turns `count < width ? x << count : 0` into a bare PTX shift, which clamps its count.
/// But that count has 32 bits, and the test may have been of 64. A move that LLVM cannot see
/// through keeps the test, and ptxas removes the move.
static void hideCount(Instruction &shift) {
  IRBuilder<> builder(&shift);
  Type *word = builder.getInt32Ty();
  auto *move = InlineAsm::get(FunctionType::get(word, word, /*isVarArg=*/false), "mov.b32 $0, $1;",
                              "=r,r", /*hasSideEffects=*/false);
  CallInst *count = builder.CreateCall(move, builder.CreateZExtOrTrunc(shift.getOperand(1), word));
  count->setDoesNotAccessMemory();
  shift.setOperand(1, builder.CreateZExtOrTrunc(count, shift.getType()));
}

/// LLVM 22 turns `sext(shl nsw x, width - 1)` into a signed product by 2^(width - 1), which is
/// negative in that width.
static bool shiftsIntoSign(Instruction &instruction) {
  unsigned width = instruction.getType()->getScalarSizeInBits();
  return match(&instruction, m_NSWShl(m_Value(), m_SpecificInt(width - 1))) ||
         (instruction.getType()->isVectorTy() &&
          match(&instruction, m_NSWShl(m_Value(), m_Value())));
}

static bool mayBeNegation(Value *value) {
  if (auto *lane = dyn_cast<ExtractElementInst>(value))
    value = lane->getVectorOperand();
  return !isa<Constant, Argument, LoadInst, MinMaxIntrinsic, ZExtInst, SExtInst>(value);
}

/// ptxas 13.0 joins two minima or maxima of words into one instruction of three operands, and can
/// then lose the negation of one. So what might be a negation is first combined with a zero that
/// only the launch knows: no block has 2 GiB of shared memory.
static void hideNegations(MinMaxIntrinsic &extreme) {
  Type *word = extreme.getType();
  auto *identity = InlineAsm::get(FunctionType::get(word, word, /*isVarArg=*/false),
                                  "{ .reg .b32 zero; mov.u32 zero, %dynamic_smem_size; shr.u32 "
                                  "zero, zero, 31; xor.b32 $0, $1, zero; }",
                                  "=r,r", /*hasSideEffects=*/false);
  for (Use &operand : extreme.args())
    if (mayBeNegation(operand)) {
      CallInst *hidden = IRBuilder<>(&extreme).CreateCall(identity, operand.get());
      hidden->setDoesNotAccessMemory();
      operand.set(hidden);
    }
}

void avoidMiscompiledPTX(Module &module) {
  for (Function &function : module) {
    for (Instruction &instruction : make_early_inc_range(instructions(function)))
      if (Value *replacement = replaceIfNeeded(instruction)) {
        instruction.replaceAllUsesWith(replacement);
        instruction.eraseFromParent();
      }
    for (Instruction &instruction : instructions(function))
      if (isVariableShift(instruction))
        hideCount(instruction);
      else if (shiftsIntoSign(instruction))
        instruction.setHasNoSignedWrap(false);
      else if (auto *extreme = dyn_cast<MinMaxIntrinsic>(&instruction);
               extreme && extreme->getType()->isIntegerTy(32))
        hideNegations(*extreme);
  }
}

} // namespace tile
