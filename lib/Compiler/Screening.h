#ifndef TILE_LIB_COMPILER_SCREENING_H
#define TILE_LIB_COMPILER_SCREENING_H

#include "llvm/Support/MemoryBufferRef.h"

#include <optional>
#include <string>

namespace mlir::tilec {

struct TextFault {
  unsigned line, column;
  std::string message;
};

/// The first place in MLIR text at which MLIR's own parser, or a pass, could crash or exhaust the
/// stack or the memory.
std::optional<TextFault> screenText(llvm::MemoryBufferRef source);

} // namespace mlir::tilec

#endif
