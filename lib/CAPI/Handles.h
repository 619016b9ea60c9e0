// What the C API's handles are.

#ifndef TILE_LIB_CAPI_HANDLES_H
#define TILE_LIB_CAPI_HANDLES_H

#include "tile-c/Tile.h"
#include "tile/Runtime/Error.h"

#include <string>
#include <vector>

namespace mlir::tilec {
struct ProgramSource;
} // namespace mlir::tilec

const mlir::tilec::ProgramSource &getSource(const TileProgram &program);

struct TileBuffer {
  std::string bytes;
};

struct TileDiagnostic {
  tile::Message message;
};

struct TileError {
  explicit TileError(const tile::Error &error);

  TileErrorKind kind;
  std::string text;
  std::vector<TileDiagnostic> diagnostics;
};

/// Takes a `Status` or a `Result`, and gives null for success.
template <typename Outcome>
TileError *toHandle(const Outcome &outcome) {
  return outcome.failed() ? new TileError(outcome.getError()) : nullptr;
}

#endif
