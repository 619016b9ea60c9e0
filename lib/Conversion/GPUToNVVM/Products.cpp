// The tensor cores' instructions. `wgmma` and `mma.sync` are inline PTX, because the NVVM dialect
// lacks forms that we need: `a` in registers, and 8-bit floats.

#include "Products.h"

#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "tile/Dialect/TileOps.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::tilec {
namespace {

constexpr int64_t kStepBytes = 32;

StringRef getOperandName(Type type) {
  if (type.isFloat(8))
    return isa<Float8E5M2Type>(type) ? "e5m2" : "e4m3";
  if (type.isFloat(16))
    return type.isF16() ? "f16" : "bf16";
  if (type.isInteger())
    return "s8";
  return type.isF32() ? "tf32" : "f64";
}

StringRef getSumName(Type type) {
  if (type.isInteger())
    return "s32";
  return type.isF32() ? "f32" : getOperandName(type);
}

StringRef getConstraint(Value value) {
  Type type = value.getType();
  if (type.isInteger())
    return type.isInteger(64) ? "l" : "r";
  return type.isF64() ? "d" : "f";
}

/// `{$first, ...}`
std::string listOperands(size_t first, size_t count) {
  auto names = llvm::map_range(llvm::seq(first, first + count),
                               [](size_t number) { return "$" + std::to_string(number); });
  return "{" + llvm::join(llvm::to_vector(names), ", ") + "}";
}

class PTXBuilder : public ImplicitLocOpBuilder {
public:
  /// Shares the rewriter's place and listener.
  PTXBuilder(Operation *op, OpBuilder &rewriter) : ImplicitLocOpBuilder(op->getLoc(), rewriter) {}

  Value word(int64_t number) { return LLVM::ConstantOp::create(*this, getI32Type(), number); }

  /// Runs PTX whose first operands are results like `sums`. If they are `tied`, they start as the
  /// sums. If not, the sums follow the inputs.
  SmallVector<Value> run(StringRef ptx, ValueRange sums, bool tied, ValueRange inputs) {
    SmallVector<std::string> constraints;
    for (Value sum : sums)
      constraints.push_back("=" + getConstraint(sum).str());
    SmallVector<Value> operands(inputs);
    operands.insert(tied ? operands.begin() : operands.end(), sums.begin(), sums.end());
    for (auto [number, operand] : llvm::enumerate(operands))
      constraints.push_back(tied && number < sums.size() ? std::to_string(number)
                                                         : getConstraint(operand).str());
    Type type =
        sums.size() == 1
            ? sums[0].getType()
            : LLVM::LLVMStructType::getLiteral(getContext(), llvm::to_vector(sums.getTypes()));
    Value results =
        LLVM::InlineAsmOp::create(*this, type, operands, ptx, llvm::join(constraints, ","),
                                  /*has_side_effects=*/true, /*is_align_stack=*/false,
                                  LLVM::TailCallKind::None, nullptr, nullptr)
            .getRes();
    if (sums.size() == 1)
      return {results};
    return llvm::map_to_vector(llvm::seq<int64_t>(static_cast<int64_t>(sums.size())),
                               [&](int64_t number) -> Value {
                                 return LLVM::ExtractValueOp::create(*this, results, number);
                               });
  }
};

/// A thread's part of an accumulator, as the registers that `wgmma` names. Two f16 share one.
class Accumulator {
public:
  Accumulator(PTXBuilder &builder, Value original, Value converted) : builder(builder) {
    auto type = cast<MemRefType>(original.getType());
    Type element = type.getElementType(), word = element.isF32() ? element : builder.getI32Type();
    Value start = MemRefDescriptor(converted).alignedPtr(builder, builder.getLoc());
    for (int32_t number = 0; number < type.getNumElements() * getElementBytes(element) / 4;
         ++number) {
      addresses.push_back(LLVM::GEPOp::create(builder, start.getType(), word, start,
                                              ArrayRef<LLVM::GEPArg>{number}));
      words.push_back(LLVM::LoadOp::create(builder, word, addresses.back()));
    }
  }

  /// Keeps LLVM from moving what defines or uses the registers across a fence or a wait.
  void pin() { words = builder.run("", words, /*tied=*/true, {}); }

  /// Ends the life of what the registers hold.
  void forget() {
    llvm::fill(words, LLVM::UndefOp::create(builder, words.front().getType()).getResult());
  }

  void store() {
    for (auto [word, address] : llvm::zip_equal(words, addresses))
      LLVM::StoreOp::create(builder, word, address);
  }

  SmallVector<Value> words;

private:
  PTXBuilder &builder;
  SmallVector<Value> addresses;
};

std::string spellWgmma(StartGemmOp op, size_t words, size_t ofA, int64_t columns) {
  Type element = op.getAType();
  std::string options = element.isInteger() ? "" : ", 1, 1";
  if (element.isFloat(16) && ofA == 1)
    options += op.getAAcross() ? ", 1" : ", 0";
  if (element.isFloat(16))
    options += op.getBAcross() ? ", 1" : ", 0";
  // Operands are numbered: the results, the sums that they are tied to, and then the inputs.
  size_t a = 2 * words, b = a + ofA;
  return "{ .reg .pred p; " +
         llvm::formatv("setp.ne.b32 p, ${0}, 0; "
                       "wgmma.mma_async.sync.aligned.m64n{1}k{2}.{3}.{4}.{5} {6}, {7}, ${8}, p{9};",
                       b + 1, columns, kStepBytes / getElementBytes(element),
                       getSumName(op.getSums().getType().getElementType()), getOperandName(element),
                       getOperandName(op.getBType()), listOperands(0, words),
                       ofA == 1 ? "$" + std::to_string(a) : listOperands(a, ofA), b, options)
             .str() +
         " }";
}

template <typename Op>
struct Lower : ConvertOpToLLVMPattern<Op> {
  using ConvertOpToLLVMPattern<Op>::ConvertOpToLLVMPattern;
  using Adaptor = typename Op::Adaptor;

  LogicalResult matchAndRewrite(Op op, Adaptor adaptor,
                                ConversionPatternRewriter &rewriter) const override {
    PTXBuilder builder(op, rewriter);
    rewriter.replaceOp(op, build(op, adaptor, builder, rewriter));
    return success();
  }

  SmallVector<Value> build(Op op, Adaptor adaptor, PTXBuilder &builder,
                           ConversionPatternRewriter &rewriter) const;

  Value locate(Op op, Adaptor adaptor, ConversionPatternRewriter &rewriter) const {
    return this->getStridedElementPtr(rewriter, op.getLoc(), op.getBuffer().getType(),
                                      adaptor.getBuffer(), adaptor.getIndices());
  }
};

template <>
SmallVector<Value> Lower<StartGemmOp>::build(StartGemmOp op, Adaptor adaptor, PTXBuilder &builder,
                                             ConversionPatternRewriter &) const {
  ValueRange a = adaptor.getA(), b = adaptor.getB();
  size_t ofA = a.front().getType().isInteger(64) ? 1 : 4, tiles = a.size() / ofA / b.size();
  // The words of `a` must be in their registers before the fence, too.
  SmallVector<Value> pinned =
      ofA == 1 ? SmallVector<Value>(a) : builder.run("", a, /*tied=*/true, {});
  Accumulator sums(builder, op.getSums(), adaptor.getSums());
  if (op.getClears())
    sums.forget();
  else
    sums.pin();
  size_t words = sums.words.size() / tiles;
  std::string ptx = spellWgmma(
      op, words, ofA, 2 * op.getSums().getType().getNumElements() / static_cast<int64_t>(tiles));
  NVVM::WgmmaFenceAlignedOp::create(builder);
  for (size_t step = 0; step < b.size(); ++step)
    for (size_t tile = 0; tile < tiles; ++tile) {
      SmallVector<Value> inputs(ArrayRef(pinned).slice((tile * b.size() + step) * ofA, ofA));
      inputs.append({b[step], builder.word(step == 0 && op.getClears() ? 0 : 1)});
      auto part = MutableArrayRef(sums.words).slice(tile * words, words);
      llvm::copy(builder.run(ptx, part, /*tied=*/true, inputs), part.begin());
    }
  NVVM::WgmmaGroupSyncAlignedOp::create(builder);
  sums.store();
  return {};
}

template <>
SmallVector<Value> Lower<WaitGemmsOp>::build(WaitGemmsOp op, Adaptor adaptor, PTXBuilder &builder,
                                             ConversionPatternRewriter &) const {
  NVVM::WgmmaWaitGroupSyncOp::create(builder, op.getPending());
  for (auto [original, converted] : llvm::zip(op.getAccumulators(), adaptor.getAccumulators())) {
    Accumulator sums(builder, original, converted);
    sums.pin();
    sums.store();
  }
  return {};
}

/// The low word has the address and the pitch of panels, and the high word the pitch of eight rows
/// and the swizzle. All count in 16 bytes.
template <>
SmallVector<Value> Lower<DescribeMatrixOp>::build(DescribeMatrixOp op, Adaptor adaptor,
                                                  PTXBuilder &builder,
                                                  ConversionPatternRewriter &rewriter) const {
  constexpr int64_t kChunk = 16, kFieldMask = 0x3FFF;
  Type word = builder.getI32Type(), wide = builder.getI64Type();
  // Descriptions that differ by a constant share all but one addition.
  int64_t bytes = getElementBytes(op.getBuffer().getType().getElementType()), offset = 0;
  SmallVector<Value> indices(adaptor.getIndices());
  auto sum =
      op.getIndices().size() == 1 ? op.getIndices()[0].getDefiningOp<arith::AddIOp>() : nullptr;
  if (int64_t constant = sum ? getConstantIntValue(sum.getRhs()).value_or(0) : 0;
      constant > 0 && constant * bytes % kChunk == 0) {
    indices[0] = rewriter.getRemappedValue(sum.getLhs());
    offset = constant * bytes / kChunk;
  }
  MemRefType type = op.getBuffer().getType();
  auto getAddress = [&](Value pointer) -> Value {
    return LLVM::PtrToIntOp::create(builder, word, pointer);
  };
  Value start = getAddress(MemRefDescriptor(adaptor.getBuffer())
                               .bufferPtr(builder, op.getLoc(), *getTypeConverter(), type));
  Value distance = LLVM::SubOp::create(
      builder,
      getAddress(getStridedElementPtr(rewriter, op.getLoc(), type, adaptor.getBuffer(), indices)),
      start);
  // In a cluster, the higher bits of an address tell the block.
  Value low = LLVM::AndOp::create(builder, LLVM::LShrOp::create(builder, start, builder.word(4)),
                                  builder.word(kFieldMask));
  low = LLVM::AddOp::create(builder, low, LLVM::AShrOp::create(builder, distance, builder.word(4)));
  // Hoisted out of a loop, each description would hold two registers.
  low = builder.run("", low, /*tied=*/true, {}).front();
  low = LLVM::AddOp::create(
      builder, low,
      builder.word(offset + ((op.getPitchAttr().getInt() / kChunk & kFieldMask) << 16)));
  uint64_t mode = 8 - llvm::Log2_64(op.getWidth()), high = op.getWidth() * 8 / kChunk | mode << 30;
  return {LLVM::OrOp::create(
      builder, LLVM::ZExtOp::create(builder, wide, low),
      LLVM::ConstantOp::create(builder, wide, static_cast<int64_t>(high << 32)))};
}

template <>
SmallVector<Value> Lower<MmaOp>::build(MmaOp op, Adaptor adaptor, PTXBuilder &builder,
                                       ConversionPatternRewriter &) const {
  Type element = op.getAType(), sumType = op.getC().front().getType();
  auto pairType = VectorType::get(2, builder.getF16Type());
  SmallVector<Value> sums, inputs(adaptor.getA()), results;
  llvm::append_range(inputs, adaptor.getB());
  for (auto [number, sum] : llvm::enumerate(adaptor.getC())) {
    if (!sumType.isF16()) {
      sums.push_back(sum);
    } else if (number % 2 == 1) {
      Value pair = LLVM::PoisonOp::create(builder, pairType);
      pair =
          LLVM::InsertElementOp::create(builder, pair, adaptor.getC()[number - 1], builder.word(0));
      pair = LLVM::InsertElementOp::create(builder, pair, sum, builder.word(1));
      sums.push_back(LLVM::BitcastOp::create(builder, builder.getI32Type(), pair));
    }
  }
  size_t words = sums.size(), ofA = op.getA().size(), ofB = op.getB().size();
  std::string ptx =
      llvm::formatv("mma.sync.aligned.m{0}n8k{1}.row.col.{2}.{3}.{4}.{2} {5}, {6}, {7}, {8};",
                    op.getC().size() * 4, element.isF64() ? 4 : ofB * 16 / getElementBytes(element),
                    getSumName(sumType), getOperandName(element), getOperandName(op.getBType()),
                    listOperands(0, words), listOperands(words, ofA),
                    listOperands(words + ofA, ofB), listOperands(words + ofA + ofB, words));
  sums = builder.run(ptx, sums, /*tied=*/false, inputs);
  if (!sumType.isF16())
    return sums;
  for (Value word : sums)
    for (int64_t half : {0, 1})
      results.push_back(LLVM::ExtractElementOp::create(
          builder, LLVM::BitcastOp::create(builder, pairType, word), builder.word(half)));
  return results;
}

template <>
SmallVector<Value> Lower<LoadMatricesOp>::build(LoadMatricesOp op, Adaptor adaptor,
                                                PTXBuilder &builder,
                                                ConversionPatternRewriter &rewriter) const {
  unsigned count = op.getNumResults();
  Type type = count == 1 ? Type(builder.getI32Type())
                         : LLVM::LLVMStructType::getLiteral(getContext(),
                                                            llvm::to_vector(op.getResultTypes()));
  Value words = NVVM::LdMatrixOp::create(
      builder, type, locate(op, adaptor, rewriter), count,
      op.getTransposed() ? NVVM::MMALayout::col : NVVM::MMALayout::row,
      builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8), NVVM::LdStMatrixEltType::B16);
  if (count == 1)
    return {words};
  return llvm::map_to_vector(llvm::seq<int64_t>(count), [&](int64_t number) -> Value {
    return LLVM::ExtractValueOp::create(builder, words, number);
  });
}

template <>
SmallVector<Value> Lower<StoreMatricesOp>::build(StoreMatricesOp op, Adaptor adaptor,
                                                 PTXBuilder &builder,
                                                 ConversionPatternRewriter &rewriter) const {
  NVVM::StMatrixOp::create(builder, locate(op, adaptor, rewriter), adaptor.getWords(),
                           NVVM::MMALayout::row, builder.getAttr<NVVM::LdStMatrixShapeAttr>(8, 8),
                           NVVM::LdStMatrixEltType::B16);
  return {};
}

template <>
SmallVector<Value> Lower<FenceStoresOp>::build(FenceStoresOp, Adaptor, PTXBuilder &builder,
                                               ConversionPatternRewriter &) const {
  NVVM::FenceProxyOp::create(builder, NVVM::ProxyKind::async_shared,
                             builder.getAttr<NVVM::SharedSpaceAttr>(NVVM::SharedSpace::shared_cta));
  return {};
}

/// ptxas knows that a shuffle from one lane gives all lanes the same.
template <>
SmallVector<Value> Lower<UniformOp>::build(UniformOp, Adaptor adaptor, PTXBuilder &builder,
                                           ConversionPatternRewriter &) const {
  Type word = builder.getI32Type();
  Value own = LLVM::TruncOp::create(builder, word, adaptor.getValue());
  Value same = NVVM::ShflOp::create(builder, word, builder.word(-1), own, builder.word(0),
                                    builder.word(kWarpSize - 1), NVVM::ShflKind::idx, nullptr);
  return {LLVM::ZExtOp::create(builder, adaptor.getValue().getType(), same)};
}

} // namespace

void populateProductPatterns(const LLVMTypeConverter &converter, RewritePatternSet &patterns) {
  patterns
      .add<Lower<StartGemmOp>, Lower<WaitGemmsOp>, Lower<DescribeMatrixOp>, Lower<MmaOp>,
           Lower<LoadMatricesOp>, Lower<StoreMatricesOp>, Lower<FenceStoresOp>, Lower<UniformOp>>(
          converter);
}

} // namespace mlir::tilec
