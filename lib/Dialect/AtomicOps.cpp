#include "tile/Dialect/TileOps.h"

using namespace mlir;
using namespace mlir::tilec;

void AtomicOp::getEffects(SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  effects.emplace_back(MemoryEffects::Read::get(), &getMemoryMutable());
  if (getKind() != AtomicKind::Load)
    effects.emplace_back(MemoryEffects::Write::get(), &getMemoryMutable());
  else // Another block may change what it reads, so no two loads are the same.
    effects.emplace_back(MemoryEffects::Write::get());
}

LogicalResult AtomicOp::verify() {
  AtomicKind kind = getKind();
  if (!getValue() != (kind == AtomicKind::Load) ||
      !getExpected() == (kind == AtomicKind::CompareExchange))
    return emitOpError("needs a value unless it is a load, and an expected one only to compare");
  if (kind == AtomicKind::Load &&
      (getOrder() == MemoryOrder::Release || getOrder() == MemoryOrder::AcqRel))
    return emitOpError("cannot release with a load");

  auto array = dyn_cast<MemRefType>(getMemory().getType());
  if (size_t rank = array ? array.getRank() : 0; getIndices().size() != rank)
    return emitOpError() << "has " << getIndices().size() << " indices for " << rank << " axes";
  Type element = getStoredType(getMemory().getType());
  if (getElementTypeOrSelf(getType()) != element)
    return emitOpError() << "gives " << getType() << " from memory of " << element;
  for (Value place : array ? getIndices() : getOperands().take_front())
    if (getMaskType(place.getType()) != getMaskType(getType()))
      return emitOpError() << "gives " << getType() << " from the places " << place.getType();

  bool needsInteger = llvm::is_contained(
      {AtomicKind::And, AtomicKind::Or, AtomicKind::Xor, AtomicKind::UMax, AtomicKind::UMin}, kind);
  if (element.isIndex() || element.isInteger(1) || (needsInteger && !element.isInteger()))
    return emitOpError() << "has no " << stringifyAtomicKind(kind) << " of " << element;
  if (auto buffer = getMemory().getDefiningOp<AllocOp>();
      buffer && buffer.getSpace() == Space::Local)
    return emitOpError("cannot update a local buffer, which no two threads share");
  return success();
}
