// Models of `cp.async` and of TMA. The bytes move at once, and the checks make sure that no thread
// can tell: a copy holds both its ends until a wait has seen it finish.

#include "Hooks.h"
#include "MBarriers.h"
#include "MemoryChecks.h"
#include "tile/Runtime/TensorMap.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <atomic>
#include <bit>

using llvm::formatv;

namespace tile::sim {

static constexpr uint64_t kChunkBytes = 16;

static std::byte *toPointer(uintptr_t address) { return std::bit_cast<std::byte *>(address); }

static Queue &getQueue(Block &block, QueueKind kind) {
  return block.getAsyncState().getQueue(kind, block.getAgent());
}

static Accessor enqueue(Block &block, QueueKind kind) {
  return {block.getAgent(), getQueue(block, kind).getOpenGroup()};
}

template <QueueKind... Kinds>
static void commitGroup(uint32_t /*site*/) {
  (++getQueue(Block::current(), Kinds).committed, ...);
}

template <QueueKind... Kinds>
static void waitForGroups(uint32_t /*site*/, uint32_t pending) {
  Block &block = Block::current();
  (block.getOrdering().learn(block.getAgent(), 1, getQueue(block, Kinds).wait(pending)), ...);
}

static void waitForAllCopies(uint32_t site) {
  commitGroup<QueueKind::Copies>(site);
  waitForGroups<QueueKind::Copies>(site, 0);
}

static void copyAsync(uint32_t site, const Slot *slots) {
  Block &block = Block::current();
  auto target = slots[0].get<uintptr_t>(), source = slots[1].get<uintptr_t>();
  const Access &write = block.getSite(site).access;
  Access read = block.getSite(site + 1).access;
  read.bytes = slots[2].get<uint32_t>();
  if (read.bytes > write.bytes)
    block.fail(block.getSite(site), [&] {
      return formatv("a {0}-byte {1} that reads {2} bytes", write.bytes, write.name, read.bytes)
          .str();
    });
  Accessor accessor = enqueue(block, QueueKind::Copies);
  std::array<std::byte, kChunkBytes> bytes = {};
  if (read.bytes > 0) {
    checkGlobal(block, {site + 1, read, accessor}, source);
    std::memcpy(bytes.data(), toPointer(source), read.bytes);
  }
  checkShared(block, {site, write, accessor}, block.getRank(), target, bytes.data());
  std::memcpy(toPointer(target), bytes.data(), write.bytes);
}

template <typename T>
static void addChunk(void *sums, const void *addends) {
  for (size_t index = 0; index < kChunkBytes / sizeof(T); ++index)
    std::atomic_ref(static_cast<T *>(sums)[index])
        .fetch_add(static_cast<const T *>(addends)[index], std::memory_order_relaxed);
}

namespace {

/// A copy of a box between an array and shared memory.
class BoxCopy {
public:
  /// `place` is the number of coordinates, and then the origin and any tap.
  BoxCopy(Block &block, uint32_t site, const TensorMap &map, const Slot *place);

  uint64_t getBytes() const { return inShared.bytes; }

  /// Moves it, to or from `box` in the shared memory of the block `rank`.
  void run(unsigned rank, uintptr_t box, Accessor sharedAccessor, Accessor globalAccessor);

private:
  /// Empty if the hardware takes it.
  std::string findFlaw(unsigned axes) const;
  std::string findFlawOfPatches() const;
  using Coordinates = std::array<int64_t, TensorMap::kMaxRank>;
  Coordinates locateRow(uint64_t row) const;
  Coordinates locatePixel(uint64_t row) const;
  /// Where a row would start if it started at column 0. Nothing if it is outside the array.
  std::optional<uintptr_t> findRow(uint64_t row) const;

  Block &block;
  uint32_t site;
  const TensorMap &map;
  Coordinates origin = {};
  bool hasTap = false;
  std::array<int64_t, 2> tap = {};
  uint64_t rowBytes;
  Access inShared, inGlobal;
};

} // namespace

BoxCopy::BoxCopy(Block &block, uint32_t site, const TensorMap &map, const Slot *place)
    : block(block), site(site), map(map), rowBytes(uint64_t{map.box[0]} * map.elementBytes),
      inShared(block.getSite(site).access), inGlobal(block.getSite(site + 1).access) {
  auto axes = place[0].get<uint32_t>();
  if (axes > TensorMap::kMaxRank) {
    hasTap = true;
    axes -= tap.size();
    tap = {place[1 + axes].get<uint16_t>(), place[2 + axes].get<uint16_t>()};
  }
  inShared.bytes = map.elementBytes;
  for (unsigned axis = 0; axis < axes; ++axis) {
    origin[axis] = place[1 + axis].get<int32_t>();
    inShared.bytes *= map.box[axis];
  }
  if (!findFlaw(axes).empty())
    block.fail(block.getSite(site),
               [&] { return formatv("a {0} {1}", inShared.name, findFlaw(axes)).str(); });
  inGlobal.params = block.getGrid().memory.findParams(map.base);
}

std::string BoxCopy::findFlaw(unsigned axes) const {
  if (map.rank == 0)
    return "through a tensor map that the launch could not make";
  if (map.rank != axes)
    return formatv("with {0} coordinates through a tensor map of {1} axes", axes, map.rank);
  if (rowBytes % kChunkBytes != 0 || (map.swizzleBytes != 0 && rowBytes != map.swizzleBytes))
    return formatv("of rows of {0} bytes under a swizzle of {1}", rowBytes, map.swizzleBytes);
  if (int64_t start = origin[0] * map.elementBytes; start % TensorMap::kAlignment != 0)
    return formatv("that starts at byte {0} of a row, which is no multiple of {1}", start,
                   TensorMap::kAlignment);
  if (isAtomic(inGlobal.kind) && map.elementBytes != sizeof(uint32_t))
    return formatv("of elements of {0} bytes, which has no model", map.elementBytes);
  if (isWrite(inGlobal.kind) && *llvm::min_element(origin) < 0)
    return formatv("that starts at the negative coordinate {0}", *llvm::min_element(origin));
  if (hasTap != map.hasPatches())
    return hasTap ? "of patches through a plain tensor map" : "of a box through a map of patches";
  return hasTap ? findFlawOfPatches() : "";
}

std::string BoxCopy::findFlawOfPatches() const {
  for (auto [axis, walk] : llvm::enumerate(map.walks)) {
    int64_t start = origin[1 + axis], last = map.extents[1 + axis] - 1 + walk.upper;
    if (start < walk.lower || start > last)
      return formatv("that starts at the pixel {0}, outside its frame of {1} to {2}", start,
                     int{walk.lower}, last);
    if (tap[axis] > PixelWalk::kMaxTap)
      return formatv("with a tap of {0}, which is over {1}", tap[axis], PixelWalk::kMaxTap);
  }
  return "";
}

BoxCopy::Coordinates BoxCopy::locateRow(uint64_t row) const {
  Coordinates place = origin;
  for (unsigned axis = 1; axis < map.rank; row /= map.box[axis++])
    place[axis] += static_cast<int64_t>(row % map.box[axis]);
  return place;
}

BoxCopy::Coordinates BoxCopy::locatePixel(uint64_t row) const {
  Coordinates place = origin;
  auto moves = static_cast<int64_t>(row);
  for (auto [axis, walk] : llvm::enumerate(map.walks)) {
    int64_t &index = place[1 + axis];
    auto countFrom = [&, walk = walk, extent = map.extents[1 + axis]](int64_t start) {
      return llvm::divideCeilSigned(extent + walk.upper - start, int64_t{walk.step});
    };
    // What does not fit before the frame's edge starts again at the other, and is carried.
    if (int64_t past = moves - countFrom(index); past >= 0) {
      index = walk.lower + (past % countFrom(walk.lower) * walk.step);
      moves = 1 + (past / countFrom(walk.lower));
    } else {
      index += std::exchange(moves, 0) * walk.step;
    }
    index += tap[axis];
  }
  place[3] += moves;
  return place;
}

std::optional<uintptr_t> BoxCopy::findRow(uint64_t row) const {
  Coordinates place = hasTap ? locatePixel(row) : locateRow(row);
  uintptr_t address = map.base;
  for (unsigned axis = 1; axis < map.rank; ++axis) {
    int64_t index = place[axis];
    if (index < 0 || index >= map.extents[axis])
      return std::nullopt;
    address += index * map.strides[axis];
  }
  return address;
}

void BoxCopy::run(unsigned rank, uintptr_t box, Accessor sharedAccessor, Accessor globalAccessor) {
  bool isLoad = isWrite(inShared.kind);
  Attempt attempt = {site, inShared, sharedAccessor};
  checkShared(block, attempt, rank, box);
  requireOutlasting(block, attempt, rank);
  if (isLoad)
    std::memset(toPointer(box), 0, inShared.bytes);
  // In bytes, from column 0.
  int64_t start = origin[0] * map.elementBytes, first = std::max<int64_t>(start, 0);
  int64_t end = std::min(start + static_cast<int64_t>(rowBytes), map.extents[0] * map.elementBytes);
  // An H100 cuts a store off only after the chunk that the row ends in.
  if (!isLoad)
    end = llvm::divideCeilSigned(end, TensorMap::kAlignment) * TensorMap::kAlignment;
  if (first >= end)
    return;
  inGlobal.bytes = end - first;
  for (uint64_t row = 0; row < inShared.bytes / rowBytes; ++row) {
    std::optional<uintptr_t> inArray = findRow(row);
    if (!inArray)
      continue;
    checkGlobal(block, {site + 1, inGlobal, globalAccessor}, *inArray + first);
    for (int64_t byte = first; byte < end; byte += kChunkBytes) {
      std::byte *near = toPointer(
          SharedMemory::swizzle(box + (row * rowBytes) + (byte - start), map.swizzleBytes));
      std::byte *far = toPointer(*inArray + byte);
      if (isAtomic(inGlobal.kind))
        map.isFloat32 ? addChunk<float>(far, near) : addChunk<uint32_t>(far, near);
      else
        std::memcpy(isLoad ? near : far, isLoad ? far : near,
                    std::min<size_t>(kChunkBytes, end - byte));
    }
  }
}

static void loadBox(uint32_t site, const Slot *slots) {
  Block &block = Block::current();
  auto box = slots[0].get<uintptr_t>(), barrier = slots[2].get<uintptr_t>();
  BoxCopy copy(block, site, *slots[1].get<const TensorMap *>(), &slots[5]);
  unsigned named = block.findRank(box);
  uint32_t ranks = slots[3].get<bool>() ? slots[4].get<uint16_t>() : 1U << named;
  if (int64_t size = block.getGrid().kernel.clusterSize; ranks == 0 || ranks >> size != 0)
    block.fail(block.getSite(site), [&] {
      return formatv("a multicast to the blocks {0:x} in a cluster of {1}", ranks, size).str();
    });
  for (; ranks != 0; ranks &= ranks - 1) {
    unsigned rank = std::countr_zero(ranks);
    uintptr_t shift =
        block.getSharedMemory(rank).getBase() - block.getSharedMemory(named).getBase();
    Accessor accessor = {block.getAgent(),
                         beginTransaction(block, site + 2, rank, barrier + shift)};
    copy.run(rank, box + shift, accessor, accessor);
    completeTransaction(block, barrier + shift, copy.getBytes());
  }
}

static void storeBox(uint32_t site, const Slot *slots) {
  Block &block = Block::current();
  BoxCopy(block, site, *slots[1].get<const TensorMap *>(), &slots[2])
      .run(block.getRank(), slots[0].get<uintptr_t>(), enqueue(block, QueueKind::BoxReads),
           enqueue(block, QueueKind::BoxWrites));
}

llvm::ArrayRef<HostSymbol> getAsyncCopyHooks() {
  using enum QueueKind;
  static const std::array hooks = {
      HostSymbol::of(kCopyAsync, &copyAsync),
      HostSymbol::of(kLoadBox, &loadBox),
      HostSymbol::of(kStoreBox, &storeBox),
      HostSymbol::of("tile.sim.nvvm.cp.async.commit.group", &commitGroup<Copies>),
      HostSymbol::of("tile.sim.nvvm.cp.async.wait.group", &waitForGroups<Copies>),
      HostSymbol::of("tile.sim.nvvm.cp.async.wait.all", &waitForAllCopies),
      HostSymbol::of("tile.sim.nvvm.cp.async.bulk.commit.group", &commitGroup<BoxReads, BoxWrites>),
      HostSymbol::of("tile.sim.nvvm.cp.async.bulk.wait.group", &waitForGroups<BoxReads, BoxWrites>),
      HostSymbol::of("tile.sim.nvvm.cp.async.bulk.wait.group.read", &waitForGroups<BoxReads>),
  };
  return hooks;
}

} // namespace tile::sim
