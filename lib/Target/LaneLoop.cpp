#include "LaneLoop.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace tile {

Value *emitLaneBits(IRBuilder<> &builder, Value *mask) {
  unsigned lanes = cast<FixedVectorType>(mask->getType())->getNumElements();
  // One lane of poison would spoil all the bits.
  return builder.CreateBitCast(builder.CreateFreeze(mask), builder.getIntNTy(lanes));
}

Value *allocateLanes(Function &function, Type *vector) {
  return IRBuilder<>(&function.getEntryBlock().front()).CreateAlloca(vector);
}

void emitLaneLoop(IRBuilder<> &builder, Value *bits, function_ref<void(Value *)> emitBody) {
  Instruction *next = &*builder.GetInsertPoint();
  BasicBlock *before = next->getParent();
  Instruction *leave =
      SplitBlockAndInsertIfThen(builder.CreateIsNotNull(bits), next, /*Unreachable=*/false);
  BasicBlock *loop = leave->getParent();
  leave->eraseFromParent();

  builder.SetInsertPoint(loop);
  PHINode *left = builder.CreatePHI(bits->getType(), 2);
  Value *lane = builder.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder.getTrue());
  emitBody(builder.CreateZExtOrTrunc(lane, builder.getInt64Ty()));
  Value *rest =
      builder.CreateAnd(left, builder.CreateSub(left, ConstantInt::get(left->getType(), 1)));
  builder.CreateCondBr(builder.CreateIsNotNull(rest), loop, next->getParent());
  left->addIncoming(bits, before);
  left->addIncoming(rest, loop);
  builder.SetInsertPoint(next);
}

} // namespace tile
