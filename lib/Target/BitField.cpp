#include "BitField.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace tile {
namespace {

using enum BitField::Rest;

constexpr unsigned kMaxDepth = 24;

unsigned getBits(Value *value) { return value->getType()->getScalarSizeInBits(); }

/// The scalar that a lane was given, or else the value itself.
Value *getLane(Value *value, unsigned lane) {
  Value *scalar = value->getType()->isVectorTy() ? findScalarElement(value, lane) : nullptr;
  return scalar ? scalar : value;
}

class Tracer {
public:
  explicit Tracer(const DataLayout &layout) : layout(layout) {}

  /// A field that fills its type has nothing above it, and calls that unknown.
  BitField trace(Value *value, unsigned lane, unsigned depth = 0) {
    value = getLane(value, lane);
    std::optional<BitField> field =
        depth < kMaxDepth ? follow(value, lane, depth + 1) : std::nullopt;
    if (!field)
      return describe(value, lane);
    if (field->width >= getBits(value))
      std::tie(field->width, field->rest) = std::pair(getBits(value), Unknown);
    return *field;
  }

  /// The value as its own source.
  BitField describe(Value *value, unsigned lane) {
    unsigned bits = getBits(value);
    lane = value->getType()->isVectorTy() ? lane : 0;
    if (unsigned active = computeKnownBits(value, layout).countMaxActiveBits(); active < bits)
      return {value, lane, 0, std::max(active, 1U), Zeros};
    unsigned significant = ComputeMaxSignificantBits(value, layout);
    return {value, lane, 0, significant, significant < bits ? Sign : Unknown};
  }

private:
  std::optional<BitField> follow(Value *value, unsigned lane, unsigned depth) {
    Value *operand = nullptr;
    uint64_t number = 0;
    if (match(value, m_ExtractElt(m_Value(operand), m_ConstantInt(number))))
      return trace(operand, number, depth);
    if (auto *shuffle = dyn_cast<ShuffleVectorInst>(value);
        shuffle && shuffle->getMaskValue(lane) >= 0) {
      unsigned size = cast<FixedVectorType>(shuffle->getOperand(0)->getType())->getNumElements();
      unsigned from = shuffle->getMaskValue(lane);
      return trace(shuffle->getOperand(from / size), from % size, depth);
    }
    if (match(value, m_Trunc(m_Value(operand))))
      return trace(operand, lane, depth);
    if (match(value, m_ZExtOrSExt(m_Value(operand))))
      return extend(trace(operand, lane, depth), getBits(operand), isa<SExtInst>(value));

    auto *binary = dyn_cast<BinaryOperator>(value);
    if (!binary)
      return std::nullopt;
    Value *other = getLane(binary->getOperand(1), lane);
    auto *constant = dyn_cast<ConstantInt>(other);
    if (binary->getOpcode() == Instruction::And && constant && constant->getValue().isMask())
      return keepLow(trace(binary->getOperand(0), lane, depth), constant->getValue().countr_one());
    if (binary->getOpcode() == Instruction::LShr || binary->getOpcode() == Instruction::AShr)
      return followShift(*binary, other, lane, depth);
    return std::nullopt;
  }

  std::optional<BitField> followShift(BinaryOperator &shift, Value *amount, unsigned lane,
                                      unsigned depth) {
    bool isSigned = shift.getOpcode() == Instruction::AShr;
    unsigned bits = getBits(&shift);
    Value *shifted = getLane(shift.getOperand(0), lane), *inner = nullptr, *raised = nullptr;
    KnownBits known = computeKnownBits(amount, layout);
    uint64_t most = known.getMaxValue().getLimitedValue(bits), left = 0;
    if (!known.isConstant()) {
      BitField field = trace(shifted, lane, depth);
      if (amount->getType()->isVectorTy() || field.shift || most >= field.width ||
          !known.trunc(3).isConstant())
        return std::nullopt;
      unsigned low = known.trunc(3).getConstant().getZExtValue();
      return BitField{
          field.source, field.lane, field.offset + low, field.width - static_cast<unsigned>(most),
          Unknown,      amount};
    }
    // A shift up and then down again keeps the low bits.
    if (match(shifted, m_Shl(m_Value(inner), m_Value(raised))) &&
        match(getLane(raised, lane), m_ConstantInt(left)) && left <= most)
      shifted = inner;
    else
      left = 0;
    if (most >= bits)
      return std::nullopt;
    BitField field = trace(shifted, lane, depth);
    auto top = static_cast<unsigned>(bits - left), dropped = static_cast<unsigned>(most - left);
    field.width = std::min(field.width, top);
    if (dropped >= field.width)
      return std::nullopt;
    field = extend(field, top, isSigned);
    field.offset += dropped;
    field.width -= dropped;
    return field;
  }

  static std::optional<BitField> keepLow(BitField field, unsigned count) {
    if (count > field.width && field.rest != Zeros)
      return std::nullopt;
    field.width = std::min(field.width, count);
    field.rest = Zeros;
    return field;
  }

public:
  /// What a field in an integer of so many bits becomes when that is widened.
  static BitField extend(BitField field, unsigned bits, bool isSigned) {
    if (field.width == bits)
      field.rest = isSigned ? Sign : Zeros;
    else if (field.rest == Sign && !isSigned)
      field.rest = Unknown;
    return field;
  }

private:
  const DataLayout &layout;
};

} // namespace

std::optional<BitField> BitField::of(Value *value, unsigned lane, bool isSigned,
                                     const DataLayout &layout) {
  Tracer tracer(layout);
  for (BitField field : {tracer.trace(value, lane), tracer.describe(getLane(value, lane), lane)}) {
    field = Tracer::extend(field, getBits(value), isSigned);
    if (field.rest != Unknown && field.offset % 8 + field.width <= 8 && getBits(field.source) <= 32)
      return field;
  }
  return std::nullopt;
}

} // namespace tile
