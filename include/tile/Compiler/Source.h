// Reading a module, and catching what MLIR says about it.

#ifndef TILE_COMPILER_SOURCE_H
#define TILE_COMPILER_SOURCE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OwningOpRef.h"
#include "tile/Runtime/Error.h"

#include <memory>

namespace mlir::tilec {

/// A context for one compile. It starts no thread, and loads each dialect only at first need.
std::unique_ptr<MLIRContext> createContext();

/// Parses and verifies MLIR text, which may open with a byte-order mark, or bytecode.
OwningOpRef<ModuleOp> parseSource(StringRef source, StringRef name, MLIRContext &context);

/// Gathers a context's errors and warnings, with their notes, for as long as it lives.
class DiagnosticCollector {
public:
  explicit DiagnosticCollector(MLIRContext &context);

  /// The failure that the gathered diagnostics explain.
  ::tile::Status takeFailure(TileErrorKind kind = TILE_ERROR_COMPILE);

private:
  std::vector<::tile::Message> errors, warnings;
  ScopedDiagnosticHandler handler;
};

} // namespace mlir::tilec

#endif
