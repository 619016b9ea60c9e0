#include "Instrument.h"

#include "AccessSites.h"
#include "DebugCalls.h"
#include "Hooks.h"
#include "InlinePTX.h"
#include "KernelAttributes.h"
#include "ModelCalls.h"
#include "Origins.h"
#include "WatchAccumulators.h"
#include "WatchLoops.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace tile::sim {

/// Accesses to any more are checked only against all of shared memory.
static constexpr size_t kMaxBuffers = 1 << 15;

static bool isKernel(const Function &function) {
  return function.getCallingConv() == CallingConv::PTX_Kernel && !function.isDeclaration();
}

static Error makeUnmodelled(const Instruction &instruction, const Twine &what) {
  return makeErrorAt(instruction, "the simulator has no model of " + what);
}

/// Inlines the functions that take or give pointers, so that each access sees where its address
/// comes from.
static Error inlinePointerFunctions(Module &module) {
  SmallVector<Function *> calleesFirst;
  CallGraph graph(module);
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    Function *function = component->front()->getFunction();
    if (!function || function->isDeclaration())
      continue;
    // A fiber's stack has a fixed size.
    if (component.hasCycle())
      return makeUnmodelled(function->front().front(), "recursion");
    calleesFirst.push_back(function);
  }
  for (Function *function : calleesFirst) {
    if (isKernel(*function) ||
        none_of(function->getFunctionType()->subtypes(), std::mem_fn(&Type::isPointerTy)))
      continue;
    for (User *user : make_early_inc_range(function->users()))
      if (auto *call = dyn_cast<CallInst>(user)) {
        InlineFunctionInfo info;
        InlineFunction(*call, info);
      }
    if (function->use_empty())
      function->deleteBody();
  }
  return Error::success();
}

/// The size of a variable of the thread or of the module.
static std::optional<uint64_t> getObjectBytes(const Value *object, const DataLayout &layout) {
  if (const auto *alloca = dyn_cast<AllocaInst>(object))
    return alloca->getAllocationSize(layout);
  if (const auto *global = dyn_cast<GlobalVariable>(object))
    return layout.getTypeAllocSize(global->getValueType());
  return std::nullopt;
}

static bool isShared(const Value *pointer) {
  return pointer->getType()->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
}

static bool isInCluster(const Value *pointer) {
  return pointer->getType()->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED_CLUSTER;
}

/// Every shared variable that is only declared is at the start of the dynamic shared memory.
static bool isDynamicShared(const Value *object) {
  const auto *global = dyn_cast<GlobalVariable>(object);
  return global && isShared(global) && global->isDeclaration();
}

namespace {

class Instrumenter {
public:
  Instrumenter(Module &module, Program &program)
      : module(module), program(program), builder(module.getContext()) {
    for (Function &kernel : make_filter_range(module, isKernel))
      origins.try_emplace(&kernel, kernel);
  }

  Error visit(Instruction &instruction);
  void addWatches();
  void eraseReplaced();
  void giveEachBlockItsSharedMemory();

private:
  uint32_t addSite(Instruction &instruction, Access access);
  CallInst *callHook(uint32_t site, StringRef hook, ArrayRef<Value *> operands, Type *result);
  CallInst *callHook(Instruction &before, StringRef hook, ArrayRef<Value *> operands,
                     Access access = {}, Type *result = nullptr);
  Error checkAccess(Instruction &instruction, Value *address, Access access);
  void checkSharedAccess(Instruction &instruction, Value *address, Access access);
  void checkGlobalAccess(Instruction &instruction, Value *address, Access access);
  void traceGlobalAccess(Instruction &instruction, ArrayRef<const Value *> addresses,
                         Access &access);
  Value *toGeneric(Value *pointer) {
    return builder.CreateAddrSpaceCast(pointer, builder.getPtrTy());
  }
  void checkDivision(Instruction &division);
  Error swapForModel(CallInst &call);
  void swapForFamily(CallInst &call, ModelCall model);
  void replaceResults(CallInst &call, ArrayRef<Value *> results);

  Module &module;
  Program &program;
  IRBuilder<> builder;
  DenseMap<const Function *, Origins> origins;
  /// Indices in the program's buffers and sites, by descriptions of them.
  StringMap<uint16_t> buffers;
  StringMap<uint32_t> ops;
  /// Where a function leaves a value of some type that it is about to store.
  DenseMap<std::pair<Function *, Type *>, Value *> slots;
  /// Each function's array of `Slot`.
  DenseMap<Function *, AllocaInst *> slotArrays;
  /// These have no more uses, but may be yet to visit.
  SmallVector<Instruction *> replaced;
};

} // namespace

uint32_t Instrumenter::addSite(Instruction &instruction, Access access) {
  SourceLocation location = SourceLocation::of(instruction);
  uint32_t op = program.sites.size();
  if (access.bytes > 0) {
    std::string key = formatv("{0} {1} {2} {3}", static_cast<int>(access.kind), access.name,
                              access.buffer ? *access.buffer : -1, location.str());
    op = ops.try_emplace(key, op).first->second;
  }
  program.sites.push_back({std::move(location), std::move(access), op});
  return program.sites.size() - 1;
}

CallInst *Instrumenter::callHook(uint32_t site, StringRef hook, ArrayRef<Value *> operands,
                                 Type *result) {
  SmallVector<Value *> arguments = {builder.getInt32(site)};
  append_range(arguments, operands);
  auto *type = FunctionType::get(result ? result : builder.getVoidTy(),
                                 map_to_vector(arguments, std::mem_fn(&Value::getType)), false);
  return builder.CreateCall(module.getOrInsertFunction(hook, type), arguments);
}

CallInst *Instrumenter::callHook(Instruction &before, StringRef hook, ArrayRef<Value *> operands,
                                 Access access, Type *result) {
  return callHook(addSite(before, std::move(access)), hook, operands, result);
}

void Instrumenter::checkSharedAccess(Instruction &instruction, Value *address, Access access) {
  if (std::optional<SharedBuffer> buffer = findSharedBuffer(instruction);
      buffer && program.buffers.size() < kMaxBuffers) {
    auto [entry, isNew] = buffers.try_emplace(buffer->str(), program.buffers.size());
    if (isNew)
      program.buffers.push_back(*buffer);
    access.buffer = entry->second;
  }
  Value *stored = ConstantPointerNull::get(builder.getPtrTy());
  if (access.kind == AccessKind::Store) {
    Value *value = cast<StoreInst>(instruction).getValueOperand();
    Function *function = instruction.getFunction();
    Value *&slot = slots[{function, value->getType()}];
    if (!slot)
      slot = IRBuilder<>(&function->front().front()).CreateAlloca(value->getType());
    builder.CreateStore(value, slot);
    stored = slot;
  }
  callHook(instruction, kCheckSharedAccess, {toGeneric(address), stored}, access);
}

void Instrumenter::traceGlobalAccess(Instruction &instruction, ArrayRef<const Value *> addresses,
                                     Access &access) {
  if (auto known = origins.find(instruction.getFunction()); known != origins.end())
    access.params = known->second.find(addresses);
  if (isWrite(access.kind) && access.params.empty())
    program.writtenParams.reset();
  if (isWrite(access.kind) && program.writtenParams)
    program.writtenParams->insert_range(access.params);
}

void Instrumenter::checkGlobalAccess(Instruction &instruction, Value *address, Access access) {
  traceGlobalAccess(instruction, address, access);
  callHook(instruction, kCheckGlobalAccess, toGeneric(address), access);

  auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  if (update && update->getOperation() == AtomicRMWInst::FAdd && update->getType()->isFloatTy()) {
    update->replaceAllUsesWith(callHook(*update, kAddFloatInGlobalMemory,
                                        {toGeneric(address), update->getValOperand()}, {},
                                        update->getType()));
    update->eraseFromParent();
  }
}

Error Instrumenter::checkAccess(Instruction &instruction, Value *address, Access access) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(address, objects, /*LI=*/nullptr, /*MaxLookup=*/0);
  const DataLayout &layout = module.getDataLayout();
  if (isInCluster(address) || any_of(objects, isInCluster))
    return makeUnmodelled(instruction, "a load or a store through a cluster's shared memory");
  if (isShared(address) || any_of(objects, isShared)) {
    if (!all_of(objects, isDynamicShared))
      return makeUnmodelled(instruction, "shared memory other than the dynamic one");
    checkSharedAccess(instruction, address, std::move(access));
    return Error::success();
  }
  if (none_of(objects, [&](const Value *object) { return getObjectBytes(object, layout); })) {
    checkGlobalAccess(instruction, address, std::move(access));
    return Error::success();
  }
  // Of several variables, it is checked against the one that it starts in, or else the first.
  Value *begin = nullptr, *size = nullptr;
  SmallVector<const Value *> others;
  auto startsIn = [&](Value *start, Value *extent) {
    return builder.CreateICmpULT(
        builder.CreatePtrDiff(builder.getInt8Ty(), toGeneric(address), start), extent);
  };
  for (const Value *object : objects) {
    std::optional<uint64_t> bytes = getObjectBytes(object, layout);
    if (!bytes) {
      others.push_back(object);
      continue;
    }
    Value *start = toGeneric(const_cast<Value *>(object)), *extent = builder.getInt64(*bytes);
    if (begin) {
      Value *isInside = startsIn(start, extent);
      start = builder.CreateSelect(isInside, start, begin);
      extent = builder.CreateSelect(isInside, extent, size);
    }
    begin = start;
    size = extent;
  }
  // LLVM makes one access of those that end the two arms of a branch.
  if (!others.empty()) {
    Instruction *inVariable = nullptr, *elsewhere = nullptr;
    SplitBlockAndInsertIfThenElse(startsIn(begin, size), instruction.getIterator(), &inVariable,
                                  &elsewhere);
    builder.SetInsertPoint(elsewhere);
    traceGlobalAccess(instruction, others, access);
    callHook(instruction, kCheckGlobalAccess, toGeneric(address), access);
    builder.SetInsertPoint(inVariable);
  }
  callHook(instruction, kCheckObjectAccess, {toGeneric(address), begin, size}, access);
  return Error::success();
}

void Instrumenter::addWatches() {
  auto call = [&](Instruction &origin, StringRef hook, ArrayRef<Value *> operands, Type *result) {
    ++program.waitSites;
    return callHook(origin, hook, operands, {}, result);
  };
  // Accumulators first, since to watch a loop is to use all that it carries.
  for (Function &function : module)
    watchAccumulators(function, builder, call);
  program.spins = program.observes && watchLoops(module, builder, call);
}

void Instrumenter::giveEachBlockItsSharedMemory() {
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (!isDynamicShared(&global))
      continue;
    convertUsersOfConstantsToInstructions(&global);
    DenseMap<Function *, Value *> starts;
    for (Use &use : make_early_inc_range(global.uses())) {
      auto *user = dyn_cast<Instruction>(use.getUser());
      if (!user)
        continue;
      Value *&start = starts[user->getFunction()];
      if (!start) {
        builder.SetInsertPointPastAllocas(user->getFunction());
        start = builder.CreateAddrSpaceCast(
            callHook(*user, kGetSharedMemory, {}, {}, builder.getPtrTy()), global.getType());
      }
      use.set(start);
    }
  }
}

/// A GPU gives some value for these, but the host would end the process.
void Instrumenter::checkDivision(Instruction &division) {
  Value *divisor = division.getOperand(1);
  Type *type = divisor->getType();
  Value *isUndefined = builder.CreateIsNull(divisor);
  if (division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem) {
    Value *isMinusOne = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
    Value *lowest = ConstantInt::get(type, APInt::getSignedMinValue(type->getScalarSizeInBits()));
    isUndefined = builder.CreateOr(
        isUndefined,
        builder.CreateAnd(isMinusOne, builder.CreateICmpEQ(division.getOperand(0), lowest)));
  }
  if (type->isVectorTy())
    isUndefined = builder.CreateOrReduce(isUndefined);
  callHook(division, kCheckDivision, builder.CreateZExt(isUndefined, builder.getInt32Ty()));
}

/// Avoids values of a structure's type where it can, since the host compiles those slowly.
void Instrumenter::replaceResults(CallInst &call, ArrayRef<Value *> results) {
  for (User *user : make_early_inc_range(call.users()))
    if (auto *part = dyn_cast<ExtractValueInst>(user)) {
      part->replaceAllUsesWith(results[part->getIndices().front()]);
      part->setOperand(0, PoisonValue::get(call.getType()));
      replaced.push_back(part);
    }
  if (!call.use_empty()) {
    Value *whole = results.front();
    if (call.getType()->isStructTy()) {
      whole = PoisonValue::get(call.getType());
      for (auto [index, result] : enumerate(results))
        whole = builder.CreateInsertValue(whole, result, index);
    }
    call.replaceAllUsesWith(whole);
  }
  call.eraseFromParent();
}

void Instrumenter::eraseReplaced() {
  for (Instruction *instruction : replaced)
    instruction->eraseFromParent();
}

void Instrumenter::swapForFamily(CallInst &call, ModelCall model) {
  program.isAsynchronous |= model.isAsynchronous;
  if (model.source)
    traceGlobalAccess(call, model.source, model.accesses.back());
  if (model.writtenMap) {
    auto known = origins.find(call.getFunction());
    auto params =
        known == origins.end() ? SmallVector<unsigned, 2>() : known->second.find(model.writtenMap);
    if (params.empty())
      program.writtenParams.reset();
    else
      program.kernels[call.getFunction()->getName()].writtenMaps.insert_range(params);
  }
  uint32_t site = program.sites.size();
  for (Access &access : model.accesses)
    addSite(call, std::move(access));

  AllocaInst *&array = slotArrays[call.getFunction()];
  if (!array)
    array = IRBuilder<>(&call.getFunction()->front().front())
                .CreateAlloca(builder.getInt64Ty(), builder.getInt64(kLeastSlots));
  if (cast<ConstantInt>(array->getArraySize())->getZExtValue() < model.operands.size())
    array->setOperand(0, builder.getInt64(model.operands.size()));
  auto getSlot = [&](size_t index) {
    return builder.CreateConstGEP1_64(builder.getInt64Ty(), array, index);
  };
  for (auto [index, operand] : enumerate(model.operands))
    builder.CreateStore(operand, getSlot(index));
  if (model.product) {
    callHook(site, model.hook, {builder.getInt32(program.products.size()), array}, nullptr);
    program.products.push_back(*model.product);
  } else {
    callHook(site, model.hook, array, nullptr);
  }
  SmallVector<Value *> results;
  Type *type = call.getType();
  if (!call.use_empty())
    for (Type *part : type->isStructTy() ? type->subtypes() : ArrayRef(type))
      results.push_back(builder.CreateLoad(part, getSlot(results.size())));
  replaceResults(call, results);
}

Error Instrumenter::swapForModel(CallInst &call) {
  if (std::optional<SmallVector<Value *>> pinned = findPinnedValues(call)) {
    replaceResults(call, *pinned);
    return Error::success();
  }
  if (std::optional<ModelCall> model = findModelCall(call)) {
    swapForFamily(call, std::move(*model));
    return Error::success();
  }
  Function *callee = call.getCalledFunction();
  if (!callee)
    return makeUnmodelled(call, "inline PTX");
  if (!callee->isDeclaration())
    return Error::success();
  if (std::optional<HookCall> debug = findDebugHook(call)) {
    program.prints |= debug->hook == kPrint;
    call.replaceAllUsesWith(callHook(call, debug->hook, debug->operands, {}, call.getType()));
    call.eraseFromParent();
    return Error::success();
  }
  StringRef name = callee->getName();
  std::string hook =
      (kModelPrefix + name.drop_while([](char c) { return c != '.'; }).substr(1)).str();
  if (callee->isIntrinsic() &&
      any_of(getHooks(), [&](const HostSymbol &symbol) { return symbol.name == hook; })) {
    auto widen = [&](Type *type) { return type->isIntegerTy(1) ? builder.getInt32Ty() : type; };
    SmallVector<Value *> operands;
    for (Value *operand : call.args())
      operands.push_back(builder.CreateZExt(operand, widen(operand->getType())));
    Value *result = callHook(call, hook, operands, {}, widen(call.getType()));
    call.replaceAllUsesWith(builder.CreateTrunc(result, call.getType()));
    call.eraseFromParent();
    return Error::success();
  }
  auto *intrinsic = dyn_cast<IntrinsicInst>(&call);
  bool runsOnHost = intrinsic && !callee->isTargetIntrinsic() &&
                    (intrinsic->doesNotAccessMemory() || intrinsic->isAssumeLikeIntrinsic());
  return runsOnHost ? Error::success() : makeUnmodelled(call, "'" + name + "'");
}

Error Instrumenter::visit(Instruction &instruction) {
  builder.SetInsertPoint(&instruction);
  if (std::optional<AccessSite> site = describeAccess(instruction))
    return checkAccess(instruction, site->address, site->access);
  if (auto *call = dyn_cast<CallInst>(&instruction)) {
    program.waitSites += call->isConvergent() || call->isInlineAsm() ? 1 : 0;
    return swapForModel(*call);
  }
  if (auto *fence = dyn_cast<FenceInst>(&instruction))
    callHook(*fence, kFence, {},
             {.acquires = isAcquireOrStronger(fence->getOrdering()),
              .releases = isReleaseOrStronger(fence->getOrdering())});
  if (auto *alloca = dyn_cast<AllocaInst>(&instruction)) {
    builder.SetInsertPoint(alloca->getNextNode());
    builder.CreateMemSet(alloca, builder.getInt8(kPoisonByte),
                         getObjectBytes(alloca, module.getDataLayout()).value_or(0), Align(1));
  }
  if (instruction.isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction))
    checkDivision(instruction);
  if (isa<UnreachableInst>(instruction))
    callHook(instruction, (kModelPrefix + "trap").str(), {});
  return Error::success();
}

std::string getEntryName(StringRef kernel) { return ("tile.sim.entry." + kernel).str(); }

static Error addEntry(Function &kernel) {
  IRBuilder<> builder(kernel.getContext());
  Type *pointer = builder.getPtrTy();
  Function *entry = Function::Create(FunctionType::get(builder.getVoidTy(), pointer, false),
                                     GlobalValue::ExternalLinkage, getEntryName(kernel.getName()),
                                     kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));
  SmallVector<Value *> arguments;
  for (Argument &argument : kernel.args()) {
    Value *slot = builder.CreateConstGEP1_32(pointer, entry->getArg(0), argument.getArgNo());
    Value *value = builder.CreateLoad(pointer, slot);
    if (!argument.hasByValAttr())
      value = builder.CreateAlignedLoad(argument.getType(), value, Align(1));
    else if (!argument.hasAttribute("nvvm.grid_constant"))
      return makeUnmodelled(kernel.front().front(), "a structure passed by value");
    // All threads read a constant of the grid, such as a tensor map, where it is.
    argument.removeAttr(Attribute::ByVal);
    arguments.push_back(value);
  }
  kernel.setCallingConv(CallingConv::C);
  kernel.setLinkage(GlobalValue::InternalLinkage);
  builder.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
  return Error::success();
}

/// A bound on the stack of a thread, as if all functions were active and each value had two slots.
static size_t estimateStackBytes(const Module &module) {
  size_t bytes = size_t{64} << 10; // For the hooks, and for a signal handler.
  const DataLayout &layout = module.getDataLayout();
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function)) {
      bytes += getObjectBytes(&instruction, layout).value_or(0);
      if (instruction.getType()->isSized())
        bytes += 2 * std::max<size_t>(layout.getTypeAllocSize(instruction.getType()), 16);
    }
  return bytes;
}

Expected<Program> instrument(Module &module) {
  if (Error error = inlinePointerFunctions(module))
    return error;
  Program program;
  SmallVector<Instruction *> original;
  SmallVector<Function *> kernels;
  for (Function &function : module) {
    append_range(original, make_pointer_range(instructions(function)));
    if (isKernel(function))
      kernels.push_back(&function);
    for (StringRef name : {"target-cpu", "target-features"})
      function.removeFnAttr(name);
  }
  findSynchronization(module, program);
  Instrumenter instrumenter(module, program);
  instrumenter.addWatches();
  for (Instruction *instruction : original)
    if (Error error = instrumenter.visit(*instruction))
      return error;
  instrumenter.eraseReplaced();
  instrumenter.giveEachBlockItsSharedMemory();
  for (Function *kernel : kernels) {
    if (Error error = readAttributes(*kernel, program.kernels[kernel->getName()]))
      return error;
    if (Error error = addEntry(*kernel))
      return error;
  }
  program.stackBytes = estimateStackBytes(module);
  return program;
}

} // namespace tile::sim
