// A block first reduces its tile, if an op does. Then one parallel loop runs all the ops at each
// point, the reduction's last step among them, and stores what is not a temporary.

#include "EmitFused.h"

#include "Reductions.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilec::upstream {
namespace {

/// Each side of a tile whose input and output are contiguous along different dimensions.
constexpr int64_t kTransposedSide = 64;
constexpr int64_t kMaxProductSide = 1024;

class Emitter {
public:
  Emitter(KernelBuilder &builder, const FusedOps &fused, Scope scope)
      : builder(builder), fused(fused), scope(scope), reduction(fused.getReduction()),
        extents(fused.countDims()) {}

  void run(ArrayRef<int64_t> productTile) {
    measure();
    for (Value output : fused.findSuspectOutputs())
      builder.requireUnaliased(output);
    Dims order = fused.getOps().back().outputs.front().getDims();
    if (scope == Scope::Iteration)
      return emitUntiled(order);

    Tiling tiling(builder, extents);
    if (reduction)
      accumulations = matchAccumulations(*reduction);
    std::optional<Product> product = accumulations.size() == 1
                                         ? Product::match(*reduction, accumulations.front())
                                         : std::nullopt;
    if (product) {
      order = llvm::filter_to_vector(
          order, [&](unsigned dim) { return dim != product->row && dim != product->column; });
      order.append({product->row, product->column});
      enterTiles(tiling, order, product->chooseTile(*reduction, tiling, productTile));
      totals = {product->emit(builder, *reduction, tiling)};
      startsAtZero = true;
    } else if (!accumulations.empty()) {
      Dims all = tileReduction(*reduction, tiling);
      order = llvm::filter_to_vector(
          all, [&](unsigned dim) { return llvm::is_contained(reduction->parallel, dim); });
      enterTiles(tiling, order);
      totals = emitReduction(builder, *reduction, accumulations, tiling, all);
    } else {
      tilePoints(tiling, order);
      enterTiles(tiling, order);
    }

    Tiling::Point point = tiling.enterTile(order);
    for (Value &total : totals)
      total = memref::LoadOp::create(builder, total, point.local);
    builder.guard(point.inside, {}, [&] {
      emitPoint(point.indices);
      return SmallVector<Value>();
    });
  }

private:
  struct Axis {
    Value memory;
    unsigned number;
    AffineExpr index;
    const StructuredOp *op;
  };

  /// Finds the extents. For a whole kernel, the launch checks that all operands agree with them.
  void measure() {
    SmallVector<Axis> axes;
    for (const StructuredOp &op : fused.getOps())
      for (const Operand &operand : op.getOperands()) {
        if (operand.isMemory() && !fused.isTemporary(operand.value))
          builder.getArray(operand.value);
        for (auto [number, index] : llvm::enumerate(operand.map.getResults()))
          axes.push_back({operand.value, static_cast<unsigned>(number), index, &op});
      }
    // A constant is the best extent, and next the size of an array, which masks its own accesses.

    SmallVector<const Axis *> givers(extents.size());
    for (const Axis &axis : axes)
      if (auto dim = dyn_cast<AffineDimExpr>(axis.index))
        if (const Axis *&giver = givers[dim.getPosition()]; !giver || rank(axis) < rank(*giver))
          giver = &axis;
    for (auto [extent, giver] : llvm::zip(extents, givers))
      extent = builder.getSize(giver->memory, giver->number);
    if (scope != Scope::Grid)
      return;

    DenseSet<std::pair<Value, Value>> compared;
    for (const Axis &axis : axes) {
      builder.setLoc(axis.op->op->getLoc());
      Value size = builder.getSize(axis.memory, axis.number);
      auto dim = dyn_cast<AffineDimExpr>(axis.index);
      if (!dim) {
        requireReach(axis, size);
      } else if (Value extent = extents[dim.getPosition()];
                 compared.insert({extent, size}).second) {
        builder.require(builder.compare(arith::CmpIPredicate::eq, size, extent),
                        describe(*givers[dim.getPosition()]) + " has {} elements but " +
                            describe(axis) + " has {}",
                        {extent, size});
      }
    }
    builder.setLoc((reduction ? reduction->op : fused.getLast())->getLoc());
  }

  int rank(const Axis &axis) const {
    if (!cast<MemRefType>(axis.memory.getType()).isDynamicDim(axis.number))
      return 0;
    return fused.isTemporary(axis.memory) ? 2 : 1;
  }

  std::string describe(const Axis &axis) {
    Operation *op = axis.op->op;
    auto position = llvm::find(op->getOperands(), axis.memory) - op->operand_begin();
    std::string unnamed = "operand " + std::to_string(position);
    if (fused.getOps().size() > 1)
      unnamed += " of " + op->getName().getStringRef().str();
    return "axis " + std::to_string(axis.number) + " of " +
           KernelBuilder::describe(axis.memory).value_or(unnamed);
  }

  /// An index such as a window's must be within its axis at the op's first and last points.
  void requireReach(const Axis &axis, Value size) {
    AffineMap map = AffineMap::get(extents.size(), 0, axis.index);
    SmallVector<Value> first(extents.size(), builder.constant(0)), last = first;
    Value isEmpty = builder.constant(builder.getBoolAttr(false));
    for (unsigned dim : llvm::concat<const unsigned>(axis.op->parallel, axis.op->reduced)) {
      last[dim] = builder.sub(extents[dim], builder.constant(1));
      isEmpty = builder.createOrFold<arith::OrIOp>(isEmpty, builder.less(last[dim], first[dim]));
    }
    for (ArrayRef<Value> point : {ArrayRef(first), ArrayRef(last)}) {
      Value index = builder.apply(map, point).front();
      Value fits = builder.compare(arith::CmpIPredicate::ult, index, size);
      builder.require(builder.createOrFold<arith::OrIOp>(isEmpty, fits),
                      describe(axis) + " has {} elements but is indexed at {}", {size, index});
    }
  }

  void tilePoints(Tiling &tiling, ArrayRef<unsigned> order) {
    for (const StructuredOp &op : fused.getOps())
      for (const Operand &operand : op.getOperands())
        if (Dims dims = operand.getDims(); !reduction && dims.size() > 1 &&
                                           dims.back() != order.back() &&
                                           llvm::is_contained(dims, order.back())) {
          for (unsigned dim : {dims.back(), order.back()})
            tiling.share(dim, kTransposedSide, kTransposedSide);
          return;
        }
    tiling.shareForPoints(order, /*areLong=*/reduction != nullptr);
  }

  void enterTiles(Tiling &tiling, ArrayRef<unsigned> order, int64_t threads = kDefaultThreads) {
    if (scope == Scope::Grid)
      tiling.enterGrid(order, threads);
    else
      tiling.enterLoops(order);
  }

  void emitUntiled(ArrayRef<unsigned> order) {
    SmallVector<Value> point(extents.size(), builder.constant(0));
    for (unsigned dim : order)
      point[dim] = enterLoop(dim, {}).getInductionVar();
    emitPoint(point);
  }

  scf::ForOp enterLoop(unsigned dim, ValueRange carried) {
    Value zero = builder.constant(0);
    auto loop = scf::ForOp::create(builder, zero, extents[dim], builder.constant(1), carried);
    builder.setInsertionPointToStart(loop.getBody());
    return loop;
  }

  /// Runs a reduction as it is written, one step after another.
  SmallVector<Value> reduceSerially(ArrayRef<unsigned> dims, SmallVector<Value> point,
                                    ValueRange elements) {
    if (dims.empty()) {
      DenseMap<Value, Value> held;
      for (auto [output, element] : llvm::zip(reduction->outputs, elements))
        held[output.value] = element;
      return reduction->compute(builder, reduction->results, point, held);
    }
    OpBuilder::InsertionGuard insertion(builder);
    scf::ForOp loop = enterLoop(dims.front(), elements);
    point[dims.front()] = loop.getInductionVar();
    scf::YieldOp::create(builder,
                         reduceSerially(dims.drop_front(), point, loop.getRegionIterArgs()));
    return loop.getResults();
  }

  SmallVector<Value> finishReduction(ArrayRef<Value> point, const DenseMap<Value, Value> &held) {
    builder.setLoc(reduction->op->getLoc());
    auto elements = llvm::map_to_vector(reduction->outputs, [&](const Operand &output) {
      Value element = held.lookup(output.value);
      return element ? element : builder.load(output.value, builder.apply(output.map, point));
    });
    if (totals.empty())
      return reduceSerially(reduction->reduced, SmallVector<Value>(point), elements);
    for (auto [element, accumulation, total] : llvm::zip(elements, accumulations, totals)) {
      // A sum that started at +0 is never -0, so adding a zero to it changes nothing.
      if (startsAtZero && matchPattern(element, m_PosZeroFloat()))
        element = builder.constant(builder.getFloatAttr(element.getType(), -0.0));
      element = accumulation.finish(builder, element, total);
    }
    return elements;
  }

  void emitPoint(ArrayRef<Value> point) {
    DenseMap<Value, Value> held;
    llvm::MapVector<Value, std::pair<AffineMap, Location>> written;
    for (const StructuredOp &op : fused.getOps()) {
      SmallVector<Value> results = &op == reduction ? finishReduction(point, held)
                                                    : op.compute(builder, op.results, point, held);
      for (auto [output, result] : llvm::zip(op.outputs, results)) {
        held[output.value] = result;
        written.insert_or_assign(output.value, std::pair(output.map, op.op->getLoc()));
      }
    }
    for (auto &[memory, store] : written)
      if (!fused.isTemporary(memory)) {
        builder.setLoc(store.second);
        builder.store(held[memory], memory, builder.apply(store.first, point));
      }
  }

  KernelBuilder &builder;
  const FusedOps &fused;
  Scope scope;
  const StructuredOp *reduction;
  SmallVector<Value> extents;
  SmallVector<Accumulation> accumulations;
  /// For each accumulation, its fragment, and in the last loop that fragment's element.
  SmallVector<Value> totals;
  bool startsAtZero = false;
};

} // namespace

void emitFused(KernelBuilder &builder, const FusedOps &fused, Scope scope,
               ArrayRef<int64_t> productTile) {
  OpBuilder::InsertionGuard insertion(builder);
  builder.setLoc(fused.getLast()->getLoc());
  Emitter(builder, fused, scope).run(productTile);
}

LogicalResult checkProductTile(Location location, ArrayRef<int64_t> productTile) {
  auto isSide = [](int64_t side) { return side >= 2 && side <= kMaxProductSide; };
  if (productTile.empty() || (productTile.size() == 3 && llvm::all_of(productTile, isSide)))
    return success();
  return emitError(location) << "'product-tile' needs rows, columns and depth, each from 2 to "
                             << kMaxProductSide;
}

} // namespace mlir::tilec::upstream
