// Finds races in a block: two accesses that conflict, of which neither happens before the other.

#ifndef TILE_LIB_SIMULATOR_ACCESSHISTORY_H
#define TILE_LIB_SIMULATOR_ACCESSHISTORY_H

#include "Ordering.h"
#include "Program.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace tile::sim {

/// An earlier access that a new one races with.
struct Rival {
  Agent agent;
  /// As `Site::op`.
  uint32_t op;
};

/// The accesses that a later one could still race with, in shared and in global memory.
class AccessHistory {
public:
  /// Says whether a store may overwrite the byte at an address, which another agent has
  /// written in the same source op.
  using MayOverwrite = llvm::function_ref<bool(uintptr_t address)>;

  AccessHistory(const Ordering &ordering, size_t agentCount)
      : ordering(ordering), coveredBytes(agentCount) {}

  std::optional<Rival> add(Agent agent, const Site &site, uintptr_t address,
                           MayOverwrite mayOverwrite);

  /// Goes with `Ordering::restart`.
  void clear();

private:
  /// Memory is tracked in aligned cells of the widest access, with a bit for each byte.
  static constexpr uintptr_t kCellBytes = 16;
  using ByteMask = uint16_t;
  /// An index in `records`. Zero ends a list.
  using Link = uint32_t;
  static constexpr uint16_t kLeastRoom = 16;

  struct Record {
    Link next;
    uint32_t op;
    uint32_t time;
    Agent agent;
    ByteMask bytes;
  };

  struct Cell {
    /// Newest first. One for each kind, so that a load never looks at the other loads.
    std::array<Link, kAccessKinds.size()> lists = {};
    /// How many records may be added before the lists are thinned out.
    uint32_t room = kLeastRoom;
  };

  std::optional<Rival> addToCell(uintptr_t start, AccessKind kind, Record record,
                                 MayOverwrite mayOverwrite);
  void append(Cell &cell, AccessKind kind, Record record);
  /// Drops bytes from a record, and the record once it has none. Returns the link to the next one.
  Link *dropBytes(Link *link, ByteMask bytes);
  /// Keeps each agent's last access to each byte, and returns how many records are left.
  uint32_t thinOut(Link &list);

  const Ordering &ordering;
  llvm::DenseMap<uintptr_t, Cell> cells;
  std::vector<Record> records = {Record()};
  Link freeRecords = 0;
  /// For `thinOut`, by agent. All zero between calls.
  std::vector<ByteMask> coveredBytes;
};

} // namespace tile::sim

#endif
