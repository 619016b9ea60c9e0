#include "MaskedAccesses.h"

#include "LaneLoop.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Vectorize/LoopVectorize.h"

using namespace llvm;

namespace tile {
namespace {

bool lacksNarrowMasks(const TargetMachine &machine) {
  return machine.getMCSubtargetInfo()->checkFeatures("+avx2") &&
         !machine.getMCSubtargetInfo()->checkFeatures("+avx512bw");
}

bool isNarrow(Type *type) {
  return type->getScalarSizeInBits() == 8 || type->getScalarSizeInBits() == 16;
}

/// The narrow loads and stores of an innermost loop that its vector form would mask.
SmallVector<Instruction *> findMaskedAccesses(const Loop &loop, const DominatorTree &dominators) {
  SmallVector<Instruction *> accesses;
  if (!loop.isInnermost() || !loop.getLoopLatch())
    return accesses;
  bool masksAll = getBooleanLoopAttribute(&loop, "llvm.loop.vectorize.predicate.enable");
  for (BasicBlock *block : loop.blocks())
    if (masksAll || !dominators.dominates(block, loop.getLoopLatch()))
      for (Instruction &access : *block)
        if (isa<LoadInst, StoreInst>(access) && isNarrow(getLoadStoreType(&access)))
          accesses.push_back(&access);
  return accesses;
}

/// LLVM masks bf16 only with the instructions that convert it, which flush subnormals.
void accessAsInteger(Instruction &access) {
  Type *type = getLoadStoreType(&access), *integer = Type::getInt16Ty(access.getContext());
  if (!type->isBFloatTy())
    return;
  if (isa<StoreInst>(access))
    return access.setOperand(0, IRBuilder<>(&access).CreateBitCast(access.getOperand(0), integer));
  Instruction *bits = access.clone();
  bits->mutateType(integer);
  IRBuilder<> builder(&access);
  access.replaceAllUsesWith(builder.CreateBitCast(builder.Insert(bits), type));
  access.eraseFromParent();
}

/// Hides loops from the vectorizer for as long as it lives.
class HiddenLoops {
public:
  HiddenLoops(Function &function, ArrayRef<Loop *> loops) : function(function) {
    for (Loop *loop : loops) {
      MDNode *own = loop->getLoopID();
      addStringMetadataToLoop(loop, "llvm.loop.isvectorized", 1);
      originals[loop->getLoopID()] = own;
    }
  }

  ~HiddenLoops() {
    for (BasicBlock &block : function) {
      Instruction *branch = block.getTerminator();
      if (auto own = originals.find(branch->getMetadata(LLVMContext::MD_loop));
          own != originals.end())
        branch->setMetadata(LLVMContext::MD_loop, own->second);
    }
  }

private:
  Function &function;
  DenseMap<MDNode *, MDNode *> originals;
};

struct VectorizeMaskedLoops : PassInfoMixin<VectorizeMaskedLoops> {
  explicit VectorizeMaskedLoops(const TargetMachine &machine) : machine(machine) {}

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) const {
    auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
    SmallVector<Instruction *> accesses;
    SmallVector<Loop *> others;
    for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
      SmallVector<Instruction *> own = findMaskedAccesses(*loop, dominators);
      if (own.empty())
        others.push_back(loop);
      accesses.append(own);
    }
    if (accesses.empty())
      return PreservedAnalyses::all();
    for (Instruction *access : accesses)
      accessAsInteger(*access);
    if (lacksNarrowMasks(machine)) {
      HiddenLoops hidden(function, others);
      vectorizeWithMasks(function, analyses);
    }
    return PreservedAnalyses::none();
  }

private:
  /// Only the vectorizer's choices follow the borrowed features. What it writes suits any CPU.
  void vectorizeWithMasks(Function &function, FunctionAnalysisManager &analyses) const {
    AttributeList own = function.getAttributes();
    function.addFnAttr("target-features",
                       (machine.getTargetFeatureString() + ",+avx512bw,+avx512vl").str());
    function.addFnAttr("prefer-vector-width", "256");
    // No change to a function makes LLVM forget its target's costs.
    analyses.clear(function, function.getName());
    // It would interleave for twice the registers that there are.
    LoopVectorizePass(LoopVectorizeOptions().setInterleaveOnlyWhenForced(true))
        .run(function, analyses);
    function.setAttributes(own);
    analyses.clear(function, function.getName());
  }

  const TargetMachine &machine;
};

void expand(IntrinsicInst &access) {
  bool isLoad = access.getIntrinsicID() == Intrinsic::masked_load;
  unsigned at = isLoad ? 0 : 1;
  Value *memory = access.getArgOperand(at), *mask = access.getArgOperand(at + 1);
  // What is stored, or what a load gives in the other lanes.
  Value *vector = access.getArgOperand(isLoad ? 2 : 0);
  Type *type = vector->getType();

  IRBuilder<> builder(&access);
  Value *bits = emitLaneBits(builder, mask);
  Instruction *whole = nullptr, *partial = nullptr;
  SplitBlockAndInsertIfThenElse(
      builder.CreateICmpEQ(bits, Constant::getAllOnesValue(bits->getType())), &access, &whole,
      &partial);

  builder.SetInsertPoint(partial);
  Value *lanes = allocateLanes(*access.getFunction(), type);
  builder.CreateStore(vector, lanes);
  emitLaneLoop(builder, bits, [&](Value *lane) {
    Type *element = builder.getIntNTy(type->getScalarSizeInBits());
    Value *from = builder.CreateGEP(element, isLoad ? memory : lanes, lane);
    Value *to = builder.CreateGEP(element, isLoad ? lanes : memory, lane);
    builder.CreateAlignedStore(builder.CreateAlignedLoad(element, from, Align(1)), to, Align(1));
  });

  if (isLoad) {
    PHINode *result = IRBuilder<>(&access).CreatePHI(type, 2);
    result->addIncoming(builder.CreateLoad(type, lanes), partial->getParent());
    result->addIncoming(IRBuilder<>(whole).CreateAlignedLoad(type, memory, Align(1)),
                        whole->getParent());
    access.replaceAllUsesWith(result);
  } else {
    IRBuilder<>(whole).CreateAlignedStore(vector, memory, Align(1));
  }
  access.eraseFromParent();
}

bool needsExpansion(const IntrinsicInst &call) {
  bool isLoad = call.getIntrinsicID() == Intrinsic::masked_load;
  // For a constant mask, LLVM's own expansion has no branch.
  return (isLoad || call.getIntrinsicID() == Intrinsic::masked_store) &&
         isNarrow(call.getArgOperand(isLoad ? 2 : 0)->getType()) &&
         !isa<Constant>(call.getArgOperand(isLoad ? 1 : 2));
}

} // namespace

void vectorizeNarrowMaskedAccesses(PassBuilder &builder, const TargetMachine &machine) {
  builder.registerVectorizerStartEPCallback(
      [&machine](FunctionPassManager &passes, OptimizationLevel) {
        passes.addPass(VectorizeMaskedLoops(machine));
      });
}

void expandNarrowMaskedAccesses(Module &module, const TargetMachine &machine) {
  if (!lacksNarrowMasks(machine))
    return;
  SmallVector<IntrinsicInst *> accesses;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<IntrinsicInst>(&instruction); call && needsExpansion(*call))
        accesses.push_back(call);
  for (IntrinsicInst *access : accesses)
    expand(*access);
}

} // namespace tile
