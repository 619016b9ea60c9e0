#include "tile/Analysis/ElementMap.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "tile/Analysis/Fragments.h"

namespace mlir::tilec {
namespace {

using ::tile::kNoAxis;
using ::tile::Layout;

/// An expression of a loop's indices that is never negative, with a bound that fits 31 bits.
struct Position {
  AffineExpr expression;
  int64_t greatest;
};

constexpr unsigned kMaxDepth = 12;

std::optional<Position> describe(Value value, ParallelOp loop, unsigned depth = 0) {
  auto bounded = [](AffineExpr expression, int64_t greatest) {
    return llvm::isUInt<31>(greatest) ? std::optional(Position{expression, greatest})
                                      : std::nullopt;
  };
  if (!value.getType().isIntOrIndex() || getIntegerWidth(value.getType()) < 32 || depth > kMaxDepth)
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return bounded(getAffineConstantExpr(*constant, loop.getContext()), *constant);
  if (auto index = dyn_cast<BlockArgument>(value)) {
    if (index.getOwner() != loop.getBody())
      return std::nullopt;
    return bounded(getAffineDimExpr(index.getArgNumber(), loop.getContext()),
                   loop.getShape()[index.getArgNumber()] - 1);
  }

  Operation *op = value.getDefiningOp();
  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op))
    return describe(op->getOperand(0), loop, depth + 1);
  Value modulus =
      isa<arith::RemUIOp, arith::RemSIOp>(op) ? op->getOperand(1) : matchFloorModulus(value);
  bool divides = isa<arith::DivUIOp, arith::DivSIOp, arith::FloorDivSIOp>(op);
  if (!modulus && !divides && !isa<arith::AddIOp, arith::MulIOp>(op))
    return std::nullopt;
  std::optional<Position> lhs = describe(op->getOperand(0), loop, depth + 1);
  std::optional<Position> rhs =
      lhs ? describe(modulus ? modulus : op->getOperand(1), loop, depth + 1) : lhs;
  if (!lhs || !rhs)
    return std::nullopt;
  if (isa<arith::AddIOp>(op))
    return bounded(lhs->expression + rhs->expression, lhs->greatest + rhs->greatest);
  auto constant = dyn_cast<AffineConstantExpr>(rhs->expression);
  if (!constant || constant.getValue() < 1)
    return std::nullopt;
  int64_t by = constant.getValue();
  if (modulus)
    return bounded(lhs->expression % by, std::min(lhs->greatest, by - 1));
  return divides ? bounded(lhs->expression.floorDiv(by), lhs->greatest / by)
                 : bounded(lhs->expression * by, lhs->greatest * by);
}

} // namespace

std::optional<ElementMap> ElementMap::of(const Access &access) {
  if (!access.getBuffer() || access.isAtomic())
    return std::nullopt;
  ElementMap map;
  ParallelOp loop = getBlockWideLoop(access.op);
  if (loop)
    map.loopShape = loop.getShape();
  map.bufferShape.assign(access.getBuffer().getType().getShape());
  if (llvm::any_of(map.loopShape, [](int64_t extent) { return extent < 1; }))
    return std::nullopt;
  if (map.matchIndices(access, loop) || (loop && map.matchRowMajor(access, loop)))
    return map;
  return std::nullopt;
}

bool ElementMap::matchIndices(const Access &access, ParallelOp loop) {
  for (auto [value, extent] : llvm::zip(access.indices, bufferShape)) {
    if (extent == 1 && isZeroInteger(value))
      continue;
    auto index = dyn_cast<BlockArgument>(value);
    if (!loop || !index || index.getOwner() != loop.getBody())
      return false;
    auto axis = static_cast<int>(index.getArgNumber());
    if (loopShape[axis] != extent || llvm::is_contained(axes, axis))
      return false;
    if (extent != 1)
      axes.push_back(axis);
  }
  return true;
}

bool ElementMap::matchRowMajor(const Access &access, ParallelOp loop) {
  MLIRContext *context = loop.getContext();
  AffineExpr flat = getAffineConstantExpr(0, context);
  for (auto [index, extent] : llvm::zip(access.indices, bufferShape)) {
    std::optional<Position> position = describe(index, loop);
    if (!position || position->greatest >= extent)
      return false;
    flat = flat * extent + position->expression;
  }

  // How far one step of each axis moves suggests their order, which the whole must then match.
  auto rank = static_cast<unsigned>(loopShape.size());
  SmallVector<int64_t> strides(rank);
  axes.clear();
  for (unsigned axis = 0; axis < rank; ++axis) {
    SmallVector<int64_t> unit(rank);
    unit[axis] = 1;
    strides[axis] = AffineMap::get(rank, 0, flat).compose(unit).front();
    if (strides[axis] != 0 && loopShape[axis] != 1)
      axes.push_back(static_cast<int>(axis));
  }
  llvm::sort(axes, [&](int a, int b) { return strides[a] > strides[b]; });
  if (countElements(getKeptShape()) != countElements(bufferShape))
    return false;
  AffineExpr expected = getAffineConstantExpr(0, context);
  for (int axis : axes)
    expected = expected * loopShape[axis] + getAffineDimExpr(axis, context);
  return simplifyAffineExpr(flat - expected, rank, 0) == 0;
}

SmallVector<int64_t> ElementMap::getKeptShape() const {
  return llvm::map_to_vector(axes, [&](int axis) { return loopShape[axis]; });
}

SmallVector<int> ElementMap::getLoopAxes() const {
  const int *next = axes.begin();
  return llvm::map_to_vector(bufferShape,
                             [&](int64_t extent) { return extent == 1 ? kNoAxis : *next++; });
}

std::vector<int64_t> ElementMap::apply(ArrayRef<int64_t> iteration) const {
  int64_t flat = 0;
  for (int axis : axes)
    flat = flat * loopShape[axis] + iteration[axis];
  SmallVector<int64_t> element = delinearize(flat, computeStrides(bufferShape));
  return {element.begin(), element.end()};
}

std::optional<Layout> ElementMap::toBuffer(const Layout &ofLoop) const {
  if (isReshape())
    return ofLoop.project(axes).reshape(getKeptShape(), bufferShape);
  return ofLoop.project(getLoopAxes());
}

std::optional<Layout> ElementMap::toLoop(const Layout &ofBuffer) const {
  std::optional<Layout> kept =
      isReshape() ? ofBuffer.reshape(bufferShape, getKeptShape()) : ofBuffer;
  if (!kept || !isOneToOne())
    return std::nullopt;
  SmallVector<int> inverse(loopShape.size(), kNoAxis);
  for (auto [position, axis] : llvm::enumerate(isReshape() ? axes : getLoopAxes()))
    if (axis != kNoAxis)
      inverse[axis] = static_cast<int>(position);
  return kept->project(inverse);
}

} // namespace mlir::tilec
