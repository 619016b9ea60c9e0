#include "Tiling.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec::upstream {

/// A tile of independent points, which gives each of 256 threads a vector or two.
constexpr int64_t kTilePoints = 2048;
/// Its part of a row of unknown length. Short rows would leave most of a longer part masked.
constexpr int64_t kRowPoints = 256;
/// Points that run loops get a thread each.
constexpr int64_t kLongTilePoints = 128;
constexpr int64_t kLongRowPoints = 32;
constexpr unsigned kMaxBoundDepth = 6;

/// A bound of `index - base`, where a null base is zero.
static std::optional<int64_t> findBound(Value index, Value base, unsigned depth) {
  if (index == base)
    return 0;
  if (std::optional<int64_t> number = getConstantIntValue(index); number && !base)
    return number;
  Operation *op = index.getDefiningOp();
  if (!op || op->getNumOperands() != 2 || depth == kMaxBoundDepth)
    return std::nullopt;
  Value a = op->getOperand(0), b = op->getOperand(1);
  if (isa<arith::SubIOp>(op) && !base)
    return findBound(a, b, depth + 1);
  if (isa<arith::AddIOp>(op) && (a == base || b == base))
    return findBound(a == base ? b : a, nullptr, depth + 1);
  std::optional<int64_t> first = findBound(a, base, depth + 1);
  if (int64_t divisor = getConstantIntValue(b).value_or(0);
      isa<arith::CeilDivSIOp>(op) && !base && first && divisor > 0)
    return llvm::divideCeilSigned(*first, divisor);
  std::optional<int64_t> second = findBound(b, base, depth + 1);
  if (isa<arith::MinSIOp>(op))
    return first && second ? std::min(first, second) : first ? first : second;
  return isa<arith::MaxSIOp>(op) && first && second ? std::max(first, second) : std::nullopt;
}

std::optional<int64_t> findBound(Value index) { return findBound(index, nullptr, 0); }

Value isBelow(KernelBuilder &builder, Value index, Value limit, int64_t known) {
  if (std::optional<int64_t> number = getConstantIntValue(limit); number && *number >= known)
    return nullptr;
  // Upstream's tiles have sizes such as min(n - start, 64). The copy engine needs to see two
  // bounds.
  auto least = limit.getDefiningOp<arith::MinSIOp>();
  if (!least)
    return builder.less(index, limit);
  Value first = isBelow(builder, index, least.getLhs(), known);
  return builder.both(first, isBelow(builder, index, least.getRhs(), known));
}

Tiling::Tiling(KernelBuilder &builder, ArrayRef<Value> extents)
    : builder(builder), extents(extents), origins(extents.size(), builder.constant(0)),
      sizes(extents.size(), 1) {}

void Tiling::share(ArrayRef<unsigned> dims, int64_t elements, int64_t cut) {
  for (unsigned dim : llvm::reverse(dims)) {
    int64_t part = dim == dims.front() ? elements : std::min(elements, cut);
    sizes[dim] = getBound(dim) <= elements
                     ? std::max<int64_t>(getBound(dim), 1)
                     : static_cast<int64_t>(llvm::bit_floor(static_cast<uint64_t>(part)));
    elements /= sizes[dim];
  }
}

void Tiling::shareForPoints(ArrayRef<unsigned> dims, bool areLong) {
  share(dims, areLong ? kLongTilePoints : kTilePoints, areLong ? kLongRowPoints : kRowPoints);
}

Value Tiling::countTiles(unsigned dim) {
  return builder.ceilDiv(extents[dim], builder.constant(sizes[dim]));
}

void Tiling::enterGrid(ArrayRef<unsigned> dims, int64_t threads) {
  auto counts = llvm::map_to_vector(dims, [&](unsigned dim) { return countTiles(dim); });
  for (auto [dim, block] : llvm::zip(dims, builder.enterGrid(counts, threads)))
    origins[dim] = builder.mul(block, builder.constant(sizes[dim]));
}

void Tiling::enterLoops(ArrayRef<unsigned> dims) {
  for (unsigned dim : dims) {
    // One tile is enough, provided that it is masked if the extent is zero.
    std::optional<int64_t> extent = getConstantIntValue(extents[dim]);
    if (getBound(dim) <= sizes[dim] && (extent ? *extent > 0 : sizes[dim] > 1))
      continue;
    Value zero = builder.constant(0), count = countTiles(dim);
    auto loop = scf::ForOp::create(builder, zero, count, builder.constant(1));
    builder.setInsertionPointToStart(loop.getBody());
    origins[dim] = builder.mul(loop.getInductionVar(), builder.constant(sizes[dim]));
  }
}

Dims Tiling::getAxes(ArrayRef<unsigned> dims) const {
  return llvm::filter_to_vector(dims, [&](unsigned dim) { return sizes[dim] > 1; });
}

SmallVector<int64_t> Tiling::getShape(ArrayRef<unsigned> dims) const {
  return squeeze(llvm::map_to_vector(dims, [&](unsigned dim) { return sizes[dim]; }));
}

Tiling::Point Tiling::enterTile(ArrayRef<unsigned> dims) {
  auto loop = ParallelOp::create(builder, llvm::map_to_vector(getShape(dims), [&](int64_t size) {
                                   return builder.constant(size);
                                 }));
  builder.setInsertionPointToStart(loop.getBody());
  Point point{SmallVector<Value>(loop.getIndices()), origins};
  for (auto [dim, offset] : llvm::zip(getAxes(dims), point.local)) {
    point.indices[dim] = builder.add(origins[dim], offset);
    std::optional<int64_t> extent = getConstantIntValue(extents[dim]);
    if (extent && *extent % sizes[dim] == 0)
      continue;
    int64_t known = point.indices[dim] == offset ? sizes[dim] : INT64_MAX;
    point.inside =
        builder.both(point.inside, isBelow(builder, point.indices[dim], extents[dim], known));
  }
  return point;
}

Value Tiling::allocate(ArrayRef<unsigned> dims, Type element, Space space, StringRef label) {
  return AllocOp::create(builder, MemRefType::get(getShape(dims), element), space,
                         builder.getStringAttr(label));
}

} // namespace mlir::tilec::upstream
