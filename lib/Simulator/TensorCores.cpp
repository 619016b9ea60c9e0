// Models of `mma.sync` and `wgmma`. PTX leaves the order and the rounding of their sums open. Here
// each instruction sums in double precision and rounds once.

#include "Hooks.h"
#include "MemoryChecks.h"
#include "Warpgroups.h"
#include "tile/Runtime/DType.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <cmath>

using llvm::ArrayRef;

namespace tile::sim {

/// All operands and sums are made of strips of so many rows of `a`, or columns of `b`.
static constexpr unsigned kStrip = 8;
static constexpr unsigned kMaxDepth = 32, kChunkBytes = 16;

/// By depth, and then by row or column.
using Strip = std::array<std::array<double, kStrip>, kMaxDepth>;

template <TileDType Type, size_t Count>
static double lookUp(uint64_t bits) {
  static const std::vector<float> table = [] {
    std::vector<float> values(Count);
    for (uint64_t each = 0; each < Count; ++each)
      values[each] = static_cast<float>(widenFloat(each, Type));
    return values;
  }();
  return static_cast<double>(table[bits % Count]);
}

/// Takes the low bits.
static double decode(Element element, uint64_t bits) {
  auto asFloat = [](uint32_t word) { return static_cast<double>(std::bit_cast<float>(word)); };
  switch (element) {
  case Element::E4M3:
    return lookUp<TILE_DTYPE_FLOAT8_E4M3FN, 1 << 8>(bits);
  case Element::E5M2:
    return lookUp<TILE_DTYPE_FLOAT8_E5M2, 1 << 8>(bits);
  case Element::S8:
    return static_cast<int8_t>(bits);
  case Element::F16:
    return lookUp<TILE_DTYPE_FLOAT16, 1 << 16>(bits);
  case Element::BF16:
    return asFloat(bits << 16);
  case Element::TF32:
    return asFloat(bits & ~uint32_t{0x1FFF});
  case Element::F32:
    return asFloat(bits);
  case Element::S32:
    return static_cast<int32_t>(bits);
  case Element::F64:
    break;
  }
  return std::bit_cast<double>(bits);
}

static uint64_t encode(Element element, double sum) {
  if (element == Element::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(sum));
  if (element == Element::S32)
    return static_cast<uint32_t>(static_cast<int64_t>(sum));
  return element == Element::F16 ? roundToFloat(sum, TILE_DTYPE_FLOAT16)
                                 : std::bit_cast<uint64_t>(sum);
}

/// Four neighbouring lanes hold a row, and each has every fourth register's worth of its depth. A
/// lane's registers of the strip are in its slots from `first` on, `step` apart.
static void gather(Strip &strip, ArrayRef<Thread> lanes, Element element, unsigned depth,
                   unsigned first, unsigned step) {
  unsigned bits = getBytes(element) * 8, each = std::max(32 / bits, 1U);
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    for (unsigned k = lane % 4 * each, slot = first; k < depth; k += 4 * each, slot += step)
      for (unsigned part = 0; part < each; ++part)
        strip[k + part][lane / 4] = decode(element, lanes[lane].slots[slot].bits >> (part * bits));
}

/// Adds the product of two strips to the lanes' sums, of which each has the pair `2 * pair`.
static void accumulate(const Product &product, const Strip &a, const Strip &b,
                       ArrayRef<Thread> lanes, size_t pair, bool addsToSums) {
  bool isPacked = product.sum == Element::F16;
  for (unsigned row = 0; row < kStrip; ++row) {
    auto getBits = [&](unsigned column) -> uint64_t & {
      return lanes[(row * 4) + (column / 2)]
          .slots[isPacked ? pair : (2 * pair) + (column % 2)]
          .bits;
    };
    std::array<double, kStrip> sums = {};
    for (unsigned column = 0; addsToSums && column < kStrip; ++column)
      sums[column] = decode(product.sum, getBits(column) >> (isPacked ? column % 2 * 16 : 0));
    for (unsigned k = 0; k < product.depth; ++k) {
      double factor = a[k][row];
      if (product.sum == Element::F64)
        for (unsigned column = 0; column < kStrip; ++column)
          sums[column] = std::fma(factor, b[k][column], sums[column]);
      else
        for (unsigned column = 0; column < kStrip; ++column)
          sums[column] += factor * b[k][column];
    }
    for (unsigned column = 0; column < kStrip; ++column) {
      uint64_t bits = encode(product.sum, sums[column]);
      getBits(column) = isPacked && column % 2 == 1 ? getBits(column) | bits << 16 : bits;
    }
  }
}

static void multiplyOnWarp(uint32_t site, uint32_t index, Slot *slots) {
  Block &block = Block::current();
  ArrayRef<Thread> lanes = block.meetWholeWarp(site, slots);
  if (lanes.empty())
    return;
  const Product &product = block.getGrid().program.products[index];
  Strip a, b;
  gather(b, lanes, product.b, product.depth, product.sumCount + product.aCount, 1);
  for (unsigned strip = 0, strips = product.rows / kStrip; strip < strips; ++strip) {
    gather(a, lanes, product.a, product.depth, product.sumCount + strip, strips);
    accumulate(product, a, b, lanes, strip, /*addsToSums=*/true);
  }
}

namespace {

/// An operand of `wgmma` in shared memory, as its descriptor has it.
class SharedMatrix {
public:
  SharedMatrix(Block &block, const Attempt &attempt, uint64_t descriptor, Element element,
               bool isAcross)
      : block(block), attempt(attempt), rank(block.getRank()), element(element), isAcross(isAcross),
        start(getField(descriptor, 0)), leading(getField(descriptor, 16)),
        stride(getField(descriptor, 32)),
        width(descriptor >> 62 == 0 ? 0 : 256 >> (descriptor >> 62)) {
    if (uint64_t baseOffset = descriptor >> 49 & 7)
      block.fail(block.getSite(attempt.site), [&] {
        return llvm::formatv("the simulator has no model of a descriptor with the base offset {0}",
                             baseOffset)
            .str();
      });
  }

  /// Reads the strip that starts at a row of `a` or a column of `b`.
  void read(Strip &strip, uint64_t first) const {
    unsigned bytes = getBytes(element), each = kChunkBytes / bytes;
    // Across, a chunk has one step of depth for the whole strip. Else it has half the depth of a
    // row.
    for (unsigned chunk = 0; chunk < 2 * kStrip; ++chunk) {
      uint64_t offset = isAcross ? locateAcross(first * bytes, chunk)
                                 : locateAlong(first + (chunk / 2), chunk % 2);
      uintptr_t address =
          block.getSharedMemory(rank).getBase() + SharedMemory::swizzle(start + offset, width);
      checkShared(block, attempt, rank, address);
      std::array<uint32_t, 4> words;
      std::memcpy(words.data(), std::bit_cast<const void *>(address), kChunkBytes);
      for (unsigned part = 0; part < each; ++part)
        (isAcross ? strip[chunk][part] : strip[(chunk % 2 * each) + part][chunk / 2]) =
            decode(element, words[part * bytes / 4] >> (part * bytes % 4 * 8));
    }
  }

private:
  static uint64_t getField(uint64_t descriptor, unsigned bit) {
    return (descriptor >> bit & 0x3FFF) * kChunkBytes;
  }

  uint64_t locateAlong(uint64_t row, uint64_t half) const {
    if (width == 0)
      return (row % 8 * kChunkBytes) + (row / 8 * stride) + (half * leading);
    return (row % 8 * width) + (row / 8 * stride) + (half * kChunkBytes);
  }

  uint64_t locateAcross(uint64_t byte, uint64_t k) const {
    if (width == 0)
      return (byte / kChunkBytes * stride) + (k % 8 * kChunkBytes) + (k / 8 * leading);
    return (byte % width) + (byte / width * leading) + (k % 8 * width) + (k / 8 * stride);
  }

  Block &block;
  const Attempt &attempt;
  unsigned rank;
  Element element;
  bool isAcross;
  /// In bytes.
  uint64_t start, leading, stride, width;
};

} // namespace

/// Each warp does its own rows, and its wait says nothing of the other warps' reads.
static void multiplyOnWarpgroup(uint32_t site, uint32_t index, Slot *slots) {
  Block &block = Block::current();
  ArrayRef<Thread> lanes = block.meetWholeWarp(site, slots);
  if (lanes.empty())
    return;
  const Product &product = block.getGrid().program.products[index];
  unsigned aSlot = product.sumCount, bSlot = aSlot + product.aCount, warp = getWarpInGroup(block);
  bool isAShared = product.aCount == 1;
  auto getDescriptors = [&](const Thread &lane) {
    return std::array{isAShared ? lane.slots[aSlot].bits : 0, lane.slots[bSlot].bits};
  };
  std::array descriptors = getDescriptors(lanes.front());
  if (llvm::any_of(lanes, [&](const Thread &lane) { return getDescriptors(lane) != descriptors; }))
    block.fail(block.getSite(site),
               [] { return "the lanes of its warp give a wgmma different descriptors"; });
  if (!runInWarpgroup(block, site, descriptors).hasFenced[warp])
    block.fail(block.getSite(site), [] { return "no wgmma.fence comes before this wgmma"; });

  Attempt attempt = {
      site, block.getSite(site).access, {block.getAgent(), getProductQueue(block).getOpenGroup()}};
  std::array<Strip, 2> a;
  for (unsigned strip = 0; strip < a.size(); ++strip)
    if (isAShared)
      SharedMatrix(block, attempt, descriptors[0], product.a, product.isAAcross)
          .read(a[strip], (warp * product.rows) + (strip * kStrip));
    else
      gather(a[strip], lanes, product.a, product.depth, aSlot + strip, a.size());
  SharedMatrix matrix(block, attempt, descriptors[1], product.b, product.isBAcross);
  bool addsToSums = slots[bSlot + 1].get<uint32_t>() != 0;
  Strip b;
  for (unsigned column = 0; column < product.columns; column += kStrip) {
    matrix.read(b, column);
    for (unsigned strip = 0; strip < a.size(); ++strip)
      accumulate(product, a[strip], b, lanes, (column / kStrip * a.size()) + strip, addsToSums);
  }
}

ArrayRef<HostSymbol> getTensorCoreHooks() {
  static const std::array hooks = {
      HostSymbol::of(kMultiplyOnWarp, &multiplyOnWarp),
      HostSymbol::of(kMultiplyOnWarpgroup, &multiplyOnWarpgroup),
  };
  return hooks;
}

} // namespace tile::sim
