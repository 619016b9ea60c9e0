// The instruction that converts an integer does one lane, at an eighth of the usual rate. But the
// f16 with the bits 0x6400 + q is 1024 + q. So one `prmt` puts the bytes of two codes under such
// exponents, a mask leaves only the codes, and one packed subtraction takes the *bias* away again.
// A code in the upper half of its byte needs no shift: 0x5400 + 16q is 64 + q.
//
// Where a small integer is then subtracted, such as a zero point, it joins the bias. The operands
// of the one subtraction are exact, so it rounds as the conversion or the second subtraction would.

#include "PackedConversions.h"

#include "BitField.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Utils/Local.h"

#include <array>
#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace tile {
namespace {

constexpr unsigned kByteBits = 8, kHalfBits = 16;

/// The integers of two neighbouring lanes.
using Pair = std::array<BitField, 2>;

/// One lane of `code - zero + constant`.
struct Level {
  BitField code;
  std::optional<BitField> zero = std::nullopt;
  int64_t constant = 0;

  int64_t getLeast() const { return code.getLeast() - (zero ? zero->getGreatest() : 0) + constant; }
  int64_t getGreatest() const {
    return code.getGreatest() - (zero ? zero->getLeast() : 0) + constant;
  }
};

/// Two floats, each of which is its integer plus a known bias.
struct Biased {
  Value *floats;
  std::array<int64_t, 2> biases;
};

Value *getLane(Value *vector, unsigned lane) {
  Value *scalar = vector->getType()->isVectorTy() ? findScalarElement(vector, lane) : nullptr;
  return scalar ? scalar : vector;
}

/// The conversion of an integer that gives a float, maybe by way of a wider one. Else null.
CastInst *findConversion(Value *floats) {
  if (auto *narrowing = dyn_cast<FPTruncInst>(floats))
    floats = narrowing->getOperand(0);
  return isa<SIToFPInst, UIToFPInst>(floats) ? cast<CastInst>(floats) : nullptr;
}

/// Replaces one instruction whose result is a vector of 16-bit floats.
class Packer {
public:
  explicit Packer(Instruction &root)
      : root(root), layout(root.getDataLayout()), builder(&root),
        pairType(FixedVectorType::get(root.getType()->getScalarType(), 2)),
        fractionBits(pairType->getElementType()->getFPMantissaWidth() - 1) {}

  /// Null, with nothing built, unless every lane is a level.
  Value *build() {
    SmallVector<Level> levels;
    for (unsigned lane : seq(cast<FixedVectorType>(root.getType())->getNumElements())) {
      std::optional<Level> level = readFloat(lane);
      if (!level || (lane % 2 == 1 && level->zero.has_value() != levels.back().zero.has_value()))
        return nullptr;
      levels.push_back(*level);
    }
    SmallVector<Value *> pairs;
    for (size_t lane = 0; lane < levels.size(); lane += 2)
      pairs.push_back(buildLevels(levels[lane], levels[lane + 1]));
    return pairs.size() == 1 ? pairs.front() : concatenateVectors(builder, pairs);
  }

private:
  /// Up to this magnitude, every integer is a float.
  int64_t getExactLimit() const { return int64_t{2} << fractionBits; }

  std::optional<BitField> readConverted(Value *floats, unsigned lane) {
    CastInst *conversion = findConversion(getLane(floats, lane));
    if (!conversion)
      return std::nullopt;
    return BitField::of(conversion->getOperand(0), lane, isa<SIToFPInst>(conversion), layout);
  }

  std::optional<Level> readFloat(unsigned lane) {
    if (CastInst *conversion = findConversion(&root)) {
      if (std::optional<Level> level = readDifference(*conversion, lane))
        return level;
      std::optional<BitField> code = readConverted(&root, lane);
      return code ? std::optional(Level{*code}) : std::nullopt;
    }
    std::optional<BitField> code = readConverted(root.getOperand(0), lane);
    if (code && root.getOpcode() == Instruction::FSub) {
      std::optional<BitField> zero = readConverted(root.getOperand(1), lane);
      return zero ? std::optional(Level{*code, zero}) : std::nullopt;
    }
    auto *added = dyn_cast<ConstantFP>(getLane(root.getOperand(1), lane));
    if (!code || !added || !added->getValue().isInteger() ||
        std::abs(added->getValue().convertToFloat()) > static_cast<float>(getExactLimit()))
      return std::nullopt;
    return Level{*code, std::nullopt, static_cast<int64_t>(added->getValue().convertToFloat())};
  }

  /// The converted integer, if it is a difference that cannot wrap.
  std::optional<Level> readDifference(CastInst &conversion, unsigned lane) {
    auto *difference = dyn_cast<BinaryOperator>(getLane(conversion.getOperand(0), lane));
    if (!difference || !is_contained({Instruction::Add, Instruction::Sub}, difference->getOpcode()))
      return std::nullopt;
    bool isSigned = isa<SIToFPInst>(conversion);
    std::optional<BitField> code = BitField::of(difference->getOperand(0), lane, isSigned, layout);
    if (!code)
      return std::nullopt;
    Level level = {*code};
    auto *added = dyn_cast<ConstantInt>(getLane(difference->getOperand(1), lane));
    if (difference->getOpcode() == Instruction::Sub)
      level.zero = BitField::of(difference->getOperand(1), lane, isSigned, layout);
    else if (added && added->getValue().abs().ule(getExactLimit()))
      level.constant = added->getSExtValue();
    unsigned bits = difference->getType()->getScalarSizeInBits();
    auto fits = [&](int64_t number) {
      return isSigned ? isIntN(bits, number) : number >= 0 && isUIntN(bits, number);
    };
    if ((!level.zero && level.constant == 0) || !fits(level.getLeast()) ||
        !fits(level.getGreatest()))
      return std::nullopt;
    return level;
  }

  Value *buildLevels(const Level &low, const Level &high) {
    Biased codes = buildBiased({low.code, high.code});
    std::array constants = {low.constant, high.constant};
    std::array taken = {codes.biases[0] - low.constant, codes.biases[1] - high.constant};
    auto isExact = [&](const Level &level, int64_t bias) {
      BitField none = {nullptr, 0, 0, 0, BitField::Rest::Zeros};
      return std::abs(bias + level.zero.value_or(none).getLeast()) <= getExactLimit() &&
             std::abs(bias + level.zero.value_or(none).getGreatest()) <= getExactLimit();
    };
    std::optional<Pair> zeros;
    if (low.zero && high.zero)
      zeros = {*low.zero, *high.zero};
    if (isExact(low, taken[0]) && isExact(high, taken[1]))
      return builder.CreateFSub(codes.floats, zeros ? buildExact(*zeros, taken) : getFloats(taken));
    Value *exact = builder.CreateFSub(codes.floats, getFloats(codes.biases));
    return zeros ? builder.CreateFSub(exact, buildExact(*zeros))
                 : builder.CreateFAdd(exact, getFloats(constants));
  }

  /// The integers plus `added`, where those sums are exact.
  Value *buildExact(const Pair &fields, std::array<int64_t, 2> added = {}) {
    Biased biased = buildBiased(fields);
    std::array excess = {biased.biases[0] - added[0], biased.biases[1] - added[1]};
    if (std::abs(excess[0]) <= getExactLimit() && std::abs(excess[1]) <= getExactLimit())
      return builder.CreateFSub(biased.floats, getFloats(excess));
    return builder.CreateFAdd(builder.CreateFSub(biased.floats, getFloats(biased.biases)),
                              getFloats(added));
  }

  Biased buildBiased(Pair fields) {
    // Eight bits are one too many for a bf16, so the top one goes into a float of its own.
    if (fields[0].width > fractionBits || fields[1].width > fractionBits)
      return buildSplit(fields);
    std::array<Value *, 2> words = {};
    std::array<int64_t, 2> biases = {};
    uint32_t mask = 0, exponents = 0, signs = 0;
    for (auto [half, field] : enumerate(fields)) {
      words[half] = getWord(field);
      if (field.offset % kByteBits + field.width > fractionBits)
        words[half] = moveToLowBits(words[half], field);
      unsigned place = field.offset % kByteBits;
      int64_t power = int64_t{1} << (fractionBits - place);
      biases[half] = power - field.getLeast();
      mask |= maskTrailingOnes<uint32_t>(field.width) << place << half * kHalfBits;
      exponents |= getBits(power) << half * kHalfBits;
      signs |= static_cast<uint32_t>(-field.getLeast()) << place << half * kHalfBits;
    }
    constexpr uint32_t kLowBytes = 0x00FF00FF;
    Value *bits = nullptr;
    if (words[0] == words[1] && (exponents & kLowBytes) == 0) {
      bits = permute(words[0], builder.getInt32(exponents), fields, 0x7050);
      bits = builder.CreateXor(builder.CreateAnd(bits, mask | ~kLowBytes), signs);
    } else {
      bits = builder.CreateAnd(permute(words[0], words[1], fields, 0x0400), mask);
      bits = builder.CreateXor(bits, exponents | signs);
    }
    return {builder.CreateBitCast(bits, pairType), biases};
  }

  /// For a byte `128s + r`, takes `128 + 128s` from `128 + r`, or `256 - 128s` if it has no sign.
  Biased buildSplit(Pair fields) {
    constexpr int64_t kTop = 128;
    if (fields[0].width != fields[1].width) {
      auto alone = [&](const BitField &field) { return buildExact({field, field}); };
      return {builder.CreateShuffleVector(alone(fields[0]), alone(fields[1]), {0, 3}), {0, 0}};
    }
    std::array words = {getWord(fields[0]), getWord(fields[1])};
    Value *bytes = permute(words[0], words[1], fields, 0x0400);
    std::array<int64_t, 2> biases = {};
    uint32_t ofRest = 0, ofTop = 0;
    for (auto [half, field] : enumerate(fields)) {
      biases[half] = field.isSigned() ? 0 : -kTop;
      ofRest |= getBits(kTop) << half * kHalfBits;
      ofTop |= getBits(kTop - biases[half]) << half * kHalfBits;
    }
    auto take = [&](uint32_t mask, uint32_t exponents) {
      return builder.CreateBitCast(builder.CreateXor(builder.CreateAnd(bytes, mask), exponents),
                                   pairType);
    };
    return {builder.CreateFSub(take(0x007F007F, ofRest), take(0x00800080, ofTop)), biases};
  }

  /// The word that holds a field, which then counts its offset from there.
  Value *getWord(BitField &field) {
    auto *vector = dyn_cast<FixedVectorType>(field.source->getType());
    unsigned bits = field.source->getType()->getScalarSizeInBits();
    unsigned wordBits = vector ? std::min(bits * vector->getNumElements(), 32U) : bits;
    Value *&word = words[{field.source, vector ? field.lane * bits / wordBits : 0}];
    if (!vector) {
      word = word ? word : builder.CreateZExt(field.source, builder.getInt32Ty());
      return word;
    }
    unsigned total = bits * vector->getNumElements();
    if (bits % kByteBits != 0 || !isPowerOf2_32(total))
      return builder.CreateZExt(builder.CreateExtractElement(field.source, field.lane),
                                builder.getInt32Ty());
    field.offset += field.lane * bits % wordBits;
    if (!word) {
      auto *type = FixedVectorType::get(builder.getIntNTy(wordBits), total / wordBits);
      // A lane that nothing used may be poison, which would spread to its neighbours.
      Value *lanes =
          isa<LoadInst>(field.source) ? field.source : builder.CreateFreeze(field.source);
      word = builder.CreateExtractElement(builder.CreateBitCast(lanes, type),
                                          field.lane * bits / wordBits);
      word = builder.CreateZExt(word, builder.getInt32Ty());
    }
    return word;
  }

  Value *moveToLowBits(Value *word, BitField &field) {
    unsigned place = field.offset % kByteBits;
    field.offset -= place;
    return builder.CreateLShr(word, place);
  }

  /// Puts the byte of each field low in its half. `others` is the rest of the selector.
  Value *permute(Value *first, Value *second, const Pair &fields, uint32_t others) {
    Value *selector = builder.getInt32(others);
    for (auto [half, field] : enumerate(fields)) {
      Value *byte = builder.getInt32(field.offset / kByteBits);
      if (field.shift)
        byte = builder.CreateAdd(
            builder.CreateLShr(builder.CreateZExtOrTrunc(field.shift, byte->getType()), 3), byte);
      selector = builder.CreateAdd(builder.CreateShl(byte, half * 8), selector);
    }
    return builder.CreateIntrinsic(Intrinsic::nvvm_prmt, {first, second, selector});
  }

  Constant *getFloat(int64_t number) const {
    return ConstantFP::get(pairType->getElementType(), static_cast<double>(number));
  }
  Constant *getFloats(std::array<int64_t, 2> numbers) const {
    return ConstantVector::get({getFloat(numbers[0]), getFloat(numbers[1])});
  }
  uint32_t getBits(int64_t number) const {
    return cast<ConstantFP>(getFloat(number))->getValue().bitcastToAPInt().getZExtValue();
  }

  Instruction &root;
  const DataLayout &layout;
  IRBuilder<> builder;
  FixedVectorType *pairType;
  unsigned fractionBits;
  /// By source and number.
  std::map<std::pair<Value *, unsigned>, Value *> words;
};

bool mayBeLevels(Instruction &instruction) {
  auto *type = dyn_cast<FixedVectorType>(instruction.getType());
  return type && type->getElementType()->is16bitFPTy() && type->getNumElements() % 2 == 0 &&
         (findConversion(&instruction) || instruction.getOpcode() == Instruction::FAdd ||
          instruction.getOpcode() == Instruction::FSub);
}

} // namespace

PreservedAnalyses PackConversionsPass::run(Function &function, FunctionAnalysisManager &analyses) {
  SmallVector<WeakVH> roots;
  for (Instruction &instruction : instructions(function))
    if (mayBeLevels(instruction))
      roots.emplace_back(&instruction);
  bool changed = false;
  // A subtraction comes before the conversions that it takes in.
  for (Value *value : reverse(roots))
    if (auto *root = cast_or_null<Instruction>(value))
      if (Value *packed = Packer(*root).build()) {
        root->replaceAllUsesWith(packed);
        RecursivelyDeleteTriviallyDeadInstructions(root);
        changed = true;
      }
  if (!changed)
    return PreservedAnalyses::all();
  // Each pair has built its own selector and bias.
  PreservedAnalyses preserved = PreservedAnalyses::allInSet<CFGAnalyses>();
  analyses.invalidate(function, preserved);
  EarlyCSEPass().run(function, analyses);
  return preserved;
}

void joinMasksAndExponents(Module &module) {
  Type *word = Type::getInt32Ty(module.getContext());
  auto *type = FunctionType::get(word, {word, word, word}, /*isVarArg=*/false);
  for (Function &function : module)
    for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      Value *bytes = nullptr;
      ConstantInt *mask = nullptr, *exponents = nullptr;
      auto masked = m_And(m_Value(bytes), m_ConstantInt(mask));
      bool flips = match(&instruction, m_Xor(masked, m_ConstantInt(exponents)));
      if ((!flips && !match(&instruction, m_Or(masked, m_ConstantInt(exponents)))) ||
          !match(bytes, m_Intrinsic<Intrinsic::nvvm_prmt>()))
        continue;
      // The last operand is the truth table of `(a & b) ^ c` or of `(a & b) | c`.
      auto *code = InlineAsm::get(
          type, flips ? "lop3.b32 $0, $1, $2, $3, 0x6A;" : "lop3.b32 $0, $1, $2, $3, 0xEA;",
          "=r,r,n,n", /*hasSideEffects=*/false);
      CallInst *joined = IRBuilder<>(&instruction).CreateCall(code, {bytes, mask, exponents});
      joined->setDoesNotAccessMemory();
      instruction.replaceAllUsesWith(joined);
      instruction.eraseFromParent();
    }
}

} // namespace tile
