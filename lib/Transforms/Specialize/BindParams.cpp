// Replaces `%n = tile.param "N" = 8 : index` by a constant.

#include "tile/Analysis/Conditions.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Support/Error.h"

namespace mlir::tilec {
#define GEN_PASS_DEF_BINDPARAMSPASS
#include "tile/Transforms/Passes.h.inc"

namespace {

/// The value that `text` spells, or null if the type cannot hold it.
TypedAttr parseValue(StringRef text, Type type) {
  if (auto floatType = dyn_cast<FloatType>(type)) {
    APFloat value(floatType.getFloatSemantics());
    std::optional<APFloat::opStatus> status =
        llvm::expectedToOptional(value.convertFromString(text, APFloat::rmNearestTiesToEven));
    return status && !(*status & APFloat::opOverflow) ? FloatAttr::get(type, value) : nullptr;
  }
  if (type.isInteger(1) && (text.equals_insensitive("true") || text.equals_insensitive("false")))
    return IntegerAttr::get(type, text.equals_insensitive("true"));

  // Integers are signless, so both readings of the bits are taken.
  unsigned width = getIntegerWidth(type);
  int64_t number = 0;
  uint64_t natural = 0;
  if (!text.getAsInteger(10, number) && width > 1 && llvm::isIntN(width, number))
    return IntegerAttr::get(type, APInt(width, number, /*isSigned=*/true));
  if (!text.getAsInteger(10, natural) && !type.isIndex() && llvm::isUIntN(width, natural))
    return IntegerAttr::get(type, APInt(width, natural));
  return nullptr;
}

struct BindParamsPass : impl::BindParamsPassBase<BindParamsPass> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<ParamOp> declared;
    getOperation().walk(
        [&](KernelOp kernel) { llvm::append_range(declared, kernel.getBody().getOps<ParamOp>()); });
    llvm::StringMap<StringRef> given;
    if (failed(readOption(declared, given)))
      return signalPassFailure();
    for (ParamOp param : declared)
      if (failed(bind(param, given)))
        signalPassFailure();
  }

  LogicalResult readOption(ArrayRef<ParamOp> declared, llvm::StringMap<StringRef> &given) {
    llvm::SetVector<StringRef> names;
    for (ParamOp param : declared)
      names.insert(param.getParamName());
    auto kernels = getOperation().getOps<KernelOp>();
    Location loc = kernels.empty() ? getOperation().getLoc() : (*kernels.begin()).getLoc();
    for (StringRef binding : params) {
      auto [name, text] = binding.split('=');
      if (text.empty())
        return emitError(loc) << "expected a parameter as NAME=VALUE, not '" << binding << "'";
      if (!names.contains(name))
        return emitError(loc) << "no kernel has a parameter '" << name << "'; "
                              << (names.empty() ? "there are none to bind"
                                                : "the parameters are " + llvm::join(names, ", "));
      if (!given.try_emplace(name, text).second)
        return emitError(loc) << "parameter '" << name << "' is given twice";
    }
    return success();
  }

  static LogicalResult bind(ParamOp param, const llvm::StringMap<StringRef> &given) {
    StringRef name = param.getParamName();
    TypedAttr value = param.getDefaultValueAttr();
    if (auto text = given.find(name); text != given.end()) {
      value = parseValue(text->second, param.getType());
      if (!value)
        return emitError(param.getLoc()) << "parameter '" << name << "' of type " << param.getType()
                                         << " cannot hold '" << text->second << "'";
    }
    if (!value)
      return emitError(param.getLoc())
             << "parameter '" << name << "' is unbound: it has no default, and no value was given";
    IRRewriter(param).replaceOpWithNewOp<arith::ConstantOp>(param, value);
    return success();
  }
};

} // namespace
} // namespace mlir::tilec
