// What the compiler tells the simulator about a buffer in shared memory.
//
// It travels as the name of an alias scope on each access to the buffer. LLVM keeps scopes through
// its passes, and draws no conclusion from one that no access excludes, so the PTX is the same.

#ifndef TILE_SIMULATOR_SHAREDBUFFER_H
#define TILE_SIMULATOR_SHAREDBUFFER_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/FormatVariadic.h"

#include <optional>
#include <string>

namespace tile {

/// Each group of `threads` threads has its own, `stride` bytes after that of the group before.
struct SharedBuffer {
  /// An intrinsic takes no scope, so a kernel also lists its buffers in this attribute, one a line.
  static constexpr llvm::StringLiteral kListAttribute = "tile.buffers";

  /// Tells apart buffers that are otherwise alike.
  uint64_t id = 0;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  uint64_t stride = 0;
  uint64_t threads = 1;
  /// It may be empty.
  std::string label;

  std::string str() const {
    return llvm::formatv("id={0} offset={1} bytes={2} stride={3} threads={4} label={5}", id, offset,
                         bytes, stride, threads, label);
  }

  static std::optional<SharedBuffer> parse(llvm::StringRef text) {
    SharedBuffer buffer;
    auto read = [&](llvm::StringRef key, uint64_t &field) {
      return text.consume_front(key) && !text.consumeInteger(10, field);
    };
    if (!read("id=", buffer.id) || !read(" offset=", buffer.offset) ||
        !read(" bytes=", buffer.bytes) || !read(" stride=", buffer.stride) ||
        !read(" threads=", buffer.threads) || !text.consume_front(" label=") || buffer.threads == 0)
      return std::nullopt;
    buffer.label = text;
    return buffer;
  }
};

} // namespace tile

#endif
