// Finds races in a block: two accesses that conflict, of which neither happens before the other.

#ifndef TILE_LIB_SIMULATOR_ACCESSHISTORY_H
#define TILE_LIB_SIMULATOR_ACCESSHISTORY_H

#include "Ordering.h"
#include "Program.h"
#include "llvm/ADT/STLFunctionalExtras.h"

namespace tile::sim {

/// Who makes an access.
struct Accessor {
  /// It starts after all that this thread has done and known.
  Agent thread;
  /// What another must know for it to be over. Unless it is asynchronous, the thread's own moment.
  Moment end;
};

/// An earlier access that a new one races with.
struct Rival {
  Agent agent;
  /// As `Site::op`.
  uint32_t op;
  /// The first byte that they share.
  uintptr_t address;
  /// They are in order, but for a proxy fence.
  bool lacksFence;
};

/// The accesses that a later one could still race with, in shared and in global memory.
class AccessHistory {
public:
  /// Says whether a store may overwrite the byte at an address, which another agent has
  /// written in the same source op.
  using MayOverwrite = llvm::function_ref<bool(uintptr_t address)>;

  AccessHistory(const Program &program, const Ordering &ordering)
      : program(program), ordering(ordering) {}

  /// `path` is the way by which ordinary accesses must precede this one.
  std::optional<Rival> add(Accessor accessor, const Site &site, uintptr_t address, uint64_t bytes,
                           Path path, MayOverwrite mayOverwrite);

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

  std::optional<Rival> addToCell(uintptr_t start, AccessKind kind, Record record, Agent thread,
                                 Path path, MayOverwrite mayOverwrite);
  void append(Cell &cell, AccessKind kind, Record record);
  /// Drops bytes from a record, and the record once it has none. Returns the link to the next one.
  Link *dropBytes(Link *link, ByteMask bytes);
  /// Keeps each agent's last access to each byte, and returns how many records are left.
  uint32_t thinOut(Link &list);

  const Program &program;
  const Ordering &ordering;
  llvm::DenseMap<uintptr_t, Cell> cells;
  std::vector<Record> records = {Record()};
  Link freeRecords = 0;
  /// For `thinOut`, by agent. All zero between calls.
  std::vector<ByteMask> coveredBytes;
};

} // namespace tile::sim

#endif
