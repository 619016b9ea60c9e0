#include "tile/Compiler/Source.h"

#include "Screening.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "tile/Compiler/Pipelines.h"
#include "tile/Conversion/TileToPlan.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::tilec;

std::unique_ptr<MLIRContext> mlir::tilec::createContext() {
  DialectRegistry registry;
  registerTileDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  auto context = std::make_unique<MLIRContext>(registry, MLIRContext::Threading::DISABLED);
  context->printOpOnDiagnostic(false);
  return context;
}

OwningOpRef<ModuleOp> mlir::tilec::parseSource(StringRef source, StringRef name,
                                               MLIRContext &context) {
  source.consume_front("\xEF\xBB\xBF");
  if (std::optional<TextFault> fault = screenText({source, name})) {
    emitError(FileLineColLoc::get(&context, name, fault->line, fault->column), fault->message);
    return nullptr;
  }
  // The copy ends in the zero that the lexer needs, and bytecode may keep pointers into it.
  auto sources = std::make_shared<llvm::SourceMgr>();
  sources->AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(source, name), SMLoc());
  return parseSourceFile<ModuleOp>(sources, &context);
}

DiagnosticCollector::DiagnosticCollector(MLIRContext &context)
    : handler(&context, [this](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() == DiagnosticSeverity::Remark)
          return;
        bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
        std::vector<::tile::Message> &messages = isError ? errors : warnings;
        messages.push_back({isError ? TILE_SEVERITY_ERROR : TILE_SEVERITY_WARNING, diagnostic.str(),
                            getCallChain(diagnostic.getLocation())});
        for (Diagnostic &note : diagnostic.getNotes())
          messages.push_back({TILE_SEVERITY_NOTE, note.str(), getCallChain(note.getLocation())});
      }) {}

::tile::Status DiagnosticCollector::takeFailure(TileErrorKind kind) {
  if (errors.empty())
    return {TILE_ERROR_INTERNAL, "the compiler failed and gave no reason"};
  llvm::append_range(errors, std::exchange(warnings, {}));
  return ::tile::Status(::tile::Error{kind, std::exchange(errors, {})});
}
