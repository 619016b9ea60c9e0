// Where a block's buffers have been put, as read from the IR before threads get their own code.

#ifndef TILE_LIB_COMPILER_INSPECT_BUFFERS_H
#define TILE_LIB_COMPILER_INSPECT_BUFFERS_H

#include "tile/Layout/Layout.h"
#include "tile/Runtime/Error.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace mlir::tilec {

struct SharedBuffer {
  std::string name;
  ::tile::CallChain origin;
  /// Such as "64x64xf16".
  std::string type;
  /// As the IR spells it; empty if there is none.
  std::string swizzle;
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// Stands for all of a block's fragments that have its shape and layout.
struct Fragment {
  std::string name;
  ::tile::CallChain origin;
  std::vector<int64_t> shape;
  ::tile::Layout layout;
  /// As the IR spells the layout.
  std::string digits;
  std::vector<std::string> otherNames = {};
};

struct BlockBuffers {
  std::string kernel;
  int64_t threads = 0;
  /// How many such blocks are merged into a physical one.
  int64_t merged = 1;
  int64_t sharedBytes = 0;
  /// By their offsets.
  std::vector<SharedBuffer> shared = {};
  /// Those of more than one element.
  std::vector<Fragment> fragments = {};
};

/// One for each planned kernel of a module.
std::vector<BlockBuffers> readBuffers(Operation *module);

/// "a, b and 3 more", with no name twice.
std::string listNames(std::span<const std::string> names);

/// The names, shape and registers.
std::string describe(const Fragment &fragment);

/// An SVG document that shows which thread holds which element; empty if there are no fragments.
std::string drawLayouts(std::span<const BlockBuffers> blocks);

} // namespace mlir::tilec

#endif
