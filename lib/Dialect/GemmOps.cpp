#include "tile/Dialect/TileOps.h"

using namespace mlir;
using namespace mlir::tilec;

static LogicalResult verifyTypes(Operation *op, Value a, Value b, Value c, bool isTF32) {
  Type lhs = getElementTypeOrSelf(a), rhs = getElementTypeOrSelf(b), sum = getElementTypeOrSelf(c);
  bool fits = lhs.isFloat(8) ? rhs.isFloat(8) : lhs == rhs;
  if (lhs.isFloat(8) || lhs.isF16())
    fits &= sum.isF16() || sum.isF32();
  else if (lhs.isBF16() || lhs.isF32())
    fits &= sum.isF32();
  else
    fits &= lhs.isF64() ? sum.isF64() : lhs.isInteger(8) && sum.isInteger(32);
  if (!fits)
    return op->emitOpError() << "cannot add products of " << lhs << " and " << rhs << " to " << sum;
  if (isTF32 && !lhs.isF32())
    return op->emitOpError("may be tf32 only with operands of f32");
  if (!op->getParentOfType<GridOp>() || op->getParentOfType<ParallelOp>())
    return op->emitOpError("must be inside a tile.grid and outside any tile.parallel");
  return success();
}

LogicalResult DotOp::verify() {
  ArrayRef<int64_t> a = getA().getType().getShape(), b = getB().getType().getShape();
  ArrayRef<int64_t> c = getType().getShape();
  bool fits = (c.size() == 2 || c.size() == 3) && a.size() == c.size() && b.size() == c.size() &&
              a.drop_back() == c.drop_back() && b.drop_back(2) == c.drop_back(2) &&
              a.back() == b.drop_back().back() && b.back() == c.back();
  if (!fits)
    return emitOpError() << "cannot multiply (" << a << ") by (" << b << ") to give (" << c << ")";
  return verifyTypes(*this, getA(), getB(), getAddend(), getTf32());
}

LogicalResult GemmOp::verify() {
  if (failed(verifyTypes(*this, getA(), getB(), getC(), getTf32())))
    return failure();
  if (getClears() && getUnit() != MatrixUnit::Warpgroups)
    return emitOpError("can clear its accumulator only on warpgroups");
  // A thread's own code names its registers and the addresses in shared memory.
  if (auto group = (*this)->getParentOfType<GroupOp>(); group && group.getDistributed())
    return success();
  for (Value operand : {getA(), getB(), getC()})
    if (auto buffer = operand.getDefiningOp<AllocOp>();
        !buffer || buffer.getSpace() == Space::Local)
      return emitOpError("takes only fragments and shared buffers");
  if (getC().getType().getRank() != 2 || getC() == getA() || getC() == getB())
    return emitOpError("needs an accumulator of two axes that is not also an operand");
  for (auto [buffer, origin] : {std::pair(getA(), getAOrigin()), std::pair(getB(), getBOrigin())})
    if (origin.size() < 2 || std::cmp_not_equal(origin.size(), buffer.getType().getRank()))
      return emitOpError("needs operands of two or more axes, with an origin on each");
  return success();
}

static LogicalResult verifyTurn(Operation *op) {
  auto group = op->getParentOfType<GroupOp>();
  if (!group || group.getOps<ProducerOp>().empty() || group.getThreads() % kWarpgroupSize != 0 ||
      group.getThreads() == kWarpgroupSize || op->getParentOfType<ParallelOp>() ||
      op->getParentOfType<ProducerOp>())
    return op->emitOpError("must be a step of several whole warpgroups that have a tile.producer");
  return success();
}

LogicalResult TakeTurnOp::verify() { return verifyTurn(*this); }

LogicalResult PassTurnOp::verify() { return verifyTurn(*this); }
