// Each warp writes its part of an accumulator to shared memory, by whole matrices where it can.

#include "Emit.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tile {
namespace {

using ::tile::Layout;

class WarpWriter {
public:
  /// The builder moves to where only the warps that own a part of `fragment` get.
  WarpWriter(IndexBuilder &builder, Value fragment, const ThisThread &thread, bool byMatrices)
      : builder(builder), thread(thread),
        layout(fragment.getDefiningOp<AllocOp>().getLayoutAttr().getValue()),
        registers(thread.registers.at(fragment)), element(getElementTypeOrSelf(registers)),
        byMatrices(byMatrices && getElementBytes(element) == 2) {
    if (Value owns = thread.isOwner(builder, layout))
      builder.setInsertionPointToStart(GuardOp::create(builder, owns, ValueRange()).getBody());
  }

  const Layout &getLayout() const { return layout; }

  /// Writes the elements that lie within `sizes` of `corner`, which counts from the warp's first.
  /// The corner goes to the indices `start`.
  void write(ArrayRef<int64_t> corner, ArrayRef<int64_t> sizes, Value target,
             ArrayRef<Value> start) {
    auto locate = [&](Value row, Value column, int64_t reg) {
      Layout::Coordinates offset = layout.locate(reg, 0, 2);
      SmallVector<Value> indices(start);
      for (auto [index, lane, own, first] : llvm::zip(MutableArrayRef(indices).take_back(2),
                                                      std::array{row, column}, offset, corner))
        index = builder.add(builder.add(lane, index), own - first);
      return indices;
    };
    // A lane holds two neighbours of a matrix, but gives the address of a row of it.
    Value ownRow = thread.getDigit(builder, 4, kMatrixRows);
    Value ownColumn = builder.mul(thread.getDigit(builder, 1, 4), 2);
    Value givenRow = thread.getDigit(builder, 1, 2 * kMatrixRows);
    Value givenColumn = builder.mul(thread.getDigit(builder, 2 * kMatrixRows, 2), kMatrixRows);

    SmallVector<int64_t> pairs = findPairs(corner, sizes);
    for (ArrayRef<int64_t> rest = pairs; !rest.empty();) {
      int64_t reg = rest.front();
      if (byMatrices && rest.size() >= 4 && rest[3] == reg + 6 && startsSquare(reg)) {
        StoreMatricesOp::create(builder, loadWords(builder, registers, reg / 2, 4), target,
                                locate(givenRow, givenColumn, reg));
        rest = rest.drop_front(4);
        continue;
      }
      Value pair = vector::FromElementsOp::create(builder, VectorType::get(2, element),
                                                  loadRegisters(builder, registers, reg, 2));
      vector::StoreOp::create(builder, pair, target, locate(ownRow, ownColumn, reg),
                              /*nontemporal=*/false, llvm::Align(2 * getElementBytes(element)));
      rest = rest.drop_front();
    }
  }

private:
  /// The registers in a rectangle that are each the first of a pair.
  SmallVector<int64_t> findPairs(ArrayRef<int64_t> corner, ArrayRef<int64_t> sizes) const {
    SmallVector<int64_t> pairs;
    for (int64_t reg = 0; reg < layout.getNumRegisters(); reg += 2) {
      Layout::Coordinates at = layout.locate(reg, 0, 2);
      auto isInside = [&](int axis) {
        return at[axis] >= corner[axis] && at[axis] < corner[axis] + sizes[axis];
      };
      if (isInside(0) && isInside(1))
        pairs.push_back(reg);
    }
    return pairs;
  }

  /// Whether eight registers from `reg` on are this lane's part of a square of 16.
  bool startsSquare(int64_t reg) const {
    Layout::Coordinates first = layout.locate(reg, 0, 2);
    return llvm::all_of(llvm::seq<int64_t>(4), [&](int64_t matrix) {
      return layout.locate(reg + 2 * matrix, 0, 2) ==
             Layout::Coordinates{first[0] + matrix % 2 * kMatrixRows,
                                 first[1] + matrix / 2 * kMatrixRows};
    });
  }

  IndexBuilder &builder;
  const ThisThread &thread;
  const Layout &layout;
  Value registers;
  Type element;
  bool byMatrices;
};

} // namespace

void emitStore(StoreFragmentOp store, const ThisThread &thread) {
  IndexBuilder builder(store);
  WarpWriter writer(builder, store.getSource(), thread, store.getMatrices());
  writer.write({0, store.getColumnAttr().getInt()}, store.getTarget().getType().getShape(),
               store.getTarget(), locateWarp(builder, writer.getLayout(), thread));
}

void emitSend(SendFragmentOp send, const ThisThread &thread) {
  IndexBuilder builder(send);
  WarpWriter writer(builder, send.getSource(), thread, /*byMatrices=*/true);
  const Layout &layout = writer.getLayout();
  ArrayRef<int64_t> box = send.getSlots().getType().getShape().drop_front();
  int64_t ownSlots = std::max<int64_t>(
      send.getSlots().getType().getDimSize(0) * kWarpSize / layout.getNumThreads(), 1);
  Value firstSlot = builder.mul(builder.div(thread.index, builder.constant(kWarpSize)), ownSlots);
  SmallVector<Value> warp = locateWarp(builder, layout, thread);
  Value zero = builder.constant(0);

  int64_t sent = 0;
  for (int64_t reg = 0; reg < layout.getNumRegisters(); ++reg) {
    Layout::Coordinates corner = layout.locate(reg, 0, 2);
    if (corner[0] % box[0] != 0 || corner[1] % box[1] != 0)
      continue;
    SmallVector<Value> slot = {builder.add(firstSlot, sent++ % ownSlots), zero, zero};
    WaitBoxesOp::create(builder, ownSlots - 1, send.getSlots());
    writer.write(corner, box, send.getSlots(), slot);
    // A map lists its axes from the innermost.
    SmallVector<Value> origin = send.getOrigin();
    for (int axis : {0, 1})
      origin[1 - axis] = builder.add(
          origin[1 - axis], arith::IndexCastOp::create(builder, builder.getI32Type(),
                                                       builder.add(warp[axis], corner[axis])));
    StoreBoxOp::create(builder, send.getSlots(), slot, send.getMap(), origin, send.getAdds());
  }
}

} // namespace mlir::tile
