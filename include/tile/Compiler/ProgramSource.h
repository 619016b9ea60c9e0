#ifndef TILE_COMPILER_PROGRAMSOURCE_H
#define TILE_COMPILER_PROGRAMSOURCE_H

#include "tile/Compiler/Target.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace mlir::tilec {

/// tile-c/Program.h describes these. `getDigest` must cover each that can change the code.
struct ProgramOptions {
  std::string sourceName = "<source>";
  std::string entry;
  std::vector<std::string> params;
  std::optional<Target> target;
  std::string schedule;
  bool optimizeForCPU = true;
  std::function<void(const ::tile::Message &)> report;
};

/// With a target and its facts, this is all that a variant depends on.
struct ProgramSource {
  /// MLIR text or bytecode.
  std::string text;
  /// The schedule has been resolved.
  ProgramOptions options;

  /// A hash in hexadecimal. The order of the parameters and the default target do not count.
  std::string getDigest() const;
};

} // namespace mlir::tilec

#endif
