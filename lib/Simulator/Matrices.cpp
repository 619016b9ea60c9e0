// Models of `ldmatrix` and `stmatrix`. The access to a row counts as that of the lane that names
// it.

#include "Hooks.h"
#include "MemoryChecks.h"

#include <bit>

namespace tile::sim {

static constexpr unsigned kSide = 8, kMaxMatrices = 4;
/// Where a lane's words are among the operands of a store, and where its row is while lanes meet.
static constexpr unsigned kFirstWord = 3;

using Row = std::array<uint16_t, kSide>;
using Rows = std::array<Row, kWarpSize>;

/// The element that is in one half of a lane's word of a matrix.
static uint16_t &findElement(Rows &rows, unsigned matrix, unsigned lane, unsigned half,
                             bool isTransposed) {
  unsigned row = lane / 4, column = (lane % 4 * 2) + half;
  return isTransposed ? rows[(matrix * kSide) + column][row] : rows[(matrix * kSide) + row][column];
}

static void loadMatrices(uint32_t site, Slot *slots) {
  Block &block = Block::current();
  auto address = slots[0].get<uintptr_t>();
  bool isTransposed = slots[1].get<uint32_t>() != 0;
  auto count = slots[2].get<uint32_t>();
  if (block.getLane() < count * kSide) {
    checkShared(block, {site, block.getSite(site).access, block.getAccessor()}, block.getRank(),
                address);
    std::memcpy(&slots[kFirstWord], std::bit_cast<const void *>(address), sizeof(Row));
  }
  llvm::ArrayRef<Thread> lanes = block.meetWholeWarp(site, slots);
  if (lanes.empty())
    return;
  Rows rows;
  for (unsigned lane = 0; lane < count * kSide; ++lane)
    std::memcpy(&rows[lane], &lanes[lane].slots[kFirstWord], sizeof(Row));
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    for (unsigned matrix = 0; matrix < count; ++matrix)
      lanes[lane].slots[matrix].bits = findElement(rows, matrix, lane, 0, isTransposed) |
                                       uint64_t{findElement(rows, matrix, lane, 1, isTransposed)}
                                           << 16;
}

static void storeMatrices(uint32_t site, Slot *slots) {
  static_assert(kFirstWord + kMaxMatrices <= kLeastSlots);
  Block &block = Block::current();
  auto address = slots[0].get<uintptr_t>();
  bool isTransposed = slots[1].get<uint32_t>() != 0;
  auto count = slots[2].get<uint32_t>();
  if (llvm::ArrayRef<Thread> lanes = block.meetWholeWarp(site, slots); !lanes.empty()) {
    Rows rows;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      for (unsigned matrix = 0; matrix < count; ++matrix)
        for (unsigned half : {0, 1})
          findElement(rows, matrix, lane, half, isTransposed) =
              lanes[lane].slots[kFirstWord + matrix].bits >> (16 * half);
    for (unsigned lane = 0; lane < count * kSide; ++lane)
      std::memcpy(&lanes[lane].slots[kFirstWord], &rows[lane], sizeof(Row));
  }
  if (block.getLane() >= count * kSide)
    return;
  const auto *row = reinterpret_cast<const std::byte *>(&slots[kFirstWord]);
  checkShared(block, {site, block.getSite(site).access, block.getAccessor()}, block.getRank(),
              address, row);
  std::memcpy(std::bit_cast<void *>(address), row, sizeof(Row));
}

llvm::ArrayRef<HostSymbol> getMatrixHooks() {
  static const std::array hooks = {
      HostSymbol::of(kLoadMatrices, &loadMatrices),
      HostSymbol::of(kStoreMatrices, &storeMatrices),
  };
  return hooks;
}

} // namespace tile::sim
