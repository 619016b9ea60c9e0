#include "Syntax.h"
#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;
using namespace mlir::tilec;

void GroupOp::build(OpBuilder &builder, OperationState &state, int64_t count, int64_t size) {
  Properties &properties = state.getOrAddProperties<Properties>();
  properties.count = builder.getI64IntegerAttr(count);
  properties.size = builder.getI64IntegerAttr(size);
  Region &region = *state.addRegion();
  ensureTerminator(region, builder, state.location);
  region.addArgument(builder.getIndexType(), state.location);
}

ParseResult GroupOp::parse(OpAsmParser &parser, OperationState &result) {
  Builder &builder = parser.getBuilder();
  Properties &properties = result.getOrAddProperties<Properties>();
  OpAsmParser::Argument index;
  if (parser.parseLParen() || parser.parseArgument(index) || parser.parseRParen() ||
      parser.parseKeyword("in") || parser.parseAttribute(properties.count, builder.getI64Type()) ||
      parser.parseKeyword("of") || parser.parseAttribute(properties.size, builder.getI64Type()) ||
      parser.parseKeyword("threads"))
    return failure();
  index.type = builder.getIndexType();
  if (succeeded(parser.parseOptionalKeyword("distributed")))
    properties.distributed = builder.getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("mergeable")))
    properties.mergeable = builder.getUnitAttr();
  return failure(parseBody(parser, *result.addRegion(), index) ||
                 parser.parseOptionalAttrDict(result.attributes));
}

void GroupOp::print(OpAsmPrinter &printer) {
  printer << " (" << getIndex() << ") in " << getCount() << " of " << getSize() << " threads";
  if (getDistributed())
    printer << " distributed";
  if (getMergeable())
    printer << " mergeable";
  printBody(printer, getRegion());
  printer.printOptionalAttrDict((*this)->getAttrs(), getAttributeNames());
}

LogicalResult GroupOp::verify() {
  auto grid = cast<GridOp>((*this)->getParentOp());
  std::optional<int64_t> threads =
      grid.getThreads() ? getConstantIntValue(grid.getThreads()) : std::nullopt;
  int64_t extra = 0;
  for (ProducerOp producer : getOps<ProducerOp>())
    extra = producer.countThreads();
  if (!threads ||
      static_cast<uint64_t>(*threads - extra) != llvm::SaturatingMultiply(getCount(), getSize()))
    return emitOpError() << "needs a grid with a constant " << getCount() << " * " << getSize()
                         << " threads" << (extra == 0 ? "" : " and those of its producer");
  for (Operation &sibling : *grid.getBody())
    if (&sibling != *this && (!isMemoryEffectFree(&sibling) || isa<GroupOp>(sibling)))
      return emitOpError("must hold all of its block's work").attachNote(sibling.getLoc())
             << "this is outside it";
  return verifyIndices(*this, getRegion(), 1);
}

int64_t GroupOp::getLanes() { return std::gcd(getThreads(), kWarpSize); }

LogicalResult ShuffleOp::verify() {
  auto group = (*this)->getParentOfType<GroupOp>();
  if (!group || !group.getDistributed())
    return emitOpError("must be inside a distributed tile.group");
  if (std::cmp_greater_equal(getFlip(), group.getLanes()))
    return emitOpError() << "reaches past the group's sets of " << group.getLanes() << " lanes";
  return success();
}

LogicalResult RotateOp::verify() {
  auto index = dyn_cast<BlockArgument>(getIndex());
  auto loop = index ? dyn_cast<ParallelOp>(index.getOwner()->getParentOp()) : nullptr;
  if (!loop || !loop.isBlockWide() || !loop->getParentOfType<GroupOp>())
    return emitOpError(
        "must be inside a tile.parallel of a tile.group, and take one of its indices");
  return getWidth() <= getExtent() ? success() : emitOpError("needs a width within its extent");
}

LogicalResult ThreadIdOp::verify() {
  auto group = (*this)->getParentOfType<GroupOp>();
  if (!group || !group.getDistributed())
    return emitOpError("must be inside a distributed tile.group");
  return success();
}

LogicalResult BarrierOp::verify() {
  if (!(*this)->getParentOfType<GroupOp>() || (*this)->getParentOfType<ParallelOp>())
    return emitOpError("must be inside a tile.group and outside any tile.parallel");
  return success();
}

GroupOp mlir::tilec::getGroup(KernelOp kernel) {
  auto groups = kernel.getGrid().getRegion().getOps<GroupOp>();
  return groups.empty() ? nullptr : *groups.begin();
}
