// The lowering that serves every product. In any layout a thread holds all crossings of some rows
// and some columns, so each step loads a few elements of each and adds their outer product.

#include "Emit.h"
#include "Operand.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>

namespace mlir::tilec {
namespace {

Value widen(IndexBuilder &builder, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (type.isInteger())
    return arith::ExtSIOp::create(builder, type, value);
  return arith::ExtFOp::create(builder, type, value);
}

/// One step's elements of an operand. Each is loaded with its neighbours when first asked for.
class Slab {
public:
  Slab(IndexBuilder &builder, Operand operand, Value origin, Value done, Type type)
      : builder(builder), operand(operand), origin(origin), done(done), type(type),
        width(operand.isAcross() ? getRun(operand) : Unit::of(operand.gemm).getStep(operand.gemm)) {
  }

  Value get(int64_t inExtent, int64_t inDepth) {
    auto [row, column] = operand.orient(inExtent, inDepth);
    SmallVector<Value> &run = runs[{row, column / width}];
    if (run.empty()) {
      auto [first, depth] = operand.orient(row, column / width * width);
      run = load(operand.locate(builder, {origin, first}, {done, depth}));
    }
    return run[column % width];
  }

private:
  SmallVector<Value> load(ValueRange indices) {
    if (width == 1)
      return {widen(builder, memref::LoadOp::create(builder, operand.getBuffer(), indices), type)};
    Value loaded = vector::LoadOp::create(builder, VectorType::get(width, operand.getElementType()),
                                          operand.getBuffer(), indices, /*nontemporal=*/false,
                                          llvm::Align(width * operand.getElementBytes()));
    return llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
      return widen(builder, vector::ExtractOp::create(builder, loaded, lane), type);
    });
  }

  IndexBuilder &builder;
  Operand operand;
  Value origin, done;
  Type type;
  int64_t width;
  std::map<std::pair<int64_t, int64_t>, SmallVector<Value>> runs;
};

Value multiplyAdd(IndexBuilder &builder, Value a, Value b, Value sum) {
  if (sum.getType().isInteger())
    return arith::AddIOp::create(builder, arith::MulIOp::create(builder, a, b), sum);
  return math::FmaOp::create(builder, a, b, sum);
}

} // namespace

void emitOnThreads(GemmOp gemm, const ThisThread &thread) {
  IndexBuilder builder(gemm);
  const ::tile::Layout &layout = getAccumulatorLayout(gemm);
  SmallVector<Value> origin = thread.locate(builder, layout, 2);
  Value registers = thread.registers.at(gemm.getC());
  Type held = getElementTypeOrSelf(registers), type = held.isF16() ? builder.getF32Type() : held;
  SmallVector<Value> sums = loadRegisters(builder, registers, 0, layout.getNumRegisters());
  for (Value &sum : sums)
    sum = widen(builder, sum, type);

  int64_t step = Unit::of(gemm).getStep(gemm);
  auto loop = scf::ForOp::create(builder, builder.constant(0),
                                 builder.constant(gemm.getDepthAttr().getInt()),
                                 builder.constant(step), sums);
  builder.setInsertionPointToStart(loop.getBody());
  Slab a(builder, Operand::a(gemm), origin[0], loop.getInductionVar(), type);
  Slab b(builder, Operand::b(gemm), origin[1], loop.getInductionVar(), type);
  llvm::copy(loop.getRegionIterArgs(), sums.begin());
  for (int64_t depth = 0; depth < step; ++depth)
    for (auto [reg, sum] : llvm::enumerate(sums)) {
      ::tile::Layout::Coordinates at = layout.locate(static_cast<int64_t>(reg), 0, 2);
      Value left = a.get(at[0], depth), right = b.get(at[1], depth);
      sum = multiplyAdd(builder, left, right, sum);
    }
  scf::YieldOp::create(builder, sums);

  builder.setInsertionPointAfter(loop);
  storeRegisters(builder, registers,
                 llvm::map_to_vector(loop.getResults(), [&](Value sum) -> Value {
                   return type == held ? sum : arith::TruncFOp::create(builder, held, sum);
                 }));
}

} // namespace mlir::tilec
