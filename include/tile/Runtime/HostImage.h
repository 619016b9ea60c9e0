// Machine code for the CPU that has been linked ahead of time, so that loading it needs no linker.

#ifndef TILE_RUNTIME_HOSTIMAGE_H
#define TILE_RUNTIME_HOSTIMAGE_H

#include "tile/Runtime/Error.h"

#include <array>
#include <span>

namespace tile {

/// The levels of the x86-64 ABI, each of which has all that those before it have.
inline constexpr std::array<std::string_view, 4> kCPULevels = {"x86-64", "x86-64-v2", "x86-64-v3",
                                                               "x86-64-v4"};

/// Those that this CPU and its operating system support.
std::span<const std::string_view> getSupportedCPULevels();

struct HostImage {
  struct Symbol {
    /// From the start of the code.
    uint64_t offset = 0;
    std::string name;
  };

  static constexpr size_t kPageBytes = 4096;
  static size_t roundToPages(size_t bytes) { return (bytes + kPageBytes - 1) & -kPageBytes; }

  /// Instructions and constants, which work at any page.
  std::string code;
  /// What the code may write. It starts at the first page after the code.
  std::string data;
  /// The 8 bytes at each get an address added: that of the import, or with no name, of the code.
  std::vector<Symbol> addresses;
  std::vector<Symbol> exports;

  const Symbol *findExport(std::string_view name) const;
};

/// An image in this process's memory.
class MappedHostImage {
public:
  static Result<std::unique_ptr<MappedHostImage>> map(const HostImage &image);

  MappedHostImage(char *base, size_t bytes) : base(base), bytes(bytes) {}
  ~MappedHostImage();
  MappedHostImage(const MappedHostImage &) = delete;
  MappedHostImage &operator=(const MappedHostImage &) = delete;

  void *getAddress(const HostImage::Symbol &symbol) const { return base + symbol.offset; }

private:
  char *base;
  size_t bytes;
};

} // namespace tile

#endif
