#include "BlockTraffic.h"

#include <algorithm>

namespace tile::sim {

static bool extend(Range &range, const Range &next) {
  if (range.op != next.op || next.begin < range.begin || next.begin > range.end)
    return false;
  range.end = std::max(range.end, next.end);
  return true;
}

void BlockTraffic::add(uint32_t site, const Range &range) {
  size_t &last = lastOfSite[site];
  if (last < ranges.size() && extend(ranges[last], range))
    return;
  last = ranges.size();
  ranges.push_back(range);
  if (ranges.size() >= limit)
    coalesce();
}

void BlockTraffic::coalesce() {
  std::ranges::sort(ranges, {},
                    [](const Range &range) { return std::pair(range.op, range.begin); });
  size_t kept = 0;
  for (const Range &range : ranges)
    if (kept == 0 || !extend(ranges[kept - 1], range))
      ranges[kept++] = range;
  ranges.resize(kept);
  limit = kLeastLimit + (2 * kept);
}

void BlockTraffic::moveTo(std::vector<Range> &all) {
  coalesce();
  llvm::append_range(all, ranges);
  ranges.clear();
}

std::optional<std::pair<Range, Range>> findRace(std::vector<Range> ranges, const Program &program) {
  std::ranges::sort(
      ranges, {}, [](const Range &range) { return std::tie(range.begin, range.block, range.op); });
  auto getKind = [&](const Range &range) { return program.sites[range.op].access.kind; };
  // The ranges that reach past the sweep. An op's two that reach furthest stand for the rest, as
  // they are of two blocks.
  std::vector<Range> open;
  for (const Range &range : ranges) {
    std::erase_if(open, [&](const Range &other) { return other.end <= range.begin; });
    Range *shortest = nullptr;
    int ofSameOp = 0;
    for (Range &other : open) {
      if (other.op == range.op) {
        ++ofSameOp;
        shortest = shortest && shortest->end < other.end ? shortest : &other;
      } else if (other.block != range.block && conflict(getKind(other), getKind(range))) {
        return std::pair(other, range);
      }
    }
    if (ofSameOp < 2)
      open.push_back(range);
    else if (shortest->end < range.end)
      *shortest = range;
  }
  return std::nullopt;
}

} // namespace tile::sim
