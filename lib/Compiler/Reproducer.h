// A file with which tile-opt runs into a fault of the compiler again.

#ifndef TILE_LIB_COMPILER_REPRODUCER_H
#define TILE_LIB_COMPILER_REPRODUCER_H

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

private:
  std::string_view source;
  std::string footer, path, advice;
  Reproducer *outer;
};

} // namespace mlir::tilec

#endif
