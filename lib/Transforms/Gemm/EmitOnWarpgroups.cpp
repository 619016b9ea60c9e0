// Each warpgroup starts one instruction for each step of the depth and each of its tiles of 64
// rows.

#include "Emit.h"
#include "Operand.h"

namespace mlir::tilec {

static Value describe(IndexBuilder &builder, Operand operand, Coordinate inExtent,
                      int64_t inDepth) {
  AllocOp buffer = operand.getBuffer();
  int64_t width = buffer.getSwizzleAttr().getPanel() * operand.getElementBytes();
  return DescribeMatrixOp::create(builder, builder.getI64Type(), buffer,
                                  operand.locate(builder, inExtent, {builder.constant(0), inDepth}),
                                  width, width * buffer.getType().getShape().end()[-2]);
}

/// The first thread of this thread's warpgroup.
static ThisThread findLeader(const ThisThread &thread, const Tiling &tiling) {
  IndexBuilder builder(thread.index.getDefiningOp());
  builder.setInsertionPointAfterValue(thread.index);
  Value number = builder.constant(0);
  if (tiling.warpsDown * tiling.warpsAcross * kWarpSize > kWarpgroupSize)
    number = UniformOp::create(builder, builder.getIndexType(),
                               builder.div(thread.index, builder.constant(kWarpgroupSize)));
  return {builder.mul(number, kWarpgroupSize), thread.groupSize, DenseMap<Value, Value>()};
}

void emitOnWarpgroups(GemmOp gemm, const Tiling &tiling, const ThisThread &thread) {
  IndexBuilder builder(gemm);
  auto [a, b] = Operand::both(gemm);
  SmallVector<Value> origin = locateWarp(builder, tiling.getLayout(), findLeader(thread, tiling));
  int64_t depth = gemm.getDepthAttr().getInt(), step = Unit::of(gemm).getStep(gemm);

  SmallVector<Value> ofA, ofB;
  if (Value held = thread.registers.lookup(gemm.getA()))
    ofA = loadWords(builder, held, 0, tiling.tilesDown * depth / step * 4);
  else
    for (int64_t tile = 0; tile < tiling.tilesDown; ++tile)
      for (int64_t done = 0; done < depth; done += step)
        ofA.push_back(
            describe(builder, a, {origin[0], tile * tiling.height * tiling.warpsDown}, done));
  for (int64_t done = 0; done < depth; done += step)
    ofB.push_back(describe(builder, b, {origin[1]}, done));

  Value sums = thread.registers.at(gemm.getC());
  StartGemmOp::create(builder, a.getElementType(), ofA, a.isAcross(), b.getElementType(), ofB,
                      b.isAcross(), sums, gemm.getClears());
  if (!gemm.getAsync())
    WaitGemmsOp::create(builder, 0, ValueRange(sums));
}

} // namespace mlir::tilec
