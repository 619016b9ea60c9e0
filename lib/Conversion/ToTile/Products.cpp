// A product is written as a person would: a loop that fills two shared tiles and multiplies them.
// The tile passes choose the instructions, the copies and the stages.

#include "Reductions.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace mlir::tilec::upstream {

constexpr int64_t kRows = 128;
constexpr int64_t kColumns = 128;
/// Results of at least this many elements fill a large GPU with tiles that are twice as wide.
constexpr int64_t kLargeResult = int64_t{1} << 22;
/// The sides of a tile of f32 or f64, which take more registers and may have no tensor cores.
constexpr int64_t kWideTypeSide = 64;
/// A step of the depth is one swizzled line of shared memory.
constexpr int64_t kDepthBytes = 128;
/// A short side is rounded up to this, which every matrix instruction divides.
constexpr int64_t kSideMultiple = 32;

/// Whether `tile.gemm` takes the narrow type, in place of its extension to the wide one.
static bool multipliesNarrow(Operation *extension) {
  Type narrow = extension->getOperand(0).getType(), wide = extension->getResult(0).getType();
  if (isa<arith::ExtSIOp>(extension))
    return narrow.isInteger(8) && wide.isInteger(32);
  return isArrayElementType(narrow) && narrow.getIntOrFloatBitWidth() == 16 && wide.isF32();
}

std::optional<Product> Product::match(const StructuredOp &op, const Accumulation &sum) {
  Operation *multiply = sum.term.getDefiningOp();
  if (!(isa<arith::AddFOp>(sum.combiner) && isa_and_nonnull<arith::MulFOp>(multiply)) &&
      !(isa<arith::AddIOp>(sum.combiner) && isa_and_nonnull<arith::MulIOp>(multiply)))
    return std::nullopt;
  if (multiply->getBlock() != op.body)
    return std::nullopt;
  std::array<Value, 2> factors = {multiply->getOperand(0), multiply->getOperand(1)};
  auto findNarrow = [&](Value factor) {
    Operation *extension = factor.getDefiningOp();
    return isa_and_nonnull<arith::ExtFOp, arith::ExtSIOp>(extension) && multipliesNarrow(extension)
               ? extension->getOperand(0)
               : Value();
  };
  if (Value a = findNarrow(factors[0]), b = findNarrow(factors[1]);
      a && b && a.getType() == b.getType())
    factors = {a, b};
  else if (!isa<FloatType>(sum.term.getType()))
    return std::nullopt;

  // The columns are the output's last dimension that only one factor walks.
  std::array<Slice, 2> slices = {op.slice(factors[0]), op.slice(factors[1])};
  std::optional<unsigned> row, column, depth;
  for (Dims dims = op.outputs.front().getDims(); unsigned dim : llvm::reverse(dims)) {
    bool inFirst = slices[0].dims.contains(dim);
    if (inFirst == slices[1].dims.contains(dim))
      continue;
    if (!column) {
      column = dim;
      if (inFirst) {
        std::swap(factors[0], factors[1]);
        std::swap(slices[0], slices[1]);
      }
    } else if (inFirst && !row) {
      row = dim;
    }
  }
  for (unsigned dim : op.reduced)
    if (slices[0].dims.contains(dim) && slices[1].dims.contains(dim))
      depth = dim;
  if (!row || !column || !depth)
    return std::nullopt;
  return Product{factors, *row, *column, *depth, sum.identity.getType()};
}

int64_t Product::chooseTile(const StructuredOp &op, Tiling &tiling, ArrayRef<int64_t> given) const {
  int64_t bytes = getElementBytes(factors[0].getType());
  std::array<int64_t, 3> sides = {kRows, kColumns, kDepthBytes / bytes};
  auto bounds = llvm::map_to_vector(op.parallel, [&](unsigned dim) {
    return std::clamp<int64_t>(tiling.getBound(dim), 1, kLargeResult);
  });
  if (bytes > 2)
    sides[0] = sides[1] = kWideTypeSide;
  else if (countElements(bounds) >= kLargeResult)
    sides[1] *= 2;
  for (auto [number, dim] : llvm::enumerate(std::array{row, column, depth})) {
    int64_t needed = std::clamp<int64_t>(tiling.getBound(dim), 1, sides[number]);
    needed = std::min(sides[number], llvm::divideCeilSigned(needed, kSideMultiple) * kSideMultiple);
    tiling.setSize(dim, given.empty() ? needed : given[number]);
  }
  return tiling.getSize(row) * tiling.getSize(column) > kRows * kColumns ? 2 * kDefaultThreads
                                                                         : kDefaultThreads;
}

/// Whether the first array that a factor reads has `outer` as a later axis than `inner`.
static bool isTransposed(const Slice &factor, unsigned outer, unsigned inner) {
  for (const Operand *operand : factor.operands)
    if (Dims dims = operand->getDims();
        llvm::is_contained(dims, outer) && llvm::is_contained(dims, inner))
      return llvm::find(dims, outer) > llvm::find(dims, inner);
  return false;
}

Value Product::emit(KernelBuilder &builder, const StructuredOp &op, Tiling &tiling) const {
  std::array<Dims, 2> sides = {Dims{row, depth}, Dims{depth, column}};
  std::array<bool, 2> transposed = {};
  std::array<Value, 2> tiles;
  for (unsigned at : {0, 1}) {
    transposed[at] = isTransposed(op.slice(factors[at]), sides[at][0], sides[at][1]);
    if (transposed[at])
      std::ranges::reverse(sides[at]);
    tiles[at] = tiling.allocate(sides[at], factors[at].getType(), Space::Shared,
                                at == 0 ? "left factor" : "right factor");
  }
  Value sums = tiling.allocate({row, column}, sumType, Space::Fragment, "sums");
  {
    OpBuilder::InsertionGuard insertion(builder);
    Value zero = builder.constant(builder.getZeroAttr(sumType));
    Tiling::Point point = tiling.enterTile({row, column});
    memref::StoreOp::create(builder, zero, sums, point.local);
  }

  OpBuilder::InsertionGuard insertion(builder);
  Tiling inner = tiling;
  Dims steps = op.reduced;
  llvm::erase(steps, depth);
  steps.push_back(depth);
  inner.enterLoops(steps);
  for (unsigned at : {0, 1}) {
    OpBuilder::InsertionGuard afterTile(builder);
    Value zero = builder.constant(builder.getZeroAttr(factors[at].getType()));
    Tiling::Point point = inner.enterTile(sides[at]);
    SmallVector<Value> element = builder.guard(
        point.inside, zero, [&] { return op.compute(builder, factors[at], point.indices); });
    memref::StoreOp::create(builder, element.front(), tiles[at], point.local);
  }
  SmallVector<Value> origin(2, builder.constant(0));
  GemmOp::create(builder, tiles[0], origin, tiles[1], origin, sums, transposed[0], transposed[1],
                 tiling.getSize(depth), /*tf32=*/false, MatrixUnitAttr());
  return sums;
}

} // namespace mlir::tilec::upstream
