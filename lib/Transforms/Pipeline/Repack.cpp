// The kernel that copies a tensor to rows that are aligned, and padded with zeros to a pitch.
//
//     tile.kernel @product_repack(%from, %to, %span, %pitch, %extents..., %strides...)
//
// Each thread stores one vector. It loads the two aligned vectors that hold those bytes and shifts
// them, or goes element by element where these would reach outside the row. A pointer's extents
// are only masks, so nothing is read past the array's `span` either.
//
// No pass widens a copy whose two sides are aligned differently, so it is built as threads' code.

#include "Repack.h"

#include "../IndexBuilder.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Analysis/Quantity.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Remarks.h"

namespace mlir::tilec {
namespace {

using Predicate = arith::CmpIPredicate;

constexpr int64_t kThreads = 256;
constexpr int64_t kWordBytes = 4;
constexpr int64_t kWords = kVectorBytes / kWordBytes;

class RepackBuilder {
public:
  RepackBuilder(KernelOp kernel, size_t rank)
      : builder(kernel), source(kernel.getArgument(0)), target(kernel.getArgument(1)),
        span(kernel.getArgument(2)), pitch(kernel.getArgument(3)),
        extents(kernel.getArguments().slice(4, rank)),
        strides(kernel.getArguments().take_back(rank - 1)),
        elementBytes(getElementBytes(getStoredType(source.getType()))),
        unit(kVectorBytes / elementBytes), words(VectorType::get(kWords, builder.getI32Type())) {
    builder.setInsertionPointToStart(&kernel.front());
  }

  void build() {
    Value vectorsInRow = builder.div(pitch, builder.constant(unit)), vectors = vectorsInRow;
    for (Value extent : extents.drop_front())
      vectors = builder.mul(vectors, extent);
    Value vector = enterThread(vectors);
    Value offset = locateRow(builder.div(vector, vectorsInRow));
    Value column = builder.mul(builder.rem(vector, vectorsInRow), unit);
    Value length = builder.select(
        builder.compare(Predicate::ult, offset, span),
        builder.createOrFold<arith::MinSIOp>(extents.front(), builder.sub(span, offset)),
        builder.constant(0));
    Value row = advance(pointTo(builder.getIntegerType(8 * elementBytes), source), offset);
    Value loaded = load(row, column, length);
    StoreOp::create(builder, loaded,
                    pointTo(builder.getI32Type(), advance(target, builder.mul(vector, unit))),
                    /*mask=*/Value());
  }

private:
  /// Makes a grid of at least `count` threads, and moves into each that is below it.
  Value enterThread(Value count) {
    Value threads = builder.constant(kThreads);
    auto grid = GridOp::create(builder, ValueRange(builder.ceilDiv(count, threads)), threads);
    GridOp::ensureTerminator(grid.getRegion(), builder, builder.getLoc());
    Value block = grid.getRegion().addArgument(builder.getIndexType(), builder.getLoc());
    builder.setInsertionPointToStart(grid.getBody());
    auto group = GroupOp::create(builder, 1, kThreads);
    group.setDistributed(true);
    builder.setInsertionPointToStart(group.getBody());
    Value first = builder.mul(block, threads);
    Value thread = builder.add(first, ThreadIdOp::create(builder, builder.getIndexType()));
    builder.setInsertionPointToStart(
        scf::IfOp::create(builder, builder.less(thread, count)).thenBlock());
    return thread;
  }

  /// The offset in the source of the row of this number.
  Value locateRow(Value number) {
    Value offset = builder.constant(0);
    for (auto [extent, stride] : llvm::zip(extents.drop_front(), strides.drop_back())) {
      offset = builder.add(offset, builder.mul(builder.rem(number, extent), stride));
      number = builder.div(number, extent);
    }
    return builder.add(offset, builder.mul(number, strides.back()));
  }

  Value load(Value row, Value column, Value length) {
    Value address = CastPointerOp::create(builder, builder.getI64Type(), advance(row, column));
    Value skew = builder.rem(address, arith::ConstantIntOp::create(builder, kVectorBytes, 64));
    Value skewBytes = arith::IndexCastOp::create(builder, builder.getIndexType(), skew);
    Value first = builder.sub(column, builder.div(skewBytes, builder.constant(elementBytes)));
    Value startsInside = builder.compare(Predicate::sge, first, builder.constant(0));
    Value endsInside = builder.compare(Predicate::sle, builder.add(first, 2 * unit), length);
    auto branch =
        scf::IfOp::create(builder, TypeRange(words), builder.both(startsInside, endsInside),
                          /*withElseRegion=*/true);
    OpBuilder::InsertionGuard insertion(builder);
    builder.setInsertionPointToStart(branch.thenBlock());
    Value narrowSkew = arith::TruncIOp::create(builder, builder.getI32Type(), skew);
    scf::YieldOp::create(builder, loadShifted(advance(row, first), narrowSkew));
    builder.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(builder, loadElements(row, column, length));
    return branch.getResult(0);
  }

  /// The vector that starts `skew` bytes into the two at `aligned`.
  Value loadShifted(Value aligned, Value skew) {
    SmallVector<Value> held;
    for (int64_t start : {int64_t{0}, unit}) {
      Value place = pointTo(builder.getI32Type(), advance(aligned, builder.constant(start)));
      Value loaded = LoadOp::create(builder, words, place, /*mask=*/Value(), /*fill=*/Value());
      for (int64_t word = 0; word < kWords; ++word)
        held.push_back(vector::ExtractOp::create(builder, loaded, word));
    }
    auto number = [&](int64_t n) -> Value { return arith::ConstantIntOp::create(builder, n, 32); };
    auto keepOfSkew = [&](int64_t bits) -> Value {
      return arith::AndIOp::create(builder, skew, number(bits));
    };
    // Registers cannot be indexed, so whole words move by one bit of the skew at a time.
    for (int64_t step = kWords / 2; step > 0; step /= 2) {
      Value moves = builder.compare(Predicate::ne, keepOfSkew(step * kWordBytes), number(0));
      for (int64_t word = 0; word < kWords + step; ++word)
        held[word] = builder.select(moves, held[word + step], held[word]);
    }
    auto widen = [&](Value word) -> Value {
      return arith::ExtUIOp::create(builder, builder.getI64Type(), word);
    };
    Value bits = widen(builder.mul(keepOfSkew(kWordBytes - 1), number(8)));
    Value wordBits = arith::ConstantIntOp::create(builder, 32, 64);
    for (int64_t word = 0; word < kWords; ++word) {
      Value high = arith::ShLIOp::create(builder, widen(held[word + 1]), wordBits);
      Value pair = builder.either(high, widen(held[word]));
      held[word] = arith::TruncIOp::create(builder, builder.getI32Type(),
                                           arith::ShRUIOp::create(builder, pair, bits));
    }
    return vector::FromElementsOp::create(builder, words, ArrayRef(held).take_front(kWords));
  }

  Value loadElements(Value row, Value column, Value length) {
    Type element = getStoredType(row.getType());
    Value zero = builder.zero(element);
    SmallVector<Value> elements;
    for (int64_t lane = 0; lane < unit; ++lane) {
      Value place = builder.add(column, lane);
      auto guard = GuardOp::create(builder, builder.less(place, length), ValueRange(zero), [&] {
        return SmallVector<Value>{LoadOp::create(builder, element, advance(row, place),
                                                 /*mask=*/Value(), /*fill=*/Value())};
      });
      elements.push_back(guard.getResult(0));
    }
    Value joined =
        vector::FromElementsOp::create(builder, VectorType::get(unit, element), elements);
    return builder.createOrFold<vector::BitCastOp>(words, joined);
  }

  Value advance(Value pointer, Value elements) {
    return builder.createOrFold<OffsetOp>(pointer.getType(), pointer, elements);
  }

  /// The start of a memref, or a pointer, as a pointer to another type.
  Value pointTo(Type pointee, Value memory) {
    if (isa<MemRefType>(memory.getType()))
      memory = arith::IndexCastOp::create(
          builder, builder.getI64Type(),
          Quantity{memory, Quantity::Address}.materialize(builder, builder.getLoc()));
    return builder.createOrFold<CastPointerOp>(builder.getType<PointerType>(pointee), memory);
  }

  IndexBuilder builder;
  Value source, target, span, pitch;
  ValueRange extents, strides;
  int64_t elementBytes;
  /// The elements of a vector.
  int64_t unit;
  VectorType words;
};

} // namespace

void addRepacking(TensorMapOp map) {
  Type source = map.getSource().getType();
  size_t rank = map.getExtents().size();
  remark::passed(map.getLoc(), remark::RemarkOpts::name("pipeline").category("tile"))
      << remark::add("{0} is first copied to scratch memory, since its rows may not start on "
                     "16-byte boundaries",
                     Quantity{map.getSource()}.describe());
  auto user = map->getParentOfType<KernelOp>();
  for (auto other : user.getOps<TensorMapOp>())
    if (other.getRepack() && other.getSource().getType() == source &&
        other.getExtents().size() == rank)
      return map.setRepackAttr(other.getRepackAttr());

  IndexBuilder builder(user);
  builder.setLoc(map.getLoc());
  SmallVector<Type> types = {source, builder.getType<PointerType>(getStoredType(source))};
  types.append(2 + rank + (rank - 1), builder.getIndexType());
  SymbolTable symbols(user->getParentOp());
  auto kernel = KernelOp::create(builder, (user.getName() + "_repack").str(),
                                 builder.getFunctionType(types, {}),
                                 /*arg_attrs=*/nullptr, /*res_attrs=*/nullptr);
  kernel.addEntryBlock();
  RepackBuilder(kernel, rank).build();
  map.setRepackAttr(FlatSymbolRefAttr::get(symbols.insert(kernel)));
}

} // namespace mlir::tilec
