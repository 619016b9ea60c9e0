// A file with which tile-opt runs into a fault of the compiler again.

#ifndef TILE_COMPILER_REPRODUCER_H
#define TILE_COMPILER_REPRODUCER_H

#include "mlir/IR/Diagnostics.h"

#include <optional>
#include <string>
#include <string_view>

namespace mlir::tilec {

/// While it lives, a crash of its thread saves the file and names it on standard error. The signal
/// then goes on to whoever would have got it.
class Reproducer {
public:
  /// `source` is MLIR text, which must outlive this. `pipeline` is as `--pass-pipeline` takes it.
  Reproducer(std::string_view source, std::string_view pipeline);
  Reproducer(const Reproducer &) = delete;
  Reproducer &operator=(const Reproducer &) = delete;
  ~Reproducer();

  /// Writes a new file in the temporary folder, and gives a sentence on how to use it. That is
  /// empty if there is no file. A signal handler may call this.
  std::string_view save();

  /// From now on, the first error that is no fault of the kernel saves the file too, and gets the
  /// sentence as a note.
  void watchErrors(MLIRContext &context);

private:
  std::optional<ScopedDiagnosticHandler> adviser;
  std::string_view source;
  std::string footer, path, advice;
  Reproducer *outer;
};

} // namespace mlir::tilec

#endif
