// tile.print and tile.assert to calls: of CUDA's `vprintf` and `__assertfail` in a gpu.module, and
// of the runtime elsewhere. Both take one format and the same packed values, so every target prints
// the same line.
//
// Upstream's gpu.printf serves only the GPU and allocates at each call, even in a loop, and its
// cf.assert has no room for the block and the element.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "tile/Conversion/Passes.h"
#include "tile/Conversion/TileToPlan.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Runtime/HostLaunch.h"

namespace mlir::tilec {

#define GEN_PASS_DEF_LOWERDEBUGPASS
#include "tile/Conversion/Passes.h.inc"

namespace {

/// CUDA's `vprintf` ignores any more.
constexpr size_t kMaxValues = 32;
constexpr int64_t kValueBytes = 8;
constexpr StringLiteral kCudaPrint = "vprintf";
constexpr StringLiteral kCudaFailAssertion = "__assertfail";

/// A C string would end at a NUL, so it is spelled out.
std::string spellNuls(StringRef text) {
  SmallVector<StringRef> parts;
  text.split(parts, '\0');
  return llvm::join(parts, "\\0");
}

bool isPrintable(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() && integer.getWidth() >= 1 && integer.getWidth() <= 64;
  return isa<IndexType, PointerType>(type) || isArrayElementType(type);
}

/// A format for `vprintf`, and its values, each an i64 or an f64.
class Line {
public:
  explicit Line(ImplicitLocOpBuilder &builder) : builder(builder) {}

  void addText(StringRef text) {
    for (char c : spellNuls(text))
      format.append(c == '%' ? 2 : 1, c);
  }

  void addValue(Value value, StringRef field) {
    bool isFloat = isa<FloatType>(value.getType());
    char letter = field.back();
    // CUDA has no `%F`.
    format +=
        (field.drop_back() + (isFloat ? "" : "ll") + Twine(letter == 'F' ? 'f' : letter)).str();
    values.push_back(isFloat ? widenFloat(value) : widenInteger(value, letter));
  }

  /// Adds `block (1, 0) element (3): `, or the part of it that is known.
  void addPlace(ValueRange block, ValueRange element) {
    addPoint("block", block);
    format += block.empty() || element.empty() ? "" : " ";
    addPoint("element", element);
    format += block.empty() && element.empty() ? "" : ": ";
  }

  std::string format;
  SmallVector<Value> values;

private:
  void addPoint(StringRef name, ValueRange coordinates) {
    for (auto [axis, coordinate] : llvm::enumerate(coordinates)) {
      format += axis == 0 ? (name + " (").str() : ", ";
      addValue(coordinate, "%d");
    }
    format += coordinates.empty() ? "" : ")";
  }

  Value widenFloat(Value value) {
    FloatType f64 = builder.getF64Type();
    for (FloatType wider : {builder.getF32Type(), f64})
      if (value.getType().getIntOrFloatBitWidth() < wider.getWidth())
        value = arith::ExtFOp::create(builder, wider, value);
    // Targets disagree on a NaN's sign, and C prints it.
    Value isNaN = arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO, value, value);
    Value nan =
        arith::ConstantFloatOp::create(builder, f64, APFloat::getQNaN(APFloat::IEEEdouble()));
    return arith::SelectOp::create(builder, isNaN, nan, value);
  }

  Value widenInteger(Value value, char letter) {
    Type type = value.getType(), i64 = builder.getI64Type();
    if (type == i64)
      return value;
    if (isa<PointerType>(type))
      return CastPointerOp::create(builder, i64, value);
    if (type.isIndex())
      return arith::IndexCastOp::create(builder, i64, value);
    if ((letter == 'd' || letter == 'i') && !type.isInteger(1))
      return arith::ExtSIOp::create(builder, i64, value);
    return arith::ExtUIOp::create(builder, i64, value);
  }

  ImplicitLocOpBuilder &builder;
};

/// Lowers the ops of one gpu.module, or of a module for the CPU.
class Lowering {
public:
  explicit Lowering(Operation *module)
      : symbols(module), builder(module->getLoc(), module->getContext()),
        pointer(builder.getType<LLVM::LLVMPointerType>()), isGPU(isa<gpu::GPUModuleOp>(module)) {}

  LogicalResult lower(PrintOp print);
  LogicalResult lower(AssertOp assertion);

private:
  Value getNumber(int64_t number, unsigned bits) {
    return arith::ConstantIntOp::create(builder, number, bits);
  }
  Value getString(StringRef text);
  Value getBuffer();
  SmallVector<Value> pack(const Line &line);
  LogicalResult call(StringRef name, ValueRange operands);

  SymbolTable symbols;
  ImplicitLocOpBuilder builder;
  Type pointer;
  bool isGPU;
  llvm::StringMap<LLVM::GlobalOp> strings;
  /// For each function.
  DenseMap<Operation *, Value> buffers;
};

Value Lowering::getString(StringRef text) {
  LLVM::GlobalOp &global = strings[text];
  if (!global) {
    OpBuilder detached(builder.getContext());
    global = LLVM::GlobalOp::create(
        detached, builder.getLoc(), LLVM::LLVMArrayType::get(builder.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Internal, "__text" + std::to_string(strings.size()),
        builder.getStringAttr(StringRef(text.str() + '\0')));
    symbols.insert(global);
  }
  return LLVM::AddressOfOp::create(builder, global);
}

Value Lowering::getBuffer() {
  auto function = builder.getBlock()->getParent()->getParentOfType<FunctionOpInterface>();
  Value &buffer = buffers[function];
  if (!buffer) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&function.front());
    Value count = LLVM::ConstantOp::create(builder, builder.getI32Type(), kMaxValues);
    buffer = LLVM::AllocaOp::create(builder, pointer, builder.getI64Type(), count, kValueBytes);
  }
  return buffer;
}

/// Stores the line's values, and gives the operands that describe it to a call.
SmallVector<Value> Lowering::pack(const Line &line) {
  Value buffer = getBuffer();
  for (auto [position, value] : llvm::enumerate(line.values))
    LLVM::StoreOp::create(builder, value,
                          LLVM::GEPOp::create(builder, pointer, builder.getI64Type(), buffer,
                                              LLVM::GEPArg(static_cast<int32_t>(position))));
  SmallVector<Value> operands = {getString(line.format), buffer};
  if (!isGPU)
    operands.push_back(getNumber(static_cast<int64_t>(line.values.size()) * kValueBytes, 32));
  return operands;
}

LogicalResult Lowering::call(StringRef name, ValueRange operands) {
  Type result = builder.getType<LLVM::LLVMVoidType>();
  auto type = LLVM::LLVMFunctionType::get(name == kCudaPrint ? builder.getI32Type() : result,
                                          llvm::to_vector(operands.getTypes()));
  if (!symbols.lookup(name)) {
    OpBuilder detached(builder.getContext());
    auto declaration = LLVM::LLVMFuncOp::create(detached, builder.getLoc(), name, type);
    // Merged calls would lose their source lines, and part an assertion from its report.
    declaration.setPassthroughAttr(builder.getStrArrayAttr({"nomerge", "nounwind"}));
    symbols.insert(declaration);
  }
  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
  if (!callee || callee.getFunctionType() != type)
    return (builder.emitError() << "this needs the name '" << name << "' for a call")
               .attachNote(symbols.lookup(name)->getLoc())
           << "rename this";
  LLVM::CallOp::create(builder, callee, operands);
  return success();
}

LogicalResult checkFits(Operation *op, ValueRange values, size_t coordinates) {
  if (!op->getParentOfType<FunctionOpInterface>() || op->getParentOfType<KernelOp>())
    return op->emitOpError("is lowered only in a kernel that has become a function");
  for (Type type : values.getTypes())
    if (!isPrintable(type))
      return emitError(op->getLoc()) << "a kernel cannot print a value of type " << type;
  if (values.size() + coordinates > kMaxValues)
    return emitError(op->getLoc())
           << "a line can hold " << kMaxValues << " numbers, but this one has " << values.size()
           << " values and " << coordinates << " coordinates; print it in parts";
  return success();
}

LogicalResult Lowering::lower(PrintOp print) {
  if (failed(
          checkFits(print, print.getValues(), print.getBlock().size() + print.getElement().size())))
    return failure();
  builder.setLoc(print.getLoc());
  builder.setInsertionPoint(print);
  Line line(builder);
  line.addPlace(print.getBlock(), print.getElement());
  for (auto [position, piece] : llvm::enumerate(print.getPieces().getAsValueRange<StringAttr>())) {
    line.addText(piece);
    if (position < print.getValues().size())
      line.addValue(print.getValues()[position], cast<StringAttr>(print.getFormats()[position]));
  }
  line.addText("\n");
  if (!isGPU && !symbols.lookup(StringRef(::tile::kPrintsSymbol))) {
    OpBuilder detached(builder.getContext());
    symbols.insert(LLVM::GlobalOp::create(detached, builder.getLoc(), builder.getI8Type(),
                                          /*isConstant=*/true, LLVM::Linkage::External,
                                          ::tile::kPrintsSymbol, builder.getI8IntegerAttr(1)));
  }
  return call(isGPU ? StringRef(kCudaPrint) : StringRef(::tile::kPrintSymbol), pack(line));
}

LogicalResult Lowering::lower(AssertOp assertion) {
  if (failed(checkFits(assertion, assertion.getCondition(),
                       assertion.getBlock().size() + assertion.getElement().size())))
    return failure();
  if (matchPattern(assertion.getCondition(), m_One()))
    return success();
  builder.setLoc(assertion.getLoc());
  builder.setInsertionPoint(assertion);
  Value fails = arith::XOrIOp::create(builder, assertion.getCondition(), getNumber(1, 1));
  builder.setInsertionPointToStart(scf::IfOp::create(builder, fails).thenBlock());

  ::tile::CallChain chain = getCallChain(assertion.getLoc());
  ::tile::Place place = chain.empty() ? ::tile::Place() : chain.front();
  Line report(builder);
  report.addPlace(assertion.getBlock(), assertion.getElement());
  report.addText(assertion.getMessage().empty() ? "assertion failed" : "assertion failed: ");
  report.addText(assertion.getMessage());
  for (size_t depth = 1; depth < chain.size(); ++depth)
    report.addText(
        ::tile::concat(" (called from ", chain[depth].file, ":", chain[depth].line, ")"));
  Value file = getString(spellNuls(place.file)), lineNumber = getNumber(place.line, 32);
  if (!isGPU) {
    SmallVector<Value> operands = pack(report);
    operands.append({file, lineNumber, getNumber(place.column, 32)});
    return call(::tile::kFailAssertionSymbol, operands);
  }

  // The driver's own report names the GPU's block and thread, which need not be the kernel's.
  report.addText("\n");
  Value message = getString(spellNuls(assertion.getMessage()));
  Value function =
      getString(spellNuls(assertion->getParentOfType<FunctionOpInterface>().getName()));
  Value charSize = getNumber(1, 64);
  return success(
      succeeded(call(kCudaPrint, pack(report))) &&
      succeeded(call(kCudaFailAssertion, {message, file, lineNumber, function, charSize})));
}

struct LowerDebug : impl::LowerDebugPassBase<LowerDebug> {
  void runOnOperation() override {
    DenseMap<Operation *, std::unique_ptr<Lowering>> lowerings;
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<PrintOp, AssertOp>(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      Operation *module = SymbolTable::getNearestSymbolTable(op);
      std::unique_ptr<Lowering> &lowering = lowerings[module];
      if (!lowering)
        lowering = std::make_unique<Lowering>(module);
      auto print = dyn_cast<PrintOp>(op);
      if (failed(print ? lowering->lower(print) : lowering->lower(cast<AssertOp>(op))))
        return signalPassFailure();
      op->erase();
    }
  }
};

} // namespace
} // namespace mlir::tilec
