#include "Emit.h"

#include "Operand.h"
#include "Orientation.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tilec {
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
         (swizzle.getPanel() != 0 &&
          swizzle == getPanelSwizzle(operand.getElementType(), swizzle.getPanel() * bytes));
}

bool isPlaced(GemmOp gemm) {
  if (!gemm.getUnit() || !hasLayout(gemm.getC()))
    return false;
  std::optional<Tiling> tiling = Tiling::of(gemm);
  return (tiling || gemm.getUnit() == MatrixUnit::Threads) &&
         gemm.getDepthAttr().getInt() % Unit::of(gemm).getStep(gemm) == 0 &&
         isPlaced(Operand::a(gemm), tiling) && isPlaced(Operand::b(gemm), tiling);
}

} // namespace

LogicalResult checkProductStep(Operation *op) {
  if (auto store = dyn_cast<StoreFragmentOp>(op)) {
    if (!hasLayout(store.getSource()) || hasLayout(store.getTarget()))
      return op->emitOpError("needs a fragment that has a layout, and a shared buffer");
    return success();
  }
  if (auto send = dyn_cast<SendFragmentOp>(op)) {
    if (!hasLayout(send.getSource()) || hasLayout(send.getSlots()))
      return op->emitOpError("needs a fragment that has a layout, and a shared buffer");
    return success();
  }
  if (isa<WaitBoxesOp>(op))
    return success();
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
  if (isa<WaitBoxesOp>(op))
    return;
  if (auto store = dyn_cast<StoreFragmentOp>(op))
    emitStore(store, thread);
  else if (auto send = dyn_cast<SendFragmentOp>(op))
    emitSend(send, thread);
  else if (auto gemm = cast<GemmOp>(op); std::optional<Tiling> tiling = Tiling::of(gemm))
    (gemm.getUnit() == MatrixUnit::Warps ? emitOnWarps : emitOnWarpgroups)(gemm, *tiling, thread);
  else
    emitOnThreads(gemm, thread);
  op->erase();
}

SmallVector<Value> loadRegisters(IndexBuilder &builder, Value registers, int64_t first,
                                 int64_t count) {
  return llvm::map_to_vector(llvm::seq(first, first + count), [&](int64_t number) -> Value {
    return memref::LoadOp::create(builder, registers, builder.constant(number));
  });
}

void storeRegisters(IndexBuilder &builder, Value registers, ValueRange values) {
  for (auto [number, value] : llvm::enumerate(values))
    memref::StoreOp::create(builder, value, registers,
                            builder.constant(static_cast<int64_t>(number)));
}

SmallVector<Value> loadWords(IndexBuilder &builder, Value registers, int64_t first, int64_t count) {
  auto type = VectorType::get(2, getElementTypeOrSelf(registers));
  return llvm::map_to_vector(llvm::seq(first, first + count), [&](int64_t word) -> Value {
    Value pair = vector::LoadOp::create(builder, type, registers, builder.constant(2 * word));
    return vector::ExtractOp::create(
        builder, vector::BitCastOp::create(builder, VectorType::get(1, builder.getI32Type()), pair),
        0);
  });
}

SmallVector<Value> locateWarp(IndexBuilder &builder, const Layout &layout,
                              const ThisThread &thread) {
  // The lanes' digits stand for a matrix of 8 x 8. Its rows may have been joined with the warps'.
  auto digits = llvm::to_vector(layout.getThreadDigits());
  digits[1] = {0, digits[1].size / kMatrixRows, kMatrixRows};
  digits[0] = ::tile::Digit::copies(kWarpSize);
  return thread.locate(builder, Layout({}, digits), 2);
}

} // namespace mlir::tilec
