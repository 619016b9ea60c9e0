// Text that parses and verifies is printed and parsed again, in the custom and the generic form.

#include "Fuzzer.h"
#include "mlir/Bytecode/BytecodeReader.h"
#include "tile/Compiler/Source.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::fuzz::require;

static std::string print(ModuleOp module, bool isGeneric) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, OpPrintingFlags().printGenericOpForm(isGeneric).assumeVerified());
  return text;
}

/// Making a context takes longer than most inputs do, but one never forgets a type.
static MLIRContext &getContext() {
  static std::unique_ptr<MLIRContext> context;
  static unsigned uses = 0;
  if (uses++ % 1000 == 0)
    context = createContext();
  return *context;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  StringRef source(data, size);
  if (isBytecode(llvm::MemoryBufferRef(source, ""))) // Its reader is all MLIR's.
    return -1;
  MLIRContext &context = getContext();
  DiagnosticCollector diagnostics(context);
  auto explain = [&] { return diagnostics.takeFailure().getError(); };
  OwningOpRef<ModuleOp> module = parseSource(source, "input", context);
  if (!module) {
    require(explain().kind != TILE_ERROR_INTERNAL, "a refusal has a reason");
    return 0;
  }
  for (bool isGeneric : {false, true}) {
    std::string text = print(*module, isGeneric);
    // MLIR parses the symbol `@""`, and has no way to print it.
    if (StringRef(text).contains("<<INVALID EMPTY SYMBOL>>"))
      return 0;
    OwningOpRef<ModuleOp> again = parseSource(text, "printed", context);
    if (!again)
      require(false, "what is printed parses", text + explain().str());
    require(print(*again, isGeneric) == text, "what is printed is printed alike again", text);
  }
  return 0;
}
