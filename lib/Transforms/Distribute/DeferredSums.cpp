#include "DeferredSums.h"

#include "tile/Analysis/Fragments.h"
#include "tile/Layout/Exchange.h"

#include "mlir/IR/Remarks.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::tilec {
namespace {

using ::tile::ExchangeStep;

const ::tile::Layout &getLayout(Value fragment) {
  return fragment.getDefiningOp<AllocOp>().getLayoutAttr().getValue();
}

/// The bits of the lanes that meet, if it is a plain sum of f32 that has no padding and ends in
/// shuffles. Else 0.
int64_t findLaneBits(ReduceOp reduction, GroupOp group) {
  Block &combiner = reduction.getCombiner().front();
  auto sum = dyn_cast<arith::AddFOp>(combiner.front());
  if (!reduction.getCommutative() || reduction.getSources().size() != 1 || !sum ||
      !sum.getType().isF32() || sum.getLhs() == sum.getRhs() ||
      !llvm::is_contained(combiner.getArguments(), sum.getLhs()) ||
      !llvm::is_contained(combiner.getArguments(), sum.getRhs()) ||
      combiner.back().getOperand(0) != sum)
    return 0;
  Value source = reduction.getSources().front();
  int64_t bits = 0, folded = 1, elements = 1;
  for (const ExchangeStep &step : ::tile::Exchange::plan(getLayout(source), reduction.getAxes(),
                                                         /*isCommutative=*/true, group.getLanes())
                                      .steps) {
    if (step.medium == ExchangeStep::Lanes)
      bits |= step.place;
    else if (step.medium == ExchangeStep::Memory || bits != 0)
      return 0;
    folded *= step.digit.size;
  }
  for (int64_t axis : reduction.getAxes())
    elements *= cast<ShapedType>(source.getType()).getDimSize(axis);
  return folded == elements ? bits : 0;
}

/// The fragments and the scalars of a loop that would hold parts of sums.
class Parts {
public:
  explicit Parts(const DeferredSums &sums) : sums(sums) {
    for (Operation *reduction : sums.reductions)
      reached.insert(cast<ReduceOp>(reduction).getTargets().front());
    for (size_t next = 0; next < reached.size(); ++next)
      for (Operation *user : getUsers(reached[next]))
        if (auto store = dyn_cast<memref::StoreOp>(user))
          reached.insert(store.getMemref());
        else if (isa<memref::LoadOp, arith::AddFOp, arith::MulFOp>(user))
          reached.insert(user->getResult(0));
  }

  bool areLinear() const {
    return llvm::all_of(reached, [&](Value part) {
      return llvm::all_of(getUsers(part), [&](Operation *user) { return isLinear(user); });
    });
  }

  SmallVector<AllocOp> findCarried() const {
    SmallVector<AllocOp> carried;
    for (Value part : reached)
      if (auto buffer = part.getDefiningOp<AllocOp>(); buffer && !sums.serial->isAncestor(buffer))
        carried.push_back(buffer);
    return carried;
  }

private:
  SmallVector<Operation *> getUsers(Value value) const {
    return llvm::filter_to_vector(value.getUsers(),
                                  [&](Operation *user) { return sums.serial->isAncestor(user); });
  }

  bool isPartOrZero(Value value) const {
    return reached.contains(value) || matchPattern(value, m_AnyZeroFloat());
  }

  bool isLinear(Operation *op) const {
    if (isa<arith::AddFOp>(op))
      return isPartOrZero(op->getOperand(0)) && isPartOrZero(op->getOperand(1));
    if (isa<arith::MulFOp>(op))
      return reached.contains(op->getOperand(0)) != reached.contains(op->getOperand(1));
    if (auto reduction = dyn_cast<ReduceOp>(op))
      return llvm::is_contained(sums.reductions, op) &&
             !reached.contains(reduction.getSources().front());
    std::optional<Access> access = Access::of(op);
    if (!access)
      return isa<WaitGemmsOp>(op);
    return access->isToFragment() && isOwnElement(*access) &&
           llvm::equal(getLayout(access->memory).getThreadDigits(),
                       getLayout(reached.front()).getThreadDigits()) &&
           (!access->isStore() || isPartOrZero(op->getOperand(0)));
  }

  const DeferredSums &sums;
  SetVector<Value> reached;
};

void mapRegisters(IndexBuilder &builder, Value registers, function_ref<Value(Value)> change) {
  for (int64_t number = 0; number < cast<MemRefType>(registers.getType()).getNumElements();
       ++number) {
    Value place = builder.constant(number);
    memref::StoreOp::create(builder, change(memref::LoadOp::create(builder, registers, place)),
                            registers, place);
  }
}

} // namespace

std::vector<DeferredSums> DeferredSums::find(GroupOp group) {
  llvm::MapVector<Operation *, DeferredSums> ofLoops;
  group.walk([&](ReduceOp reduction) {
    auto serial = reduction->getParentOfType<scf::ForOp>();
    int64_t bits = serial ? findLaneBits(reduction, group) : 0;
    if (bits == 0)
      return;
    DeferredSums &sums =
        ofLoops.try_emplace(serial, DeferredSums{serial, {}, {}, bits}).first->second;
    if (sums.laneBits == bits)
      sums.reductions.push_back(reduction);
  });
  std::vector<DeferredSums> found;
  // An inner loop's lanes would meet in the midst of an outer one's parts.
  auto isNested = [&](const DeferredSums &sums) {
    return llvm::any_of(found, [&](const DeferredSums &other) {
      return other.serial->isAncestor(sums.serial) || sums.serial->isAncestor(other.serial);
    });
  };
  for (DeferredSums &sums : llvm::make_second_range(ofLoops))
    if (Parts parts(sums); parts.areLinear() && !isNested(sums)) {
      sums.carried = parts.findCarried();
      found.push_back(sums);
      remark::passed(sums.reductions.front()->getLoc(),
                     remark::RemarkOpts::name("reduction").category("tile"))
          << remark::add("the lanes of this sum meet only once, after its loop");
    }
  return found;
}

void DeferredSums::emitAround(const ThisThread &thread) const {
  IndexBuilder builder(serial);
  Value isFirst = builder.equal(
      builder.createOrFold<arith::AndIOp>(thread.index, builder.constant(laneBits)), 0);
  for (AllocOp fragment : carried)
    mapRegisters(builder, thread.registers.at(fragment), [&](Value whole) {
      // Adding a negative zero changes nothing.
      Value nothing = arith::ConstantOp::create(builder, builder.getF32FloatAttr(-0.0F));
      return builder.select(isFirst, whole, nothing);
    });
  builder.setInsertionPointAfter(serial);
  for (AllocOp fragment : carried)
    mapRegisters(builder, thread.registers.at(fragment), [&](Value sum) {
      for (int64_t flip = 1; flip <= laneBits; flip *= 2)
        if ((flip & laneBits) != 0)
          sum = arith::AddFOp::create(builder, sum,
                                      ShuffleOp::create(builder, sum.getType(), sum, flip));
      return sum;
    });
}

} // namespace mlir::tilec
