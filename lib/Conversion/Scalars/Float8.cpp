// `arith.truncf` overflows as MLIR folds it: to infinity, or to NaN where the type has none. The
// hardware and the three languages saturate instead. So a front end clamps before it converts, and
// that clamp costs nothing here.

#include "Float8.h"

#include "ScalarBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <bit>
#include <cmath>

namespace mlir::tilec {
namespace {

using arith::CmpFPredicate;
using arith::CmpIPredicate;

constexpr int kF32FractionBits = 23, kF32Bias = 127;
constexpr int kSignBit = 0x80, kNaN = 0x7F;

struct Format {
  int fractionBits, bias;
  float largest;
  /// The greatest f32 that rounds to `largest`.
  float lastInRange;
  StringLiteral narrowingIntrinsic;
};

constexpr Format kE4M3 = {3, 7, 448, 464, "llvm.nvvm.ff.to.e4m3x2.rn"};
constexpr Format kE5M2 = {2, 15, 57344, 0x1.dffffep15, "llvm.nvvm.ff.to.e5m2x2.rn"};

/// Null unless the elements are 8-bit floats.
const Format *findFormat(Type type) {
  Type element = getElementTypeOrSelf(type);
  return isa<Float8E4M3FNType>(element) ? &kE4M3 : isa<Float8E5M2Type>(element) ? &kE5M2 : nullptr;
}

Value reinterpret(ScalarBuilder &b, Value value, Type element) {
  return b.emit<arith::BitcastOp>(withElement(value.getType(), element), value);
}

SmallVector<Value> split(ScalarBuilder &b, Value vector) {
  int64_t lanes = cast<VectorType>(vector.getType()).getNumElements();
  return llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return b.emit<LLVM::ExtractElementOp>(vector, b.integer(b.getI32Type(), lane));
  });
}

Value join(ScalarBuilder &b, ArrayRef<Value> elements) {
  Value vector =
      b.emit<LLVM::PoisonOp>(VectorType::get(std::ssize(elements), elements[0].getType()));
  for (int64_t lane = 0; lane < std::ssize(elements); ++lane)
    vector = b.emit<LLVM::InsertElementOp>(vector, elements[lane], b.integer(b.getI32Type(), lane));
  return vector;
}

/// Applies `convert`, from two scalars to a vector of two, to all the elements of `value`.
Value convertPairs(ScalarBuilder &b, Value value, function_ref<Value(Value, Value)> convert) {
  if (!isa<VectorType>(value.getType()))
    return split(b, convert(value, value)).front();
  SmallVector<Value> sources = split(b, value), results;
  for (size_t low = 0; low < sources.size(); low += 2)
    results.append(split(b, convert(sources[low], sources[std::min(low + 1, sources.size() - 1)])));
  return join(b, ArrayRef(results).take_front(sources.size()));
}

Value callIntrinsic(ScalarBuilder &b, StringRef name, Type result, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, result, b.getStringAttr(name), operands).getResult(0);
}

/// The exact value of `bytes`, as an f16 or an f32.
Value decode(ScalarBuilder &b, Value bytes, const Format &format, bool hasInstructions) {
  if (hasInstructions && &format == &kE4M3)
    return convertPairs(b, bytes, [&](Value low, Value high) {
      return callIntrinsic(b, "llvm.nvvm.e4m3x2.to.f16x2.rn", VectorType::get(2, b.getF16Type()),
                           b.emit<LLVM::BitcastOp>(b.getI16Type(), join(b, {low, high})));
    });

  Type type = withElement(bytes.getType(), b.getI16Type());
  Value bits = b.emit<arith::ExtSIOp>(type, bytes);
  if (&format == &kE5M2) // It is the upper half of an f16.
    return reinterpret(b, b.emit<arith::ShLIOp>(bits, b.integer(type, 8)), b.getF16Type());
  // With a zero atop its exponent it is an f16 too, but of another bias.
  Value moved = b.emit<arith::AndIOp>(b.emit<arith::ShLIOp>(bits, b.integer(type, 7)),
                                      b.integer(type, 0xBF80));
  Value scaled = b.widenFloat(reinterpret(b, moved, b.getF16Type()));
  Value nan = b.integer(type, kNaN);
  return b.select(b.compare(CmpIPredicate::eq, b.emit<arith::AndIOp>(bits, nan), nan),
                  b.real(scaled.getType(), NAN),
                  b.emit<arith::MulFOp>(scaled, b.real(scaled.getType(), 1 << (15 - format.bias))));
}

/// The bytes of the finite values nearest to `value`, an f32. NaN stays NaN.
Value encodeSaturating(ScalarBuilder &b, Value value, const Format &format, bool hasInstructions) {
  if (hasInstructions)
    return convertPairs(b, value, [&](Value low, Value high) {
      return b.emit<LLVM::BitcastOp>(
          VectorType::get(2, b.getI8Type()),
          callIntrinsic(b, format.narrowingIntrinsic, b.getI16Type(), {high, low}));
    });

  Value bits = reinterpret(b, value, b.getI32Type());
  auto number = [&](int64_t integer) { return b.integer(bits.getType(), integer); };
  auto bitsOf = [&](float real) { return number(std::bit_cast<uint32_t>(real)); };
  Value magnitude = b.emit<arith::MinUIOp>(b.emit<arith::AndIOp>(bits, number(0x7FFFFFFF)),
                                           bitsOf(format.largest));

  int dropped = kF32FractionBits - format.fractionBits;
  Value isOdd =
      b.emit<arith::AndIOp>(b.emit<arith::ShRUIOp>(magnitude, number(dropped)), number(1));
  Value offset = number((1 << (dropped - 1)) - 1 - ((kF32Bias - format.bias) << kF32FractionBits));
  Value normal = b.emit<arith::ShRUIOp>(
      b.emit<arith::AddIOp>(b.emit<arith::AddIOp>(magnitude, offset), isOdd), number(dropped));

  // The last place of this sum is the least subnormal, so the addition rounds and counts them.
  float smallestNormal = std::ldexp(1.0F, 1 - format.bias);
  float anchor = std::ldexp(smallestNormal, dropped);
  Value sum = b.emit<arith::AddFOp>(reinterpret(b, magnitude, b.getF32Type()),
                                    b.real(value.getType(), anchor));
  Value subnormal = b.emit<arith::SubIOp>(reinterpret(b, sum, b.getI32Type()), bitsOf(anchor));

  Value code =
      b.select(b.compare(CmpIPredicate::ult, magnitude, bitsOf(smallestNormal)), subnormal, normal);
  Value sign = b.emit<arith::AndIOp>(b.emit<arith::ShRUIOp>(bits, number(24)), number(kSignBit));
  Value result = b.select(b.compare(CmpFPredicate::UNO, value, value), number(kNaN),
                          b.emit<arith::OrIOp>(code, sign));
  return b.emit<arith::TruncIOp>(withElement(value.getType(), b.getI8Type()), result);
}

/// What `value` clamps to the format's finite range, or null.
Value findUnclamped(Value value, const Format &format) {
  auto isConstant = [](Value limit, double expected) {
    APFloat found(0.0);
    return matchPattern(limit, m_ConstantFloat(&found)) && found.isExactlyValue(expected);
  };
  auto minimum = value.getDefiningOp<arith::MinimumFOp>();
  auto maximum = minimum ? minimum.getLhs().getDefiningOp<arith::MaximumFOp>() : nullptr;
  bool clamps = maximum && isConstant(minimum.getRhs(), format.largest) &&
                isConstant(maximum.getRhs(), -format.largest);
  return clamps ? maximum.getLhs() : Value();
}

Value encode(ScalarBuilder &b, Value value, const Format &format, bool hasInstructions) {
  if (Value unclamped = findUnclamped(value, format))
    return encodeSaturating(b, b.widenFloat(unclamped), format, hasInstructions);
  Value wide = b.widenFloat(value);
  Value bytes = encodeSaturating(b, wide, format, hasInstructions);
  // What follows the largest value is the infinity, or else NaN.
  Value overflows = b.compare(CmpFPredicate::OGT, b.emit<LLVM::FAbsOp>(wide),
                              b.real(wide.getType(), format.lastInRange));
  return b.emit<arith::AddIOp>(bytes, b.emit<arith::ExtUIOp>(bytes.getType(), overflows));
}

/// Null if `op` needs no replacement.
Value lowerConversion(Operation *op, bool hasInstructions) {
  ScalarBuilder b(op);
  Type result = getElementTypeOrSelf(op->getResult(0));
  Value source = op->getOperand(0);
  if (const Format *format = findFormat(source.getType())) {
    Value exact = decode(b, reinterpret(b, source, b.getI8Type()), *format, hasInstructions);
    return b.convertFloat(result.isF16() ? exact : b.widenFloat(exact), result);
  }
  // tile-define-arithmetic has taken f64 to f32.
  const Format *format = findFormat(result);
  if (!format || getElementWidth(source.getType()) > 32)
    return {};
  return reinterpret(b, encode(b, source, *format, hasInstructions), result);
}

} // namespace

void widenFloat8Arithmetic(Operation *root) {
  root->walk([](Operation *op) {
    if (!isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        isa<arith::ExtFOp, arith::BitcastOp, arith::SelectOp>(op) ||
        llvm::none_of(op->getOperandTypes(), findFormat))
      return;
    ScalarBuilder b(op);
    for (OpOperand &operand : op->getOpOperands())
      if (findFormat(operand.get().getType()))
        operand.set(b.widenFloat(operand.get()));
    b.setInsertionPointAfter(op);
    for (Value result : op->getResults()) {
      Type type = result.getType();
      if (!findFormat(type))
        continue;
      result.setType(withElement(type, b.getF32Type()));
      Value rounded = b.emit<arith::TruncFOp>(type, result);
      result.replaceAllUsesExcept(rounded, rounded.getDefiningOp());
    }
  });
}

void lowerFloat8Conversions(Operation *root, bool hasInstructions) {
  root->walk([&](Operation *op) {
    if (!isa<arith::ExtFOp, arith::TruncFOp>(op) ||
        !LLVM::isCompatibleType(
            withElement(op->getResult(0).getType(), Float32Type::get(op->getContext()))))
      return;
    if (Value replacement = lowerConversion(op, hasInstructions)) {
      op->getResult(0).replaceAllUsesWith(replacement);
      op->erase();
    }
  });
}

} // namespace mlir::tilec
