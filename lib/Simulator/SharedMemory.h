#ifndef TILE_LIB_SIMULATOR_SHAREDMEMORY_H
#define TILE_LIB_SIMULATOR_SHAREDMEMORY_H

#include "Program.h"

namespace tile::sim {

/// A block's dynamic shared memory, which knows for each byte the buffer that last wrote it.
class SharedMemory {
public:
  /// The bytes that an access of some thread may reach: its buffer, or failing that all.
  struct Window {
    uintptr_t begin;
    uint64_t bytes;
  };

  SharedMemory(const Program &program, uint64_t bytes);

  /// Makes all of it unwritten.
  void reset();

  void *data() { return pages.data(); }

  Window getWindow(const Access &access, int64_t thread) const;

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
  /// As aligned as shared memory on a GPU can be.
  struct alignas(1024) Page {
    std::array<uint8_t, 1024> bytes;
  };

  /// Writers other than these two are indices of buffers.
  static constexpr uint16_t kNoWriter = 0xFFFF, kUnknownWriter = 0xFFFE;

  uintptr_t getBase() const { return reinterpret_cast<uintptr_t>(pages.data()); }

  const Program &program;
  std::vector<Page> pages;
  std::vector<uint16_t> writers;
};

} // namespace tile::sim

#endif
