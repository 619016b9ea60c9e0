// Pieces of custom syntax that several ops share, or that ODS formats call.

#ifndef TILE_LIB_DIALECT_SYNTAX_H
#define TILE_LIB_DIALECT_SYNTAX_H

#include "mlir/IR/OpImplementation.h"

#include <optional>

namespace mlir::tilec {

/// `(%i, %j) in (%m, %n)`
ParseResult parseRange(OpAsmParser &parser, SmallVectorImpl<OpAsmParser::Argument> &indices,
                       SmallVectorImpl<OpAsmParser::UnresolvedOperand> &extents);
void printRange(OpAsmPrinter &printer, Region &region, ValueRange extents);

/// A region whose arguments were named earlier and whose `tile.yield` is implicit.
ParseResult parseBody(OpAsmParser &parser, Region &region, ArrayRef<OpAsmParser::Argument> indices);
void printBody(OpAsmPrinter &printer, Region &region);

/// `(%x) in (%n) threads(%t) { ... }`
ParseResult parseGridBody(OpAsmParser &parser,
                          SmallVectorImpl<OpAsmParser::UnresolvedOperand> &extents,
                          std::optional<OpAsmParser::UnresolvedOperand> &threads, Region &region);
void printGridBody(OpAsmPrinter &printer, Operation *op, ValueRange extents, Value threads,
                   Region &region);

/// `= 1024 : index`, or `: index`
ParseResult parseDefaultAndType(OpAsmParser &parser, TypedAttr &value, Type &type);
void printDefaultAndType(OpAsmPrinter &printer, Operation *op, TypedAttr value, Type type);

/// Checks that a region has one `index` argument for each of `count` axes.
LogicalResult verifyIndices(Operation *op, Region &region, size_t count);

} // namespace mlir::tilec

#endif
