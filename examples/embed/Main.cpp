// A small compiler built on tilec's libraries. It reads linalg, makes kernels of it, compiles the
// rest as host code, and runs `@main`, which may call `@print(f32)`.

#include "Kernels.h"
#include "Launcher.h"
#include "Upstream.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "tile/Compiler/CodeGen.h"
#include "tile/Conversion/ToTilePasses.h"
#include "tile/Target/PTX.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"

#include <cstdio>

using namespace mlir;
namespace cl = llvm::cl;
namespace orc = llvm::orc;

static llvm::ExitOnError exitOnError("error: ");
static std::optional<embed::Launcher> launcher;

static void push(int64_t word) { launcher->push(word); }
static void launch(int64_t kernel) { launcher->launch(kernel); }
static void print(float number) {
  std::printf("%g\n", number);
  std::fflush(stdout);
}

static LogicalResult run(ModuleOp module, const std::string &target) {
  embed::Kernels kernels = embed::extractKernels(module);
  if (failed(embed::lowerHost(module)))
    return failure();
  auto main = module.lookupSymbol<LLVM::LLVMFuncOp>("main");
  if (!main || main.getNumArguments() != 0 || main.getNumResults() != 0)
    return emitError(module.getLoc(), "there is no @main that takes and returns nothing");
  launcher.emplace(kernels.text, kernels.names, target);

  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  auto context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(module, *context);
  if (!code)
    return failure();
  std::unique_ptr<orc::LLJIT> jit = exitOnError(orc::LLJITBuilder().create());
  exitOnError(jit->addIRModule({std::move(code), std::move(context)}));
  auto define = [&](StringRef name, auto *function) {
    auto symbol = orc::ExecutorSymbolDef::fromPtr(function, llvm::JITSymbolFlags::Exported);
    exitOnError(jit->getMainJITDylib().define(
        orc::absoluteSymbols({{jit->mangleAndIntern(name), symbol}})));
  };
  define("embed_push", push);
  define("embed_launch", launch);
  define("print", print);
  exitOnError(jit->lookup("main")).toPtr<void()>()();
  launcher.reset();
  return success();
}

/// The other way to use kernels: the tile passes run in this compiler's own context, and give code
/// that is right for any arguments.
static LogicalResult printPTX(ModuleOp module, const std::string &archName) {
  const ::tile::Architecture *arch = ::tile::findArchitecture(archName);
  if (!arch)
    exitOnError(llvm::createStringError(::tile::describeUnknownArchitecture(archName)));
  mlir::tilec::PipelineOptions options;
  options.arch = archName;
  PassManager pm(module.getContext());
  mlir::tilec::buildSpecializePipeline(pm, options);
  if (failed(pm.run(module)))
    return failure();
  FailureOr<mlir::tilec::LLVMCode> code = mlir::tilec::lowerForGPU(module, options, *arch);
  if (failed(code))
    return failure();
  llvm::outs() << exitOnError(::tile::emitPTX(*code->module, *arch));
  return success();
}

int main(int argc, char **argv) {
  cl::opt<std::string> input(cl::Positional, cl::Required, cl::desc("FILE"));
  cl::opt<std::string> target("run-on", cl::init("cpu"), cl::desc("cpu, sim:ARCH or cuda"));
  cl::opt<bool> printsIR("print-ir", cl::desc("Print the host functions and their kernels"));
  cl::opt<std::string> ptxArch("print-ptx", cl::desc("Print the kernels' PTX for an architecture"));
  cl::ParseCommandLineOptions(argc, argv, "A linalg compiler\n");

  DialectRegistry registry;
  mlir::tilec::registerTileDialects(registry);
  mlir::tilec::registerToTileDialects(registry);
  embed::registerBufferization(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  MLIRContext context(registry);

  llvm::SourceMgr sources;
  SourceMgrDiagnosticHandler diagnostics(sources, &context);
  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(input, sources, &context);
  if (!module || failed(embed::bufferize(*module)) || failed(embed::makeKernels(*module)))
    return 1;
  if (printsIR) {
    module->print(llvm::outs());
    return 0;
  }
  return failed(ptxArch.empty() ? run(*module, target) : printPTX(*module, ptxArch));
}
