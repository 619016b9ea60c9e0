#include "tile/Target/HostCode.h"

#include "AtomicLoops.h"
#include "CodeGen.h"
#include "HostWorkarounds.h"
#include "Legality.h"
#include "MaskedAccesses.h"
#include "VectorMath.h"
#include "tile/Runtime/HostImports.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/ExecutionEngine/Orc/ObjectFileInterface.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;

namespace tile {

namespace {

struct Host {
  std::string name;
  SubtargetFeatures features;
};

} // namespace

/// Also readies LLVM's back end. In a virtual machine, asking the CPU is slow.
static const Host &getHost() {
  static const Host host = [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    Host found{sys::getHostCPUName().str(), SubtargetFeatures()};
    for (const auto &feature : sys::getHostCPUFeatures())
      found.features.AddFeature(feature.first(), feature.second);
    return found;
  }();
  return host;
}

std::string describeHostCPU() { return getHost().name + ' ' + getHost().features.getString(); }

static Expected<std::unique_ptr<TargetMachine>> createHostMachine(const HostOptions &options) {
  const Host &host = getHost();
  bool isNative = options.cpu.empty();
  if (!isNative && X86::parseArchX86(options.cpu, /*Only64Bit=*/true) == X86::CK_None)
    return createStringError("unknown CPU '" + options.cpu + "'");
  SubtargetFeatures features = isNative ? host.features : SubtargetFeatures();
  // Their conversions to bf16 flush subnormals.
  features.AddFeature("avx512bf16", false);
  features.AddFeature("avxneconvert", false);
  return createMachine(Triple(sys::getProcessTriple()), isNative ? host.name : options.cpu,
                       features.getString(),
                       options.optimize ? CodeGenOptLevel::Default : CodeGenOptLevel::None);
}

Error optimizeForHost(Module &module, const HostOptions &options) {
  Expected<std::unique_ptr<TargetMachine>> machine = createHostMachine(options);
  if (!machine)
    return machine.takeError();
  if (Error error = adaptToMachine(module, **machine))
    return error;
  if (Error error = checkLegalOnHost(module))
    return error;
  StripDebugInfo(module);
  // LLVM keeps to half of AVX-512's width on most CPUs, for the sake of code that mixes in scalars.
  for (Function &function : module)
    if (!function.isDeclaration())
      function.addFnAttr("prefer-vector-width", "512");
  if (options.optimize) {
    declareRareCalls(module);
    runPasses(module, **machine, [&](PassBuilder &builder) {
      hideNarrowCountersFromVectorizer(builder);
      vectorizeNarrowMaskedAccesses(builder, **machine);
      return builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2);
    });
    expandRareCalls(module);
    expandNarrowMaskedAccesses(module, **machine);
  }
  for_each(module, scalarizeOneLaneStores);
  return Error::success();
}

/// A JIT that only links, and sees no symbol of the process but the runtime's and `imports`.
static Expected<std::unique_ptr<orc::LLJIT>> createLinker(ArrayRef<HostSymbol> imports) {
  getHost();
  Triple triple(sys::getProcessTriple());
  Expected<std::unique_ptr<orc::LLJIT>> jit =
      orc::LLJITBuilder()
          .setJITTargetMachineBuilder(orc::JITTargetMachineBuilder(triple))
          .setPlatformSetUp(orc::setUpInactivePlatform)
          .setLinkProcessSymbolsByDefault(false)
          .create();
  if (!jit)
    return jit;
  orc::SymbolMap symbols;
  auto define = [&](const auto &symbol) {
    symbols[(*jit)->mangleAndIntern(symbol.name)] = {orc::ExecutorAddr::fromPtr(symbol.address),
                                                     JITSymbolFlags::Callable};
  };
  for_each(getHostImports(), define);
  for_each(imports, define);
  if (Error error = (*jit)->getMainJITDylib().define(orc::absoluteSymbols(std::move(symbols))))
    return error;
  return jit;
}

/// Links now, so that no later lookup can fail for want of a symbol.
static Error link(orc::LLJIT &jit, StringRef object) {
  auto symbols = orc::getObjectFileInterface(jit.getExecutionSession(), {object, "kernels"});
  if (!symbols)
    return symbols.takeError();
  if (Error error = jit.addObjectFile(MemoryBuffer::getMemBufferCopy(object)))
    return error;
  if (symbols->SymbolFlags.empty())
    return Error::success();
  // The cause goes to the reporter. The lookup's own error only says that there was one.
  auto cause = std::make_shared<std::string>();
  jit.getExecutionSession().setErrorReporter(
      [cause](Error error) { *cause = toString(std::move(error)); });
  Error error = jit.lookupLinkerMangled(*symbols->SymbolFlags.begin()->first).takeError();
  if (!error || cause->empty())
    return error;
  consumeError(std::move(error));
  return createStringError("cannot link the kernel: " + *cause);
}

/// LLVM's own loop carries a bf16 as an f32. That changes a NaN's bits, so the swap never succeeds.
static void expandBF16Atomics(Module &module) {
  for (Function &function : module)
    replaceEach<AtomicRMWInst>(function, [](AtomicRMWInst &update) {
      return update.getType()->isBFloatTy() ? emitSwapLoop(update) : nullptr;
    });
}

Expected<std::string> emitHostObject(Module &module, const HostOptions &options) {
  Expected<std::unique_ptr<TargetMachine>> machine = createHostMachine(options);
  if (!machine)
    return machine.takeError();
  expandBF16Atomics(module);
  return generateCode(module, **machine, CodeGenFileType::ObjectFile);
}

Expected<std::unique_ptr<HostCode>> HostCode::load(StringRef object, ArrayRef<HostSymbol> imports) {
  Expected<std::unique_ptr<orc::LLJIT>> jit = createLinker(imports);
  if (!jit)
    return jit.takeError();
  if (Error error = link(**jit, object))
    return error;
  return std::unique_ptr<HostCode>(new HostCode(std::move(*jit)));
}

Expected<std::unique_ptr<HostCode>> HostCode::compile(Module &module, const HostOptions &options,
                                                      ArrayRef<HostSymbol> imports) {
  Expected<std::string> object = emitHostObject(module, options);
  if (!object)
    return object.takeError();
  return load(*object, imports);
}

HostCode::HostCode(std::unique_ptr<orc::LLJIT> jit) : jit(std::move(jit)) {}

HostCode::~HostCode() = default;

Expected<void *> HostCode::lookup(StringRef symbol) const {
  Expected<orc::ExecutorAddr> address = jit->lookup(symbol);
  if (!address) {
    // ORC's own error must not outlive the JIT, since it points into it.
    consumeError(address.takeError());
    return createStringError("there is no function '" + symbol + "'");
  }
  return address->toPtr<void *>();
}

Expected<HostKernel> HostCode::lookupKernel(StringRef symbol) const {
  Expected<void *> address = lookup(symbol);
  if (!address)
    return address.takeError();
  return reinterpret_cast<HostKernel>(*address);
}

} // namespace tile
