#include "WatchLoops.h"

#include "AccessSites.h"
#include "Hooks.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace tile::sim {
namespace {

struct WaitingLoop {
  BasicBlock *header;
  SmallVector<BasicBlock *, 1> latches;
  /// Null if it only has barriers, shuffles or votes.
  Instruction *poll = nullptr;
};

} // namespace

static void findWaitingLoops(Function &function, SmallVector<WaitingLoop> &found) {
  LoopInfo loops((DominatorTree(function)));
  for (Loop *loop : loops.getLoopsInPreorder()) {
    WaitingLoop waiting = {loop->getHeader()};
    bool meets = false;
    for (BasicBlock *block : loop->blocks())
      for (Instruction &instruction : *block) {
        if (!waiting.poll && isPoll(instruction))
          waiting.poll = &instruction;
        const auto *call = dyn_cast<CallInst>(&instruction);
        meets |= call && (call->isConvergent() || call->isInlineAsm());
      }
    loop->getLoopLatches(waiting.latches);
    if (waiting.poll || meets)
      found.push_back(waiting);
  }
}

/// Compares bits, so that a NaN is the same as itself.
static Value *buildDiffers(IRBuilder<> &builder, Value *a, Value *b) {
  Type *type = a->getType();
  if (type->isAggregateType())
    return builder.getTrue();
  if (type->isFPOrFPVectorTy())
    type = type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()));
  Value *differs =
      builder.CreateICmpNE(builder.CreateBitCast(a, type), builder.CreateBitCast(b, type));
  return type->isVectorTy() ? builder.CreateOrReduce(differs) : differs;
}

static void watch(const WaitingLoop &loop, IRBuilder<> &builder, CallHook callHook) {
  auto buildPhi = [&](Value *fromLatch, function_ref<Value *(BasicBlock *)> fromOutside) {
    PHINode *phi = PHINode::Create(fromLatch->getType(), 2, "", loop.header->begin());
    for (BasicBlock *from : predecessors(loop.header))
      phi->addIncoming(is_contained(loop.latches, from) ? fromLatch : fromOutside(from), from);
    return phi;
  };
  SmallVector<PHINode *> carried(make_pointer_range(loop.header->phis()));
  Instruction &first = *loop.header->getFirstInsertionPt();
  builder.SetInsertPoint(&first);
  Value *hasChanged = builder.getFalse();
  for (PHINode *now : carried) {
    Value *before =
        buildPhi(now, [&](BasicBlock *from) { return now->getIncomingValueForBlock(from); });
    hasChanged = builder.CreateOr(buildDiffers(builder, now, before), hasChanged);
  }
  callHook(first, kNoteChange, builder.CreateZExt(hasChanged, builder.getInt32Ty()), nullptr);
  if (loop.poll)
    callHook(*loop.poll, kSpin,
             buildPhi(builder.getInt32(1), [&](BasicBlock *) { return builder.getInt32(0); }),
             nullptr);
}

bool watchLoops(Module &module, IRBuilder<> &builder, CallHook callHook) {
  SmallVector<WaitingLoop> loops;
  for (Function &function : module)
    if (!function.isDeclaration())
      findWaitingLoops(function, loops);
  if (none_of(loops, [](const WaitingLoop &loop) { return loop.poll; }))
    return false;
  for (const WaitingLoop &loop : loops)
    watch(loop, builder, callHook);
  return true;
}

} // namespace tile::sim
