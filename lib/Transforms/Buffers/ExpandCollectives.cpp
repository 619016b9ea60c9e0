// The CPU's reductions and scans. A reduction shrinks one axis at a time, last first, which keeps
// the row-major order. Each round is a parallel loop that combines groups of eight as a tree:
//
//     4099 -> 513 -> 65 -> 9 -> 2 -> 1

#include "../IndexBuilder.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_EXPANDCOLLECTIVESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

constexpr int64_t kGroupSize = 8;

/// A buffer for each source of a collective. They have `shape`, give or take axes of extent 1.
struct Buffers {
  SmallVector<Value> buffers;
  SmallVector<int64_t> shape;

  SmallVector<Value> load(IndexBuilder &builder, ValueRange point) const {
    return llvm::map_to_vector(buffers, [&](Value buffer) -> Value {
      return memref::LoadOp::create(builder, buffer, locate(builder, buffer, point));
    });
  }

  void store(IndexBuilder &builder, ValueRange elements, ValueRange point) const {
    for (auto [element, buffer] : llvm::zip(elements, buffers))
      memref::StoreOp::create(builder, element, buffer, locate(builder, buffer, point));
  }

private:
  SmallVector<Value> locate(IndexBuilder &builder, Value buffer, ValueRange point) const {
    SmallVector<Value> indices;
    for (auto [index, extent] : llvm::zip(point, shape))
      if (extent != 1)
        indices.push_back(index);
    return builder.unsqueeze(buffer, indices);
  }
};

template <typename T>
SmallVector<T> replaceAt(SmallVector<T> list, int64_t position, T element) {
  list[position] = element;
  return list;
}

/// Combines `count` elements, in order. `fetch` loads the one that it is given the number of.
SmallVector<Value> combineAsTree(IndexBuilder &builder, const Collective &reduction, int64_t first,
                                 int64_t count, function_ref<SmallVector<Value>(int64_t)> fetch) {
  if (count == 1)
    return fetch(first);
  int64_t half = count / 2;
  SmallVector<Value> left = combineAsTree(builder, reduction, first, half, fetch);
  SmallVector<Value> right = combineAsTree(builder, reduction, first + half, count - half, fetch);
  return reduction.combine(builder, left, right);
}

/// Gives `to` an element for each whole group along `axis`, and one for what is left over.
void combineGroups(const Collective &reduction, const Buffers &from, const Buffers &to,
                   int64_t axis) {
  int64_t wholeGroups = from.shape[axis] / kGroupSize;
  auto addLoop = [&](int64_t firstGroup, int64_t groups, int64_t size) {
    if (groups == 0 || size == 0)
      return;
    // Where order is free, neighbouring groups take neighbouring elements, as vectors do.
    bool interleaves = reduction.isCommutative();
    int64_t groupStep = interleaves ? 1 : size, memberStep = interleaves ? groups : 1;
    IndexBuilder builder(reduction.op);
    SmallVector<Value> point(builder.enterLoop(replaceAt(from.shape, axis, groups)).getIndices());
    Value start = builder.add(builder.mul(point[axis], groupStep), firstGroup * kGroupSize);
    SmallVector<Value> combined = combineAsTree(builder, reduction, 0, size, [&](int64_t member) {
      return from.load(builder, replaceAt(point, axis, builder.add(start, member * memberStep)));
    });
    to.store(builder, combined, replaceAt(point, axis, builder.add(point[axis], firstGroup)));
  };
  addLoop(0, wholeGroups, kGroupSize);
  addLoop(wholeGroups, 1, from.shape[axis] % kGroupSize);
}

void expandReduction(const Collective &reduction) {
  Buffers from{reduction.sources, SmallVector<int64_t>(reduction.getShape())};
  auto findLongAxis = [&](ArrayRef<int64_t> shape) -> std::optional<int64_t> {
    for (int64_t axis : llvm::reverse(reduction.axes))
      if (shape[axis] > 1)
        return axis;
    return std::nullopt;
  };
  IndexBuilder builder(reduction.op);
  do {
    int64_t axis = findLongAxis(from.shape).value_or(reduction.axes.back());
    Buffers to{reduction.targets,
               replaceAt(from.shape, axis, llvm::divideCeilSigned(from.shape[axis], kGroupSize))};
    if (findLongAxis(to.shape))
      for (Value &buffer : to.buffers)
        buffer = AllocOp::create(builder, MemRefType::get(to.shape, getElementTypeOrSelf(buffer)),
                                 Space::Fragment);
    combineGroups(reduction, from, to, axis);
    from = std::move(to);
  } while (findLongAxis(from.shape));
}

void expandScan(const Collective &scan) {
  SmallVector<int64_t> shape(scan.getShape());
  Buffers from{scan.sources, shape}, to{scan.targets, shape};
  int64_t axis = scan.axes.front(), extent = shape[axis];
  IndexBuilder builder(scan.op);
  SmallVector<Value> line(builder.enterLoop(replaceAt<int64_t>(shape, axis, 1)).getIndices());
  auto locate = [&](Value step) {
    return replaceAt(line, axis,
                     scan.isReverse() ? builder.sub(builder.constant(extent - 1), step) : step);
  };

  SmallVector<Value> point = locate(builder.constant(0));
  SmallVector<Value> first = from.load(builder, point);
  to.store(builder, first, point);
  Value one = builder.constant(1);
  auto loop = scf::ForOp::create(builder, one, builder.constant(extent), one, first);
  builder.setInsertionPointToStart(loop.getBody());
  point = locate(loop.getInductionVar());
  SmallVector<Value> next =
      scan.combine(builder, loop.getRegionIterArgs(), from.load(builder, point));
  to.store(builder, next, point);
  scf::YieldOp::create(builder, next);
}

struct ExpandCollectivesPass : impl::ExpandCollectivesPassBase<ExpandCollectivesPass> {
  void runOnOperation() override {
    WalkResult walked = getOperation().walk([](Operation *op) -> WalkResult {
      std::optional<Collective> collective = Collective::of(op);
      if (!collective)
        return WalkResult::advance();
      if (collective->targets.empty())
        return op->emitOpError("takes tiles; run tile-values-to-buffers first");
      if (collective->isScan())
        expandScan(*collective);
      else
        expandReduction(*collective);
      op->erase();
      return WalkResult::advance();
    });
    if (walked.wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::tilec
