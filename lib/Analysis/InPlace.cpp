// Addresses are read modulo 2^32, where they are linear even if 32-bit offsets wrap. Two that
// differ there differ in full.

#include "tile/Analysis/InPlace.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "tile/Analysis/Fragments.h"

namespace mlir::tilec {
namespace {

/// How many values one question may visit.
constexpr int kMostVisits = 256;
/// So small that no sum of steps across a loop reaches 2^32.
constexpr int64_t kLongestSpan = int64_t{1} << 31;

class Reader {
public:
  Reader(ParallelOp loop, ParallelOp other) : loop(loop), other(other) {}

  /// Whether one loop computes `a` from its indices as the other does `b`.
  bool isSame(Value a, Value b) {
    if (auto index = dyn_cast<BlockArgument>(a); index && index.getOwner() == loop.getBody())
      return b == other.getIndices()[index.getArgNumber()];
    if (a == b)
      return true;
    Operation *x = a.getDefiningOp(), *y = b.getDefiningOp();
    if (!x || !y || x->getNumResults() != 1 || x->getNumRegions() != 0 || !isMemoryEffectFree(x) ||
        ++visits > kMostVisits)
      return false;
    return x->getName() == y->getName() && x->getAttrDictionary() == y->getAttrDictionary() &&
           x->getResultTypes() == y->getResultTypes() &&
           areSame(x->getOperands(), y->getOperands());
  }

  bool areSame(ValueRange a, ValueRange b) {
    return llvm::equal(a, b, [&](Value x, Value y) { return isSame(x, y); });
  }

  /// The axes whose indices can be told from a value, as bits. Nothing if it is not linear.
  std::optional<uint64_t> findToldAxes(Value value) {
    uint64_t axes = 0;
    SmallVector<std::pair<int64_t, int64_t>> digits;
    for (auto [axis, extent] : llvm::enumerate(loop.getShape())) {
      std::optional<uint32_t> step = getStep(value, loop.getIndices()[axis]);
      if (!step)
        return std::nullopt;
      if (*step != 0 && extent != 1) {
        digits.emplace_back(std::abs(int64_t{static_cast<int32_t>(*step)}), extent);
        axes |= uint64_t{1} << axis;
      }
    }
    llvm::sort(digits);
    int64_t span = 0;
    for (auto [step, extent] : digits) {
      if (step <= span || extent > kLongestSpan / step)
        return std::nullopt;
      span += step * (extent - 1);
    }
    return span < kLongestSpan ? std::optional(axes) : std::nullopt;
  }

private:
  /// What a step of one index adds to an integer or a pointer, if that is a constant.
  std::optional<uint32_t> getStep(Value value, Value index) {
    Operation *op = value.getDefiningOp();
    if (isDefinedOutside(value, loop) || getConstantIntValue(value) ||
        llvm::is_contained(loop.getIndices(), value))
      return value == index ? 1 : 0;
    if (!op || ++visits > kMostVisits ||
        !isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::IndexCastOp, arith::IndexCastUIOp,
             arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, OffsetOp>(op))
      return std::nullopt;
    SmallVector<uint32_t, 2> steps;
    for (Value operand : op->getOperands()) {
      std::optional<uint32_t> step = getStep(operand, index);
      if (!step)
        return std::nullopt;
      steps.push_back(*step);
    }
    if (llvm::all_of(steps, [](uint32_t step) { return step == 0; }))
      return 0;
    if (auto integer = dyn_cast<IntegerType>(value.getType()); integer && integer.getWidth() < 32)
      return std::nullopt;
    if (isa<arith::MulIOp>(op)) {
      std::optional<int64_t> factor = getConstantIntValue(op->getOperand(steps[0] == 0 ? 0 : 1));
      return factor ? std::optional((steps[0] + steps[1]) * static_cast<uint32_t>(*factor))
                    : std::nullopt;
    }
    return steps.size() == 1        ? steps[0]
           : isa<arith::SubIOp>(op) ? steps[0] - steps[1]
                                    : steps[0] + steps[1];
  }

  ParallelOp loop, other;
  int visits = 0;
};

} // namespace

bool meetOnlyInOneIteration(const Access &a, const Access &b) {
  ParallelOp loop = getBlockWideLoop(a.op), other = getBlockWideLoop(b.op);
  SmallVector<int64_t> shape = loop.getShape();
  if (a.getBuffer() || a.isAtomic() || b.isAtomic() || ShapedType::isDynamicShape(shape) ||
      shape.size() >= 64)
    return false;
  Reader reader(loop, other);
  if (!reader.isSame(a.memory, b.memory) || !reader.areSame(a.indices, b.indices))
    return false;

  // An array with strides of its own may repeat its elements, unless just one dense axis is walked.
  auto array = dyn_cast<MemRefType>(a.memory.getType());
  bool mayRepeat = array && !array.getLayout().isIdentity();
  uint64_t told = 0;
  for (auto [number, place] : llvm::enumerate(array ? a.indices : ValueRange(a.memory))) {
    std::optional<uint64_t> axes = reader.findToldAxes(place);
    if (!axes)
      return false;
    Quantity stride = {a.memory, Quantity::Stride, static_cast<unsigned>(number)};
    if (mayRepeat && *axes != 0 && (told != 0 || !IndexFacts(loop).provesAtLeast(stride, 1)))
      return false;
    told |= *axes;
  }
  return llvm::popcount(told) == llvm::count_if(shape, [](int64_t extent) { return extent != 1; });
}

} // namespace mlir::tilec
