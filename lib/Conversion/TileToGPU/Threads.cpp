#include "Group.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::tilec {
namespace {

/// Barrier 0 is the whole block's.
constexpr int64_t kNamedBarriers = 15;

Value buildWord(ImplicitLocOpBuilder &builder, int64_t value) {
  return arith::ConstantIntOp::create(builder, static_cast<int32_t>(value), 32);
}

/// The aligned set of so many lanes that holds this thread.
Value buildLaneMask(ImplicitLocOpBuilder &builder, int64_t lanes) {
  Value lowest = buildWord(builder, (int64_t{1} << lanes) - 1);
  if (lanes == kWarpSize)
    return lowest;
  Value thread = arith::IndexCastOp::create(builder, builder.getI32Type(),
                                            gpu::ThreadIdOp::create(builder, gpu::Dimension::x));
  return arith::ShLIOp::create(
      builder, lowest,
      arith::AndIOp::create(builder, thread, buildWord(builder, kWarpSize - lanes)));
}

LogicalResult lowerBarrier(RewriterBase &rewriter, BarrierOp barrier, GroupOp group) {
  ImplicitLocOpBuilder builder(barrier.getLoc(), barrier);
  auto count = static_cast<int64_t>(group.getCount()), size = static_cast<int64_t>(group.getSize());
  auto number = [&](int64_t value) { return buildWord(builder, value); };
  auto getGroupIndex = [&]() -> Value {
    return arith::IndexCastOp::create(builder, builder.getI32Type(), group.getIndex());
  };
  if (count == 1) {
    gpu::BarrierOp::create(builder);
  } else if (kWarpSize % size == 0) {
    NVVM::SyncWarpOp::create(builder, buildLaneMask(builder, size));
  } else if (size % kWarpSize == 0 && count <= kNamedBarriers) {
    // A barrier named by a register makes each block reserve all 16, and few blocks fit an SM.
    for (int64_t index = 0; index < count; ++index) {
      builder.setInsertionPoint(barrier);
      Value isMine =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, getGroupIndex(), number(index));
      builder.setInsertionPointToStart(scf::IfOp::create(builder, isMine).thenBlock());
      NVVM::BarrierOp::create(builder, /*res=*/Type(), number(index + 1), number(size),
                              /*reductionOp=*/nullptr, /*reductionPredicate=*/Value());
    }
  } else {
    return barrier.emitOpError() << "has no hardware barrier for " << count << " groups of " << size
                                 << " threads";
  }
  rewriter.eraseOp(barrier);
  return success();
}

/// Whether every thread of a warp either runs `op` as often as the others or has nothing left to
/// do. A shuffle does not wait for threads that exit, and is cheapest with a constant mask.
bool isRunByWholeWarps(Operation *op, GroupOp group) {
  if (group.getCount() * group.getSize() % kWarpSize != 0)
    return false;
  for (Operation *outer = op->getParentOp(); outer != group; outer = outer->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(outer);
    auto branch = dyn_cast<scf::IfOp>(outer);
    bool isLastWork =
        branch && !branch.elseBlock() && outer->getNextNode() == &group.getBody()->back();
    if (!isLastWork && !(loop && loop.getStaticTripCount()))
      return false;
  }
  return true;
}

void lowerShuffle(RewriterBase &rewriter, ShuffleOp shuffle, GroupOp group) {
  ImplicitLocOpBuilder builder(shuffle.getLoc(), shuffle);
  auto convert = [&](Value value, Type to) -> Value {
    Type from = value.getType();
    if (from.isIndex() || to.isIndex())
      return arith::IndexCastOp::create(builder, to, value);
    if (from.getIntOrFloatBitWidth() == to.getIntOrFloatBitWidth())
      return builder.createOrFold<arith::BitcastOp>(to, value);
    if (from.getIntOrFloatBitWidth() < to.getIntOrFloatBitWidth())
      return arith::ExtUIOp::create(builder, to, value);
    return arith::TruncIOp::create(builder, to, value);
  };
  Type type = shuffle.getType(), word = builder.getI32Type();
  IntegerType bits = builder.getIntegerType(type.isIndex() ? 64 : type.getIntOrFloatBitWidth());
  Value mask =
      buildLaneMask(builder, isRunByWholeWarps(shuffle, group) ? kWarpSize : group.getLanes());
  auto exchange = [&](Value part) {
    Value other =
        NVVM::ShflOp::create(builder, word, mask, convert(part, word),
                             buildWord(builder, static_cast<int64_t>(shuffle.getFlip())),
                             buildWord(builder, kWarpSize - 1), NVVM::ShflKind::bfly, nullptr);
    return convert(other, bits);
  };
  Value mine = convert(shuffle.getValue(), bits), result = exchange(mine);
  for (unsigned done = 32; done < bits.getWidth(); done += 32) {
    Value shift = arith::ConstantIntOp::create(builder, bits, done);
    Value high = exchange(arith::ShRUIOp::create(builder, mine, shift));
    result = arith::OrIOp::create(builder, result, arith::ShLIOp::create(builder, high, shift));
  }
  rewriter.replaceOp(shuffle, convert(result, type));
}

} // namespace

LogicalResult lowerCooperation(RewriterBase &rewriter, GroupOp group) {
  group.walk([&](ShuffleOp shuffle) { lowerShuffle(rewriter, shuffle, group); });
  WalkResult walked = group.walk(
      [&](BarrierOp barrier) -> WalkResult { return lowerBarrier(rewriter, barrier, group); });
  return failure(walked.wasInterrupted());
}

} // namespace mlir::tilec
