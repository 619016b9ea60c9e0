#include "AccessSites.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

namespace tile::sim {

std::optional<AccessSite> describeAccess(Instruction &instruction) {
  using enum AccessKind;
  auto describe = [](auto *op, AccessKind kind, StringRef name, bool reads, AtomicOrdering order) {
    uint64_t bytes = op->getDataLayout().getTypeStoreSize(op->getAccessType());
    return AccessSite{op->getPointerOperand(),
                      {kind, name, bytes, op->getAlign().value(), reads, isAcquireOrStronger(order),
                       isReleaseOrStronger(order)}};
  };
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return describe(load, load->isSimple() ? Load : AtomicLoad,
                    load->isAtomic() ? "atomic load" : "load", true, load->getOrdering());
  if (auto *store = dyn_cast<StoreInst>(&instruction))
    return describe(store, store->isSimple() ? Store : AtomicWrite,
                    store->isAtomic() ? "atomic store" : "store", false, store->getOrdering());
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
    bool isStore = update->getOperation() == AtomicRMWInst::Xchg && update->use_empty();
    return describe(update, AtomicWrite, "atomic update", !isStore, update->getOrdering());
  }
  if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return describe(swap, AtomicWrite, "atomic update", true, swap->getMergedOrdering());
  return std::nullopt;
}

std::optional<SharedBuffer> findSharedBuffer(const Instruction &access) {
  // An access that LLVM has merged from several has all their scopes.
  const MDNode *scopes = access.getMetadata(LLVMContext::MD_alias_scope);
  if (!scopes || scopes->getNumOperands() != 1)
    return std::nullopt;
  for (const MDOperand &part : cast<MDNode>(scopes->getOperand(0))->operands())
    if (const auto *name = dyn_cast<MDString>(part))
      return SharedBuffer::parse(name->getString());
  return std::nullopt;
}

bool isPoll(Instruction &instruction) {
  std::optional<AccessSite> site = describeAccess(instruction);
  return site && isAtomic(site->access.kind) && !instruction.use_empty();
}

namespace {
enum class Reach : uint8_t { Nothing, Block, Grid };
} // namespace

/// The threads that an instruction may acquire from.
static Reach getAcquireReach(Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction)) {
    if (is_contained({Intrinsic::nvvm_membar_gl, Intrinsic::nvvm_membar_sys},
                     call->getIntrinsicID()))
      return Reach::Grid;
    return call->getIntrinsicID() == Intrinsic::nvvm_membar_cta ? Reach::Block : Reach::Nothing;
  }
  std::optional<AccessSite> site = describeAccess(instruction);
  const auto *fence = dyn_cast<FenceInst>(&instruction);
  if (!(fence && isAcquireOrStronger(fence->getOrdering())) &&
      !(site && site->access.acquires && isPoll(instruction)))
    return Reach::Nothing;
  bool isShared =
      site && site->address->getType()->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
  SyncScope::ID block = instruction.getContext().getOrInsertSyncScopeID("block");
  return isShared || getAtomicSyncScopeID(&instruction) == block ? Reach::Block : Reach::Grid;
}

void findSynchronization(Module &module, Program &program) {
  Reach reach = Reach::Nothing;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      program.observes |= isPoll(instruction);
      reach = std::max(reach, getAcquireReach(instruction));
    }
  program.ordersThreads = program.observes && reach >= Reach::Block;
  program.ordersBlocks = program.observes && reach == Reach::Grid;
}

} // namespace tile::sim
