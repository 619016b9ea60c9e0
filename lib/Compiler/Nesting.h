#ifndef TILE_LIB_COMPILER_NESTING_H
#define TILE_LIB_COMPILER_NESTING_H

#include "llvm/Support/MemoryBufferRef.h"

#include <optional>
#include <string>

namespace mlir::tile {

struct NestingFault {
  unsigned line, column;
  std::string message;
};

/// The first bracket in MLIR text that is past the limit. The parser and the passes recurse, so
/// deeper text could exhaust the stack.
std::optional<NestingFault> findNestingFault(llvm::MemoryBufferRef source);

} // namespace mlir::tile

#endif
