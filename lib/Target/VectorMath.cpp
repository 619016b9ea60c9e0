#include "VectorMath.h"

#include "LaneLoop.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/VFABIDemangler.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace tile {
namespace {

/// A vector form is named by its cold function, this, and its number of lanes.
constexpr StringLiteral kFormInfix = ".lanes.";
constexpr unsigned kMostLanes = 64;

bool isRare(const Function &function) {
  Type *type = function.getReturnType();
  return function.hasFnAttribute(Attribute::Cold) && function.hasLocalLinkage() &&
         function.doesNotAccessMemory() && type->isFloatingPointTy() &&
         function.getFunctionType() == FunctionType::get(type, type, /*isVarArg=*/false);
}

void declareVectorForms(Function &cold) {
  Module &module = *cold.getParent();
  SmallVector<GlobalValue *> kept = {&cold};
  SmallVector<std::string> mappings;
  for (unsigned lanes = 2; lanes <= kMostLanes; lanes *= 2) {
    auto *vector = FixedVectorType::get(cold.getReturnType(), lanes);
    Type *mask = FixedVectorType::get(Type::getInt1Ty(module.getContext()), lanes);
    Function *form = Function::Create(FunctionType::get(vector, {vector, mask}, false),
                                      Function::ExternalLinkage,
                                      cold.getName() + kFormInfix + Twine(lanes), module);
    form->setDoesNotAccessMemory();
    form->setDoesNotThrow();
    form->setWillReturn();
    kept.push_back(form);
    mappings.push_back(formatv("_ZGV_LLVM_M{0}v_{1}({2})", lanes, cold.getName(), form->getName()));
  }
  cold.addFnAttr(VFABI::MappingsAttrName, join(mappings, ","));
  // Otherwise they are gone before the vectorizer, and the cold function right after it.
  appendToCompilerUsed(module, kept);
}

void expand(CallInst &call, Function &cold) {
  BasicBlock *before = call.getParent();
  IRBuilder<> builder(&call);
  Value *bits = emitLaneBits(builder, call.getArgOperand(1));
  builder.SetInsertPoint(
      SplitBlockAndInsertIfThen(builder.CreateIsNotNull(bits), &call, /*Unreachable=*/false,
                                MDBuilder(call.getContext()).createUnlikelyBranchWeights()));
  Value *lanes = allocateLanes(*call.getFunction(), call.getType());
  builder.CreateStore(call.getArgOperand(0), lanes);
  emitLaneLoop(builder, bits, [&](Value *lane) {
    Value *element = builder.CreateGEP(cold.getReturnType(), lanes, lane);
    Value *argument = builder.CreateLoad(cold.getReturnType(), element);
    builder.CreateStore(builder.CreateCall(&cold, argument), element);
  });
  LoadInst *computed = builder.CreateLoad(call.getType(), lanes);

  PHINode *result = IRBuilder<>(&call).CreatePHI(call.getType(), 2);
  result->addIncoming(PoisonValue::get(call.getType()), before);
  result->addIncoming(computed, computed->getParent());
  call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

} // namespace

bool isWorthInlining(const Function &function, unsigned calls) {
  constexpr uint64_t kMostInstructions = 4000;
  return uint64_t{calls} * function.getInstructionCount() <= kMostInstructions;
}

void exposeToVectorizer(Function &function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  if (backEdges.empty() && !function.hasFnAttribute(Attribute::NoInline) &&
      isWorthInlining(function, function.getNumUses()))
    function.addFnAttr(Attribute::AlwaysInline);
}

void declareRareCalls(Module &module) {
  for (Function &function : module)
    if (isRare(function))
      declareVectorForms(function);
}

void expandRareCalls(Module &module) {
  auto hasForms = [](const Function &function) {
    return function.hasFnAttribute(VFABI::MappingsAttrName);
  };
  auto colds = to_vector(make_pointer_range(make_filter_range(module, hasForms)));
  if (colds.empty())
    return;
  removeFromUsedLists(module, [](Constant *kept) { return isa<Function>(kept); });
  for (Function *cold : colds) {
    for (unsigned lanes = 2; lanes <= kMostLanes; lanes *= 2) {
      Function *form = module.getFunction((cold->getName() + kFormInfix + Twine(lanes)).str());
      form->removeDeadConstantUsers();
      for (User *call : make_early_inc_range(form->users()))
        expand(*cast<CallInst>(call), *cold);
      form->eraseFromParent();
    }
    cold->removeFnAttr(VFABI::MappingsAttrName);
    cold->removeDeadConstantUsers();
    if (cold->use_empty())
      cold->eraseFromParent();
  }
}

} // namespace tile
