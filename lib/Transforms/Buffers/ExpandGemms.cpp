// The CPU's matrix products. Operands are first copied, widened and with any transpose undone. A
// product of f32 is then left for the math library, which keeps its sums in registers. For other
// types, a loop runs along the rows of `b` and `c`, where LLVM vectorizes it:
//
//     scf.for %k = 0 to depth step 8 {
//       tile.parallel (%i, %j) { c[i, j] += a[i, k] * b[k, j] + ... + a[i, k + 7] * b[k + 7, j] }
//     }

#include "../IndexBuilder.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"
#include "tile/Transforms/PlainProducts.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_EXPANDGEMMSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The most products that are added between a load and a store of the sum.
constexpr int64_t kMaxStep = 8;

Value convert(IndexBuilder &builder, Value number, Type type) {
  if (number.getType() == type)
    return number;
  if (type.isInteger())
    return arith::ExtSIOp::create(builder, type, number);
  if (type.getIntOrFloatBitWidth() < number.getType().getIntOrFloatBitWidth())
    return arith::TruncFOp::create(builder, type, number);
  return arith::ExtFOp::create(builder, type, number);
}

/// Fills a whole matrix from a rectangle. The guards that loads get later give the zeros outside.
void copy(IndexBuilder &builder, Value source, ValueRange origin, bool isTransposed, Value target) {
  OpBuilder::InsertionGuard insertion(builder);
  auto type = cast<MemRefType>(target.getType());
  ValueRange at = builder.enterLoop(type.getShape()).getIndices();
  SmallVector<Value> from(origin);
  for (auto [axis, index] : llvm::enumerate(MutableArrayRef(from).take_back(2)))
    index = builder.add(at[isTransposed ? 1 - axis : axis], index);
  Value element = memref::LoadOp::create(builder, source, from);
  memref::StoreOp::create(builder, convert(builder, element, type.getElementType()), target, at);
}

Value multiplyAdd(IndexBuilder &builder, Value a, Value b, Value sum) {
  if (sum.getType().isInteger())
    return builder.add(sum, builder.mul(a, b));
  return arith::AddFOp::create(builder, sum, arith::MulFOp::create(builder, a, b));
}

void accumulate(IndexBuilder &builder, Value a, Value b, Value c, int64_t depth) {
  if (getElementTypeOrSelf(c).isF32()) {
    SmallVector<Value> corner(2, builder.constant(0));
    GemmOp::create(builder, a, corner, b, corner, c, /*transpose_a=*/false, /*transpose_b=*/false,
                   depth, /*tf32=*/false, MatrixUnitAttr());
    return;
  }
  OpBuilder::InsertionGuard insertion(builder);
  int64_t step = kMaxStep;
  while (depth % step != 0)
    --step;
  Value zero = builder.constant(0), end = builder.constant(depth / step);
  auto loop = scf::ForOp::create(builder, zero, end, builder.constant(1));
  builder.setInsertionPointToStart(loop.getBody());
  Value first = builder.mul(loop.getInductionVar(), step);
  ValueRange at = builder.enterLoop(cast<MemRefType>(c.getType()).getShape()).getIndices();
  Value sum = memref::LoadOp::create(builder, c, at);
  for (int64_t offset = 0; offset < step; ++offset) {
    Value k = builder.add(first, offset);
    Value left = memref::LoadOp::create(builder, a, ValueRange{at[0], k});
    Value right = memref::LoadOp::create(builder, b, ValueRange{k, at[1]});
    sum = multiplyAdd(builder, left, right, sum);
  }
  memref::StoreOp::create(builder, sum, c, at);
}

/// Whether a rectangle is all of a matrix of this type.
bool servesAsItIs(Value source, ValueRange origin, bool isTransposed, Type type) {
  return source.getType() == type && !isTransposed && llvm::all_of(origin, isZeroInteger);
}

void expand(GemmOp gemm) {
  IndexBuilder builder(gemm);
  MemRefType type = gemm.getC().getType();
  Type wide = type.getElementType().isF16() ? builder.getF32Type() : type.getElementType();
  auto widen = [&](Value source, ValueRange origin, bool isTransposed, ArrayRef<int64_t> shape) {
    auto needed = MemRefType::get(shape, wide);
    if (servesAsItIs(source, origin, isTransposed, needed))
      return source;
    Value matrix = AllocOp::create(builder, needed, Space::Fragment);
    copy(builder, source, origin, isTransposed, matrix);
    return matrix;
  };
  auto depth = static_cast<int64_t>(gemm.getDepth());
  Value a =
      widen(gemm.getA(), gemm.getAOrigin(), gemm.getTransposeA(), {type.getDimSize(0), depth});
  Value b =
      widen(gemm.getB(), gemm.getBOrigin(), gemm.getTransposeB(), {depth, type.getDimSize(1)});
  if (wide == type.getElementType()) {
    accumulate(builder, a, b, gemm.getC(), depth);
  } else {
    SmallVector<Value> corner(2, builder.constant(0));
    Value sum = widen(gemm.getC(), corner, false, type.getShape());
    accumulate(builder, a, b, sum, depth);
    copy(builder, sum, corner, false, gemm.getC());
  }
  gemm.erase();
}

struct ExpandGemmsPass : impl::ExpandGemmsPassBase<ExpandGemmsPass> {
  void runOnOperation() override {
    WalkResult walked = getOperation().walk([](Operation *op) -> WalkResult {
      if (isa<DotOp>(op))
        return op->emitOpError("takes tiles; run tile-values-to-buffers first");
      if (auto gemm = dyn_cast<GemmOp>(op); gemm && !isPlainProduct(gemm))
        expand(gemm);
      else if (isa<PipelinedOp, WaitGemmsOp>(op))
        op->erase();
      return WalkResult::advance();
    });
    if (walked.wasInterrupted())
      signalPassFailure();
  }
};

} // namespace

bool isPlainProduct(GemmOp gemm) {
  MemRefType sums = gemm.getC().getType();
  auto depth = static_cast<int64_t>(gemm.getDepth());
  return sums.getElementType().isF32() &&
         servesAsItIs(gemm.getA(), gemm.getAOrigin(), gemm.getTransposeA(),
                      sums.clone({sums.getDimSize(0), depth})) &&
         servesAsItIs(gemm.getB(), gemm.getBOrigin(), gemm.getTransposeB(),
                      sums.clone({depth, sums.getDimSize(1)}));
}

} // namespace mlir::tilec
