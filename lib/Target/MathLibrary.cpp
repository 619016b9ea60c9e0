#include "tile/Target/MathLibrary.h"

#include "MathFallbacks.h"
#include "VectorMath.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace tile {
namespace {

alignas(4) constexpr unsigned char kBitcode[] = {
#include "Library.bc.inc"
};

bool isMissing(const Function &function) {
  return function.isDeclaration() && function.getName().starts_with(kMathSymbolPrefix);
}

/// The library, with its bodies still unread, as if it had been compiled for the target of `user`.
Expected<std::unique_ptr<Module>> openLibrary(const Module &user) {
  StringRef bytes(reinterpret_cast<const char *>(kBitcode), sizeof(kBitcode));
  auto library = getLazyBitcodeModule(MemoryBufferRef(bytes, "math library"), user.getContext());
  if (!library)
    return library.takeError();
  Module &module = **library;
  module.setTargetTriple(user.getTargetTriple());
  module.setDataLayout(user.getDataLayout());
  while (!module.named_metadata_empty())
    module.eraseNamedMetadata(&*module.named_metadata_begin());
  for (Function &function : module)
    for (Attribute attribute : function.getAttributes().getFnAttrs())
      if (attribute.isStringAttribute())
        function.removeFnAttr(attribute.getKindAsString());
  return library;
}

void internalize(Module &module, const StringSet<> &linked, bool forVectors) {
  for (StringRef name : linked.keys()) {
    auto *object = dyn_cast_or_null<GlobalObject>(module.getNamedValue(name));
    if (!object || object->isDeclaration())
      continue;
    object->setLinkage(GlobalValue::InternalLinkage);
    object->setComdat(nullptr);
    if (auto *function = dyn_cast<Function>(object); function && forVectors)
      exposeToVectorizer(*function);
  }
}

/// Some functions have a form for the CPU's vectors, which is always inlined.
void preferHostForm(Function &wanted, Module &library) {
  Function *form = library.getFunction((wanted.getName() + ".host").str());
  if (!form)
    return;
  cantFail(form->materialize());
  if (isWorthInlining(*form, wanted.getNumUses()))
    wanted.setName(form->getName());
}

Error linkMissingFunctions(Module &module, bool forVectors = false) {
  if (none_of(module, isMissing))
    return Error::success();
  auto library = openLibrary(module);
  if (!library)
    return library.takeError();
  for (Function &wanted : make_filter_range(module, isMissing)) {
    wanted.setName(wanted.getName().rtrim('.').str());
    if (forVectors)
      preferHostForm(wanted, **library);
    const Function *found = (*library)->getFunction(wanted.getName());
    if (!found || found->getFunctionType() != wanted.getFunctionType())
      return createStringError("the math library has no function '" + wanted.getName() +
                               "' of the declared type");
  }
  auto adopt = [&](Module &user, const StringSet<> &linked) {
    internalize(user, linked, forVectors);
  };
  if (Linker::linkModules(module, std::move(*library), Linker::LinkOnlyNeeded, adopt))
    return createStringError("cannot link the math library");
  return Error::success();
}

} // namespace

Error linkMathLibrary(Module &module, const TargetMachine &machine) {
  if (Function *product = module.getFunction(kProductSymbol);
      product && machine.getTargetTriple().isX86()) {
    const MCSubtargetInfo &processor = *machine.getMCSubtargetInfo();
    product->setName(kProductSymbol + (processor.checkFeatures("+avx512f") ? ".avx512"
                                       : processor.checkFeatures("+fma")   ? ".fma"
                                                                           : ".sse"));
  }
  // With no FMA instruction the functions are full of calls, and inlining them gains nothing.
  bool forVectors = machine.getTargetTriple().isX86() &&
                    machine.getOptLevel() != CodeGenOptLevel::None &&
                    machine.getMCSubtargetInfo()->checkFeatures("+fma");
  if (Error error = linkMissingFunctions(module, forVectors))
    return error;
  if (!machine.getTargetTriple().isX86())
    return Error::success();
  // In this order, because the functions just linked use FMA themselves.
  replaceMissingX86Instructions(module, *machine.getMCSubtargetInfo());
  return linkMissingFunctions(module);
}

} // namespace tile
