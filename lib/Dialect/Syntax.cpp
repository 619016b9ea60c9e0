#include "Syntax.h"

#include "tile/Dialect/TileOps.h"

namespace mlir::tilec {

ParseResult parseRange(OpAsmParser &parser, SmallVectorImpl<OpAsmParser::Argument> &indices,
                       SmallVectorImpl<OpAsmParser::UnresolvedOperand> &extents) {
  if (parser.parseArgumentList(indices, AsmParser::Delimiter::Paren) || parser.parseKeyword("in"))
    return failure();
  for (OpAsmParser::Argument &index : indices)
    index.type = parser.getBuilder().getIndexType();
  return parser.parseOperandList(extents, AsmParser::Delimiter::Paren);
}

void printRange(OpAsmPrinter &printer, Region &region, ValueRange extents) {
  printer << '(' << ValueRange(region.getArguments()) << ") in (" << extents << ')';
}

ParseResult parseBody(OpAsmParser &parser, Region &region,
                      ArrayRef<OpAsmParser::Argument> indices) {
  Location loc = parser.getEncodedSourceLoc(parser.getNameLoc());
  if (parser.parseRegion(region, indices))
    return failure();
  ParallelOp::ensureTerminator(region, parser.getBuilder(), loc);
  return success();
}

void printBody(OpAsmPrinter &printer, Region &region) {
  printer << ' ';
  printer.printRegion(region, /*printEntryBlockArgs=*/false, /*printBlockTerminators=*/false);
}

ParseResult parseGridBody(OpAsmParser &parser,
                          SmallVectorImpl<OpAsmParser::UnresolvedOperand> &extents,
                          std::optional<OpAsmParser::UnresolvedOperand> &threads, Region &region) {
  SmallVector<OpAsmParser::Argument> indices;
  if (parseRange(parser, indices, extents))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("threads")) &&
      (parser.parseLParen() || parser.parseOperand(threads.emplace()) || parser.parseRParen()))
    return failure();
  return parseBody(parser, region, indices);
}

void printGridBody(OpAsmPrinter &printer, Operation *, ValueRange extents, Value threads,
                   Region &region) {
  printRange(printer, region, extents);
  if (threads)
    printer << " threads(" << threads << ')';
  printBody(printer, region);
}

ParseResult parseDefaultAndType(OpAsmParser &parser, TypedAttr &value, Type &type) {
  if (failed(parser.parseOptionalEqual()))
    return parser.parseColonType(type);
  if (parser.parseAttribute(value))
    return failure();
  type = value.getType();
  return success();
}

void printDefaultAndType(OpAsmPrinter &printer, Operation *, TypedAttr value, Type type) {
  if (value)
    printer << " = " << value;
  else
    printer << " : " << type;
}

LogicalResult verifyIndices(Operation *op, Region &region, size_t count) {
  if (region.getNumArguments() != count)
    return op->emitOpError() << "names " << region.getNumArguments() << " indices for " << count
                             << " axes";
  for (Type type : region.getArgumentTypes())
    if (!type.isIndex())
      return op->emitOpError() << "needs indices of type 'index', not " << type;
  return success();
}

} // namespace mlir::tilec
