// A reduction keeps a tile of partial results, combines each tile of terms into it, and ends with
// one `tile.reduce`. So threads exchange nothing within the loop.

#include "Reductions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "tile/Analysis/Identities.h"

namespace mlir::tilec::upstream {

constexpr int64_t kTileTerms = 2048;
/// The part of a tile that goes to the contiguous dimension, if that is reduced and if it is not.
constexpr int64_t kReducedRun = 1024;
constexpr int64_t kParallelRun = 64;

SmallVector<Accumulation> matchAccumulations(const StructuredOp &op) {
  SmallVector<Accumulation> found;
  for (auto [output, result] : llvm::zip(op.outputs, op.results)) {
    Operation *combiner = result.getDefiningOp();
    if (!combiner || !combiner->hasOneUse() || combiner->getNumOperands() != 2 || !output.element ||
        !output.element.hasOneUse() || *output.element.user_begin() != combiner)
      return {};
    TypedAttr identity = findIdentity(combiner);
    if (!identity)
      return {};
    Value term = combiner->getOperand(1 - output.element.use_begin()->getOperandNumber());
    found.push_back({combiner, term, identity});
  }
  return found;
}

Value Accumulation::combine(KernelBuilder &builder, Value a, Value b) const {
  // Without its flags, since a promise of no overflow holds only for the order written.
  OperationState state(combiner->getLoc(), combiner->getName(), {a, b}, a.getType());
  return builder.OpBuilder::create(state)->getResult(0);
}

static Value widen(KernelBuilder &builder, Value value, Type type) {
  return value.getType() == type ? value : builder.createOrFold<arith::ExtFOp>(type, value);
}

Value Accumulation::finish(KernelBuilder &builder, Value initial, Value total) const {
  Value result = combine(builder, widen(builder, initial, total.getType()), total);
  if (result.getType() == initial.getType())
    return result;
  return arith::TruncFOp::create(builder, initial.getType(), result);
}

Dims tileReduction(const StructuredOp &op, Tiling &tiling) {
  // Tiles follow the memory of the operand that walks the most dimensions.
  Dims walked;
  for (const Operand &input : op.inputs)
    if (input.getDims().size() > walked.size())
      walked = input.getDims();
  Dims order;
  for (unsigned dim : llvm::concat<const unsigned>(op.parallel, op.reduced))
    if (!llvm::is_contained(walked, dim))
      order.push_back(dim);
  llvm::append_range(order, walked);

  auto isParallel = [&](unsigned dim) { return llvm::is_contained(op.parallel, dim); };
  // The contiguous dimension is served first, then the reduced ones.
  Dims claims = llvm::filter_to_vector(order, isParallel);
  int64_t terms = kTileTerms;
  if (isParallel(order.back())) {
    tiling.share(order.back(), kParallelRun, kParallelRun);
    terms /= tiling.getSize(claims.pop_back_val());
  }
  llvm::copy_if(order, std::back_inserter(claims), std::not_fn(isParallel));
  tiling.share(claims, terms, kReducedRun);
  return order;
}

static Value reduceTile(KernelBuilder &builder, const Accumulation &accumulation, Value partial,
                        Value total, ArrayRef<int64_t> axes) {
  OpBuilder::InsertionGuard insertion(builder);
  auto reduce = ReduceOp::create(builder, TypeRange(), partial, total, ValueRange(), axes,
                                 /*commutative=*/true);
  Type type = accumulation.identity.getType();
  Block *pair = builder.createBlock(&reduce.getCombiner(), {}, {type, type},
                                    {builder.getLoc(), builder.getLoc()});
  YieldOp::create(builder,
                  accumulation.combine(builder, pair->getArgument(0), pair->getArgument(1)));
  return total;
}

SmallVector<Value> emitReduction(KernelBuilder &builder, const StructuredOp &op,
                                 ArrayRef<Accumulation> accumulations, Tiling &tiling,
                                 ArrayRef<unsigned> order) {
  SmallVector<Value> partials, identities, terms;
  for (const Accumulation &each : accumulations) {
    partials.push_back(
        tiling.allocate(order, each.identity.getType(), Space::Fragment, "partial results"));
    identities.push_back(builder.constant(each.identity));
    terms.push_back(each.term);
  }
  {
    OpBuilder::InsertionGuard insertion(builder);
    Tiling::Point point = tiling.enterTile(order);
    for (auto [partial, identity] : llvm::zip(partials, identities))
      memref::StoreOp::create(builder, identity, partial, point.local);
  }
  {
    OpBuilder::InsertionGuard insertion(builder);
    Tiling inner = tiling;
    inner.enterLoops(op.reduced);
    Tiling::Point point = inner.enterTile(order);
    SmallVector<Value> values = builder.guard(point.inside, identities, [&] {
      SmallVector<Value> computed = op.compute(builder, terms, point.indices);
      for (auto [value, identity] : llvm::zip(computed, identities))
        value = widen(builder, value, identity.getType());
      return computed;
    });
    for (auto [each, partial, value] : llvm::zip(accumulations, partials, values)) {
      Value before = memref::LoadOp::create(builder, partial, point.local);
      memref::StoreOp::create(builder, each.combine(builder, before, value), partial, point.local);
    }
  }

  Dims kept;
  SmallVector<int64_t> axes;
  for (auto [axis, dim] : llvm::enumerate(tiling.getAxes(order))) {
    if (llvm::is_contained(op.reduced, dim))
      axes.push_back(static_cast<int64_t>(axis));
    else
      kept.push_back(dim);
  }
  if (axes.empty())
    return partials;
  SmallVector<Value> totals;
  for (auto [each, partial] : llvm::zip(accumulations, partials)) {
    Value total = tiling.allocate(kept, each.identity.getType(), Space::Fragment, "totals");
    totals.push_back(reduceTile(builder, each, partial, total, axes));
  }
  return totals;
}

} // namespace mlir::tilec::upstream
