// Either operand of a product, seen as `extent` x `depth` elements whichever way it lies in memory.

#ifndef TILE_LIB_TRANSFORMS_GEMM_OPERAND_H
#define TILE_LIB_TRANSFORMS_GEMM_OPERAND_H

#include "../IndexBuilder.h"

namespace mlir::tilec {

/// An index that all threads compute alike, and a constant, which stays apart to become an offset.
struct Coordinate {
  Value variable;
  int64_t constant = 0;
};

struct Operand {
  mutable GemmOp gemm;
  /// The accumulator's axis that it shares: 0 for `a`, and 1 for `b`.
  int axis;

  static Operand a(GemmOp gemm) { return {gemm, 0}; }
  static Operand b(GemmOp gemm) { return {gemm, 1}; }
  static std::array<Operand, 2> both(GemmOp gemm) { return {a(gemm), b(gemm)}; }

  OpOperand &getUse() const { return axis == 0 ? gemm.getAMutable() : gemm.getBMutable(); }
  AllocOp getBuffer() const { return getUse().get().getDefiningOp<AllocOp>(); }
  Type getElementType() const { return getElementTypeOrSelf(getUse().get()); }
  int64_t getElementBytes() const { return tilec::getElementBytes(getElementType()); }
  int64_t getExtent() const { return gemm.getC().getType().getDimSize(axis); }
  SmallVector<Value> getOrigin() const { return axis == 0 ? gemm.getAOrigin() : gemm.getBOrigin(); }

  /// Whether the buffer's rows run along the extent, and so across the depth.
  bool isAcross() const { return axis == 0 ? gemm.getTransposeA() : !gemm.getTransposeB(); }

  /// Puts what goes with the extent and with the depth in the order of the buffer's axes.
  template <typename T>
  std::array<T, 2> orient(T ofExtent, T ofDepth) const {
    return isAcross() ? std::array{ofDepth, ofExtent} : std::array{ofExtent, ofDepth};
  }

  void assign(Value buffer, ValueRange origin, bool across) const {
    getUse().set(buffer);
    (axis == 0 ? gemm.getAOriginMutable() : gemm.getBOriginMutable()).assign(origin);
    if (axis == 0)
      gemm.setTransposeA(across);
    else
      gemm.setTransposeB(!across);
  }

  /// The buffer's indices of an element.
  SmallVector<Value> locate(IndexBuilder &builder, Coordinate inExtent, Coordinate inDepth) const {
    SmallVector<Value> indices = getOrigin();
    for (auto [index, offset] :
         llvm::zip(MutableArrayRef(indices).take_back(2), orient(inExtent, inDepth)))
      index = builder.add(builder.add(offset.variable, index), offset.constant);
    return indices;
  }
};

/// For a product whose accumulator has one.
inline const ::tile::Layout &getAccumulatorLayout(GemmOp gemm) {
  return gemm.getC().getDefiningOp<AllocOp>().getLayoutAttr().getValue();
}

/// The extent that a layout spans along one of its two axes, padding included.
inline int64_t getReach(const ::tile::Layout &layout, int axis) {
  return layout.locate(layout.getNumRegisters() - 1, layout.getNumThreads() - 1, 2)[axis] + 1;
}

/// The aligned run of elements along an operand's extent that a thread loads at once.
inline int64_t getRun(Operand operand) {
  for (const ::tile::Digit &digit : getAccumulatorLayout(operand.gemm).getRegisterDigits())
    if (digit.axis == operand.axis && digit.stride == 1)
      return std::gcd(digit.size, ::tile::SharedLayout::kChunkBytes / operand.getElementBytes());
  return 1;
}

/// The swizzle of tensor cores and copy engines, for rows that are cut into panels of at most so
/// many bytes. Below 32 bytes there is no need for one.
inline SharedLayoutAttr getPanelSwizzle(Type element, int64_t bytes) {
  bytes = std::gcd(bytes, ::tile::SharedLayout::kLineBytes);
  auto bits = std::max(llvm::countr_zero<uint64_t>(bytes) - 4, 0);
  return SharedLayoutAttr::get(element.getContext(),
                               bits == 0 ? 0 : bytes / getElementBytes(element), bits, 3);
}

} // namespace mlir::tilec

#endif
