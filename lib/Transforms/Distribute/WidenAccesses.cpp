// The loads and stores of one pack.

#include "LoopWidener.h"
#include "tile/Analysis/Aliasing.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {

LoopWidener::Form LoopWidener::decideForm(const Access &access) {
  if (access.isToLocal() || access.isAtomic())
    return Form::Scalar;
  bool isVector = width > 1 && findVectorObstacle(access, lanes, Masks::Respected).empty();
  auto options = remark::RemarkOpts::name("access").category("tile");
  const char *kind = access.isStore() ? "store" : "load";
  const char *place = loop.getTail() ? " in the tail" : "";
  SmallVector<Value, 2> roots = getRoots(access.memory);
  std::string name = Quantity{roots.size() == 1 ? roots.front() : access.memory}.describe();
  if (isVector) {
    remark::passed(access.op->getLoc(), options) << remark::add(
        "the {0} of {1}{2} moves {3} bytes", kind, name, place, width * access.getElementBytes());
    return Form::Vector;
  }
  if (canTest(access)) {
    remark::passed(access.op->getLoc(), options) << remark::add(
        "the {0} of {1}{2} moves {3} bytes wherever a test finds them whole and aligned", kind,
        name, place, width * access.getElementBytes());
    return Form::Tested;
  }
  // Shared memory serves scalars well, so they are no missed chance.
  if (access.getBuffer())
    return Form::Scalar;
  if (auto missed = remark::missed(access.op->getLoc(), options)) {
    // A scalar layout is an effect. The cause shows in the vector that it passed over.
    LaneAnalysis pairs(loop, facts, LoopProfile::of(loop, Masks::Respected).order.front(), 2);
    StringRef obstacle = findVectorObstacle(access, width > 1 ? lanes : pairs, Masks::Respected);
    missed << remark::add("the {0} of {1}{2} is scalar: {3}", kind, name, place,
                          obstacle.empty() ? "the loop's layout has no vectors" : obstacle);
  }
  return Form::Scalar;
}

/// A view in which `axis` has swapped places with the last and has a static unit stride, as vector
/// accesses need. A memref.cast would not do: it is folded back into its user.
static Value viewAsContiguous(IndexBuilder &builder, TypedValue<MemRefType> memory, unsigned axis) {
  if (axis + 1 == memory.getType().getRank() && memory.getType().isLastDimUnitStride())
    return memory;
  auto metadata = memref::ExtractStridedMetadataOp::create(builder, memory);
  SmallVector<OpFoldResult> sizes = metadata.getConstifiedMixedSizes();
  SmallVector<OpFoldResult> strides = metadata.getConstifiedMixedStrides();
  std::swap(sizes[axis], sizes.back());
  strides[axis] = strides.back();
  strides.back() = builder.getIndexAttr(1);
  return memref::ReinterpretCastOp::create(builder, memory, metadata.getConstifiedMixedOffset(),
                                           sizes, strides);
}

Operation *LoopWidener::buildVectorAccess(const Access &access, ArrayRef<Pack> operands) {
  auto type = VectorType::get(width, access.getElementType());
  Value data = access.isStore() ? getVector(operands.front()) : Value();
  if (access.isRaw()) {
    Value pointer = getLane(operands.back(), 0);
    if (data)
      return StoreOp::create(builder, data, pointer, Value());
    return LoadOp::create(builder, type, pointer, Value(), Value());
  }

  unsigned axis = findSteppedAxis(access, lanes).value_or(0);
  Value view = viewAsContiguous(builder, cast<TypedValue<MemRefType>>(access.memory), axis);
  auto indices = llvm::map_to_vector(operands.take_back(access.indices.size()),
                                     [&](const Pack &index) { return getLane(index, 0); });
  std::swap(indices[axis], indices.back());
  llvm::Align alignment(width * access.getElementBytes());
  if (data)
    return vector::StoreOp::create(builder, data, view, indices, /*nontemporal=*/false, alignment);
  return vector::LoadOp::create(builder, type, view, indices, /*nontemporal=*/false, alignment);
}

LoopWidener::Pack LoopWidener::emitVectorAccess(const Access &access, ArrayRef<Pack> operands,
                                                const Pack &mask) {
  SmallVector<Type, 1> results(access.isStore() ? 0 : 1,
                               VectorType::get(width, access.getElementType()));
  return emitIf(getLane(mask, 0), results, [&] {
    return SmallVector<Value>(buildVectorAccess(access, operands)->getResults());
  });
}

/// An axis of an argument whose stride the facts fix at 1, though its type does not.
static std::optional<unsigned> findHiddenUnitStride(const Access &access, IndexFacts &facts) {
  auto type = dyn_cast<MemRefType>(access.memory.getType());
  auto argument = dyn_cast<BlockArgument>(access.memory);
  if (!type || !argument || !isa<KernelOp>(argument.getOwner()->getParentOp()) ||
      type.isLastDimUnitStride())
    return std::nullopt;
  for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(type.getRank())))
    if (facts.provesEqual({access.memory, Quantity::Stride, axis}, 1))
      return axis;
  return std::nullopt;
}

LoopWidener::Pack LoopWidener::emitScalarAccesses(const Access &access, ArrayRef<Pack> operands,
                                                  const Pack &mask) {
  // What all lanes share is accessed once, if any lane runs. So a value that the lane analysis
  // calls uniform is right in the first lane, even where that lane is masked.
  bool once =
      !access.isAtomic() && (llvm::all_of(operands, isUniform) ||
                             (!access.isStore() && lanes.get(access.op->getResult(0)).isUniform()));
  // With a static stride, lanes differ by constant offsets, and need no product each.
  std::optional<unsigned> axis = findHiddenUnitStride(access, facts);
  Value view = axis ? viewAsContiguous(builder, cast<TypedValue<MemRefType>>(access.memory), *axis)
                    : Value();
  Pack result;
  for (int64_t lane = 0; lane < (once ? 1 : width); ++lane) {
    auto scalars =
        llvm::map_to_vector(operands, [&](const Pack &pack) { return getLane(pack, lane); });
    if (axis) {
      size_t firstIndex = isa<memref::StoreOp>(access.op) ? 2 : 1;
      scalars[firstIndex - 1] = view;
      std::swap(scalars[firstIndex + *axis], scalars[firstIndex + access.indices.size() - 1]);
    }
    result.append(
        emitIf(once ? getAnyLane(mask) : getLane(mask, lane), access.op->getResultTypes(),
               [&] { return SmallVector<Value>(cloneWith(access.op, scalars)->getResults()); }));
  }
  return result;
}

} // namespace mlir::tilec
