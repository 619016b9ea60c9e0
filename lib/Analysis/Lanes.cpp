#include "tile/Analysis/Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::tilec {

/// Divisors and steps are followed only this far, so that their products cannot overflow.
constexpr int64_t kLargest = int64_t{1} << 24;
/// Keeps a very long chain of ops from exhausting the stack.
constexpr unsigned kMaxDepth = 256;

static int64_t getPowerOfTwoIn(int64_t number) {
  return int64_t{1} << llvm::countr_zero(static_cast<uint64_t>(number | kLargest));
}

static int64_t multiplyDivisors(int64_t a, int64_t b) { return std::min(a * b, kLargest); }

static std::optional<int64_t> scaleStep(std::optional<int64_t> step, int64_t factor) {
  int64_t product = 0;
  if (!step || llvm::MulOverflow(*step, factor, product) || product < -kLargest ||
      product > kLargest)
    return std::nullopt;
  return product;
}

LanePattern LaneAnalysis::get(Value value) {
  if (auto known = patterns.find(value); known != patterns.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  LanePattern pattern;
  if (depth > kMaxDepth) {
    pattern = {};
  } else if (std::optional<Induction> induction = matchInduction(value);
             induction && isDefinedOutside(induction->step, loop) &&
             isDefinedOutside(value, loop)) {
    pattern = describeInduction(value, *induction);
  } else {
    auto argument = dyn_cast<BlockArgument>(value);
    pattern = argument ? describeArgument(argument) : describeResult(cast<OpResult>(value));
  }
  if (isDefinedOutside(value, loop)) {
    pattern = {0, pattern.divisor};
    if (isa<PointerType>(value.getType()))
      pattern.divisor = std::max(pattern.divisor, getDivisor({value, Quantity::Address}));
    if (value.getType().isIntOrIndex() && pattern.divisor < width)
      pattern.divisor = std::max(pattern.divisor, facts.getAssumedDivisor(Quantity::of(value)));
  }
  return patterns[value] = pattern;
}

int64_t LaneAnalysis::getDivisor(Quantity quantity) {
  if (std::optional<int64_t> constant = quantity.getConstant())
    return getPowerOfTwoIn(*constant);
  if (quantity.kind == Quantity::Address && quantity.value.getDefiningOp<AllocOp>())
    return kBufferAlignment;
  auto type = dyn_cast<MemRefType>(quantity.value.getType());
  if (quantity.kind != Quantity::Stride || !type.getLayout().isIdentity())
    return quantity.isKnownAtLaunch() ? std::min(facts.getAssumedDivisor(quantity), kLargest) : 1;
  int64_t divisor = 1;
  for (unsigned inner = quantity.axis + 1; inner < type.getRank(); ++inner)
    divisor = multiplyDivisors(divisor, getDivisor({quantity.value, Quantity::Extent, inner}));
  return divisor;
}

LanePattern LaneAnalysis::describeArgument(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  if (owner == loop) {
    return argument.getArgNumber() == axis ? LanePattern{1, width} : LanePattern{0};
  }
  if (auto serial = dyn_cast<scf::ForOp>(owner); serial && argument == serial.getInductionVar()) {
    LanePattern first = get(serial.getLowerBound()), step = get(serial.getStep());
    if (first.isUniform() && step.isUniform() && get(serial.getUpperBound()).isUniform())
      return {0, std::min(first.divisor, step.divisor)};
  }
  // An inner parallel loop runs serially, from zero.
  if (isa<ParallelOp>(owner) && get(owner->getOperand(argument.getArgNumber())).isUniform())
    return {0};
  return {};
}

LanePattern LaneAnalysis::describeResult(OpResult result) {
  if (std::optional<LanePattern> pattern = describePointer(result.getOwner()))
    return *pattern;
  if (Quantity quantity = Quantity::of(result); quantity.kind != Quantity::Itself)
    return {0, getDivisor(quantity)};
  if (std::optional<int64_t> constant = getConstantIntValue(result))
    return {0, getPowerOfTwoIn(*constant)};
  Operation *op = result.getOwner();
  if (std::optional<LanePattern> pattern = describeArithmetic(op))
    return *pattern;

  // Each iteration has its own.
  if (isa<AllocOp, AtomicOp>(op))
    return {};

  auto isUniform = [&](Value value) { return get(value).isUniform(); };
  if (auto rotation = dyn_cast<RotateOp>(op);
      rotation && get(rotation.getIndex()).step == 1 && isUniform(rotation.getSkew()))
    return {1, 1, /*mayWrap=*/true};
  bool uniform = llvm::all_of(op->getOperands(), isUniform);
  if (getBranchCondition(op)) {
    for (Region &region : op->getRegions())
      uniform = uniform && isUniform(region.front().back().getOperand(result.getResultNumber()));
  } else if (op->getNumRegions() != 0) {
    uniform = false;
  }
  // This covers loads too: no iteration reads what another writes.
  return uniform ? LanePattern{0} : LanePattern{};
}

static LanePattern addPatterns(LanePattern lhs, LanePattern rhs, int64_t sign = 1) {
  return {lhs.step && rhs.step ? scaleStep(*lhs.step + sign * *rhs.step, 1) : std::nullopt,
          std::min(lhs.divisor, rhs.divisor), lhs.mayWrap || rhs.mayWrap};
}

/// An offset as a pointer sees it.
static LanePattern countBytes(LanePattern offset, Value pointer) {
  offset.divisor =
      multiplyDivisors(offset.divisor, getElementBytes(getStoredType(pointer.getType())));
  return offset;
}

/// Lanes that wrapped in a narrow type are far apart in a wider one.
LanePattern LaneAnalysis::widen(Value narrow) {
  LanePattern pattern = get(narrow);
  pattern.mayWrap = !pattern.isUniform() && !isAlignedRun(pattern);
  return pattern;
}

/// Whether a value is the same on every trip of a loop.
static bool isInvariant(Value value, Operation *serial, unsigned depth = 0) {
  Operation *op = value.getDefiningOp();
  return isDefinedOutside(value, serial) ||
         (op && op->getNumRegions() == 0 && isMemoryEffectFree(op) && depth < 8 &&
          llvm::all_of(
              op->getOperands(), [&](Value from) { return isInvariant(from, serial, depth + 1); }));
}

LanePattern LaneAnalysis::describeInduction(Value value, Induction induction) {
  // What is known of this trip's step says nothing of earlier ones, unless they were the same.
  if (!isInvariant(induction.step, induction.loop))
    return {};
  LanePattern step = get(induction.step);
  return addPatterns(get(induction.start),
                     isa<PointerType>(value.getType()) ? countBytes(step, value) : step);
}

std::optional<LanePattern> LaneAnalysis::describePointer(Operation *op) {
  if (auto offset = dyn_cast<OffsetOp>(op)) {
    Value amount = offset.getOffset();
    LanePattern moved = getIntegerWidth(amount.getType()) < 64 ? widen(amount) : get(amount);
    return addPatterns(get(offset.getPointer()), countBytes(moved, offset));
  }
  // A step means nothing to the other side of a cast, which counts in other units.
  if (auto cast = dyn_cast<CastPointerOp>(op)) {
    LanePattern source = get(cast.getSource());
    return LanePattern{source.isUniform() ? source.step : std::nullopt, source.divisor};
  }
  if (auto select = dyn_cast<arith::SelectOp>(op);
      select && get(select.getCondition()).isUniform()) {
    LanePattern a = get(select.getTrueValue()), b = get(select.getFalseValue());
    return LanePattern{a.step == b.step ? a.step : std::nullopt, std::min(a.divisor, b.divisor),
                       a.mayWrap || b.mayWrap};
  }
  return std::nullopt;
}

std::optional<LanePattern> LaneAnalysis::describeArithmetic(Operation *op) {
  if (isa<arith::CmpIOp>(op))
    return isUniformComparison(op->getResult(0)) ? std::optional(LanePattern{0}) : std::nullopt;

  if (isa<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp, arith::ExtUIOp,
          arith::TruncIOp>(op)) {
    unsigned from = getIntegerWidth(op->getOperand(0).getType());
    unsigned to = getIntegerWidth(op->getResult(0).getType());
    if (std::min(from, to) < 8)
      return std::nullopt;
    return to > from ? widen(op->getOperand(0)) : get(op->getOperand(0));
  }

  if (op->getNumOperands() != 2 || op->getName().getDialectNamespace() != "arith" ||
      !op->getOperand(0).getType().isIntOrIndex() || op->getOperand(0).getType().isInteger(1))
    return std::nullopt;
  LanePattern lhs = get(op->getOperand(0)), rhs = get(op->getOperand(1));
  std::optional<int64_t> constant = getConstantIntValue(op->getOperand(1));
  int64_t common = std::min(lhs.divisor, rhs.divisor);

  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return addPatterns(lhs, rhs, isa<arith::AddIOp>(op) ? 1 : -1);
  if (isa<arith::MulIOp>(op)) {
    int64_t divisor = multiplyDivisors(lhs.divisor, rhs.divisor);
    if (lhs.isUniform() && rhs.isUniform())
      return LanePattern{0, divisor};
    return LanePattern{constant ? scaleStep(lhs.step, *constant) : std::nullopt, divisor,
                       lhs.mayWrap};
  }
  if (isa<arith::ShLIOp>(op) && constant && *constant >= 0 && *constant < 24)
    return LanePattern{scaleStep(lhs.step, int64_t{1} << *constant),
                       multiplyDivisors(lhs.divisor, int64_t{1} << *constant), lhs.mayWrap};
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op) && lhs.isUniform() && rhs.isUniform())
    return LanePattern{0, common};
  if (isa<arith::AndIOp>(op) && constant && isAlignedRun(lhs) &&
      (*constant & (width - 1)) == width - 1)
    return lhs;
  return describeDivision(op);
}

/// An aligned run lies within one multiple of a divisor that is itself aligned.
std::optional<LanePattern> LaneAnalysis::describeDivision(Operation *op) {
  Value divisor = op->getOperand(1);
  LanePattern dividend = get(op->getOperand(0));
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op)) {
    std::optional<int64_t> shift = getConstantIntValue(divisor);
    bool dropsLanes = shift && *shift >= llvm::Log2_64(width);
    return dropsLanes && isAlignedRun(dividend) ? std::optional(LanePattern{0}) : std::nullopt;
  }
  // A quotient that is exact, as in `step * 128 / 2`, keeps a part of the pattern.
  if (int64_t by = getConstantIntValue(divisor).value_or(0);
      isa<arith::FloorDivSIOp, arith::DivSIOp, arith::DivUIOp>(op) && by > 1 &&
      dividend.divisor % by == 0) {
    if (dividend.isUniform())
      return LanePattern{0, dividend.divisor / by};
    if (dividend.step == by && dividend.divisor >= by * width && !dividend.mayWrap)
      return LanePattern{1, dividend.divisor / by};
  }
  if (isa<arith::RemUIOp, arith::RemSIOp>(op) && dividend.isUniform() && get(divisor).isUniform())
    return LanePattern{0, std::min(dividend.divisor, get(divisor).divisor)};
  if (!isa<arith::FloorDivSIOp, arith::DivUIOp, arith::RemUIOp>(op) || !isAlignedRun(dividend) ||
      !isAlignedBound(get(divisor)))
    return std::nullopt;
  // Facts hold at the loop, so they know no value from inside it.
  bool visible = isDefinedOutside(divisor, loop) || getConstantIntValue(divisor);
  if (!visible || !facts.provesAtLeast(Quantity::of(divisor), 1))
    return std::nullopt;
  return isa<arith::RemUIOp>(op) ? LanePattern{1, width} : LanePattern{0};
}

/// An aligned run lies wholly below an aligned bound, or wholly at or above it.
bool LaneAnalysis::isUniformComparison(Value condition) {
  std::optional<Comparison> comparison = getComparison({condition});
  if (!comparison || comparison->predicate == arith::CmpIPredicate::eq ||
      comparison->predicate == arith::CmpIPredicate::ne)
    return false;
  LanePattern run = get(comparison->lhs), bound = get(comparison->rhs);
  if (!comparison->isStrict())
    std::swap(run, bound);
  return isAlignedRun(run) && isAlignedBound(bound);
}

bool LaneAnalysis::isAlignedRun(LanePattern pattern) const {
  return pattern.step == 1 && pattern.divisor >= width && !pattern.mayWrap;
}

bool LaneAnalysis::isAlignedBound(LanePattern pattern) const {
  return pattern.isUniform() && pattern.divisor >= width;
}

} // namespace mlir::tilec
