#include "BlockTraffic.h"

#include <algorithm>

namespace tile::sim {

/// Past so many, they are taken to be released, so that a long spin does not exhaust memory.
static constexpr size_t kMaxUnsettled = 1 << 18;

static bool extend(Range &range, const Range &next) {
  if (range.getClass() != next.getClass() || next.begin < range.begin || next.begin > range.end)
    return false;
  range.end = std::max(range.end, next.end);
  return true;
}

void BlockTraffic::add(Accessor accessor, uint32_t site, Range range) {
  if (!program.ordersBlocks)
    return append(site, range);
  range.followsAcquire = ordering.followsAcquire(accessor.thread);
  if (unsettled.size() < kMaxUnsettled)
    return unsettled.push_back({range, site, accessor.end});
  range.precedesRelease = true;
  append(site, range);
}

void BlockTraffic::append(uint32_t site, const Range &range) {
  size_t &last = lastOfSite[site];
  if (last < ranges.size() && extend(ranges[last], range))
    return;
  last = ranges.size();
  ranges.push_back(range);
  if (ranges.size() >= limit)
    coalesce();
}

void BlockTraffic::settle() {
  if (program.ordersBlocks && ordering.hasReleased())
    for (Range &range : ranges)
      range.precedesRelease = true;
  for (auto &[range, site, moment] : unsettled) {
    range.precedesRelease = ordering.precedesRelease(moment);
    append(site, range);
  }
  unsettled.clear();
}

void BlockTraffic::coalesce() {
  std::ranges::sort(ranges, {},
                    [](const Range &range) { return std::pair(range.getClass(), range.begin); });
  size_t kept = 0;
  for (const Range &range : ranges)
    if (kept == 0 || !extend(ranges[kept - 1], range))
      ranges[kept++] = range;
  ranges.resize(kept);
  limit = kLeastLimit + (2 * kept);
}

void BlockTraffic::moveTo(std::vector<Range> &all) {
  settle();
  coalesce();
  llvm::append_range(all, ranges);
  ranges.clear();
}

static bool race(const Range &a, const Range &b, const Program &program) {
  bool mayBeOrdered =
      (a.precedesRelease && b.followsAcquire) || (b.precedesRelease && a.followsAcquire);
  return a.block != b.block && a.op != b.op && !mayBeOrdered &&
         conflict(program.sites[a.op].access.kind, program.sites[b.op].access.kind);
}

std::optional<std::pair<Range, Range>> findRace(std::vector<Range> ranges, const Program &program) {
  std::ranges::sort(ranges, {}, [](const Range &range) {
    return std::tuple(range.begin, range.block, range.getClass());
  });
  // The ranges that reach past the sweep. The two of a class that reach furthest stand for the
  // rest, as they are of two blocks.
  std::vector<Range> open;
  for (const Range &range : ranges) {
    std::erase_if(open, [&](const Range &other) { return other.end <= range.begin; });
    Range *shortest = nullptr;
    int alike = 0;
    for (Range &other : open) {
      if (race(other, range, program))
        return std::pair(other, range);
      if (other.getClass() == range.getClass()) {
        ++alike;
        shortest = shortest && shortest->end < other.end ? shortest : &other;
      }
    }
    if (alike < 2)
      open.push_back(range);
    else if (shortest->end < range.end)
      *shortest = range;
  }
  return std::nullopt;
}

} // namespace tile::sim
