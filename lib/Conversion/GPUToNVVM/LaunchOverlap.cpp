#include "LaunchOverlap.h"

#include "Prefetch.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {
namespace {

using NVVM::GridDepActionKind;

/// Each prefetch is one more request to L2, which is pure cost once the earlier kernel has ended.
constexpr size_t kMaxPrefetches = 8;
/// About how many blocks a GPU holds at once. No later one can start before the earlier kernel
/// ends.
constexpr int32_t kEarlyBlocks = 1024;
/// A longer grid gains next to nothing from overlap, and can lose: blocks that release the next
/// kernel start more slowly, and many may prefetch one broadcast row.
constexpr int32_t kShortGridBlocks = 8 * kEarlyBlocks;

bool isControl(Operation *op, GridDepActionKind kind) {
  auto control = dyn_cast<NVVM::GriddepcontrolOp>(op);
  return control && control.getKind() == kind;
}

/// Whether `op` is a part of making a pipeline's signals ready.
bool preparesSignals(Operation *op) {
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return branch.getElseRegion().empty() &&
           !branch.getThenRegion().getOps<NVVM::MBarrierInitOp>().empty() &&
           llvm::all_of(branch.getThenRegion().getOps(), [](Operation &inner) {
             return preparesSignals(&inner) || isMemoryEffectFree(&inner);
           });
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin() == "llvm.nvvm.prefetch.tensormap";
  return isa<NVVM::MBarrierInitOp, NVVM::FenceMbarrierInitOp, NVVM::ClusterArriveRelaxedOp,
             NVVM::ClusterWaitOp>(op);
}

/// Whether `op`, with all that it holds, may run while the earlier kernel does.
bool mayRunEarly(Operation *op) {
  if (isa<NVVM::PrefetchOp, memref::PrefetchOp, memref::AllocaOp, LLVM::AllocaOp, LLVM::AssumeOp>(
          op) ||
      isControl(op, GridDepActionKind::launch_dependents) || preparesSignals(op))
    return true;
  // Inline PTX can read memory and not say so.
  auto stopAtPTX = [](Operation *nested) {
    return isa<LLVM::InlineAsmOp, NVVM::InlinePtxOp>(nested) ? WalkResult::interrupt()
                                                             : WalkResult::advance();
  };
  return isMemoryEffectFree(op) && !op->walk(stopAtPTX).wasInterrupted();
}

/// The first op that must follow the wait, or else the terminator.
Operation *findFirstEffect(Block &block) {
  return &*llvm::find_if(block,
                         [&](Operation &op) { return &op == &block.back() || !mayRunEarly(&op); });
}

bool waitsOnEveryPath(Block &entry) {
  SetVector<Block *> reached;
  reached.insert(&entry);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *first = findFirstEffect(*reached[next]);
    if (isControl(first, GridDepActionKind::wait))
      continue;
    if (!first->hasSuccessors() || !mayRunEarly(first))
      return false;
    reached.insert(first->successor_begin(), first->successor_end());
  }
  return true;
}

/// The global loads, in the run of loads from `first`, whose addresses depend on none of the run.
SmallVector<Operation *> findPrefetchableLoads(Operation *first) {
  SmallVector<Operation *> loads;
  DenseSet<Operation *> late;
  for (Operation *op = first; op && loads.size() < kMaxPrefetches; op = op->getNextNode()) {
    bool isLoad = isPlainLoad(op);
    if (!isLoad && !mayRunEarly(op))
      break;
    bool isLate = op->getNumRegions() > 0 || llvm::any_of(op->getOperands(), [&](Value operand) {
                    return late.contains(operand.getDefiningOp());
                  });
    if (!isLate && isGlobalLoad(op))
      loads.push_back(op);
    if (isLoad || isLate)
      late.insert(op);
  }
  return loads;
}

/// Whether to wait in each arm of `op`, and not before it. A predicated load, whose other arm only
/// yields, is left whole so that it stays one instruction.
bool hasPrefetchableArm(Operation *op) {
  auto branch = dyn_cast<scf::IfOp>(op);
  if (!branch)
    return false;
  if (branch.getNumResults() > 0 && llvm::any_of(op->getRegions(), [](Region &arm) {
        return llvm::hasSingleElement(arm.front());
      }))
    return false;
  return llvm::any_of(op->getRegions(), [](Region &arm) {
    if (arm.empty())
      return false;
    Operation *first = findFirstEffect(arm.front());
    return hasPrefetchableArm(first) || !findPrefetchableLoads(first).empty();
  });
}

/// Moves what computes the addresses of `loads` from behind `wait` to before it.
void hoistAddresses(ArrayRef<Operation *> loads, Operation *wait) {
  SetVector<Operation *> needed(loads.begin(), loads.end());
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && source->getBlock() == wait->getBlock() && wait->isBeforeInBlock(source))
        needed.insert(source);
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(std::next(wait->getIterator()), wait->getBlock()->end())))
    if (needed.contains(&op) && !isPlainLoad(&op))
      op.moveBefore(wait);
}

Value buildIsAtMost(ImplicitLocOpBuilder &builder, Value value, int64_t bound) {
  return LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ule, value,
                              LLVM::ConstantOp::create(builder, value.getType(), bound));
}

/// Whether this is a short grid of one axis, as `auto` makes them.
Value buildIsShortGrid(ImplicitLocOpBuilder &builder) {
  Type number = builder.getI32Type();
  Value x = NVVM::GridDimXOp::create(builder, number);
  Value y = NVVM::GridDimYOp::create(builder, number);
  Value outer = LLVM::OrOp::create(builder, y, NVVM::GridDimZOp::create(builder, number));
  Value isFlat = buildIsAtMost(builder, outer, 1);
  return LLVM::AndOp::create(builder, buildIsAtMost(builder, x, kShortGridBlocks), isFlat);
}

Value buildIsEarlyBlock(ImplicitLocOpBuilder &builder) {
  Value block = NVVM::BlockIdXOp::create(builder, builder.getI32Type());
  Value isEarly = buildIsAtMost(builder, block, kEarlyBlocks - 1);
  return LLVM::AndOp::create(builder, isEarly, buildIsShortGrid(builder));
}

void placeWait(Block &block) {
  Operation *first = findFirstEffect(block);
  ImplicitLocOpBuilder builder(first->getLoc(), first);
  if (isControl(first, GridDepActionKind::wait))
    return;
  if (hasPrefetchableArm(first)) {
    for (Region &arm : first->getRegions()) {
      scf::IfOp::ensureTerminator(arm, builder, first->getLoc());
      placeWait(arm.front());
    }
    return;
  }

  SmallVector<Operation *> loads = findPrefetchableLoads(first);
  auto wait = NVVM::GriddepcontrolOp::create(builder, first->getLoc(), GridDepActionKind::wait);
  if (loads.empty())
    return;
  hoistAddresses(loads, wait);
  builder.setInsertionPoint(wait);
  builder.setInsertionPointToStart(
      scf::IfOp::create(builder, buildIsEarlyBlock(builder)).thenBlock());
  for (Operation *load : loads)
    buildPrefetch(builder, load, load->getOperands());
}

} // namespace

void waitForEarlierKernel(FunctionOpInterface kernel) {
  if (!waitsOnEveryPath(kernel.front()))
    placeWait(kernel.front());
}

bool needsEvenSpread(FunctionOpInterface kernel) {
  // Its threads make every first operand, so arithmetic bounds it, and not memory.
  SmallVector<StartGemmOp> products;
  kernel.walk([&](StartGemmOp product) { products.push_back(product); });
  auto blocks = kernel->getAttrOfType<IntegerAttr>(NVVM::NVVMDialect::getMinctasmAttrName());
  return blocks && blocks.getInt() > 1 && !products.empty() &&
         llvm::all_of(products, [](StartGemmOp product) {
           return product.getA()[0].getType().isInteger(32);
         });
}

void releaseLaterKernel(FunctionOpInterface kernel) {
  WalkResult walked = kernel.walk([](Operation *op) {
    return isControl(op, GridDepActionKind::launch_dependents) ? WalkResult::interrupt()
                                                               : WalkResult::advance();
  });
  if (walked.wasInterrupted())
    return;

  // Allocas must stay in the entry block.
  Block &entry = kernel.front();
  Operation *start = &entry.front();
  for (auto slot : entry.getOps<LLVM::AllocaOp>())
    start = slot->getNextNode();
  ImplicitLocOpBuilder builder(start->getLoc(), start);
  Value isShort = buildIsShortGrid(builder);
  Block *rest = entry.splitBlock(start);
  Block *release = builder.createBlock(rest);
  NVVM::GriddepcontrolOp::create(builder, GridDepActionKind::launch_dependents);
  LLVM::BrOp::create(builder, rest);
  builder.setInsertionPointToEnd(&entry);
  LLVM::CondBrOp::create(builder, isShort, release, rest);
}

void removeLaunchOverlap(FunctionOpInterface kernel) {
  kernel.walk([](NVVM::GriddepcontrolOp control) { control.erase(); });
}

} // namespace mlir::tilec
