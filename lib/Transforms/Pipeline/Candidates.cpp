// Finds the copies of a loop that may run ahead without changing any result.

#include "Pipeline.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Analysis/Fragments.h"

#include "mlir/IR/Remarks.h"
#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tilec {

/// `IndexBuilder::recompute` goes no deeper than about this.
constexpr size_t kMaxArithmetic = 120;

bool isArithmeticOn(Value value, function_ref<bool(Value)> isGiven) {
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    if (isGiven(needed[next]))
      continue;
    Operation *op = needed[next].getDefiningOp();
    if (!op || op->getNumRegions() != 0 || next > kMaxArithmetic ||
        !(isMemoryEffectFree(op) || readsConstant(op)))
      return false;
    needed.insert_range(op->getOperands());
  }
  return true;
}

std::optional<Access> findCopiedLoad(Value stored) {
  while (auto guard = stored.getDefiningOp<GuardOp>()) {
    unsigned number = cast<OpResult>(stored).getResultNumber();
    Value fill = guard.getFills()[number];
    stored = guard.getBody()->getTerminator()->getOperand(number);
    if (!isZeroBits(fill) || isDefinedOutside(stored, guard))
      return std::nullopt;
  }
  std::optional<Access> load =
      stored.getDefiningOp() ? Access::of(stored.getDefiningOp()) : std::nullopt;
  return load && !load->isStore() && !load->getBuffer() ? load : std::nullopt;
}

/// The shared buffer that a loop writes, if it also reads global memory.
static AllocOp findFilledBuffer(ParallelOp loop) {
  AllocOp filled;
  bool readsGlobal = false;
  for (const Access &access : collectAccesses(loop)) {
    readsGlobal |= !access.getBuffer() && !access.isStore();
    if (access.isStore() && access.getBuffer() && access.isVisible())
      filled = access.getBuffer();
  }
  return readsGlobal ? filled : nullptr;
}

/// Makes a guard of each `if` that only chooses between a load and zero, as a kernel's own padding
/// does.
static void guardPaddedLoads(ParallelOp loop) {
  loop.walk([](scf::IfOp branch) {
    if (branch.getNumResults() != 1 || !llvm::hasSingleElement(*branch.elseBlock()))
      return;
    Value loaded = branch.thenYield().getOperand(0), fill = branch.elseYield().getOperand(0);
    if (!findCopiedLoad(loaded) || isDefinedOutside(loaded, branch) || !isZeroBits(fill))
      return;
    IndexBuilder builder(branch);
    auto guard =
        GuardOp::create(builder, branch.getCondition(), fill, [&] { return SmallVector{loaded}; });
    moveBody(branch.thenBlock(), guard.getBody());
    branch->replaceAllUsesWith(guard);
    branch.erase();
  });
}

static bool isKnownAhead(ParallelOp loop, const Pipeline &pipeline) {
  scf::ForOp serial = pipeline.serial;
  auto isInvariant = [&](Value value) { return isDefinedOutside(value, serial); };
  auto isKnown = [&](Value value) {
    if (isInvariant(value) || value == serial.getInductionVar())
      return true;
    std::optional<Induction> induction = matchInduction(value);
    return induction && induction->loop == serial && isArithmeticOn(induction->step, isInvariant);
  };
  SetVector<Value> used(loop->operand_begin(), loop->operand_end());
  getUsedValuesDefinedAbove(loop.getRegion(), used);
  if (scf::IfOp branch = pipeline.branch)
    used.insert(branch.getCondition());
  return llvm::all_of(used, [&](Value value) {
    return isa<MemRefType>(value.getType()) || isArithmeticOn(value, isKnown);
  });
}

/// Why the buffer is more than a copy that the rest of the block with its loop reads.
static StringRef findOtherUse(StagedCopy copy) {
  SmallVector<Access> accesses = collectAccesses(copy.loop);
  WalkResult walked = copy.loop.getRegion().walk([](Operation *op) {
    return WalkResult(success(Access::of(op) || isa<GuardOp>(op) ||
                              (op->getNumRegions() == 0 && isMemoryEffectFree(op))));
  });
  if (walked.wasInterrupted() || accesses.size() != 2 || !isa<memref::StoreOp>(accesses[1].op) ||
      !findCopiedLoad(accesses[1].op->getOperand(0)))
    return "its loop does more than copy and pad with zeros";
  if (!overwrites(copy.loop, copy.buffer))
    return "a trip may fill only a part of it";

  for (OpOperand &use : copy.buffer->getUses()) {
    Operation *user = use.getOwner();
    if (user == accesses[1].op)
      continue;
    Operation *step = copy.loop->getBlock()->findAncestorOpInBlock(*user);
    if (!step)
      return isa<scf::ForOp>(copy.loop->getParentOp()) ? "it is used outside the loop"
                                                       : "not every trip fills it";
    auto product = dyn_cast<GemmOp>(user);
    if (product ? &use == &product.getCMutable() : !isa<memref::LoadOp>(user))
      return "it is not only read after the copy";
    if (!copy.loop->isBeforeInBlock(step))
      return "a trip reads what the one before it copied";
  }
  return "";
}

static StringRef findObstacle(const StagedCopy &copy, const Pipeline &pipeline) {
  scf::ForOp serial = pipeline.serial;
  if (copy.loop->getBlock() != pipeline.getTrip())
    return "not every trip fills it";
  if (StringRef obstacle = findOtherUse(copy); !obstacle.empty())
    return obstacle;
  Footprint source;
  source.add(collectAccesses(copy.loop).front());
  if (source.conflictsWith(Footprint::of(serial)))
    return "the loop may write what it copies";
  if (serial.getUnsignedCmp() || !isKnownAhead(copy.loop, pipeline))
    return "where it copies from is not known ahead of its trip";
  return "";
}

/// Whether a product reads the buffer, or an operand that a loop makes from it.
static bool feedsProduct(AllocOp buffer) {
  auto isOperand = [](const Access &access) {
    return access.isStore() && llvm::any_of(access.memory.getUsers(), [&](Operation *user) {
             return isa<GemmOp>(user) && cast<GemmOp>(user).getC() != access.memory;
           });
  };
  return llvm::any_of(buffer->getUsers(), [&](Operation *user) {
    return isa<GemmOp>(user) || (isa<memref::LoadOp>(user) &&
                                 llvm::any_of(collectAccesses(getBlockStep(user)), isOperand));
  });
}

/// A branch with a barrier of its own loads a batch of scales, which is not meant to run ahead.
static bool isBatch(ParallelOp loop) {
  return isa<scf::IfOp>(loop->getParentOp()) && !loop->getBlock()->getOps<BarrierOp>().empty();
}

Pipeline Pipeline::find(scf::ForOp serial, bool hinted) {
  SmallVector<StagedCopy> found;
  for (ParallelOp loop : collectBlockWideLoops(serial))
    if (AllocOp buffer = findFilledBuffer(loop);
        buffer && loop->getParentOfType<scf::ForOp>() == serial && !isBatch(loop) &&
        !loop->getParentOfType<StartCopiesOp>() && (hinted || feedsProduct(buffer))) {
      guardPaddedLoads(loop);
      found.push_back({loop, buffer});
    }

  Pipeline pipeline = {serial, nullptr, {}};
  auto isOnEachTrip = [&](const StagedCopy &copy) { return copy.loop->getParentOp() == serial; };
  if (!found.empty() && llvm::none_of(found, isOnEachTrip))
    pipeline.branch =
        dyn_cast<scf::IfOp>(serial.getBody()->findAncestorOpInBlock(*found.front().loop));
  for (StagedCopy copy : found)
    if (StringRef obstacle = findObstacle(copy, pipeline); obstacle.empty())
      pipeline.copies.push_back(copy);
    else
      remark::missed(copy.loop.getLoc(), remark::RemarkOpts::name("pipeline").category("tile"))
          << remark::add("the copy to {0} does not run ahead: {1}",
                         copy.buffer.getLabel().value_or("a tile"), obstacle);
  return pipeline;
}

SmallVector<StagedCopy> Pipeline::findResidents() const {
  SmallVector<StagedCopy> residents;
  for (ParallelOp loop : serial->getBlock()->getOps<ParallelOp>()) {
    StagedCopy copy = {loop, findFilledBuffer(loop)};
    auto isProductOfLoop = [&](Operation *user) {
      return isa<GemmOp>(user) && serial->isAncestor(user);
    };
    if (copy.buffer && llvm::any_of(copy.buffer->getUsers(), isProductOfLoop) &&
        findOtherUse(copy).empty())
      residents.push_back(copy);
  }
  return residents;
}

static bool isOnWarpgroups(Operation *op) {
  auto product = dyn_cast<GemmOp>(op);
  return product && product.getUnit() == MatrixUnit::Warpgroups;
}

bool Pipeline::feedsProducts() const {
  return llvm::any_of(copies, [](const StagedCopy &copy) { return feedsProduct(copy.buffer); });
}

bool feedsWarpgroups(ArrayRef<StagedCopy> copies) {
  return llvm::any_of(copies, [](const StagedCopy &copy) {
    return llvm::any_of(copy.buffer->getUsers(), isOnWarpgroups);
  });
}

bool feedsThreads(ArrayRef<StagedCopy> copies) {
  return llvm::any_of(copies, [](const StagedCopy &copy) {
    return llvm::any_of(copy.buffer->getUsers(), [](Operation *user) {
      return isa<memref::LoadOp, GemmOp>(user) && !isOnWarpgroups(user);
    });
  });
}

SmallVector<GemmOp> Pipeline::findAsyncProducts() const {
  auto isStaged = [&](Value buffer) {
    return llvm::any_of(copies, [&](StagedCopy copy) { return copy.buffer.getResult() == buffer; });
  };
  SmallVector<GemmOp> products;
  for (Operation &op : scf::ForOp(serial).getBody()->without_terminator()) {
    auto product = dyn_cast<GemmOp>(op);
    if (isOnWarpgroups(&op) && isStaged(product.getA()) && isStaged(product.getB()) &&
        isDefinedOutside(product.getC(), serial))
      products.push_back(product);
    else if (!isMemoryEffectFree(&op) && !readsConstant(&op) && !isa<AllocOp>(op) &&
             llvm::none_of(copies, [&](const StagedCopy &copy) { return copy.loop == &op; }))
      return {};
  }
  return products;
}

int64_t Pipeline::getStageBytes() const {
  int64_t bytes = 0;
  for (const StagedCopy &copy : copies)
    bytes += getBufferBytes(copy.buffer);
  return bytes;
}

} // namespace mlir::tilec
