#include "HostWorkarounds.h"

#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace tile {
namespace {

/// An extension stays outside its operand only where that may wrap.
bool extendsNarrowCounter(const SCEV *expression) {
  return isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(expression) &&
         expression->operands()[0]->getType()->getIntegerBitWidth() < 32 &&
         SCEVExprContains(expression, IsaPred<SCEVAddRecExpr>);
}

/// Scalar evolution does not look through a `freeze`.
struct FreezeNarrowCounters : PassInfoMixin<FreezeNarrowCounters> {
  static PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    SmallVector<Instruction *> counters;
    for (Instruction &instruction : instructions(function))
      if (instruction.getType()->isIntegerTy() && !isa<PHINode>(instruction) &&
          SCEVExprContains(evolution.getSCEV(&instruction), extendsNarrowCounter))
        counters.push_back(&instruction);
    for (Instruction *counter : counters) {
      Value *frozen = IRBuilder<>(counter->getNextNode()).CreateFreeze(counter);
      counter->replaceUsesWithIf(frozen, [&](Use &use) { return use.getUser() != frozen; });
    }
    return counters.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
  }
};

} // namespace

void hideNarrowCountersFromVectorizer(PassBuilder &builder) {
  builder.registerVectorizerStartEPCallback([](FunctionPassManager &passes, OptimizationLevel) {
    passes.addPass(FreezeNarrowCounters());
  });
}

void scalarizeOneLaneStores(Function &function) {
  for (Instruction &instruction : make_early_inc_range(instructions(function))) {
    auto *store = dyn_cast<IntrinsicInst>(&instruction);
    if (!store || store->getIntrinsicID() != Intrinsic::masked_store)
      continue;
    APInt lanes = possiblyDemandedEltsInMask(store->getArgOperand(2));
    auto *mask = dyn_cast<Constant>(store->getArgOperand(2));
    if (!mask || !lanes.isPowerOf2() || !mask->getAggregateElement(lanes.logBase2())->isOneValue())
      continue;
    IRBuilder<> builder(store);
    Value *element = builder.CreateExtractElement(store->getArgOperand(0), lanes.logBase2());
    Value *address =
        builder.CreateConstGEP1_32(element->getType(), store->getArgOperand(1), lanes.logBase2());
    builder.CreateAlignedStore(element, address, Align(1));
    store->eraseFromParent();
  }
}

} // namespace tile
