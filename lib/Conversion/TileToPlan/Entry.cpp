// Finds the entry, and works out what its callers must pass.

#include "Entry.h"

#include "Writes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "tile/Conversion/TileToPlan.h"
#include "tile/Runtime/DType.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tilec;

static_assert(TILE_DYNAMIC == ShapedType::kDynamic);

static void appendPlaces(Location location, StringRef name, ::tile::CallChain &chain) {
  if (auto file = dyn_cast<FileLineColRange>(location)) {
    chain.push_back(
        {file.getFilename().str(), file.getStartLine(), file.getStartColumn(), name.str()});
  } else if (auto named = dyn_cast<NameLoc>(location)) {
    appendPlaces(named.getChildLoc(), named.getName(), chain);
  } else if (auto call = dyn_cast<CallSiteLoc>(location)) {
    appendPlaces(call.getCallee(), name, chain);
    appendPlaces(call.getCaller(), "", chain);
  } else if (auto fused = dyn_cast<FusedLoc>(location)) {
    size_t before = chain.size();
    for (Location part : fused.getLocations())
      if (chain.size() == before)
        appendPlaces(part, name, chain);
  }
}

::tile::CallChain mlir::tilec::getCallChain(Location location) {
  ::tile::CallChain chain;
  appendPlaces(location, "", chain);
  return chain;
}

FailureOr<FunctionOpInterface> mlir::tilec::findEntry(ModuleOp module, StringRef name) {
  SmallVector<FunctionOpInterface> hosts, kernels;
  for (auto function : module.getOps<FunctionOpInterface>()) {
    if (isa<KernelOp>(function))
      kernels.push_back(function);
    else if (isa<func::FuncOp>(function) &&
             function.walk([](LaunchOp) { return WalkResult::interrupt(); }).wasInterrupted())
      hosts.push_back(function);
  }
  if (kernels.empty())
    return emitError(module.getLoc(), "there is no tile.kernel to run");
  // A kernel that only repacks another's array is no entry.
  module.walk([&](TensorMapOp map) {
    llvm::erase_if(kernels,
                   [&](FunctionOpInterface kernel) { return kernel.getName() == map.getRepack(); });
  });
  if (auto &preferred = hosts.empty() ? kernels : hosts; name.empty() && preferred.size() == 1)
    return preferred.front();

  SmallVector<std::string> names;
  for (FunctionOpInterface function : llvm::concat<FunctionOpInterface>(hosts, kernels)) {
    if (!name.empty() && function.getName() == name)
      return function;
    names.push_back(("'" + function.getName() + "'").str());
  }
  InFlightDiagnostic error = emitError(module.getLoc());
  if (name.empty())
    error << "there are several entries";
  else
    error << "there is no entry '" << name << "'";
  return error << "; name one of " << llvm::join(names, ", ");
}

KernelOp mlir::tilec::getLaunchedKernel(LaunchOp launch) {
  return SymbolTable::lookupNearestSymbolFrom<KernelOp>(launch, launch.getKernelAttr());
}

static TileDType getDType(Type type) {
  if (type.isSignlessInteger(1))
    return TILE_DTYPE_BOOL;
  if (type.isIndex())
    return TILE_DTYPE_INT64;
  if (type.isSignlessInteger())
    return ::tile::findDType(::tile::concat("int", type.getIntOrFloatBitWidth()));
  if (isa<Float8E4M3FNType>(type))
    return TILE_DTYPE_FLOAT8_E4M3FN;
  if (isa<Float8E5M2Type>(type))
    return TILE_DTYPE_FLOAT8_E5M2;
  if (type.isBF16())
    return TILE_DTYPE_BFLOAT16;
  if (type.isF16() || type.isF32() || type.isF64())
    return ::tile::findDType(::tile::concat("float", type.getIntOrFloatBitWidth()));
  return TILE_DTYPE_OTHER;
}

/// The kernel arguments that an argument of the entry becomes.
static SmallVector<BlockArgument> getReceivers(BlockArgument argument) {
  if (isa<KernelOp>(argument.getOwner()->getParentOp()))
    return {argument};
  SmallVector<BlockArgument> receivers;
  for (auto launch : argument.getOwner()->getOps<LaunchOp>())
    for (auto [index, passed] : llvm::enumerate(launch.getArguments()))
      if (passed == argument)
        receivers.push_back(getLaunchedKernel(launch).getArgument(index));
  return receivers;
}

static StringAttr getText(BlockArgument argument, StringRef attribute) {
  return cast<FunctionOpInterface>(argument.getOwner()->getParentOp())
      .getArgAttrOfType<StringAttr>(argument.getArgNumber(), attribute);
}

static FailureOr<::tile::Parameter> getParameter(BlockArgument argument, const Writes &writes) {
  Type type = argument.getType();
  auto memref = dyn_cast<MemRefType>(type);
  ::tile::Parameter parameter{.dtype = getDType(isArray(type) ? getStoredType(type) : type),
                              .isArray = isArray(type),
                              .isPointer = isa<PointerType>(type),
                              .origin = getCallChain(argument.getLoc())};
  auto strided = memref ? dyn_cast<StridedLayoutAttr>(memref.getLayout()) : nullptr;
  bool isDense = !memref || memref.getLayout().isIdentity();
  bool startsAtZero =
      strided && (strided.getOffset() == 0 || ShapedType::isDynamic(strided.getOffset()));
  if (parameter.dtype == TILE_DTYPE_OTHER || !(isDense || startsAtZero))
    return emitError(argument.getLoc()) << "a launch cannot pass an argument of type " << type;
  if (memref)
    parameter.sizes = memref.getShape();
  if (strided)
    parameter.strides = strided.getStrides();

  // What a host function leaves unsaid about an argument, its kernels may say.
  StringAttr name = getText(argument, TileDialect::kNameAttr);
  StringAttr dtype = getText(argument, TileDialect::kDTypeAttr);
  for (BlockArgument receiver : getReceivers(argument)) {
    name = name ? name : getText(receiver, TileDialect::kNameAttr);
    StringAttr wanted = getText(receiver, TileDialect::kDTypeAttr);
    if (dtype && wanted && dtype != wanted)
      return (emitError(argument.getLoc()) << "this argument cannot be both " << dtype.getValue()
                                           << " and " << wanted.getValue())
                 .attachNote(receiver.getLoc())
             << "it is passed as " << wanted.getValue() << " here";
    dtype = dtype ? dtype : wanted;
    parameter.isWritten |= parameter.isArray && writes.reaches(receiver);
  }
  parameter.isWritten |= parameter.isArray && writes.reaches(argument);
  if (name)
    parameter.name = name.str();
  if (dtype)
    parameter.dtype = ::tile::findDType(dtype.getValue());
  return parameter;
}

LogicalResult mlir::tilec::checkEntry(FunctionOpInterface entry) {
  if (isa<KernelOp>(entry))
    return success();
  if (entry.getNumResults() != 0)
    return emitError(entry.getLoc(), "an entry returns nothing: pass a memref for the result");
  if (!entry.getFunctionBody().hasOneBlock())
    return emitError(entry.getLoc(), "an entry must be a single block");
  WalkResult walked = entry.getFunctionBody().walk([&](Operation *op) -> WalkResult {
    if (isa<LaunchOp, RequireOp>(op) && op->getParentOp() != entry)
      return op->emitOpError() << "cannot be inside '" << op->getParentOp()->getName()
                               << "': a launch plan has no control flow";
    if (!isa<LaunchOp, RequireOp>(op) && !isMemoryEffectFree(op))
      return op->emitOpError("cannot be in an entry, which holds only integer arithmetic, "
                             "tile.require and tile.launch");
    return WalkResult::advance();
  });
  return failure(walked.wasInterrupted());
}

FailureOr<::tile::Signature> mlir::tilec::getSignature(FunctionOpInterface entry) {
  if (failed(checkEntry(entry)))
    return failure();
  ::tile::Signature signature{.name = entry.getName().str(),
                              .origin = getCallChain(entry.getLoc())};
  Writes writes(entry);
  for (BlockArgument argument : entry.getArguments()) {
    FailureOr<::tile::Parameter> parameter = getParameter(argument, writes);
    if (failed(parameter))
      return failure();
    signature.parameters.push_back(std::move(*parameter));
  }
  return signature;
}
