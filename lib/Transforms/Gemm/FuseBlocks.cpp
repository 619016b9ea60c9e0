// Makes one product of 128 x 256 out of those of two neighbouring blocks.
//
//     tile.grid (%x) in (%n) { tile.parallel (%j) in (128) { ... %x * 128 + %j ... } }
//
// becomes
//
//     tile.grid (%x) in (%n / 2) { tile.parallel (%j) in (256) { ... %x * 256 + %j ... } }
//
// The first operand is then loaded and read once for both, which gains 6 to 8% on an H200.

#include "FuseBlocks.h"

#include "Columns.h"
#include "Operand.h"
#include "Units.h"
#include "tile/Analysis/Fragments.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_FUSEBLOCKSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using ::tile::Architecture;

/// Marks the fact that the grid can be halved, and that this pays.
constexpr StringLiteral kFusableAttr = "tile.fusable";
constexpr int64_t kSide = 128;
constexpr int64_t kFewestStages = 3;
/// From this many rounds of blocks on, fusing gains more than one more round costs.
constexpr int64_t kManyRounds = 15;

/// The wider sums leave no registers for a bias or a residual, nor for another matrix during the
/// loop. And a fragment that is read elsewhere than it was written may need shared memory.
bool holdsOnlyItsSums(GemmOp gemm, scf::ForOp serial) {
  return llvm::all_of(collectAccesses(serial->getParentOp()), [&](const Access &access) {
    ParallelOp loop = getBlockWideLoop(access.op);
    if (!access.getBuffer())
      return access.isStore() || !loop || serial->isAncestor(loop);
    if (!access.isToFragment() || access.memory == gemm.getA() || access.memory == gemm.getB())
      return true;
    return loop && llvm::equal(access.indices, loop.getIndices()) &&
           (access.memory == gemm.getC() ||
            serial->isBeforeInBlock(serial->getBlock()->findAncestorOpInBlock(*loop)));
  });
}

std::optional<Columns> findCandidate(KernelOp kernel) {
  GridOp grid = kernel.getGrid();
  for (auto serial : grid.getOps<scf::ForOp>())
    for (auto gemm : serial.getOps<GemmOp>()) {
      auto [a, b] = Operand::both(gemm);
      if (a.getExtent() != kSide || b.getExtent() != kSide || a.getElementBytes() > 2)
        return std::nullopt;
      std::optional<Columns> columns = Columns::find(gemm);
      return columns && holdsOnlyItsSums(gemm, serial) ? columns : std::nullopt;
    }
  return std::nullopt;
}

bool fitsSharedMemory(const Columns &columns, const Architecture &arch) {
  GemmOp gemm = columns.gemm;
  int64_t bytes = 0;
  gemm->getParentOfType<GridOp>().walk([&](AllocOp buffer) {
    bool isOperand = buffer.getResult() == gemm.getA() || buffer.getResult() == gemm.getB();
    if (isOperand || buffer.getSpace() == Space::Shared)
      bytes += getBufferBytes(buffer) * (columns.buffers.contains(buffer) ? 2 : 1) *
               (isOperand ? kFewestStages : 1);
  });
  return bytes <= arch.maxSharedBytes;
}

Value canHalve(IndexBuilder &builder, Value extent) {
  Value isEven = builder.equal(builder.rem(extent, builder.constant(2)), 0);
  return builder.both(isEven, builder.compare(IndexBuilder::Predicate::ult, extent,
                                              builder.constant(INT32_MAX / kSide)));
}

/// The multiprocessors take blocks in rounds. After fusing, an odd last round costs as much as two.
Value paysToHalve(IndexBuilder &builder, ValueRange extents) {
  Value blocks = builder.constant(1);
  for (Value extent : extents)
    blocks = builder.mul(blocks, builder.createOrFold<arith::MaxSIOp>(extent, builder.constant(1)));
  Value places = ResidentBlocksOp::create(builder, builder.getIndexType(), blocks, 1);
  Value rounds = builder.ceilDiv(blocks, places);
  return builder.either(builder.equal(builder.rem(rounds, builder.constant(2)), 0),
                        builder.less(builder.constant(kManyRounds - 1), rounds));
}

void fuse(const Columns &columns, GridOp grid) {
  IndexBuilder builder(grid);
  OpOperand &extent = grid.getExtentsMutable()[columns.gridAxis];
  RequireOp::create(builder, canHalve(builder, extent.get()),
                    "this variant needs an even number of blocks along its columns", ValueRange());
  extent.set(builder.createOrFold<arith::DivSIOp>(extent.get(), builder.constant(2)));

  for (auto [buffer, axis] : columns.buffers) {
    SmallVector<int64_t> shape(buffer.getType().getShape());
    shape[axis] *= 2;
    buffer.getResult().setType(buffer.getType().clone(shape));
  }
  for (auto [loop, axis] : columns.loops)
    loop.getExtentsMutable()[axis].assign(IndexBuilder(loop).constant(2 * kSide));
  for (arith::MulIOp start : columns.starts) {
    IndexBuilder before(start);
    start.getRhsMutable().assign(
        arith::ConstantOp::create(before, before.getIntegerAttr(start.getType(), 2 * kSide)));
  }
  remark::passed(GemmOp(columns.gemm).getLoc(), remark::RemarkOpts::name("gemm").category("tile"))
      << remark::add("neighbouring blocks are fused, into products of {0} x {1}", kSide, 2 * kSide);
}

struct FuseBlocksPass : impl::FuseBlocksPassBase<FuseBlocksPass> {
  using Base::Base;

  void runOnOperation() override {
    const Architecture *target = findArchitectureOrReport(getOperation(), arch);
    if (!target)
      return signalPassFailure();
    getOperation().walk([&](KernelOp kernel) {
      if (!takeFact(kernel) || schedule == "exact" || !target->multipliesOnWarpgroups())
        return;
      if (std::optional<Columns> columns = findCandidate(kernel);
          columns && fitsSharedMemory(*columns, *target))
        fuse(*columns, kernel.getGrid());
    });
  }

  /// Returns whether it holds. What pays on one GPU is no reason to refuse a launch on another.
  static bool takeFact(KernelOp kernel) {
    for (Operation &op : kernel.getBody().getOps())
      if (op.hasAttr(kFusableAttr)) {
        bool holds = isa<RequireOp>(op);
        op.erase();
        return holds;
      }
    return false;
  }
};

} // namespace

void expectFusableGrid(IndexBuilder &builder, KernelOp kernel) {
  std::optional<Columns> columns = findCandidate(kernel);
  if (!columns)
    return;
  ValueRange extents = kernel.getGrid().getExtents();
  Value holds = canHalve(builder, extents[columns->gridAxis]);
  if (!matchPattern(holds, m_Zero()))
    ExpectOp::create(builder, builder.both(holds, paysToHalve(builder, extents)),
                     "half as many blocks of twice the width fill the GPU as well",
                     /*launch_only=*/true)
        ->setDiscardableAttr(kFusableAttr, builder.getUnitAttr());
}

} // namespace mlir::tilec
