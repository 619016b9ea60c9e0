#include "tile/Dialect/TileOps.h"
#include "tile/Target/Registers.h"

using namespace mlir;
using namespace mlir::tilec;

static LogicalResult verifyIndexCount(Operation *op, Value memory, size_t count) {
  auto array = dyn_cast<MemRefType>(memory.getType());
  int64_t rank = array ? array.getRank() : 0;
  if (std::cmp_equal(count, rank))
    return success();
  return op->emitOpError() << "has " << count << " indices for " << memory.getType();
}

LogicalResult StartCopiesOp::verify() {
  if (!(*this)->getParentOfType<GroupOp>() || (*this)->getParentOfType<ParallelOp>())
    return emitOpError("must be inside a tile.group and outside any tile.parallel");
  return success();
}

LogicalResult AsyncCopyOp::verify() {
  if (getBytes() != 4 && getBytes() != 8 && getBytes() != 16)
    return emitOpError() << "moves 4, 8 or 16 bytes, not " << getBytes();
  if (!isa<MemRefType, PointerType>(getSource().getType()))
    return emitOpError("reads a memref or through a pointer");
  auto group = (*this)->getParentOfType<GroupOp>();
  if (!group || !group.getDistributed() || !(*this)->getParentOfType<StartCopiesOp>())
    return emitOpError("must be inside a tile.start_copies of a distributed tile.group");
  return failure(failed(verifyIndexCount(*this, getSource(), getSourceIndices().size())) ||
                 failed(verifyIndexCount(*this, getTarget(), getIndices().size())));
}

LogicalResult TensorMapOp::verify() {
  if (!isa<BlockArgument>(getSource()) || !isa<MemRefType, PointerType>(getSource().getType()))
    return emitOpError("must describe one of the kernel's arrays");
  size_t rank = getBox().size();
  if (rank < 1 || rank > 5 || getExtents().size() != rank || getStrides().size() + 1 != rank)
    return emitOpError("needs a box of 1 to 5 axes, an extent for each, and one stride fewer");
  if (llvm::any_of(getBox(), [](int64_t side) { return side < 1 || side > 256; }))
    return emitOpError("needs a box with sides of 1 to 256");
  if (!llvm::is_contained({0U, 32U, 64U, 128U}, getSwizzle()))
    return emitOpError("needs a swizzle of 0, 32, 64 or 128 bytes");
  int64_t row = getBox().front() * getElementBytes(getStoredType(getSource().getType()));
  if (row % 16 != 0 || (getSwizzle() != 0 && std::cmp_greater(row, getSwizzle())))
    return emitOpError() << "has rows of " << row
                         << " bytes, but needs a multiple of 16 within its swizzle";
  if (getCorners().empty() && !getSteps())
    return success();
  ArrayRef<int64_t> steps = getSteps().value_or(ArrayRef<int64_t>());
  if (getCorners().size() != 4 || steps.size() != 2 ||
      llvm::any_of(steps, [](int64_t step) { return step < 1 || step > 8; }))
    return emitOpError("of patches needs 4 corners, and 2 steps of 1 to 8");
  if (rank != 4 || getBox()[2] != 1 || getBox()[3] != 1 || getRepack())
    return emitOpError("of patches needs a box of [channels, pixels, 1, 1], and no repacking");
  return success();
}

static ::tile::RegisterPool getPool(ProducerOp producer) {
  return {cast<GroupOp>(producer->getParentOp()).getThreads() / kWarpgroupSize,
          producer.getBlocksAttr().getInt()};
}

LogicalResult ProducerOp::verify() {
  constexpr int64_t kMostBlocks = 32;
  auto group = cast<GroupOp>((*this)->getParentOp());
  if (group.getCount() != 1 || group.getThreads() % kWarpSize != 0 || group.getMergeable() ||
      !llvm::hasSingleElement(group.getOps<ProducerOp>()))
    return emitOpError("must be the only one of a block that is one group of whole warps");
  if (getBlocks() && (getBlocksAttr().getInt() < 1 || getBlocksAttr().getInt() > kMostBlocks))
    return emitOpError() << "needs 1 to " << kMostBlocks << " blocks";
  if (!getRegisters())
    return success();
  if (!getBlocks() || group.getThreads() % kWarpgroupSize != 0)
    return emitOpError("can hand registers over only to whole warpgroups, with a number of blocks");
  ::tile::RegisterPool pool = getPool(*this);
  if (int64_t granted = getRegistersAttr().getInt();
      granted % ::tile::kRegisterGranule != 0 || granted < pool.countAtLaunch() ||
      granted > pool.countGranted(::tile::kFewestThreadRegisters))
    return emitOpError() << "cannot give each thread " << granted << " registers";
  return success();
}

int64_t ProducerOp::countThreads() { return getRegisters() ? kWarpgroupSize : kWarpSize; }

int64_t ProducerOp::countKeptRegisters() {
  return getPool(*this).countKept(getRegistersAttr().getInt());
}

static LogicalResult verifyOrigin(Operation *op, Value map, ValueRange origin) {
  auto made = map.getDefiningOp<TensorMapOp>();
  if (made && made.getSteps())
    return isa<LoadBoxOp>(op) && origin.size() == 6
               ? success()
               : op->emitOpError("can only load patches, from 4 coordinates and 2 of a tap");
  if (!made || made.getBox().size() != origin.size())
    return op->emitOpError("needs a tile.tensor_map, and a coordinate for each of its axes");
  return success();
}

LogicalResult LoadBoxOp::verify() {
  auto producer = (*this)->getParentOfType<ProducerOp>();
  if (!producer)
    return emitOpError("must be inside a tile.producer");
  if (getMulticast() && !producer.getPaired())
    return emitOpError("can multicast only if its producer is paired");
  return failure(failed(verifyOrigin(*this, getMap(), getOrigin())) ||
                 failed(verifyIndexCount(*this, getTarget(), getIndices().size())));
}

static LogicalResult verifyAdding(Operation *op, bool adds, Value buffer) {
  if (Type element = getElementTypeOrSelf(buffer);
      adds && !element.isF32() && !element.isInteger(32))
    return op->emitOpError() << "can add only f32 and i32, not " << element;
  return success();
}

LogicalResult SendFragmentOp::verify() {
  if (failed(verifyOrigin(*this, getMap(), getOrigin())) ||
      failed(verifyAdding(*this, getAdds(), getSlots())))
    return failure();
  ArrayRef<int64_t> slots = getSlots().getType().getShape();
  ArrayRef<int64_t> box = getMap().getDefiningOp<TensorMapOp>().getBox();
  if (getSource().getType().getRank() != 2 || slots.size() != 3 || box.size() < 2 ||
      slots[1] != box[1] || slots[2] != box[0])
    return emitOpError("needs a matrix, and a row of slots that are each one of the map's boxes");
  return success();
}

LogicalResult StoreBoxOp::verify() {
  return failure(failed(verifyOrigin(*this, getMap(), getOrigin())) ||
                 failed(verifyAdding(*this, getAdds(), getBuffer())) ||
                 failed(verifyIndexCount(*this, getBuffer(), getIndices().size())));
}
