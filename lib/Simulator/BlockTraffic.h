// Finds races between blocks that nothing orders, from the ranges of global memory that each used.

#ifndef TILE_LIB_SIMULATOR_BLOCKTRAFFIC_H
#define TILE_LIB_SIMULATOR_BLOCKTRAFFIC_H

#include "Program.h"

namespace tile::sim {

/// Bytes that one source op of one block has accessed.
struct Range {
  uintptr_t begin;
  uintptr_t end;
  int64_t block;
  /// As `Site::op`.
  uint32_t op;
};

/// Collects the ranges of a block. Neighbouring threads access neighbouring bytes, so they are few.
class BlockTraffic {
public:
  explicit BlockTraffic(size_t siteCount) : lastOfSite(siteCount) {}

  void add(uint32_t site, const Range &range);

  /// Appends the ranges to `all`, and is ready for another block.
  void moveTo(std::vector<Range> &all);

private:
  static constexpr size_t kLeastLimit = 1024;

  void coalesce();

  std::vector<Range> ranges;
  /// A guess at the index of the range that a site's next access continues.
  std::vector<size_t> lastOfSite;
  size_t limit = kLeastLimit;
};

/// The two ranges of different blocks that conflict at the lowest address, where the second begins.
/// Stores of one source op do not conflict.
std::optional<std::pair<Range, Range>> findRace(std::vector<Range> ranges, const Program &program);

} // namespace tile::sim

#endif
