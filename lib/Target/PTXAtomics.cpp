// LLVM 22 prints every `atomicrmw` as relaxed and of the device's scope, and never as `red`. It
// gets loads and `cmpxchg` right, but makes one of 16 bits touch the two bytes beside it.

#include "PTXAtomics.h"

#include "AtomicLoops.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

namespace tile {

/// The PTX version that brought `atom.cas.b16` and `atom.add.noftz.f16`.
constexpr int kFirstVersionWith16Bits = 63;

/// The operation and type of the one instruction for an update. Empty if there is none.
static std::string getOperation(const AtomicRMWInst &update, const Architecture &arch) {
  Type *type = update.getType();
  unsigned width = type->getScalarSizeInBits();
  auto sized = [&](StringRef name) { return width < 32 ? "" : (name + Twine(width)).str(); };
  switch (update.getOperation()) {
  case AtomicRMWInst::Xchg:
    return sized("exch.b");
  case AtomicRMWInst::Add:
    return sized("add.u");
  case AtomicRMWInst::And:
    return sized("and.b");
  case AtomicRMWInst::Or:
    return sized("or.b");
  case AtomicRMWInst::Xor:
    return sized("xor.b");
  case AtomicRMWInst::Max:
    return sized("max.s");
  case AtomicRMWInst::Min:
    return sized("min.s");
  case AtomicRMWInst::UMax:
    return sized("max.u");
  case AtomicRMWInst::UMin:
    return sized("min.u");
  case AtomicRMWInst::FAdd:
    if (type->isHalfTy() && arch.ptxVersion >= kFirstVersionWith16Bits)
      return "add.noftz.f16";
    return type->isBFloatTy() && arch.computeCapability >= 90 ? "add.noftz.bf16" : sized("add.f");
  default:
    return "";
  }
}

/// Such as `.acquire.gpu.global`. A sequentially consistent access also needs a fence before it.
static std::string getQualifiers(LLVMContext &context, AtomicOrdering ordering, SyncScope::ID scope,
                                 unsigned space) {
  bool acquires = isAcquireOrStronger(ordering), releases = isReleaseOrStronger(ordering);
  std::string text =
      acquires ? (releases ? ".acq_rel" : ".acquire") : (releases ? ".release" : ".relaxed");
  StringRef name = context.getSyncScopeName(scope).value_or("");
  text += name == "block" ? ".cta" : name == "device" ? ".gpu" : ".sys";
  if (space != NVPTXAS::ADDRESS_SPACE_GENERIC)
    text += space == NVPTXAS::ADDRESS_SPACE_SHARED ? ".shared" : ".global";
  return text;
}

/// Emits `atom` or `red` on the bits of `values`, and returns the old bits of the former.
static Value *emitInstruction(IRBuilder<> &builder, bool returnsOld, StringRef operation,
                              AtomicOrdering ordering, SyncScope::ID scope, Value *pointer,
                              ArrayRef<Value *> values) {
  if (ordering == AtomicOrdering::SequentiallyConsistent)
    builder.CreateFence(ordering, scope);
  const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
  uint64_t width = layout.getTypeSizeInBits(values.front()->getType());
  Type *bits = builder.getIntNTy(width);
  std::string kind = width == 16 ? "h" : width == 32 ? "r" : "l";

  std::string text = (returnsOld ? "atom" : "red") +
                     getQualifiers(builder.getContext(), ordering, scope,
                                   pointer->getType()->getPointerAddressSpace()) +
                     "." + operation.str() + (returnsOld ? " $0, [$1]" : " [$0]");
  std::string constraints = returnsOld ? "=" + kind + ",l" : "l";
  SmallVector<Value *> operands = {pointer};
  SmallVector<Type *> types = {pointer->getType()};
  for (Value *value : values) {
    text += ", $" + std::to_string(operands.size() + (returnsOld ? 1 : 0));
    constraints += "," + kind;
    operands.push_back(builder.CreateBitOrPointerCast(value, bits));
    types.push_back(bits);
  }
  auto *type = FunctionType::get(returnsOld ? bits : builder.getVoidTy(), types, false);
  return builder.CreateCall(
      InlineAsm::get(type, text + ";", constraints + ",~{memory}", /*hasSideEffects=*/true),
      operands);
}

static Value *emitUpdate(AtomicRMWInst &update, StringRef operation) {
  IRBuilder<> builder(&update);
  // `red` neither acquires nor exchanges.
  bool returnsOld = !update.use_empty() || isAcquireOrStronger(update.getOrdering()) ||
                    update.getOperation() == AtomicRMWInst::Xchg;
  Value *old =
      emitInstruction(builder, returnsOld, operation, update.getOrdering(), update.getSyncScopeID(),
                      update.getPointerOperand(), update.getValOperand());
  return returnsOld ? builder.CreateBitOrPointerCast(old, update.getType())
                    : PoisonValue::get(update.getType());
}

static Value *emitNarrowSwap(AtomicCmpXchgInst &swap) {
  IRBuilder<> builder(&swap);
  Value *old = emitInstruction(builder, /*returnsOld=*/true, "cas.b16", swap.getMergedOrdering(),
                               swap.getSyncScopeID(), swap.getPointerOperand(),
                               {swap.getCompareOperand(), swap.getNewValOperand()});
  Value *pair = builder.CreateInsertValue(PoisonValue::get(swap.getType()), old, 0);
  return builder.CreateInsertValue(pair, builder.CreateICmpEQ(old, swap.getCompareOperand()), 1);
}

void spellOutAtomics(Module &module, const Architecture &arch) {
  for (Function &function : module) {
    replaceEach<AtomicRMWInst>(function, [&](AtomicRMWInst &update) {
      std::string operation = getOperation(update, arch);
      return operation.empty() ? emitSwapLoop(update) : emitUpdate(update, operation);
    });
    replaceEach<AtomicCmpXchgInst>(function, [&](AtomicCmpXchgInst &swap) {
      bool isNarrow = swap.getCompareOperand()->getType()->isIntegerTy(16);
      return isNarrow && arch.ptxVersion >= kFirstVersionWith16Bits ? emitNarrowSwap(swap)
                                                                    : nullptr;
    });
  }
}

} // namespace tile
