#include "DotsToGemms.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
namespace {

/// How many elementwise ops may stand between an addend and the buffer that it replaces.
constexpr unsigned kMaxUpdateDepth = 8;

ArrayRef<int64_t> getShape(Value tile) { return cast<ShapedType>(tile.getType()).getShape(); }

bool isZeros(Value tile) {
  while (auto broadcast = tile.getDefiningOp<BroadcastOp>())
    tile = broadcast.getSource();
  return matchPattern(tile, m_Zero()) || matchPattern(tile, m_AnyZeroFloat());
}

/// A tile's buffer has no axes of extent 1, but a gemm's matrices need both of theirs.
bool hasUnitSide(Value tile) { return llvm::is_contained(getShape(tile).take_back(2), 1); }

struct Operand {
  Value buffer;
  bool isTransposed;
};

class DotConverter {
public:
  DotConverter(DotOp dot, IndexBuilder &builder, ElementBuilder &elements)
      : dot(dot), builder(builder), elements(elements) {}

  void run() {
    Operand a = place(dot.getA()), b = place(dot.getB());
    Value addend = dot.getAddend(), sum = findDyingBuffer(addend, kMaxUpdateDepth);
    if (!sum)
      sum = elements.allocate(dot);
    if (sum != elements.getBuffer(addend))
      elements.fill(sum, addend);
    elements.bind(dot, sum);
    if (getShape(sum) == getShape(dot).take_back(2))
      multiply(a, b, sum, nullptr);
    else
      multiplyByMatrix(a, b, sum);
  }

private:
  Operand place(Value tile) {
    if (hasUnitSide(tile))
      return {copyWithUnitSides(tile), false};
    bool isTransposed = false;
    while (!elements.getBuffer(tile)) {
      auto reshape = tile.getDefiningOp<ReshapeOp>();
      auto permute = tile.getDefiningOp<PermuteOp>();
      if (reshape && squeeze(getShape(reshape.getSource())) == squeeze(getShape(tile))) {
        tile = reshape.getSource();
      } else if (permute && swapsSides(permute)) {
        tile = permute.getSource();
        isTransposed = !isTransposed;
      } else {
        Value buffer = materialize(tile);
        return {buffer, isTransposed};
      }
    }
    return {elements.getBuffer(tile), isTransposed};
  }

  /// Whether the last two long axes change places, and the others keep their order.
  static bool swapsSides(PermuteOp permute) {
    auto order = llvm::filter_to_vector(
        permute.getOrder(), [&](int64_t axis) { return getShape(permute.getSource())[axis] != 1; });
    std::swap(order[order.size() - 2], order.back());
    return llvm::is_sorted(order);
  }

  /// A tile from outside the loops around the dot is computed once, before them.
  Value materialize(Value tile) {
    OpBuilder::InsertionGuard insertion(builder);
    builder.setInsertionPoint(tile.getParentBlock()->findAncestorOpInBlock(*dot));
    Value buffer = elements.allocate(tile);
    elements.fill(buffer, tile);
    return buffer;
  }

  Value copyWithUnitSides(Value tile) {
    Value buffer = allocate(getShape(tile), tile);
    elements.forEach(tile, [&](ElementBuilder::Coordinates at) {
      memref::StoreOp::create(builder, elements.get(tile, at), buffer, at);
    });
    return buffer;
  }

  Value allocate(ArrayRef<int64_t> shape, Value like) {
    return AllocOp::create(builder, MemRefType::get(shape, getElementTypeOrSelf(like)),
                           Space::Fragment);
  }

  /// The buffer of a tile that is read only to compute `tile`, each element for the same element.
  /// Tiles are computed where they are used, so an earlier use might still read it later.
  Value findDyingBuffer(Value tile, unsigned depth) {
    if (tile.getType() != dot.getType() || !tile.hasOneUse() ||
        tile.getParentBlock() != dot->getBlock())
      return nullptr;
    if (Value buffer = elements.getBuffer(tile))
      return buffer;
    Operation *op = tile.getDefiningOp();
    if (depth != 0 && op->hasTrait<OpTrait::Elementwise>() && op->getNumResults() == 1)
      for (Value operand : op->getOperands())
        if (Value buffer = findDyingBuffer(operand, depth - 1))
          return buffer;
    return nullptr;
  }

  void multiply(Operand a, Operand b, Value sum, Value batch) {
    auto getOrigin = [&](Operand operand) {
      SmallVector<Value> origin(getShape(operand.buffer).size(), builder.constant(0));
      if (batch && origin.size() == 3)
        origin.front() = batch;
      return origin;
    };
    SmallVector<Value> aOrigin = getOrigin(a), bOrigin = getOrigin(b);
    GemmOp::create(builder, a.buffer, aOrigin, b.buffer, bOrigin, sum, a.isTransposed,
                   b.isTransposed, getShape(dot.getA()).back(), dot.getTf32(), MatrixUnitAttr());
  }

  /// For a sum that is not itself a matrix: each of its matrices passes through one.
  void multiplyByMatrix(Operand a, Operand b, Value sum) {
    OpBuilder::InsertionGuard insertion(builder);
    ArrayRef<int64_t> shape = getShape(dot), sides = shape.take_back(2);
    Value batch, zero = builder.constant(0);
    if (shape.size() == 3 && shape.front() > 1) {
      Value end = builder.constant(shape.front());
      auto loop = scf::ForOp::create(builder, zero, end, builder.constant(1));
      builder.setInsertionPointToStart(loop.getBody());
      batch = loop.getInductionVar();
    }
    Value matrix = allocate(sides, sum);
    auto copy = [&](bool isToMatrix) {
      OpBuilder::InsertionGuard outside(builder);
      SmallVector<Value> inMatrix(builder.enterLoop(sides).getIndices()), inSum;
      if (batch)
        inSum.push_back(batch);
      for (auto [index, extent] : llvm::zip(inMatrix, sides))
        if (extent != 1)
          inSum.push_back(index);
      inSum = builder.unsqueeze(sum, inSum);
      if (isToMatrix)
        memref::StoreOp::create(builder, memref::LoadOp::create(builder, sum, inSum), matrix,
                                inMatrix);
      else
        memref::StoreOp::create(builder, memref::LoadOp::create(builder, matrix, inMatrix), sum,
                                inSum);
    };
    copy(/*isToMatrix=*/true);
    multiply(a, b, matrix, batch);
    copy(/*isToMatrix=*/false);
  }

  DotOp dot;
  IndexBuilder &builder;
  ElementBuilder &elements;
};

} // namespace

void absorbAddition(DotOp dot) {
  // Matrix units add 8-bit floats with few bits, and a separate addition is how kernels avoid that.
  if (!dot->hasOneUse() || !isZeros(dot.getAddend()) || getElementTypeOrSelf(dot.getA()).isFloat(8))
    return;
  OpOperand &use = *dot->use_begin();
  Operation *addition = use.getOwner();
  if (!isa<arith::AddFOp, arith::AddIOp>(addition) || addition->getBlock() != dot->getBlock())
    return;
  dot->moveBefore(addition);
  dot.getAddendMutable().assign(addition->getOperand(1 - use.getOperandNumber()));
  addition->replaceAllUsesWith(dot);
  addition->erase();
}

void convertDot(DotOp dot, IndexBuilder &builder, ElementBuilder &elements) {
  DotConverter(dot, builder, elements).run();
}

} // namespace mlir::tilec
