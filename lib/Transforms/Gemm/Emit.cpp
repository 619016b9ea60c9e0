#include "Emit.h"

#include "Operand.h"
#include "Orientation.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tile {
namespace {

using ::tile::Layout;

bool hasLayout(Value fragment) {
  auto buffer = fragment.getDefiningOp<AllocOp>();
  return buffer && buffer.getLayout();
}

bool isPlaced(Operand operand, const std::optional<Tiling> &tiling) {
  AllocOp buffer = operand.getBuffer();
  int64_t depth = operand.gemm.getDepthAttr().getInt(), bytes = operand.getElementBytes();
  if (LayoutAttr layout = buffer.getLayoutAttr())
    return tiling && tiling->warpsAcross == 1 && operand.axis == 0 && bytes == 2 &&
           !operand.isAcross() && layout.getValue() == tiling->getOperandLayout(depth);
  SharedLayoutAttr swizzle = buffer.getSwizzleAttr();
  if (!swizzle || (operand.isAcross() && !mayLieAcross(operand)))
    return false;
  return operand.gemm.getUnit() != MatrixUnit::Warpgroups ||
         (swizzle.getPanel() != 0 && swizzle == getPanelSwizzle(operand.getElementType(), swizzle.getPanel() * bytes));
}

bool isPlaced(GemmOp gemm) {
  if (!gemm.getUnit() || !hasLayout(gemm.getC()))
    return false;
  std::optional<Tiling> tiling = Tiling::of(gemm);
  return (tiling || gemm.getUnit() == MatrixUnit::Threads) &&
         gemm.getDepthAttr().getInt() % Unit::of(gemm).getStep(gemm) == 0 &&
         isPlaced(Operand::a(gemm), tiling) && isPlaced(Operand::b(gemm), tiling);
}

/// The registers that hold the columns to be stored, each the first of a pair.
SmallVector<int64_t> findPairs(StoreFragmentOp store, const Layout &layout) {
  int64_t first = store.getColumnAttr().getInt(), width = store.getTarget().getType().getDimSize(1);
  SmallVector<int64_t> pairs;
  for (int64_t reg = 0; reg < layout.getNumRegisters(); reg += 2)
    if (int64_t column = layout.locate(reg, 0, 2)[1]; column >= first && column < first + width)
      pairs.push_back(reg);
  return pairs;
}

/// Whether eight registers from `reg` on are this lane's part of a square of 16.
bool startsSquare(const Layout &layout, int64_t reg) {
  Layout::Coordinates first = layout.locate(reg, 0, 2);
  return llvm::all_of(llvm::seq<int64_t>(4), [&](int64_t matrix) {
    return layout.locate(reg + 2 * matrix, 0, 2) ==
           Layout::Coordinates{first[0] + matrix % 2 * kMatrixRows, first[1] + matrix / 2 * kMatrixRows};
  });
}

void emitStore(StoreFragmentOp store, const ThisThread &thread) {
  IndexBuilder builder(store);
  const Layout &layout = store.getSource().getDefiningOp<AllocOp>().getLayoutAttr().getValue();
  if (Value owns = thread.isOwner(builder, layout))
    builder.setInsertionPointToStart(GuardOp::create(builder, owns, ValueRange()).getBody());
  Value registers = thread.registers.at(store.getSource());
  Type element = getElementTypeOrSelf(registers);
  SmallVector<Value> own = thread.locate(builder, layout, 2), row = locateWarp(builder, layout, thread);
  row[0] = builder.add(thread.getDigit(builder, 1, 2 * kMatrixRows), row[0]);
  row[1] = builder.add(builder.mul(thread.getDigit(builder, 2 * kMatrixRows, 2), kMatrixRows), row[1]);
  auto locate = [&](ArrayRef<Value> origin, int64_t reg) {
    Layout::Coordinates offset = layout.locate(reg, 0, 2);
    return SmallVector<Value>{builder.add(origin[0], offset[0]),
                              builder.add(origin[1], offset[1] - store.getColumnAttr().getInt())};
  };
  SmallVector<int64_t> pairs = findPairs(store, layout);
  for (ArrayRef<int64_t> rest = pairs; !rest.empty();) {
    int64_t reg = rest.front();
    if (store.getMatrices() && getElementBytes(element) == 2 && rest.size() >= 4 &&
        rest[3] == reg + 6 && startsSquare(layout, reg)) {
      StoreMatricesOp::create(builder, loadWords(builder, registers, reg / 2, 4), store.getTarget(), locate(row, reg));
      rest = rest.drop_front(4);
      continue;
    }
    Value pair = vector::FromElementsOp::create(builder, VectorType::get(2, element),
                                                loadRegisters(builder, registers, reg, 2));
    vector::StoreOp::create(builder, pair, store.getTarget(), locate(own, reg), /*nontemporal=*/false,
                            llvm::Align(2 * getElementBytes(element)));
    rest = rest.drop_front();
  }
}

} // namespace

LogicalResult checkProductStep(Operation *op) {
  if (auto store = dyn_cast<StoreFragmentOp>(op)) {
    if (!hasLayout(store.getSource()) || hasLayout(store.getTarget()))
      return op->emitOpError("needs a fragment that has a layout, and a shared buffer");
    return success();
  }
  auto gemm = dyn_cast<GemmOp>(op);
  if (gemm ? !isPlaced(gemm) : !llvm::all_of(op->getOperands(), hasLayout))
    return op->emitOpError("has buffers that suit no unit; run tile-place-operands first");
  return success();
}

void emitProductStep(Operation *op, const ThisThread &thread) {
  if (isa<WaitGemmsOp>(op)) {
    for (OpOperand &accumulator : op->getOpOperands())
      accumulator.set(thread.registers.at(accumulator.get()));
    return;
  }
  if (auto store = dyn_cast<StoreFragmentOp>(op))
    emitStore(store, thread);
  else if (auto gemm = cast<GemmOp>(op); std::optional<Tiling> tiling = Tiling::of(gemm))
    (gemm.getUnit() == MatrixUnit::Warps ? emitOnWarps : emitOnWarpgroups)(gemm, *tiling, thread);
  else
    emitOnThreads(gemm, thread);
  op->erase();
}

SmallVector<Value> loadRegisters(IndexBuilder &builder, Value registers, int64_t first, int64_t count) {
  return llvm::map_to_vector(llvm::seq(first, first + count), [&](int64_t number) -> Value {
    return memref::LoadOp::create(builder, registers, builder.constant(number));
  });
}

void storeRegisters(IndexBuilder &builder, Value registers, ValueRange values) {
  for (auto [number, value] : llvm::enumerate(values))
    memref::StoreOp::create(builder, value, registers, builder.constant(static_cast<int64_t>(number)));
}

SmallVector<Value> loadWords(IndexBuilder &builder, Value registers, int64_t first, int64_t count) {
  auto type = VectorType::get(2, getElementTypeOrSelf(registers));
  return llvm::map_to_vector(llvm::seq(first, first + count), [&](int64_t word) -> Value {
    Value pair = vector::LoadOp::create(builder, type, registers, builder.constant(2 * word));
    return vector::ExtractOp::create(
        builder, vector::BitCastOp::create(builder, VectorType::get(1, builder.getI32Type()), pair), 0);
  });
}

SmallVector<Value> locateWarp(IndexBuilder &builder, const Layout &layout, const ThisThread &thread) {
  // The lanes' digits stand for a matrix of 8 x 8. Its rows may have been joined with the warps'.
  SmallVector<::tile::Digit> digits(layout.getThreadDigits());
  digits[1] = {0, digits[1].size / kMatrixRows, kMatrixRows};
  digits[0] = ::tile::Digit::copies(kWarpSize);
  return thread.locate(builder, Layout({}, digits), 2);
}

} // namespace mlir::tile
