// For each step of the depth, a warp loads the matrices of its rows and of its columns, and then
// multiplies every pair of tiles.

#include "Emit.h"
#include "Operand.h"

namespace mlir::tilec {
namespace {

/// Where a matrix of 8 rows starts, from the warp's own first element of an operand.
struct Corner {
  int64_t inExtent, inDepth;

  Corner operator-(const Corner &other) const {
    return {inExtent - other.inExtent, inDepth - other.inDepth};
  }
  bool operator==(const Corner &) const = default;
};

/// Gives a lane its word of each of an operand's matrices.
class MatrixLoader {
public:
  MatrixLoader(IndexBuilder &builder, Operand operand, Value origin, const ThisThread &thread)
      : builder(builder), operand(operand), origin(origin), thread(thread) {}

  SmallVector<Value> load(ArrayRef<Corner> corners) {
    SmallVector<Value> words;
    bool gathers = operand.getElementBytes() > (operand.isAcross() ? 2 : 4);
    while (!corners.empty()) {
      size_t count = std::min<size_t>(corners.size(), 2);
      if (corners.size() >= 4 && corners[3] - corners[2] == corners[1] - corners[0])
        count = 4;
      if (gathers)
        for (Corner corner : corners.take_front(count))
          words.push_back(loadElement(corner));
      else
        llvm::append_range(words, loadMatrices(corners.take_front(count)));
      corners = corners.drop_front(count);
    }
    return words;
  }

private:
  Value loadElement(Corner corner) {
    Value row = builder.add(thread.getDigit(builder, 4, kMatrixRows), origin);
    Value element =
        memref::LoadOp::create(builder, operand.getBuffer(),
                               operand.locate(builder, {row, corner.inExtent},
                                              {thread.getDigit(builder, 1, 4), corner.inDepth}));
    if (element.getType().isF64())
      return element;
    return arith::BitcastOp::create(builder, builder.getI32Type(), element);
  }

  /// The corners form a parallelogram, so each bit of a matrix's number adds one of its sides.
  ValueRange loadMatrices(ArrayRef<Corner> corners) {
    Value inExtent = origin, inDepth = builder.constant(0);
    Value &alongRows = operand.isAcross() ? inDepth : inExtent;
    alongRows = builder.add(thread.getDigit(builder, 1, kMatrixRows), alongRows);
    for (int64_t bit = 1; std::cmp_less(bit, corners.size()); bit *= 2) {
      Value isSet = thread.getDigit(builder, kMatrixRows * bit, 2);
      Corner side = corners[bit] - corners[0];
      inExtent = builder.add(builder.mul(isSet, side.inExtent), inExtent);
      inDepth = builder.add(builder.mul(isSet, side.inDepth), inDepth);
    }
    return LoadMatricesOp::create(builder, SmallVector<Type>(corners.size(), builder.getI32Type()),
                                  operand.getBuffer(),
                                  operand.locate(builder, {inExtent, corners[0].inExtent},
                                                 {inDepth, corners[0].inDepth}),
                                  operand.isAcross())
        .getWords();
  }

  IndexBuilder &builder;
  Operand operand;
  Value origin;
  const ThisThread &thread;
};

} // namespace

void emitOnWarps(GemmOp gemm, const Tiling &tiling, const ThisThread &thread) {
  IndexBuilder builder(gemm);
  auto [a, b] = Operand::both(gemm);
  SmallVector<Value> origin = locateWarp(builder, tiling.getLayout(), thread);
  MatrixLoader rows(builder, a, origin[0], thread), columns(builder, b, origin[1], thread);
  int64_t depth = gemm.getDepthAttr().getInt(), step = Unit::of(gemm).getStep(gemm);
  int64_t deep = Unit::of(gemm).countMatricesDeep(a.getElementType());
  int64_t high = tiling.height / kMatrixRows, share = tiling.getTileRegisters();
  // The matrices of a run of tiles, in the order of an instruction's operands.
  auto listCorners = [&](int64_t tiles, int64_t stride, int64_t matrices, int64_t done) {
    SmallVector<Corner> corners;
    for (int64_t tile = 0; tile < tiles; ++tile)
      for (int64_t number = 0; number < matrices * deep; ++number)
        corners.push_back({tile * stride + number % matrices * kMatrixRows,
                           done + number / matrices * step / deep});
    return corners;
  };

  Value registers = thread.registers.at(gemm.getC()), held = thread.registers.lookup(gemm.getA());
  SmallVector<Value> sums = loadRegisters(builder, registers, 0, tiling.getRegisters());
  for (int64_t done = 0; done < depth; done += step) {
    SmallVector<Value> ofA;
    if (held)
      for (int64_t tile = 0; tile < tiling.tilesDown; ++tile)
        ofA.append(
            loadWords(builder, held, (tile * depth + done) / kMatrixRows * high, high * deep));
    else
      ofA = rows.load(listCorners(tiling.tilesDown, tiling.height * tiling.warpsDown, high, done));
    SmallVector<Value> ofB = columns.load(listCorners(tiling.tilesAcross, kMatrixRows, 1, done));
    for (int64_t row = 0; row < tiling.tilesDown; ++row)
      for (int64_t column = 0; column < tiling.tilesAcross; ++column) {
        auto part = MutableArrayRef(sums).slice((row * tiling.tilesAcross + column) * share, share);
        auto product =
            MmaOp::create(builder, ValueRange(part).getTypes(), a.getElementType(),
                          ArrayRef(ofA).slice(row * high * deep, high * deep), b.getElementType(),
                          ArrayRef(ofB).slice(column * deep, deep), part);
        llvm::copy(product.getResults(), part.begin());
      }
  }
  storeRegisters(builder, registers, sums);
}

} // namespace mlir::tilec
