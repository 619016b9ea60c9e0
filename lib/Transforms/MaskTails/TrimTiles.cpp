// Cuts a reduced axis down to the length that the facts allow its row.
//
// Past the row's end every access is masked, so all columns there compute the same values from the
// fills. One of them is kept, in loops and fragments whose axis has extent 1, and each reduction
// takes its value as many times as there were columns.

#include "../IndexBuilder.h"
#include "RowEnds.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_TRIMTILESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

int64_t findTrimmedExtent(const TileAxis &axis) {
  SmallVector<Quantity> ends = findRowEnds(axis);
  if (ends.empty())
    return axis.extent;
  IndexFacts facts(axis.collectives.front().first);
  int64_t longest = 0;
  for (Quantity end : ends) {
    int64_t length = axis.extent;
    for (int64_t shorter : listTrimmedExtents(axis.extent))
      if (shorter < length && facts.provesAtMost(end, shorter))
        length = shorter;
    longest = std::max(longest, length);
  }
  return longest;
}

/// Replaces what the range of a loop's indices decides: comparisons, and accesses outside arrays.
void foldByRange(ParallelOp loop) {
  loop.walk([](Operation *op) {
    IndexBuilder builder(op);
    if (auto compare = dyn_cast<arith::CmpIOp>(op)) {
      IndexFacts facts(op);
      for (bool truth : {false, true})
        if (!compare->use_empty() && facts.proves({compare, truth}))
          compare.replaceAllUsesWith(builder.truth(truth));
    } else if (std::optional<Access> access = Access::of(op); access && !access->getBuffer()) {
      IndexFacts facts(op);
      for (auto [axis, index] : llvm::enumerate(access->indices)) {
        if (!facts.provesLess({access->memory, Quantity::Extent, static_cast<unsigned>(axis)},
                              Quantity::of(builder.add(index, 1))))
          continue;
        for (Value result : op->getResults())
          result.replaceAllUsesWith(builder.zero(result.getType()));
        return op->erase();
      }
    }
  });
  RewritePatternSet patterns(loop.getContext());
  GuardOp::getCanonicalizationPatterns(patterns, loop.getContext());
  scf::IfOp::getCanonicalizationPatterns(patterns, loop.getContext());
  SmallVector<Operation *> ops;
  loop.getRegion().walk([&](Operation *op) { ops.push_back(op); });
  (void)applyOpPatternsGreedily(ops, std::move(patterns),
                                GreedyRewriteConfig().setScope(&loop.getRegion()));
}

class Trimmer {
public:
  Trimmer(const TileAxis &axis, int64_t kept) : axis(axis), kept(kept) {}

  LogicalResult run() {
    SmallVector<ParallelOp> ends;
    bool isRepetitive = llvm::all_of(axis.loops, [&](auto entry) {
      ends.push_back(copyEnd(entry.first, entry.second));
      return repeatsOneColumn(ends.back(), entry.second);
    });
    if (!isRepetitive) {
      for (ParallelOp end : ends)
        end.erase();
      return failure();
    }

    for (auto [fragment, number] : axis.fragments) {
      auto column = cast<AllocOp>(OpBuilder(fragment).clone(*fragment));
      columns[fragment] = column;
      resize(column, number, 1);
      resize(fragment, number, kept);
    }
    for (auto [entry, end] : llvm::zip(axis.loops, ends)) {
      auto [loop, number] = entry;
      IndexBuilder builder(loop);
      loop.getExtentsMutable()[number].assign(builder.constant(kept));
      end.getExtentsMutable()[number].assign(builder.constant(1));
      for (const Access &access : collectAccesses(end))
        if (Value column = columns.lookup(access.memory))
          access.op->replaceUsesOfWith(access.memory, column);
    }
    for (auto [op, number] : axis.collectives)
      if (std::optional<Collective> collective = Collective::of(op))
        foldInEnd(*collective, number);
    return success();
  }

private:
  static void resize(AllocOp fragment, unsigned number, int64_t extent) {
    SmallVector<int64_t> shape(fragment.getType().getShape());
    shape[number] = extent;
    fragment.getResult().setType(fragment.getType().clone(shape));
  }

  /// A copy of the loop that runs the columns past the row's end.
  ParallelOp copyEnd(ParallelOp loop, unsigned number) const {
    IndexBuilder builder(loop);
    Value extent = builder.constant(axis.extent - kept);
    builder.setInsertionPointAfter(loop);
    auto end = cast<ParallelOp>(builder.clone(*loop));
    end.getExtentsMutable()[number].assign(extent);
    builder.setInsertionPointToStart(end.getBody());
    Value index = end.getIndices()[number], column = builder.add(index, kept);
    index.replaceUsesWithIf(column, [&](OpOperand &use) {
      return use.getOwner() != column.getDefiningOp() && !axis.picksElement(use);
    });
    foldByRange(end);
    return end;
  }

  bool repeatsOneColumn(ParallelOp end, unsigned number) const {
    WalkResult walked = end.walk([&](Operation *op) {
      std::optional<Access> access = Access::of(op);
      bool isSeen = isa<PrintOp, AssertOp>(op) ||
                    (access && access->isStore() && !axis.findIn(access->memory));
      return isSeen ? WalkResult::interrupt() : WalkResult::advance();
    });
    return !walked.wasInterrupted() &&
           llvm::all_of(end.getIndices()[number].getUses(),
                        [&](OpOperand &use) { return axis.picksElement(use); });
  }

  /// Combines the result with the one column, which is doubled up to the number of columns.
  void foldInEnd(const Collective &reduction, unsigned number) {
    IndexBuilder builder(reduction.op);
    builder.setInsertionPointAfter(reduction.op);
    SmallVector<int64_t> shape(reduction.getShape());
    shape[number] = 1;
    ValueRange indices = builder.enterLoop(squeeze(shape)).getIndices();
    auto load = [&](Value buffer) -> Value {
      return memref::LoadOp::create(builder, buffer, builder.unsqueeze(buffer, indices));
    };
    SmallVector<Value> total = llvm::map_to_vector(reduction.targets, load);
    SmallVector<Value> power = llvm::map_to_vector(
        reduction.sources, [&](Value source) { return load(columns.at(source)); });
    for (int64_t count = axis.extent - kept; count != 0; count /= 2) {
      if (count % 2 != 0)
        total = reduction.combine(builder, total, power);
      power = reduction.combine(builder, power, power);
    }
    for (auto [element, target] : llvm::zip(total, reduction.targets))
      memref::StoreOp::create(builder, element, target, builder.unsqueeze(target, indices));
  }

  const TileAxis &axis;
  int64_t kept;
  /// For each fragment, the one that holds a column past the end.
  DenseMap<Value, Value> columns;
};

/// Trims one axis, if it can. That adds loops which the other axes do not know of.
bool trimOne(KernelOp kernel, DenseSet<Operation *> &tried) {
  for (const TileAxis &axis : findTileAxes(kernel)) {
    if (axis.collectives.empty() || tried.contains(axis.collectives.front().first))
      continue;
    int64_t kept = findTrimmedExtent(axis);
    if (kept >= axis.extent)
      continue;
    tried.insert(axis.collectives.front().first);
    Location loc = axis.collectives.front().first->getLoc();
    auto options = remark::RemarkOpts::name("trim").category("tile");
    if (succeeded(Trimmer(axis, kept).run())) {
      remark::passed(loc, options)
          << remark::add("only {0} of this tile's {1} columns are computed", kept, axis.extent);
      return true;
    }
    remark::missed(loc, options) << remark::add(
        "the columns past this row's end differ, so all are computed");
  }
  return false;
}

struct TrimTilesPass : impl::TrimTilesPassBase<TrimTilesPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      DenseSet<Operation *> tried;
      while (!getGroup(kernel) && trimOne(kernel, tried)) {
      }
    });
  }
};

} // namespace
} // namespace mlir::tilec
