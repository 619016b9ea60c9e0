#include "Syntax.h"
#include "tile/Dialect/TileOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/FunctionImplementation.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::tilec;

static bool isScalarType(Type type) {
  return type.isIndex() || isa<PointerType>(type) || isArrayElementType(type);
}

/// Why a kernel cannot take this type, or nothing.
static StringRef findArgumentFault(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  if (!memref)
    return isScalarType(type) ? "" : "it is neither a ranked memref nor a supported scalar";
  if (!isArrayElementType(memref.getElementType()))
    return "elements are i1, i8, i16, i32, i64, f8E4M3FN, f8E5M2, f16, bf16, f32 or f64";
  if (memref.getMemorySpace())
    return "arguments take no memory space";
  if (memref.getLayout().isIdentity())
    return "";
  auto strided = dyn_cast<StridedLayoutAttr>(memref.getLayout());
  if (!strided)
    return "a layout must be written as strided<...>";
  if (strided.getOffset() != 0 && ShapedType::isStatic(strided.getOffset()))
    return "the offset must be 0 or ?";
  bool backwards = llvm::any_of(strided.getStrides(), [](int64_t stride) {
    return ShapedType::isStatic(stride) && stride < 0;
  });
  return backwards ? "strides may not be negative" : "";
}

/// Ops that compute a value from values and from a memref's description, touching no memory.
static bool isArithmetic(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  return dialect == "arith" || dialect == "math" || dialect == "ub" ||
         isa<memref::DimOp, memref::ExtractStridedMetadataOp,
             memref::ExtractAlignedPointerAsIndexOp>(op);
}

static LogicalResult verifyTile(Operation *op, RankedTensorType type, bool inGrid) {
  if (!inGrid || op->getParentOfType<ParallelOp>() || op->getParentOfType<GuardOp>() ||
      op->getParentOfType<GroupOp>() || isa<GuardOp>(op))
    return op->emitOpError("works on a tile, which only a whole logical block can do");
  if (!type.hasStaticShape() || type.getRank() == 0 || type.getEncoding() ||
      !isScalarType(type.getElementType()))
    return op->emitOpError() << "has " << type << ", but a tile is a static shape of scalars";
  if (int64_t elements = countElements(type.getShape());
      elements < 1 || elements > kMaxTileElements)
    return op->emitOpError() << "has " << type << ", but a tile holds 1 to " << kMaxTileElements
                             << " elements";
  if (auto constant = dyn_cast<arith::ConstantOp>(op);
      constant && !isa<SplatElementsAttr>(constant.getValue()))
    return op->emitOpError("may make a tile only of one repeated value");
  return success();
}

/// Holds the user's ops to what every target lowers, and memory to what can be guarded.
static LogicalResult verifyKernelMember(Operation *op, bool inGrid) {
  bool isTileOp = isa_and_nonnull<TileDialect>(op->getDialect());
  bool allowed = isArithmetic(op) || isa<scf::IfOp, scf::YieldOp>(op);
  if (inGrid)
    allowed |= isTileOp ||
               isa<memref::LoadOp, memref::StoreOp, scf::ForOp, scf::WhileOp, scf::ConditionOp>(op);
  else
    allowed |= isa<ParamOp, RequireOp, ExpectOp, UnaliasedOp, OffsetOp, CastPointerOp, TensorMapOp,
                   ResidentBlocksOp>(op);
  if (!allowed)
    return op->emitOpError(inGrid ? "is not supported in a kernel"
                                  : "is not supported before tile.grid, where the launch "
                                    "evaluates arithmetic on arguments");

  // The compiler's own ops check their operands themselves.
  if (isa<AwaitOp, ExpectBytesOp, LoadBoxOp, ProducerOp, ReleaseOp, SendFragmentOp, StoreFragmentOp,
          TensorMapOp, WaitBoxesOp, WaitGemmsOp>(op))
    return success();

  for (Type type : op->getResultTypes()) {
    if (auto tile = dyn_cast<RankedTensorType>(type); tile && failed(verifyTile(op, tile, inGrid)))
      return failure();
    // The constants of a thread's own code are hoisted out of its group.
    if (isa<VectorType>(type) && !op->hasTrait<OpTrait::ConstantLike>())
      return op->emitOpError() << "gives " << type << ", but only the compiler makes vectors";
  }
  for (Value operand : op->getOperands()) {
    if (auto tile = dyn_cast<RankedTensorType>(operand.getType())) {
      if (failed(verifyTile(op, tile, inGrid)))
        return failure();
      continue;
    }
    auto argument = dyn_cast<BlockArgument>(operand);
    bool isMemory = argument ? isa<KernelOp>(argument.getOwner()->getParentOp())
                             : isa<AllocOp>(operand.getDefiningOp());
    bool usesMemory = op->getName().getDialectNamespace() == "memref" ||
                      isa<AtomicOp, CopyOp, GatherOp, GemmOp, ReadOp, ReduceOp, ScanOp, ScatterOp,
                          UnaliasedOp, WriteOp>(op);
    if (!isScalarType(operand.getType()) && !(isMemory && usesMemory))
      return op->emitOpError() << "takes " << operand.getType()
                               << ", but a kernel computes on scalars and tiles, and only loads, "
                                  "stores and measures its arrays and buffers";
    if (!argument && isMemory && isa<memref::ExtractAlignedPointerAsIndexOp>(op))
      return op->emitOpError("cannot take the address of a block's buffer");
  }
  if (auto dim = dyn_cast<memref::DimOp>(op)) {
    std::optional<int64_t> axis = dim.getConstantIndex();
    int64_t rank = cast<MemRefType>(dim.getSource().getType()).getRank();
    if (!axis || *axis < 0 || *axis >= rank)
      return op->emitOpError() << "needs a constant axis below " << rank << " in a kernel";
  }
  return success();
}

GridOp KernelOp::getGrid() { return cast<GridOp>(getBody().front().back()); }

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &result) {
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false, getFunctionTypeAttrName(result.name),
      [](Builder &builder, ArrayRef<Type> inputs, ArrayRef<Type> results,
         function_interface_impl::VariadicFlag,
         std::string &) { return builder.getFunctionType(inputs, results); },
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void KernelOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

LogicalResult KernelOp::verify() {
  if (!getResultTypes().empty())
    return emitOpError("returns nothing: pass a memref for the result");
  for (auto [index, type] : llvm::enumerate(getArgumentTypes()))
    if (StringRef fault = findArgumentFault(type); !fault.empty())
      return emitOpError() << "cannot take " << getArgumentName(*this, index) << " of type " << type
                           << ": " << fault;
  if (getBody().front().empty() || !isa<GridOp>(getBody().front().back()))
    return emitOpError("must end in a tile.grid");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  llvm::StringMap<ParamOp> params;
  for (ParamOp param : getBody().getOps<ParamOp>())
    if (auto [first, isNew] = params.try_emplace(param.getParamName(), param); !isNew)
      return (param.emitOpError() << "declares '" << param.getParamName() << "' again")
                 .attachNote(first->second.getLoc())
             << "first declared here";

  GridOp grid = getGrid();
  WalkResult walked = getBody().walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    // A thread's own code holds vectors and views that the compiler made.
    if (auto group = dyn_cast<GroupOp>(op); group && group.getDistributed())
      return WalkResult::skip();
    return verifyKernelMember(op, grid->isAncestor(op));
  });
  return failure(walked.wasInterrupted());
}

LogicalResult ParamOp::verify() {
  if (!isScalarType(getType()) || isa<PointerType>(getType()))
    return emitOpError() << "cannot have the type " << getType();
  if (getParamName().empty() || getParamName().contains('='))
    return emitOpError("needs a name that can be written as NAME=VALUE");
  TypedAttr value = getDefaultValueAttr();
  if (value && (value.getType() != getType() || !isa<IntegerAttr, FloatAttr>(value)))
    return emitOpError() << "has the type " << getType() << " but the default " << value;
  return success();
}

LogicalResult UnaliasedOp::verify() {
  if (!isa<BlockArgument>(getArgument()))
    return emitOpError("needs an argument of the kernel");
  if (!llvm::all_of((*this)->getUsers(), llvm::IsaPred<ExpectOp, RequireOp>))
    return emitOpError("may be used only by tile.expect and tile.require");
  return success();
}

LogicalResult GridOp::verify() {
  if (getExtents().empty() || getExtents().size() > 3)
    return emitOpError() << "needs 1 to 3 axes, not " << getExtents().size();
  if (int64_t threads = getThreads() ? getConstantIntValue(getThreads()).value_or(1) : 1;
      threads < 1)
    return emitError() << "a block needs at least 1 thread, not " << threads;
  return verifyIndices(*this, getRegion(), getExtents().size());
}

LogicalResult LaunchOp::verify() {
  if ((*this)->getParentOfType<KernelOp>())
    return emitOpError("belongs in a host function, not in a kernel");
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel = symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError() << "names " << getKernelAttr() << ", which is no tile.kernel";
  if (getArguments().getTypes() != kernel.getArgumentTypes())
    return (emitOpError() << "passes (" << getArguments().getTypes() << ") to a kernel that takes ("
                          << kernel.getArgumentTypes() << ")")
               .attachNote(kernel.getLoc())
           << "the kernel is here";
  return success();
}

LogicalResult RequireOp::verify() {
  if ((*this)->getParentOfType<KernelOp>() && !isa<KernelOp>((*this)->getParentOp()))
    return emitOpError("is checked by the launch, so in a kernel it stands before tile.grid");
  size_t places = getMessage().count("{}");
  if (places != getValues().size())
    return emitOpError() << "has " << places << " places in its message for " << getValues().size()
                         << " values";
  return success();
}

std::string mlir::tilec::getArgumentName(FunctionOpInterface function, unsigned index) {
  if (auto name = function.getArgAttrOfType<StringAttr>(index, TileDialect::kNameAttr))
    return name.str();
  return "argument " + std::to_string(index);
}
