#include "ModelCalls.h"

#include "Hooks.h"
#include "InlinePTX.h"
#include "llvm/IR/Constants.h"

using namespace llvm;

namespace tile::sim {

using enum AccessKind;

static Value *getWord(const CallInst &call, uint64_t value) {
  return ConstantInt::get(Type::getInt32Ty(call.getContext()), value);
}

static Access describe(AccessKind kind, StringRef name, uint64_t bytes, uint64_t alignment,
                       bool isInAsyncProxy = false) {
  return {.kind = kind,
          .name = name,
          .bytes = bytes,
          .alignment = alignment,
          .reads = kind != Store,
          .isInAsyncProxy = isInAsyncProxy};
}

/// Whether there is one is for the model to say, so it does not count as reading memory.
static Access describeMBarrier(AccessKind kind, StringRef name) {
  return {.kind = kind, .name = name, .bytes = 8, .alignment = 8};
}

// Each takes what is left of the intrinsic's name.

/// As in "4.trans.b16.p3".
static ModelCall findMatrices(CallInst &call, StringRef form, bool isLoad) {
  ModelCall model = {isLoad ? kLoadMatrices : kStoreMatrices,
                     {call.getArgOperand(0), getWord(call, form.contains(".trans") ? 1 : 0),
                      getWord(call, form.front() - '0')},
                     {describe(isLoad ? Load : Store, isLoad ? "ldmatrix" : "stmatrix", 16, 16)}};
  append_range(model.operands, drop_begin(call.args()));
  return model;
}

/// As in "16.s".
static std::optional<ModelCall> findCopy(CallInst &call, StringRef form) {
  uint64_t bytes = 0;
  if (form.consumeInteger(10, bytes))
    return std::nullopt;
  Value *source = call.getArgOperand(1);
  return ModelCall{
      kCopyAsync,
      {call.getArgOperand(0), source,
       call.arg_size() > 2 ? call.getArgOperand(2) : getWord(call, bytes)},
      {describe(Store, "cp.async", bytes, bytes), describe(Load, "cp.async", bytes, bytes)},
      /*isAsynchronous=*/true,
      source};
}

/// As in "g2s.tile.2d". The sizes of the accesses are in the tensor map.
static std::optional<ModelCall> findBoxCopy(CallInst &call, StringRef form) {
  constexpr uint64_t kBoxAlignment = 128;
  bool isLoad = form.consume_front("g2s."), adds = form.consume_front("reduce.add.");
  unsigned rank = 0;
  bool hasTap = isLoad && form.consume_front("im2col.");
  if ((!isLoad && !adds && !form.consume_front("s2g.")) ||
      (!hasTap && !form.consume_front("tile.")) || form.consumeInteger(10, rank) ||
      (hasTap && rank != 4))
    return std::nullopt;
  StringRef name = isLoad ? "TMA load" : adds ? "TMA addition" : "TMA store";
  unsigned firstCoordinate = isLoad ? 3 : 2, past = firstCoordinate + rank + (hasTap ? 2 : 0);
  Value *map = call.getArgOperand(firstCoordinate - 1);
  auto write = adds ? AtomicWrite : Store;
  ModelCall model = {isLoad ? kLoadBox : kStoreBox,
                     {call.getArgOperand(0), map},
                     {describe(isLoad ? Store : Load, name, 1, kBoxAlignment, true),
                      describe(isLoad ? Load : write, name, 1, 1, true)},
                     /*isAsynchronous=*/true};
  if (isLoad) {
    model.operands.append(
        {call.getArgOperand(1), call.getArgOperand(past + 2), call.getArgOperand(past)});
    model.accesses.push_back(describeMBarrier(AtomicWrite, name));
  } else {
    model.writtenMap = map;
  }
  model.operands.push_back(getWord(call, past - firstCoordinate));
  model.operands.append(call.arg_begin() + firstCoordinate, call.arg_begin() + past);
  return model;
}

/// As in "arrive.expect.tx.scope.cta.space.cta". The state that an arrival returns has no model.
static std::optional<ModelCall> findMBarrierOp(CallInst &call, StringRef form) {
  auto make = [&](StringRef hook, AccessKind kind, StringRef name, ArrayRef<Value *> operands) {
    ModelCall model = {
        hook, {call.getArgOperand(0)}, {describeMBarrier(kind, name)}, /*isAsynchronous=*/true};
    append_range(model.operands, operands);
    return model;
  };
  Value *zero = getWord(call, 0), *one = getWord(call, 1);
  Value *operand = call.arg_size() > 1 ? call.getArgOperand(1) : one;
  if (form == "init.shared")
    return make(kInitMBarrier, Store, "mbarrier.init", operand);
  if (form == "inval.shared")
    return make(kInvalidateMBarrier, Store, "mbarrier.inval", {});
  if (form.starts_with("try.wait.parity.scope."))
    return make(kWaitAtMBarrier, AtomicLoad, "mbarrier wait", operand);
  if (!call.use_empty())
    return std::nullopt;
  if (form == "arrive.shared" || form.starts_with("arrive.scope."))
    return make(kArriveAtMBarrier, AtomicWrite, "mbarrier arrival", {operand, zero});
  if (form.starts_with("arrive.expect.tx.scope."))
    return make(kArriveAtMBarrier, AtomicWrite, "mbarrier arrival", {one, operand});
  if (form.starts_with("expect.tx.scope."))
    return make(kArriveAtMBarrier, AtomicWrite, "mbarrier.expect_tx", {zero, operand});
  return std::nullopt;
}

std::optional<ModelCall> findModelCall(CallInst &call) {
  if (std::optional<InlineProduct> found = findProduct(call)) {
    bool isAsync = found->isOnWarpgroup;
    return ModelCall{.hook = isAsync ? kMultiplyOnWarpgroup : kMultiplyOnWarp,
                     .operands = std::move(found->operands),
                     .accesses = {isAsync ? describe(Load, "wgmma", 16, 16, true) : Access()},
                     .isAsynchronous = isAsync,
                     .product = found->product};
  }
  const Function *callee = call.getCalledFunction();
  if (!callee || callee->getIntrinsicID() == Intrinsic::not_intrinsic)
    return std::nullopt;
  StringRef name = callee->getName();
  if (name.consume_front("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x"))
    return findMatrices(call, name, /*isLoad=*/true);
  if (name.consume_front("llvm.nvvm.stmatrix.sync.aligned.m8n8.x"))
    return findMatrices(call, name, /*isLoad=*/false);
  if (name.consume_front("llvm.nvvm.cp.async.ca.shared.global.") ||
      name.consume_front("llvm.nvvm.cp.async.cg.shared.global."))
    return findCopy(call, name);
  if (name.consume_front("llvm.nvvm.cp.async.bulk.tensor."))
    return findBoxCopy(call, name);
  if (name.consume_front("llvm.nvvm.mbarrier."))
    return findMBarrierOp(call, name);
  return std::nullopt;
}

} // namespace tile::sim
