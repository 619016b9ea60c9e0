// Turns tiles that are values into parallel loops over buffers.
//
//     %x = tile.load %pointers where %live else %zeros
//     tile.store (%x * %x), %out
//
// becomes
//
//     %x = tile.alloc fragment
//     tile.parallel (%i) { %x[%i] = tile.guard live(%i) else 0 { tile.load pointers(%i) } }
//     tile.parallel (%i) { tile.store (%x[%i] * %x[%i]), out(%i) }
//
// Each access keeps its place in program order. A buffer is written once each time its op runs,
// except one that a loop carries, which is written only when the trip's other work is done. A
// product may also add to a buffer that nothing else reads.

#include "CarryScalars.h"
#include "DotsToGemms.h"
#include "ElementBuilder.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_VALUESTOBUFFERSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using Coordinates = ElementBuilder::Coordinates;

/// A longer chain of ops is cut by a buffer, which bounds both recursion and recomputation.
constexpr unsigned kMaxChain = 96;
/// What a reshape or permute adds to a chain. Each may double the coordinates that are computed.
constexpr unsigned kRearrangeCost = 24;

bool touchesTiles(Operation *op) {
  return llvm::any_of(op->getOperands(), isTile) || llvm::any_of(op->getResults(), isTile);
}

class Converter {
public:
  explicit Converter(GridOp grid) : grid(grid), builder(grid), elements(builder) {}

  void convert(Region &region) {
    for (Operation &op : llvm::make_early_inc_range(region.getOps())) {
      builder.setInsertionPoint(&op);
      builder.setLoc(op.getLoc());
      llvm::TypeSwitch<Operation *>(&op)
          .Case<LoadOp, StoreOp, GatherOp, ScatterOp, ReadOp, WriteOp, PrintOp, AssertOp, AtomicOp,
                scf::ForOp, scf::IfOp, scf::WhileOp>([&](auto typed) { convert(typed); })
          .Case<ReduceOp, ScanOp>([&](Operation *other) { convert(*Collective::of(other)); })
          .Case([&](DotOp dot) { convertDot(dot, builder, elements); })
          .Default([&](Operation *other) { convertOther(other); });
    }
  }

  /// Erases every tile, and the ops that were replaced.
  void finish() {
    SmallVector<Operation *> carriers;
    grid.walk([&](Operation *op) {
      if (!touchesTiles(op))
        return;
      if (isa<scf::SCFDialect>(op->getDialect()))
        carriers.push_back(op);
      else
        replaced.insert(op);
    });
    for (Operation *op : carriers)
      op->setOperands(llvm::filter_to_vector(op->getOperands(), std::not_fn(isTile)));
    for (Operation *op : replaced)
      op->dropAllReferences();
    for (Operation *op : replaced)
      op->erase();
    for (Operation *op : carriers)
      if (op->getNumRegions() != 0)
        dropTileResults(op);
  }

private:
  static void dropTileResults(Operation *op) {
    auto kept = llvm::filter_to_vector(ValueRange(op->getResults()), std::not_fn(isTile));
    OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                         ValueRange(kept).getTypes(), op->getAttrs());
    for (Region &region : op->getRegions()) {
      for (Block &block : region)
        block.eraseArguments(isTile);
      state.addRegion()->takeBody(region);
    }
    for (auto [before, after] : llvm::zip(kept, OpBuilder(op).create(state)->getResults()))
      before.replaceAllUsesWith(after);
    op->erase();
  }

  Value get(Value value, Coordinates at) { return value ? elements.get(value, at) : value; }

  SmallVector<Value> getAll(ValueRange values, Coordinates at) {
    return llvm::map_to_vector(values, [&](Value value) { return get(value, at); });
  }

  /// Runs `build` for each element of a tile, or once for a scalar.
  void replace(Operation *op, Value shaped, function_ref<void(Coordinates)> build) {
    if (shaped && isTile(shaped))
      elements.forEach(shaped, build);
    else
      build({});
    replaced.insert(op);
  }

  void replaceResult(Operation *op, function_ref<Value(Coordinates)> build) {
    Value result = op->getResult(0);
    if (!isTile(result))
      return replace(op, result, [&](Coordinates at) { result.replaceAllUsesWith(build(at)); });
    Value buffer = allocate(result);
    replace(op, result, [&](Coordinates at) { elements.store(build(at), buffer, result, at); });
  }

  Value allocate(Value tile) {
    elements.bind(tile, elements.allocate(tile));
    return elements.getBuffer(tile);
  }

  Value copyToNewBuffer(Value tile) {
    Value buffer = elements.allocate(tile);
    elements.fill(buffer, tile);
    return buffer;
  }

  /// Builds an access under a guard, unless the condition is null. A guard with no fill has no
  /// result.
  Value guard(Value condition, Value fill, function_ref<Operation *()> build) {
    auto buildResults = [&] {
      return SmallVector<Value>(build()->getResults().take_front(condition && !fill ? 0 : 1));
    };
    SmallVector<Value> results =
        condition ? GuardOp::create(builder, condition, SmallVector<Value>(fill ? 1 : 0, fill),
                                    buildResults)
                        .getResults()
                  : buildResults();
    return results.empty() ? Value() : results.front();
  }

  void convert(LoadOp op) {
    replaceResult(op, [&](Coordinates at) {
      Value pointer = get(op.getPointer(), at), mask = get(op.getMask(), at);
      return guard(mask, get(op.getFill(), at), [&] {
        return LoadOp::create(builder, getStoredType(pointer.getType()), pointer, Value(), Value());
      });
    });
  }

  void convert(StoreOp op) {
    replace(op, op.getPointer(), [&](Coordinates at) {
      Value pointer = get(op.getPointer(), at), value = get(op.getValue(), at);
      guard(get(op.getMask(), at), nullptr,
            [&] { return StoreOp::create(builder, value, pointer, Value()); });
    });
  }

  void convert(GatherOp op) {
    replaceResult(op, [&](Coordinates at) {
      SmallVector<Value> indices = getAll(op.getIndices(), at);
      Value mask = get(op.getMask(), at);
      mask = builder.both(mask, builder.isInside(op.getArray(), indices));
      return guard(mask, get(op.getFill(), at),
                   [&] { return memref::LoadOp::create(builder, op.getArray(), indices); });
    });
  }

  void convert(ScatterOp op) {
    replace(op, op.getValue(), [&](Coordinates at) {
      SmallVector<Value> indices = getAll(op.getIndices(), at);
      Value value = get(op.getValue(), at);
      guard(get(op.getMask(), at), nullptr,
            [&] { return memref::StoreOp::create(builder, value, op.getArray(), indices); });
    });
  }

  void convert(AtomicOp op) {
    if (!isTile(op) && !op.getMask())
      return;
    auto build = [&](Coordinates at) {
      SmallVector<Value> indices = getAll(op.getIndices(), at);
      Value memory = get(op.getMemory(), at), value = get(op.getValue(), at);
      Value expected = get(op.getExpected(), at), mask = get(op.getMask(), at);
      Type type = getElementTypeOrSelf(op.getType());
      return guard(mask, op->use_empty() ? Value() : builder.zero(type), [&] {
        return AtomicOp::create(builder, type, op.getKind(), op.getOrder(), op.getScope(), memory,
                                indices, value, expected, Value());
      });
    };
    // The copy engine can do an addition only if nothing keeps its result.
    op->use_empty() ? replace(op, op, build) : replaceResult(op, build);
  }

  /// A buffer that holds a tile. Later uses read floats from it too. Integers are cheap to redo,
  /// and may be addresses, which must stay expressions.
  Value materialize(Value tile) {
    if (Value buffer = elements.getBuffer(tile))
      return buffer;
    Value buffer = copyToNewBuffer(tile);
    if (isa<FloatType>(getElementTypeOrSelf(tile)) && tile.getParentBlock() == builder.getBlock())
      elements.bind(tile, buffer);
    return buffer;
  }

  void convert(const Collective &collective) {
    Operation *op = collective.op;
    if (!collective.targets.empty())
      return;
    // Buffers have no axes of extent 1.
    ArrayRef<int64_t> shape = collective.getShape();
    SmallVector<int64_t> axes;
    for (int64_t axis : collective.axes)
      if (shape[axis] != 1)
        axes.push_back(axis - llvm::count(shape.take_front(axis), 1));

    SmallVector<Value> sources, targets;
    for (auto [source, result] : llvm::zip(collective.sources, op->getResults())) {
      if (axes.empty()) {
        targets.push_back(copyToNewBuffer(source));
        continue;
      }
      sources.push_back(materialize(source));
      targets.push_back(
          isTile(result)
              ? elements.allocate(result)
              : AllocOp::create(builder, MemRefType::get(1, result.getType()), Space::Fragment));
    }
    if (!axes.empty()) {
      Operation *onBuffers =
          collective.isScan() ? ScanOp::create(builder, TypeRange(), sources, targets, ValueRange(),
                                               axes.front(), collective.isReverse())
                              : &*ReduceOp::create(builder, TypeRange(), sources, targets,
                                                   ValueRange(), axes, collective.isCommutative());
      onBuffers->getRegion(0).takeBody(op->getRegion(0));
    }
    for (auto [result, target] : llvm::zip(op->getResults(), targets))
      if (isTile(result))
        elements.bind(result, target);
      else
        result.replaceAllUsesWith(memref::LoadOp::create(builder, target, builder.constant(0)));
  }

  void convert(ReadOp op) {
    Value buffer = allocate(op);
    ArrayRef<int64_t> shape = cast<MemRefType>(buffer.getType()).getShape();
    CopyOp::create(builder, op.getArray(), op.getOrigin(), op.getType().getShape(), op.getFill(),
                   buffer, SmallVector<Value>(shape.size(), builder.constant(0)), shape);
  }

  void convert(WriteOp op) {
    Value buffer = elements.getBuffer(op.getValue());
    if (!buffer)
      buffer = copyToNewBuffer(op.getValue());
    auto type = cast<MemRefType>(buffer.getType());
    Value zero = builder.constant(0);
    CopyOp::create(builder, buffer, SmallVector<Value>(type.getRank(), zero), type.getShape(),
                   builder.zero(type.getElementType()), op.getArray(), op.getOrigin(),
                   op.getValue().getType().getShape());
  }

  /// A scalar in a parallel loop is named by the loop's indices.
  static SmallVector<Value> getElementIndex(Operation *op, Coordinates at) {
    SmallVector<Value> index(at);
    while (auto loop = op->getParentOfType<ParallelOp>()) {
      index.insert(index.begin(), loop.getIndices().begin(), loop.getIndices().end());
      op = loop;
    }
    return index;
  }

  void convert(PrintOp op) {
    if (!op.getBlock().empty())
      return;
    auto tile = llvm::find_if(op.getValues(), isTile);
    replace(op, tile == op.getValues().end() ? Value() : *tile, [&](Coordinates at) {
      PrintOp::create(builder, op.getPieces(), op.getFormats(), getAll(op.getValues(), at),
                      grid.getRegion().getArguments(), getElementIndex(op, at));
    });
  }

  void convert(AssertOp op) {
    if (op.getBlock().empty())
      replace(op, op.getCondition(), [&](Coordinates at) {
        AssertOp::create(builder, get(op.getCondition(), at), op.getMessageAttr(),
                         grid.getRegion().getArguments(), getElementIndex(op, at));
      });
  }

  /// Writes each tile of `from` to the buffer of its partner in `to`, before `place`.
  void pass(ValueRange from, ValueRange to, Operation *place) {
    builder.setInsertionPoint(place);
    for (auto [source, target] : llvm::zip_equal(from, to))
      if (isTile(source))
        elements.fill(elements.getBuffer(target), source);
  }

  /// Gives each tile a buffer, which its partner in `sharers` has too.
  void allocateAll(ValueRange tiles, ValueRange sharers) {
    for (auto [tile, sharer] : llvm::zip_equal(tiles, sharers))
      if (isTile(tile))
        elements.bind(sharer, allocate(tile));
  }

  void convert(scf::IfOp op) {
    allocateAll(op.getResults(), op.getResults());
    for (Region &region : op->getRegions()) {
      convert(region);
      if (!region.empty())
        pass(region.front().back().getOperands(), op.getResults(), &region.front().back());
    }
  }

  void convert(scf::WhileOp op) {
    allocateAll(op.getBeforeArguments(), op.getBeforeArguments());
    allocateAll(op.getAfterArguments(), op.getResults());
    pass(op.getInits(), op.getBeforeArguments(), op);
    convert(op.getBefore());
    pass(op.getConditionOp().getArgs(), op.getResults(), op.getConditionOp());
    convert(op.getAfter());
    pass(op.getYieldOp().getResults(), op.getBeforeArguments(), op.getYieldOp());
  }

  void convert(scf::ForOp op) {
    allocateAll(op.getRegionIterArgs(), op.getResults());
    pass(op.getInitArgs(), op.getResults(), op);
    convert(op.getRegion());

    // A new value may read any old one, so all are computed before any is replaced.
    Operation *yield = op.getBody()->getTerminator();
    builder.setInsertionPoint(yield);
    SmallVector<std::pair<Value, Value>> staged;
    for (auto [next, carried] : llvm::zip(yield->getOperands(), op.getRegionIterArgs()))
      if (isTile(next) && elements.getBuffer(next) != elements.getBuffer(carried))
        staged.emplace_back(carried, copyToNewBuffer(next));
    for (auto [carried, next] : staged) {
      Value buffer = elements.getBuffer(carried);
      elements.bind(carried, next);
      elements.fill(buffer, carried);
    }
  }

  void convertOther(Operation *op) {
    for (Region &region : op->getRegions())
      convert(region);
    auto reshape = dyn_cast<ReshapeOp>(op);
    if (reshape && !isTile(reshape))
      return reshape.replaceAllUsesWith(elements.getOnly(reshape.getSource()));

    bool rearranges = isa<PermuteOp, TakeOp>(op) ||
                      (reshape && squeeze(reshape.getSource().getType().getShape()) !=
                                      squeeze(cast<ShapedType>(reshape.getType()).getShape()));
    unsigned chain = 0;
    for (Value operand : op->getOperands())
      chain = std::max(chain, chains.lookup(operand));
    chain += rearranges ? kRearrangeCost : 1;
    for (Value result : llvm::make_filter_range(op->getResults(), isTile))
      if (chain > kMaxChain)
        elements.bind(result, copyToNewBuffer(result));
      else
        chains[result] = chain;
  }

  GridOp grid;
  IndexBuilder builder;
  ElementBuilder elements;
  /// How many ops stand between a tile and the buffers and scalars that it is computed from.
  DenseMap<Value, unsigned> chains;
  llvm::SetVector<Operation *> replaced;
};

struct ValuesToBuffersPass : impl::ValuesToBuffersPassBase<ValuesToBuffersPass> {
  void runOnOperation() override {
    getOperation().walk([](KernelOp kernel) {
      if (getGroup(kernel))
        return;
      kernel.walk(carryScalars);
      SmallVector<DotOp> dots;
      kernel.walk([&](DotOp dot) { dots.push_back(dot); });
      llvm::for_each(dots, absorbAddition);
      Converter converter(kernel.getGrid());
      converter.convert(kernel.getGrid().getRegion());
      converter.finish();
    });
  }
};

} // namespace
} // namespace mlir::tilec
