// Each warp writes its part of an accumulator to shared memory, by whole matrices where it can.

#include "Emit.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace mlir::tilec {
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

  SmallVector<Layout::Coordinates, 0> corners;
  for (int64_t reg = 0; reg < layout.getNumRegisters(); ++reg)
    if (Layout::Coordinates at = layout.locate(reg, 0, 2);
        at[0] % box[0] == 0 && at[1] % box[1] == 0)
      corners.push_back(at);
  auto getSlot = [&](int64_t number) {
    return SmallVector<Value>{builder.add(firstSlot, number % ownSlots), zero, zero};
  };
  // Boxes that all have a slot are written first, so that they share one fence.
  int64_t batch = std::ssize(corners) <= ownSlots ? std::ssize(corners) : 1;
  for (int64_t first = 0; first < std::ssize(corners); first += batch) {
    WaitBoxesOp::create(builder, ownSlots - batch, send.getSlots());
    for (int64_t number : llvm::seq(first, first + batch))
      writer.write(corners[number], box, send.getSlots(), getSlot(number));
    for (int64_t number : llvm::seq(first, first + batch)) {
      // A map lists its axes from the innermost.
      SmallVector<Value> origin = send.getOrigin();
      for (int axis : {0, 1})
        origin[1 - axis] =
            builder.add(origin[1 - axis],
                        arith::IndexCastOp::create(builder, builder.getI32Type(),
                                                   builder.add(warp[axis], corners[number][axis])));
      StoreBoxOp::create(builder, send.getSlots(), getSlot(number), send.getMap(), origin,
                         send.getAdds());
    }
  }
}

} // namespace mlir::tilec
