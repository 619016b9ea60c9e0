// Replaces each swizzled buffer by a plain one of one axis, and computes the addresses.
//
// A thread's accesses mostly differ by constants. A swizzle is linear in the bits, so where a
// constant `c` has no bit in common with the thread's part `t`,
//
//     swizzle(t + c) = (swizzle(t) ^ (swizzle(c) & mask)) + (c & ~mask)
//
// The thread then swizzles once, keeps at most eight addresses, and reaches each element by an
// offset that is a part of the instruction.

#include "../IndexBuilder.h"
#include "tile/Analysis/Accesses.h"
#include "tile/Transforms/Passes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/KnownBits.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_APPLYSWIZZLESPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

using llvm::KnownBits;
using ::tile::SharedLayout;

constexpr unsigned kIndexBits = 64;
/// Keeps a very long chain of ops from exhausting the stack.
constexpr unsigned kMaxDepth = 64;

KnownBits getBitsOf(uint64_t number) { return KnownBits::makeConstant(APInt(kIndexBits, number)); }

/// The bits of any number below `end` that is a multiple of the lowest bit of `multiple`.
KnownBits getBitsBelow(uint64_t end, uint64_t multiple = 1) {
  KnownBits bits(kIndexBits);
  bits.Zero.setHighBits(llvm::countl_zero(end - 1));
  bits.Zero.setLowBits(llvm::countr_zero(multiple));
  return bits;
}

/// A value plus a constant, modulo 2^64.
struct Sum {
  Value variable;
  uint64_t constant = 0;
};

Sum peelConstant(IndexBuilder &builder, Value value) {
  Sum sum = {value};
  while (auto add = sum.variable.getDefiningOp<arith::AddIOp>()) {
    std::optional<int64_t> constant = getConstantIntValue(add.getRhs());
    if (!constant)
      break;
    sum = {add.getLhs(), sum.constant + *constant};
  }
  if (std::optional<int64_t> constant = getConstantIntValue(sum.variable))
    return {builder.constant(0), sum.constant + *constant};
  return sum;
}

/// What is known of the bits of a group's indices.
class IndexBits {
public:
  explicit IndexBits(GroupOp group) : threads(group.getSize()) {}

  /// The same sum, with no bit in both parts.
  Sum separate(IndexBuilder &builder, Sum sum) {
    KnownBits variable = get(sum.variable), bits = variable;
    uint64_t moved = 0;
    while (uint64_t common = (sum.constant - moved) & ~bits.Zero.getZExtValue()) {
      moved += common;
      bits = KnownBits::add(variable, getBitsOf(moved));
    }
    return {builder.add(sum.variable, static_cast<int64_t>(moved)), sum.constant - moved};
  }

private:
  KnownBits get(Value value, unsigned depth = 0) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    KnownBits bits = depth < kMaxDepth ? describe(value, depth + 1) : KnownBits(kIndexBits);
    return known[value] = bits;
  }

  KnownBits describe(Value value, unsigned depth) {
    KnownBits unknown(kIndexBits);
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return getBitsOf(*constant);
    if (scf::ForOp serial = scf::getForInductionVarOwner(value)) {
      int64_t first = getConstantIntValue(serial.getLowerBound()).value_or(-1);
      int64_t end = getConstantIntValue(serial.getUpperBound()).value_or(INT64_MAX);
      int64_t step = getConstantIntValue(serial.getStep()).value_or(1);
      return first >= 0 && end > first && step > 0 ? getBitsBelow(end, first | step) : unknown;
    }
    Operation *op = value.getDefiningOp();
    if (!op)
      return unknown;
    auto operand = [&](unsigned number) { return get(op->getOperand(number), depth); };
    return llvm::TypeSwitch<Operation *, KnownBits>(op)
        .Case([&](ThreadIdOp) { return getBitsBelow(threads); })
        .Case([&](arith::AddIOp) { return KnownBits::add(operand(0), operand(1)); })
        .Case([&](arith::MulIOp) { return KnownBits::mul(operand(0), operand(1)); })
        .Case<arith::DivUIOp, arith::RemUIOp>([&](auto) {
          // A kernel may divide by zero, which LLVM's rules take never to happen.
          if (!operand(1).isNonZero())
            return unknown;
          return isa<arith::DivUIOp>(op) ? KnownBits::udiv(operand(0), operand(1))
                                         : KnownBits::urem(operand(0), operand(1));
        })
        .Default(unknown);
  }

  uint64_t threads;
  DenseMap<Value, KnownBits> known;
};

/// An access to a buffer, or to the view of it that a vector along another axis than the last
/// needs.
struct Use {
  OpOperand *memory;
  MutableOperandRange indices;
  int64_t width = 1;

  static std::optional<Use> of(OpOperand &memory) {
    return llvm::TypeSwitch<Operation *, std::optional<Use>>(memory.getOwner())
        .Case<memref::LoadOp, memref::StoreOp, AtomicOp>(
            [&](auto access) { return Use{&memory, access.getIndicesMutable()}; })
        .Case<LoadBoxOp, StoreBoxOp>(
            [&](auto box) { return Use{&memory, box.getIndicesMutable()}; })
        .Case([&](AsyncCopyOp copy) {
          int64_t element = getElementBytes(getStoredType(memory.get().getType()));
          return Use{&memory, copy.getIndicesMutable(), copy.getBytesAttr().getInt() / element};
        })
        .Case<LoadMatricesOp, StoreMatricesOp, DescribeMatrixOp>(
            [&](auto access) { return Use{&memory, access.getIndicesMutable()}; })
        .Case<vector::LoadOp, vector::StoreOp>([&](auto access) -> std::optional<Use> {
          VectorType type = access.getVectorType();
          int64_t bytes = type.getNumElements() * getElementBytes(type.getElementType());
          if (type.getRank() != 1 || SharedLayout::kChunkBytes % bytes != 0 ||
              std::cmp_less(access.getAlignment().value_or(0), bytes))
            return std::nullopt;
          return Use{&memory, access.getIndicesMutable(), type.getNumElements()};
        })
        .Default(std::nullopt);
  }
};

class Flattener {
public:
  Flattener(AllocOp buffer, IndexBits &bits)
      : buffer(buffer), bits(bits), layout(buffer.getSwizzleAttr().getValue()),
        elementBytes(getElementBytes(buffer.getType().getElementType())) {
    if (layout.panel != 0 && layout.panel == buffer.getType().getShape().back())
      layout.panel = 0;
  }

  LogicalResult run() {
    SmallVector<Use> uses;
    if (failed(collect(buffer, uses)))
      return failure();
    // The last line is whole, since a swizzle may move elements to its end.
    IndexBuilder builder(buffer);
    auto type =
        MemRefType::get(getBufferBytes(buffer) / elementBytes, buffer.getType().getElementType());
    auto flat = AllocOp::create(builder, type, Space::Shared, buffer.getLabelAttr());
    flat.setOffsetAttr(buffer.getOffsetAttr());
    for (Use &use : uses) {
      IndexBuilder atUse(use.memory->getOwner());
      Sum position = locate(atUse, use);
      // The tensor cores swizzle the addresses of a matrix that they are only told of.
      Value index = isa<DescribeMatrixOp>(use.memory->getOwner())
                        ? atUse.add(position.variable, static_cast<int64_t>(position.constant))
                        : swizzle(atUse, position);
      use.memory->set(flat);
      use.indices.assign(index);
    }
    buffer->replaceUsesWithIf(flat->getResults(),
                              [](OpOperand &use) { return isa<WaitBoxesOp>(use.getOwner()); });
    for (Operation *user : llvm::make_early_inc_range(buffer->getUsers()))
      user->erase();
    buffer.erase();
    return success();
  }

private:
  LogicalResult collect(Value memory, SmallVector<Use> &uses) {
    for (OpOperand &operand : memory.getUses()) {
      Operation *user = operand.getOwner();
      auto view = dyn_cast<memref::ReinterpretCastOp>(user);
      if (std::optional<Use> use = Use::of(operand); use && layout.panel % use->width == 0) {
        uses.push_back(*use);
      } else if (view && memory == buffer && view->getNumOperands() == 1 && layout.panel == 0) {
        if (failed(collect(view, uses)))
          return failure();
      } else if (memory != buffer || !(isa<WaitBoxesOp>(user) || isOpTriviallyDead(user))) {
        return user->emitOpError("uses a swizzled buffer, which allows only loads, stores and "
                                 "atomics, of an element or an aligned part of 16 bytes");
      }
    }
    return success();
  }

  /// The element's number before the swizzle.
  Sum locate(IndexBuilder &builder, const Use &use) {
    auto type = cast<MemRefType>(use.memory->get().getType());
    auto [strides, offset] = type.getStridesAndOffset();
    auto indices = llvm::map_to_vector(use.indices.getAsOperandRange(),
                                       [&](Value index) { return peelConstant(builder, index); });
    if (int64_t panel = layout.panel) {
      // A panel is one more axis, outside the rows.
      Sum column = bits.separate(builder, indices.pop_back_val());
      if (!llvm::isPowerOf2_64(panel))
        column = {builder.add(column.variable, static_cast<int64_t>(column.constant))};
      Value columns = builder.constant(panel);
      indices.push_back({builder.rem(column.variable, columns), column.constant % panel});
      indices.push_back({builder.div(column.variable, columns), column.constant / panel});
      strides.end()[-2] = panel;
      strides.push_back(panel * type.getShape().end()[-2]);
    }
    Sum position = {builder.constant(0), static_cast<uint64_t>(offset)};
    for (auto [index, stride] : llvm::zip_equal(indices, strides))
      position = {builder.add(builder.mul(index.variable, stride), position.variable),
                  position.constant + index.constant * stride};
    return position;
  }

  Value swizzle(IndexBuilder &builder, Sum position) {
    // Nothing above the bits that the swizzle reads can change what it flips.
    auto low = llvm::maskTrailingOnes<uint64_t>(llvm::bit_width<uint64_t>(layout.getMask()) +
                                                layout.shift - llvm::Log2_64(elementBytes));
    auto [index, constant] = bits.separate(builder, {position.variable, position.constant & low});
    auto mask = static_cast<uint64_t>(layout.getMask() / elementBytes);
    auto number = [&](uint64_t value) { return builder.constant(static_cast<int64_t>(value)); };
    Value flips = builder.createOrFold<arith::ShRUIOp>(index, number(layout.shift));
    flips = builder.createOrFold<arith::AndIOp>(flips, number(mask));
    index = builder.createOrFold<arith::XOrIOp>(index, flips);
    index = builder.createOrFold<arith::XOrIOp>(
        index, number((constant ^ constant >> layout.shift) & mask));
    return builder.add(index, number((constant & ~mask) + (position.constant & ~low)));
  }

  AllocOp buffer;
  IndexBits &bits;
  SharedLayout layout;
  int64_t elementBytes;
};

struct ApplySwizzlesPass : impl::ApplySwizzlesPassBase<ApplySwizzlesPass> {
  void runOnOperation() override {
    getOperation().walk([&](GroupOp group) {
      SmallVector<AllocOp> swizzled;
      group.walk([&](AllocOp buffer) {
        if (group.getDistributed() && buffer.getSwizzle())
          swizzled.push_back(buffer);
      });
      IndexBits bits(group);
      for (AllocOp buffer : swizzled)
        if (failed(Flattener(buffer, bits).run()))
          signalPassFailure();
    });
  }
};

} // namespace
} // namespace mlir::tilec
