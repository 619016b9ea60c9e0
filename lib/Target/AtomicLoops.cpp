#include "AtomicLoops.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace tile {

Value *emitSwapLoop(AtomicRMWInst &update) {
  Type *type = update.getType();
  Value *pointer = update.getPointerOperand();
  BasicBlock *before = update.getParent();
  BasicBlock *loop = before->splitBasicBlock(&update);
  BasicBlock *after = loop->splitBasicBlock(&update);
  loop->getTerminator()->eraseFromParent();

  IRBuilder<> builder(before->getTerminator());
  Type *bits = builder.getIntNTy(update.getDataLayout().getTypeSizeInBits(type));
  LoadInst *guess = builder.CreateAlignedLoad(bits, pointer, update.getAlign());
  guess->setAtomic(AtomicOrdering::Monotonic, update.getSyncScopeID());

  builder.SetInsertPoint(loop);
  PHINode *expected = builder.CreatePHI(bits, 2);
  Value *old = builder.CreateBitOrPointerCast(expected, type);
  Value *updated = buildAtomicRMWValue(update.getOperation(), builder, old, update.getValOperand());
  Value *pair = builder.CreateAtomicCmpXchg(
      pointer, expected, builder.CreateBitOrPointerCast(updated, bits), update.getAlign(),
      update.getOrdering(), AtomicCmpXchgInst::getStrongestFailureOrdering(update.getOrdering()),
      update.getSyncScopeID());
  expected->addIncoming(guess, before);
  expected->addIncoming(builder.CreateExtractValue(pair, 0), loop);
  builder.CreateCondBr(builder.CreateExtractValue(pair, 1), after, loop);
  return old;
}

} // namespace tile
