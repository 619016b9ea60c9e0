// Reads an integer as some bits of another, through the shifts, masks and casts that made it.

#ifndef TILE_LIB_TARGET_BITFIELD_H
#define TILE_LIB_TARGET_BITFIELD_H

#include "llvm/IR/DataLayout.h"
#include "llvm/IR/Value.h"

#include <optional>

namespace tile {

/// `width` bits of a lane of `source`, from bit `offset` on.
struct BitField {
  /// What the integer has above them.
  enum class Rest : uint8_t { Zeros, Sign, Unknown };

  llvm::Value *source;
  unsigned lane, offset, width;
  Rest rest;
  /// A shift that only the thread knows. Its whole bytes add to the offset, which has its low bits.
  llvm::Value *shift = nullptr;

  /// A lane of an integer or a vector, as the operand of a signed or unsigned conversion. Nothing
  /// unless that is a field within one byte of a source of at most 32 bits.
  static std::optional<BitField> of(llvm::Value *value, unsigned lane, bool isSigned,
                                    const llvm::DataLayout &layout);

  bool isSigned() const { return rest == Rest::Sign; }
  int64_t getLeast() const { return isSigned() ? -(int64_t{1} << (width - 1)) : 0; }
  int64_t getGreatest() const { return getLeast() + (int64_t{1} << width) - 1; }
};

} // namespace tile

#endif
