#ifndef TILE_LIB_SIMULATOR_SHAREDMEMORY_H
#define TILE_LIB_SIMULATOR_SHAREDMEMORY_H

#include "Program.h"

#include <memory>

namespace tile::sim {

/// A block's dynamic shared memory, which knows for each byte the buffer that last wrote it.
class SharedMemory {
public:
  /// The bytes that an access of some thread may reach: its buffer, or failing that all.
  struct Window {
    uintptr_t begin;
    uint64_t bytes;
  };

  /// Memory starts at a multiple of this. So the low bits of an address are its offset, as swizzles
  /// and matrix descriptors need.
  static constexpr uintptr_t kSpan = 1 << 18;

  /// Where TMA and `wgmma` find the bytes of an address, under a swizzle of some width or of 0.
  static uintptr_t swizzle(uintptr_t address, uintptr_t width) {
    return width == 0 ? address : address ^ ((address >> 3) & (width - 16));
  }

  SharedMemory(const Program &program, const Kernel &kernel, uint64_t bytes);

  /// Makes all of it unwritten.
  void reset();

  uintptr_t getBase() const { return reinterpret_cast<uintptr_t>(storage.get()); }

  Window getWindow(const Access &access, int64_t thread) const;

  /// Whether the bytes are all in one of the kernel's buffers, if those are known.
  bool isInOneBuffer(uintptr_t address, uint64_t bytes) const;

  /// Says where an address is, as in "byte 8 of the shared buffer 'row' of 256 bytes".
  std::string describe(const Access &access, int64_t thread, uintptr_t address) const;

  // These take accesses that are in bounds.

  void noteWrite(const Access &access, uintptr_t address);
  /// The first of the bytes that holds no value of the access's buffer.
  std::optional<uintptr_t> findUninitialized(const Access &access, uintptr_t address) const;
  /// Says what such a byte holds instead.
  std::string explainUninitialized(uintptr_t address) const;

  /// As in "the shared buffer 'row'".
  std::string nameBuffer(uint16_t buffer) const;

private:
  struct Free {
    void operator()(uint8_t *bytes) const { ::operator delete(bytes, std::align_val_t(kSpan)); }
  };

  /// Writers other than these two are indices of buffers.
  static constexpr uint16_t kNoWriter = 0xFFFF, kUnknownWriter = 0xFFFE;

  /// How far an address is past the start of a buffer, in the thread group whose memory it is in.
  uint64_t findOffset(const SharedBuffer &buffer, uintptr_t address) const;

  const Program &program;
  const Kernel &kernel;
  std::unique_ptr<uint8_t, Free> storage;
  std::vector<uint16_t> writers;
};

} // namespace tile::sim

#endif
