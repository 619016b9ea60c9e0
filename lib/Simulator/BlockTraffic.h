// Finds races between blocks, from the ranges of global memory that each has used.
//
// An access happens before one of another block only if a release follows the first and an acquire
// precedes the second. That is all that is checked, and not whether the two belong together.

#ifndef TILE_LIB_SIMULATOR_BLOCKTRAFFIC_H
#define TILE_LIB_SIMULATOR_BLOCKTRAFFIC_H

#include "AccessHistory.h"
#include "Ordering.h"
#include "Program.h"

namespace tile::sim {

/// Bytes that one source op of one block has accessed.
struct Range {
  uintptr_t begin;
  uintptr_t end;
  /// Or the first of its cluster.
  int64_t block;
  /// As `Site::op`.
  uint32_t op;
  bool followsAcquire = false;
  bool precedesRelease = false;

  /// Ranges of one class conflict with the same others.
  auto getClass() const { return std::tuple(op, followsAcquire, precedesRelease); }
};

/// Collects the ranges of a block. Neighbouring threads access neighbouring bytes, so they are few.
class BlockTraffic {
public:
  BlockTraffic(const Program &program, const Ordering &ordering)
      : program(program), ordering(ordering), lastOfSite(program.sites.size()) {}

  void add(Accessor accessor, uint32_t site, Range range);

  /// Notes which accesses have been released. Call it before the ordering restarts.
  void settle();

  /// Appends the ranges to `all`, and is ready for another block.
  void moveTo(std::vector<Range> &all);

private:
  static constexpr size_t kLeastLimit = 1024;

  /// An access since the ordering restarted, which a release may yet cover.
  struct Unsettled {
    Range range;
    uint32_t site;
    Moment moment;
  };

  void append(uint32_t site, const Range &range);
  void coalesce();

  const Program &program;
  const Ordering &ordering;
  std::vector<Unsettled> unsettled;
  std::vector<Range> ranges;
  /// A guess at the index of the range that a site's next access continues.
  std::vector<size_t> lastOfSite;
  size_t limit = kLeastLimit;
};

/// The two ranges of different blocks that race at the lowest address, where the second begins.
/// Stores of one source op do not race.
std::optional<std::pair<Range, Range>> findRace(std::vector<Range> ranges, const Program &program);

} // namespace tile::sim

#endif
