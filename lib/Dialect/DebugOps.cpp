#include "tile/Dialect/TileOps.h"

#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::tilec;

LogicalResult PrintOp::verify() {
  if (getFormats().size() != getValues().size() || getPieces().size() != getValues().size() + 1)
    return emitOpError() << "needs " << getValues().size() + 1 << " pieces and "
                         << getValues().size() << " formats for its values";
  llvm::Regex syntax("^%[-+ #0]{0,5}[0-9]{0,3}(\\.[0-9]{1,3})?[diuoxXeEfFgGaA]$");
  Type mask;
  for (auto [format, type] :
       llvm::zip(getFormats().getAsValueRange<StringAttr>(), getValues().getTypes())) {
    if (!syntax.match(format) ||
        StringRef("diuoxX").contains(format.back()) == isa<FloatType>(getElementTypeOrSelf(type)))
      return emitOpError() << "cannot print " << type << " as '" << format << "'";
    if (!isa<RankedTensorType>(type))
      continue;
    if (mask && mask != getMaskType(type))
      return emitOpError("needs its tiles to have one shape");
    mask = getMaskType(type);
  }
  return success();
}
