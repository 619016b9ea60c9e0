#include "AccessHistory.h"

#include <bit>

namespace tile::sim {

void AccessHistory::clear() {
  cells.clear();
  records.resize(1);
  freeRecords = 0;
}

std::optional<Rival> AccessHistory::add(Accessor accessor, const Site &site, uintptr_t address,
                                        uint64_t bytes, Path path, MayOverwrite mayOverwrite) {
  if (coveredBytes.size() <= accessor.end.agent)
    coveredBytes.resize(accessor.end.agent + 1);
  uintptr_t end = address + bytes;
  for (uintptr_t start = address - (address % kCellBytes); start < end; start += kCellBytes) {
    uintptr_t first = std::max(address, start) - start, past = std::min(end - start, kCellBytes);
    Record record = {0, site.op, accessor.end.time, accessor.end.agent,
                     static_cast<ByteMask>((1U << past) - (1U << first))};
    if (std::optional<Rival> rival =
            addToCell(start, site.access.kind, record, accessor.thread, path, mayOverwrite))
      return rival;
  }
  return std::nullopt;
}

std::optional<Rival> AccessHistory::addToCell(uintptr_t start, AccessKind kind, Record record,
                                              Agent thread, Path path, MayOverwrite mayOverwrite) {
  auto mayOverwriteAll = [&](unsigned bytes) {
    for (; bytes != 0; bytes &= bytes - 1)
      if (!mayOverwrite(start + std::countr_zero(bytes)))
        return false;
    return true;
  };
  Cell &cell = cells[start];
  for (auto [earlierKind, list] : llvm::zip_equal(kAccessKinds, cell.lists)) {
    if (list == 0 || !conflict(kind, earlierKind))
      continue;
    for (Link *link = &list; *link != 0;) {
      const Record &earlier = records[*link];
      ByteMask common = earlier.bytes & record.bytes;
      Moment moment = {earlier.agent, earlier.time};
      bool crossesProxies = path != Path::Any && !program.sites[earlier.op].access.isInAsyncProxy;
      bool isOrdered = ordering.precedes(moment, thread, crossesProxies ? path : Path::Any);
      if (common != 0 && !isOrdered && !(earlier.op == record.op && mayOverwriteAll(common)))
        return Rival{earlier.agent, earlier.op, start + std::countr_zero(common),
                     ordering.precedes(moment, thread)};
      // What races with an access before a store races with the store too, so the store can stand
      // for it. The other stores of its op do not, so those need the accesses of this moment.
      bool isSameMoment = earlier.agent == record.agent && earlier.time == record.time;
      bool isSuperseded =
          kind == AccessKind::Store && isOrdered && (!isSameMoment || earlier.op == record.op);
      link = dropBytes(link, isSuperseded ? common : 0);
    }
  }
  append(cell, kind, record);
  return std::nullopt;
}

void AccessHistory::append(Cell &cell, AccessKind kind, Record record) {
  Link &list = cell.lists[static_cast<size_t>(kind)];
  if (Record &last = records[list];
      list != 0 && last.agent == record.agent && last.op == record.op && last.time == record.time) {
    last.bytes |= record.bytes;
    return;
  }
  record.next = list;
  if (freeRecords == 0) {
    list = records.size();
    records.push_back(record);
  } else {
    list = std::exchange(freeRecords, records[freeRecords].next);
    records[list] = record;
  }
  if (--cell.room > 0)
    return;
  cell.room = kLeastRoom;
  for (Link &each : cell.lists)
    cell.room += thinOut(each);
}

AccessHistory::Link *AccessHistory::dropBytes(Link *link, ByteMask bytes) {
  Record &record = records[*link];
  record.bytes &= ~bytes;
  if (record.bytes != 0)
    return &record.next;
  Link dropped = std::exchange(*link, record.next);
  record.next = std::exchange(freeRecords, dropped);
  return link;
}

uint32_t AccessHistory::thinOut(Link &list) {
  for (Link *link = &list; *link != 0;) {
    ByteMask &covered = coveredBytes[records[*link].agent];
    link = dropBytes(link, std::exchange(covered, covered | records[*link].bytes));
  }
  uint32_t count = 0;
  for (Link link = list; link != 0; link = records[link].next, ++count)
    coveredBytes[records[link].agent] = 0;
  return count;
}

} // namespace tile::sim
