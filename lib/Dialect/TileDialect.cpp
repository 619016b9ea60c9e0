#include "Bytecode.h"
#include "Syntax.h"
#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::Digit;
using ::tile::Layout;

namespace tile {
// Attribute storage finds these by argument-dependent lookup.
// NOLINTBEGIN(readability-identifier-naming)
static llvm::hash_code hash_value(const Digit &digit) {
  return llvm::hash_combine(digit.axis, digit.size, digit.stride);
}

static llvm::hash_code hash_value(const Layout &layout) {
  return llvm::hash_combine(llvm::hash_combine_range(layout.getRegisterDigits()),
                            llvm::hash_combine_range(layout.getThreadDigits()));
}
// NOLINTEND(readability-identifier-naming)
} // namespace tile

#include "tile/Dialect/TileDialect.cpp.inc"

#include "tile/Dialect/TileEnums.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "tile/Dialect/TileTypes.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "tile/Dialect/TileAttrs.cpp.inc"

#define GET_OP_CLASSES
#include "tile/Dialect/TileOps.cpp.inc"

void TileDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "tile/Dialect/TileTypes.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "tile/Dialect/TileAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "tile/Dialect/TileOps.cpp.inc"
      >();
  addInterfaces<BytecodeVersioning>();
}

Operation *TileDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                            Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

bool mlir::tilec::isArrayElementType(Type type) {
  if (type.isSignlessInteger())
    return llvm::is_contained({1u, 8u, 16u, 32u, 64u}, type.getIntOrFloatBitWidth());
  return isa<Float8E4M3FNType, Float8E5M2Type, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

Type mlir::tilec::getStoredType(Type memory) {
  Type element = getElementTypeOrSelf(memory);
  auto pointer = dyn_cast<PointerType>(element);
  return pointer ? pointer.getPointee() : element;
}

int64_t mlir::tilec::getElementBytes(Type element) {
  return element.isIndex() ? 8 : llvm::divideCeil(element.getIntOrFloatBitWidth(), 8);
}

Type mlir::tilec::getMaskType(Type type) {
  Type bit = IntegerType::get(type.getContext(), 1);
  auto tile = dyn_cast<RankedTensorType>(type);
  return tile ? tile.clone(bit) : bit;
}

static bool canDescribe(StringRef dtype, Type type) {
  if (dtype == "bool")
    return type.isInteger(8) || type.isInteger(1);
  unsigned width = 0;
  return dtype.consume_front("uint") && !dtype.getAsInteger(10, width) && width >= 8 &&
         type.isInteger(width);
}

LogicalResult TileDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned argIndex,
                                                    NamedAttribute attribute) {
  StringRef name = attribute.getName();
  if (name != kNameAttr && name != kDTypeAttr)
    return op->emitOpError() << "has an unknown argument attribute '" << name << "'";
  auto text = dyn_cast<StringAttr>(attribute.getValue());
  if (!text)
    return op->emitOpError() << "needs a string for '" << name << "', not " << attribute.getValue();
  Type type = getStoredType(cast<FunctionOpInterface>(op).getArgumentTypes()[argIndex]);
  if (name == kDTypeAttr && !canDescribe(text, type))
    return op->emitOpError() << "gives argument " << argIndex << " the dtype " << text
                             << ", which is no bool or unsigned form of " << type;
  return success();
}

/// `name = [d0: 8 by 1, ...]`
static ParseResult parseDigits(AsmParser &parser, StringRef name, std::vector<Digit> &digits) {
  if (parser.parseKeyword(name) || parser.parseEqual())
    return failure();
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&]() -> ParseResult {
    Digit &digit = digits.emplace_back();
    SMLoc loc = parser.getCurrentLocation();
    StringRef axis;
    if (parser.parseKeyword(&axis))
      return failure();
    if (axis == "copies") {
      digit = Digit::copies(0);
      return failure(parser.parseColon() || parser.parseInteger(digit.size));
    }
    if (!axis.consume_front("d") || axis.getAsInteger(10, digit.axis))
      return parser.emitError(loc, "expected an axis, such as d0");
    return failure(parser.parseColon() || parser.parseInteger(digit.size) ||
                   parser.parseKeyword("by") || parser.parseInteger(digit.stride));
  });
}

static void printDigits(AsmPrinter &printer, StringRef name, std::span<const Digit> digits) {
  printer << name << " = [";
  llvm::interleaveComma(digits, printer, [&](const Digit &digit) {
    if (digit.isCopies())
      printer << "copies: " << digit.size;
    else
      printer << 'd' << digit.axis << ": " << digit.size << " by " << digit.stride;
  });
  printer << ']';
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  std::vector<Digit> registers, threads;
  if (parser.parseLess() || parseDigits(parser, "register", registers) || parser.parseComma() ||
      parseDigits(parser, "thread", threads) || parser.parseGreater())
    return {};
  return get(parser.getContext(), Layout(registers, threads));
}

void LayoutAttr::print(AsmPrinter &printer) const {
  printer << '<';
  printDigits(printer, "register", getValue().getRegisterDigits());
  printer << ", ";
  printDigits(printer, "thread", getValue().getThreadDigits());
  printer << '>';
}
