#include "Syntax.h"
#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::tilec;

void ParallelOp::build(OpBuilder &builder, OperationState &state, ValueRange extents) {
  state.addOperands(extents);
  Region &region = *state.addRegion();
  ensureTerminator(region, builder, state.location);
  for (Value extent : extents)
    region.addArgument(extent.getType(), state.location);
}

ParseResult ParallelOp::parse(OpAsmParser &parser, OperationState &result) {
  SmallVector<OpAsmParser::Argument> indices;
  SmallVector<OpAsmParser::UnresolvedOperand> extents;
  if (parseRange(parser, indices, extents) ||
      parser.resolveOperands(extents, parser.getBuilder().getIndexType(), result.operands))
    return failure();
  Properties &properties = result.getOrAddProperties<Properties>();
  if (succeeded(parser.parseOptionalKeyword("tail")))
    properties.tail = parser.getBuilder().getUnitAttr();
  if (succeeded(parser.parseOptionalKeyword("layout")) &&
      parser.parseCustomAttributeWithFallback(properties.layout))
    return failure();
  return failure(parseBody(parser, *result.addRegion(), indices) ||
                 parser.parseOptionalAttrDict(result.attributes));
}

void ParallelOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printRange(printer, getRegion(), getExtents());
  if (getTail())
    printer << " tail";
  if (LayoutAttr layout = getLayoutAttr()) {
    printer << " layout";
    printer.printStrippedAttrOrType(layout);
  }
  printBody(printer, getRegion());
  printer.printOptionalAttrDict((*this)->getAttrs(), {getTailAttrName(), getLayoutAttrName()});
}

SmallVector<int64_t> ParallelOp::getShape() {
  return llvm::map_to_vector(getExtents(), [](Value extent) {
    std::optional<int64_t> constant = getConstantIntValue(extent);
    return constant ? std::max<int64_t>(*constant, 0) : ShapedType::kDynamic;
  });
}

bool ParallelOp::isBlockWide() { return !(*this)->getParentOfType<ParallelOp>(); }

static LogicalResult verifyLayout(ParallelOp op, const ::tile::Layout &layout) {
  auto group = op->getParentOfType<GroupOp>();
  if (!group || !op.isBlockWide())
    return op.emitOpError("may have a layout only as the outermost loop in a tile.group");
  SmallVector<int64_t> shape = op.getShape();
  if (ShapedType::isDynamicShape(shape))
    return op.emitOpError("needs constant extents to have a layout");
  if (!layout.covers(shape))
    return op.emitOpError() << "has a layout that does not give each iteration of (" << shape
                            << ") exactly one owner";
  if (layout.getNumThreads() > static_cast<int64_t>(group.getSize()))
    return op.emitOpError() << "has a layout for " << layout.getNumThreads()
                            << " threads in a group of " << group.getSize();
  return success();
}

LogicalResult ParallelOp::verify() {
  if (!(*this)->getParentOfType<GridOp>())
    return emitOpError("must be inside a tile.grid");
  if (getExtents().empty())
    return emitOpError("needs at least one axis");
  if (failed(verifyIndices(*this, getRegion(), getExtents().size())))
    return failure();
  return getLayout() ? verifyLayout(*this, getLayoutAttr().getValue()) : success();
}

void GuardOp::build(OpBuilder &builder, OperationState &state, Value condition, ValueRange fills,
                    function_ref<SmallVector<Value>()> buildBody) {
  state.addOperands(condition);
  state.addOperands(fills);
  state.addTypes(fills.getTypes());
  OpBuilder::InsertionGuard insertion(builder);
  builder.createBlock(state.addRegion());
  YieldOp::create(builder, state.location, buildBody ? buildBody() : SmallVector<Value>(fills));
}

LogicalResult GuardOp::verifyRegions() {
  Operation *blockWide = nullptr;
  getRegion().walk([&](Operation *op) {
    auto loop = dyn_cast<ParallelOp>(op);
    if (isa<BarrierOp, CopyOp, DotOp, GemmOp, ReduceOp, ScanOp, ShuffleOp>(op) ||
        (loop && loop.isBlockWide()) ||
        (isa<AllocOp>(op) && cast<AllocOp>(op).getSpace() != Space::Local))
      blockWide = op;
  });
  if (!blockWide)
    return success();
  return emitOpError("may hold no block-wide op; use scf.if").attachNote(blockWide->getLoc())
         << "this " << blockWide->getName() << " is block-wide";
}

LogicalResult YieldOp::verify() {
  Operation *parent = (*this)->getParentOp();
  // These check their own combiners.
  if (isa<ReduceOp, ScanOp>(parent))
    return success();
  if (getValues().getTypes() != parent->getResultTypes())
    return emitOpError() << "gives (" << getValues().getTypes() << ") to a " << parent->getName()
                         << " whose results are (" << parent->getResultTypes() << ")";
  return success();
}
