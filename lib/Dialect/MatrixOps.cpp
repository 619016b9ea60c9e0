#include "tile/Dialect/TileOps.h"

using namespace mlir;
using namespace mlir::tilec;

static LogicalResult verifyIndices(Operation *op, MemRefType buffer, ValueRange indices) {
  if (std::cmp_not_equal(indices.size(), buffer.getRank()))
    return op->emitOpError() << "needs an index for each of the buffer's " << buffer.getRank()
                             << " axes";
  return success();
}

static LogicalResult verifyMatrixCount(Operation *op, size_t count) {
  if (count != 1 && count != 2 && count != 4)
    return op->emitOpError() << "moves 1, 2 or 4 matrices, not " << count;
  return success();
}

static bool hasTensorCores(Type a, Type b) {
  return a.isFloat(8) ? b.isFloat(8)
                      : a == b && (a.isF16() || a.isBF16() || a.isF32() || a.isInteger(8));
}

LogicalResult StoreFragmentOp::verify() {
  ArrayRef<int64_t> from = getSource().getType().getShape(), to = getTarget().getType().getShape();
  if (from.size() != 2 || to.size() != 2 || from[0] != to[0] ||
      getColumnAttr().getInt() > from[1] - to[1])
    return emitOpError() << "cannot fill (" << to << ") from column " << getColumn() << " of ("
                         << from << ")";
  return success();
}

LogicalResult LoadMatricesOp::verify() {
  return success(succeeded(verifyMatrixCount(*this, getNumResults())) &&
                 succeeded(verifyIndices(*this, getBuffer().getType(), getIndices())));
}

LogicalResult StoreMatricesOp::verify() {
  return success(succeeded(verifyMatrixCount(*this, getWords().size())) &&
                 succeeded(verifyIndices(*this, getBuffer().getType(), getIndices())));
}

LogicalResult MmaOp::verify() {
  size_t sums = getC().size(), depth = getB().size();
  if ((sums != 2 && sums != 4) || depth < 1 || depth > sums / 2 ||
      getA().size() != depth * sums / 2)
    return emitOpError() << "has no form with " << getA().size() << " and " << depth
                         << " words and " << sums << " sums";
  if (!hasTensorCores(getAType(), getBType()) && !(getAType().isF64() && getBType().isF64()))
    return emitOpError() << "cannot multiply " << getAType() << " by " << getBType();
  if (!llvm::all_equal(getC().getTypes()) || !llvm::equal(getC().getTypes(), getResultTypes()))
    return emitOpError("needs sums and results of one type and number");
  return success();
}

LogicalResult DescribeMatrixOp::verify() {
  if (getWidth() != 32 && getWidth() != 64 && getWidth() != 128)
    return emitOpError() << "needs panels of 32, 64 or 128 bytes, not " << getWidth();
  return verifyIndices(*this, getBuffer().getType(), getIndices());
}

LogicalResult StartGemmOp::verify() {
  if (!hasTensorCores(getAType(), getBType()))
    return emitOpError() << "cannot multiply " << getAType() << " by " << getBType();
  if (getA().empty() || getB().empty() || !llvm::all_equal(getA().getTypes()))
    return emitOpError("needs one or more steps, with all of 'a' in one form");
  bool isInRegisters = getA().front().getType().isInteger(32);
  if ((isInRegisters && getAAcross()) ||
      ((getAAcross() || getBAcross()) && !getAType().isFloat(16)))
    return emitOpError("reads across only 16-bit elements in shared memory");
  auto parts = static_cast<int64_t>(getA().size());
  int64_t each = static_cast<int64_t>(getB().size()) * (isInRegisters ? 4 : 1);
  int64_t sums = getSums().getType().getDimSize(0), tiles = parts / each;
  if (parts % each != 0 || sums < 1 || sums % (4 * tiles) != 0 || sums / tiles > 128)
    return emitOpError("needs whole tiles of 64 rows, and of 8 to 256 columns in steps of 8");
  return success();
}
