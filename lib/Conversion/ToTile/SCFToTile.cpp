// A nest of parallel loops becomes a kernel.
//
//     scf.forall (%b) in (%blocks) {
//       %size = affine.min (%n - %b * 64, 64)
//       scf.parallel (%i) = (0) to (%size) { ... }
//     }
//
// becomes
//
//     tile.grid (%b) in (%blocks) {
//       tile.parallel (%i) in (64) { tile.guard (%i < %size) { ... } }
//     }
//
// The constant extent and the guard are what let the tile passes mask only the last block.

#include "EmitFused.h"
#include "Views.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "tile/Conversion/ToTilePasses.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_CONVERTSCFTOTILEPASS
#include "tile/Conversion/ToTilePasses.h.inc"

namespace {

using namespace upstream;

/// A larger bound of an extent is more likely a limit than the size of a tile.
constexpr int64_t kMaxPaddedExtent = 1 << 16;
/// The largest buffers that a block and an iteration may allocate.
constexpr int64_t kMaxSharedElements = 1 << 13;
constexpr int64_t kMaxLocalElements = 256;

bool isParallelLoop(Operation *op) { return isa<scf::ForallOp, scf::ParallelOp>(op); }

Block &getBody(Operation *loop) { return loop->getRegion(0).front(); }

bool holds(Operation *loop, function_ref<bool(Operation *)> test) {
  return getBody(loop)
      .walk([&](Operation *op) { return WalkResult(failure(test(op))); })
      .wasInterrupted();
}

class NestConverter {
public:
  NestConverter(Operation *root, bool fuse, ArrayRef<int64_t> productTile)
      : root(root), builder(root), fuse(fuse), productTile(productTile),
        isTiled(holds(root, [](Operation *op) {
          return isParallelLoop(op) || StructuredOp::isCandidate(op);
        })) {}

  Fault run(SymbolTable &symbols) {
    // An allocation is judged last, when it is known whether it is a temporary.
    Fault fault = findFirstFault([&](Operation *op) { return read(op); });
    if (fault.empty())
      fault = findFirstFault([&](Operation *op) { return findAllocationFault(op); });
    if (!fault.empty())
      return fault;
    passArrays();
    emitRoot();
    fault = builder.launch(symbols, root->getName().stripDialect());
    if (fault.empty())
      KernelBuilder::eraseSource(root);
    return fault;
  }

private:
  Fault findFirstFault(function_ref<Fault(Operation *)> check) {
    Fault fault;
    root->walk<WalkOrder::PreOrder>([&](Operation *op) {
      fault = check(op);
      if (!fault.empty())
        return WalkResult::interrupt();
      return StructuredOp::isCandidate(op) ? WalkResult::skip() : WalkResult::advance();
    });
    return fault;
  }

  Fault read(Operation *op) {
    if (isParallelLoop(op) && op->getNumResults() != 0)
      return isa<scf::ForallOp>(op) ? "'scf.forall' has shared outputs: bufferize it first"
                                    : "'scf.parallel' has a reduction";
    if (auto release = dyn_cast<memref::DeallocOp>(op))
      return isOwnBuffer(release.getMemref()) ? "" : "it frees a buffer that it did not allocate";
    if (isParallelLoop(op) || isAllocation(op) || isa<scf::InParallelOp, scf::ReduceOp>(op) ||
        absorbed.contains(op))
      return "";
    if (!StructuredOp::isCandidate(op))
      return KernelBuilder::findCopyFault(op);

    Fault fault;
    std::optional<StructuredOp> first = StructuredOp::read(op, fault);
    if (!first)
      return "it holds a '" + op->getName().getStringRef().str() + "', and " + fault;
    FusedOps fused(std::move(*first));
    if (fuse)
      fused.grow();
    for (const StructuredOp &member : fused.getOps()) {
      absorbed.insert(member.op);
      for (const Operand &output : member.outputs)
        if (fused.isTemporary(output.value))
          temporaries.insert(output.value);
    }
    Operation *last = fused.getLast();
    fusedAt.try_emplace(last, std::move(fused));
    return "";
  }

  bool isOwnBuffer(Value memory) {
    return isAllocation(memory.getDefiningOp()) && root->isAncestor(memory.getDefiningOp());
  }

  Scope getScope(Operation *op) {
    for (op = op->getParentOp(); op != root; op = op->getParentOp())
      if (isParallelLoop(op))
        return Scope::Iteration;
    return isTiled ? Scope::Block : Scope::Iteration;
  }

  Fault findAllocationFault(Operation *op) {
    if (!isAllocation(op) || temporaries.contains(op->getResult(0)))
      return "";
    auto type = cast<MemRefType>(op->getResult(0).getType());
    int64_t limit = getScope(op) == Scope::Block ? kMaxSharedElements : kMaxLocalElements;
    if (type.hasStaticShape() && type.getLayout().isIdentity() &&
        countElements(type.getShape()) <= limit)
      return "";
    return "a buffer that it allocates must be dense, with a static shape of at most " +
           std::to_string(limit) + " elements";
  }

  /// Arrays come first, so that the host's sizes of them become the kernel's own.
  void passArrays() {
    root->walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (isa<MemRefType>(operand.getType()) && !isa<memref::DimOp>(op))
          if (Value array = findArray(operand); !isOwnBuffer(array) && !temporaries.contains(array))
            builder.getArray(array);
    });
  }

  SmallVector<Value> countTrips(Operation *loop) {
    SmallVector<Value> counts;
    for (auto [lower, upper, step] : getRanges(loop)) {
      Value start = builder.get(lower), length = builder.sub(builder.get(upper), start);
      counts.push_back(builder.ceilDiv(length, builder.get(step)));
    }
    return counts;
  }

  static SmallVector<std::array<OpFoldResult, 3>> getRanges(Operation *loop) {
    auto forall = dyn_cast<scf::ForallOp>(loop);
    auto parallel = dyn_cast<scf::ParallelOp>(loop);
    SmallVector<std::array<OpFoldResult, 3>> ranges;
    for (unsigned dim = 0; dim < getBody(loop).getNumArguments(); ++dim) {
      if (forall)
        ranges.push_back({forall.getMixedLowerBound()[dim], forall.getMixedUpperBound()[dim],
                          forall.getMixedStep()[dim]});
      else
        ranges.push_back({parallel.getLowerBound()[dim], parallel.getUpperBound()[dim],
                          parallel.getStep()[dim]});
    }
    return ranges;
  }

  void emitTrip(Operation *loop, ValueRange trips, Value inside) {
    builder.guard(inside, {}, [&] {
      for (auto [index, range, trip] :
           llvm::zip(getBody(loop).getArguments(), getRanges(loop), trips)) {
        Value start = builder.get(range[0]);
        builder.map(index, builder.add(start, builder.mul(trip, builder.get(range[2]))));
      }
      emitBlock(getBody(loop));
      return SmallVector<Value>();
    });
  }

  void emitRoot() {
    SmallVector<Value> counts = countTrips(root);
    if (isTiled)
      return emitTrip(root, builder.enterGrid(counts), nullptr);
    Tiling tiling(builder, counts);
    Dims dims = llvm::to_vector(llvm::seq<unsigned>(counts.size()));
    tiling.shareForPoints(dims, holds(root, llvm::IsaPred<scf::ForOp, scf::WhileOp>));
    tiling.enterGrid(dims);
    Tiling::Point point = tiling.enterTile(dims);
    emitTrip(root, point.indices, point.inside);
  }

  void emitInnerLoop(Operation *loop) {
    OpBuilder::InsertionGuard insertion(builder);
    builder.setLoc(loop->getLoc());
    SmallVector<Value> counts = countTrips(loop), extents = counts;
    if (counts.empty())
      counts = extents = {builder.constant(1)};
    for (Value &extent : extents)
      if (int64_t bound = findBound(extent).value_or(INT64_MAX);
          bound <= kMaxPaddedExtent && !getConstantIntValue(extent))
        extent = builder.constant(bound);
    auto parallel = ParallelOp::create(builder, extents);
    builder.setInsertionPointToStart(parallel.getBody());
    Value inside;
    for (auto [trip, count, extent] : llvm::zip(parallel.getIndices(), counts, extents))
      if (count != extent)
        inside = builder.both(
            inside, isBelow(builder, trip, count, getConstantIntValue(extent).value_or(INT64_MAX)));
    emitTrip(loop, parallel.getIndices(), inside);
  }

  void emitAllocation(Operation *op) {
    auto type = cast<MemRefType>(op->getResult(0).getType());
    builder.map(op->getResult(0),
                AllocOp::create(builder, op->getLoc(),
                                MemRefType::get(type.getShape(), type.getElementType()),
                                getScope(op) == Scope::Block ? Space::Shared : Space::Local));
  }

  void emitBlock(Block &block) {
    for (Operation &op : block.without_terminator()) {
      if (auto fused = fusedAt.find(&op); fused != fusedAt.end())
        emitFused(builder, fused->second, getScope(&op), productTile);
      else if (isParallelLoop(&op))
        emitInnerLoop(&op);
      else if (isAllocation(&op) && !temporaries.contains(op.getResult(0)))
        emitAllocation(&op);
      else if (!absorbed.contains(&op) && !isAllocation(&op) && !isa<memref::DeallocOp>(op))
        builder.copy(&op, [&](Block &inner) { emitBlock(inner); });
    }
  }

  Operation *root;
  KernelBuilder builder;
  bool fuse;
  ArrayRef<int64_t> productTile;
  /// Whether a trip of the root has parallel work of its own, and so is a block.
  bool isTiled;
  /// Each run of fused ops, under its last one.
  DenseMap<Operation *, FusedOps> fusedAt;
  DenseSet<Operation *> absorbed;
  DenseSet<Value> temporaries;
};

struct ConvertSCFToTilePass : impl::ConvertSCFToTilePassBase<ConvertSCFToTilePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(checkProductTile(getOperation().getLoc(), productTile)))
      return signalPassFailure();
    SmallVector<Operation *> roots;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (!isParallelLoop(op))
        return WalkResult::advance();
      roots.push_back(op);
      return WalkResult::skip();
    });

    SymbolTableCollection tables;
    for (Operation *root : roots) {
      Fault fault = findPlaceFault(root);
      if (fault.empty())
        fault = NestConverter(root, fuse, productTile)
                    .run(tables.getSymbolTable(root->getParentOfType<ModuleOp>()));
      if (!fault.empty())
        remarkLeft(root, fault);
    }
  }
};

} // namespace
} // namespace mlir::tilec
