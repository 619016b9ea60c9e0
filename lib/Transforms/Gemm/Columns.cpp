#include "Columns.h"

#include "../Waiting.h"
#include "Operand.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Analysis/Fragments.h"

namespace mlir::tilec {
namespace {

bool isWideCast(Operation *op) {
  return isa_and_nonnull<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
                         arith::TruncIOp>(op) &&
         getIntegerWidth(op->getResult(0).getType()) >= 32;
}

Value stripCasts(Value value) {
  while (isWideCast(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

SmallVector<OpOperand *> getUsesPastCasts(Value value) {
  SmallVector<OpOperand *> uses;
  for (OpOperand &use : value.getUses())
    if (isWideCast(use.getOwner()))
      uses.append(getUsesPastCasts(use.getOwner()->getResult(0)));
    else
      uses.push_back(&use);
  return uses;
}

class Finder {
public:
  explicit Finder(GemmOp gemm)
      : found{gemm}, grid(gemm->getParentOfType<GridOp>()), width(Operand::b(gemm).getExtent()) {}

  std::optional<Columns> run() {
    Operand b = Operand::b(found.gemm);
    unsigned axis = b.getOrigin().size() - (b.isAcross() ? 1 : 2);
    if (!isZeroInteger(b.getOrigin()[axis]) || !addBuffer(b.getBuffer(), axis) ||
        !addBuffer(found.gemm.getC().getDefiningOp<AllocOp>(), 1) || !block || !findStarts() ||
        !leavesTracesOnlyInColumns())
      return std::nullopt;
    found.gridAxis = block.getArgNumber();
    return found;
  }

private:
  bool addBuffer(AllocOp buffer, unsigned axis) {
    if (!buffer || buffer.getSpace() == Space::Local || buffer.getLayout() || buffer.getSwizzle() ||
        buffer.getOffset() || buffer.getType().getDimSize(axis) != width ||
        buffer.getResult() == found.gemm.getA())
      return false;
    if (auto [known, isNew] = found.buffers.insert({buffer, axis}); !isNew)
      return known->second == axis;
    return llvm::all_of(buffer->getUsers(), [&](Operation *user) {
      std::optional<Access> access = Access::of(user);
      return access ? addLoop(getBlockWideLoop(user), access->indices[axis]) : user == found.gemm;
    });
  }

  bool addLoop(ParallelOp loop, Value index) {
    auto argument = dyn_cast<BlockArgument>(index);
    if (!loop || loop.getLayout() || !argument || argument.getOwner() != loop.getBody())
      return false;
    unsigned axis = argument.getArgNumber();
    if (auto [known, isNew] = found.loops.insert({loop, axis}); !isNew)
      return known->second == axis;
    return getConstantIntValue(loop.getExtents()[axis]) == width &&
           llvm::all_of(getUsesPastCasts(index), [&](OpOperand *use) { return addUse(*use); });
  }

  /// A loop's index picks an element of a buffer, or is added to the block's first column.
  bool addUse(OpOperand &use) {
    if (std::optional<Access> access = Access::of(use.getOwner())) {
      const auto position = llvm::find(access->indices, use.get());
      return position != access->indices.end() &&
             llvm::count(use.getOwner()->getOperands(), use.get()) == 1 &&
             addBuffer(access->getBuffer(), position - access->indices.begin());
    }
    auto sum = dyn_cast<arith::AddIOp>(use.getOwner());
    auto start =
        sum ? stripCasts(sum.getOperand(1 - use.getOperandNumber())).getDefiningOp<arith::MulIOp>()
            : nullptr;
    auto own = start ? dyn_cast<BlockArgument>(stripCasts(start.getLhs())) : nullptr;
    if (!own || own.getOwner() != grid.getBody() || (block && own != block))
      return false;
    block = own;
    sums.insert(sum);
    return true;
  }

  bool findStarts() {
    auto isInSum = [&](OpOperand *use) { return sums.contains(use->getOwner()); };
    return llvm::all_of(getUsesPastCasts(block), [&](OpOperand *use) {
      auto start = dyn_cast<arith::MulIOp>(use->getOwner());
      found.starts.push_back(start);
      return start && getConstantIntValue(start.getRhs()) == width &&
             llvm::all_of(getUsesPastCasts(start), isInSum);
    });
  }

  /// A store is in a loop over the columns just if it is to one of their buffers, or to an array.
  bool isPlaced(const Access &store) const {
    bool isInColumns = found.loops.contains(getBlockWideLoop(store.op));
    return isInColumns == (!store.getBuffer() || found.buffers.contains(store.getBuffer()));
  }

  bool leavesTracesOnlyInColumns() {
    WalkResult walked = grid.getRegion().walk([&](Operation *op) {
      std::optional<Access> access = Access::of(op);
      return WalkResult(success(access ? !access->isStore() || isPlaced(*access)
                                       : op == found.gemm ||
                                             isa<AllocOp, BarrierOp, PipelinedOp>(op) ||
                                             op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
                                             isMemoryEffectFree(op)));
    });
    return !walked.wasInterrupted() && !mayWaitForBlocks(grid);
  }

  Columns found;
  GridOp grid;
  int64_t width;
  BlockArgument block;
  DenseSet<Operation *> sums;
};

} // namespace

std::optional<Columns> Columns::find(GemmOp gemm) { return Finder(gemm).run(); }

} // namespace mlir::tilec
