// What instrumenting a module finds out, for the launches to use.

#ifndef TILE_LIB_SIMULATOR_PROGRAM_H
#define TILE_LIB_SIMULATOR_PROGRAM_H

#include "Product.h"
#include "tile/Simulator/SharedBuffer.h"
#include "tile/Target/SourceError.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"

#include <array>
#include <vector>

namespace tile::sim {

/// Fills memory that is not yet written. Any float made of it is a NaN.
inline constexpr uint8_t kPoisonByte = 0xFF;

/// A volatile access counts as a relaxed atomic one, as it does in PTX.
enum class AccessKind : uint8_t { Load, Store, AtomicLoad, AtomicWrite };

inline constexpr std::array kAccessKinds = {AccessKind::Load, AccessKind::Store,
                                            AccessKind::AtomicLoad, AccessKind::AtomicWrite};

inline bool isWrite(AccessKind kind) {
  return kind == AccessKind::Store || kind == AccessKind::AtomicWrite;
}

inline bool isAtomic(AccessKind kind) { return kind >= AccessKind::AtomicLoad; }

/// Whether two accesses to one byte need an order.
inline bool conflict(AccessKind a, AccessKind b) {
  return (isWrite(a) || isWrite(b)) && !(isAtomic(a) && isAtomic(b));
}

struct Access {
  AccessKind kind = AccessKind::Load;
  /// What reports call it, such as "load" or "atomic update".
  llvm::StringRef name;
  uint64_t bytes = 0;
  uint64_t alignment = 1;
  /// What memory held has a bearing on what happens.
  bool reads = false;
  /// A fence has these two alone.
  bool acquires = false;
  bool releases = false;
  /// The kernel parameters that the address may derive from. Empty if it may come from elsewhere.
  llvm::SmallVector<unsigned, 2> params;
  /// An index in `Program::buffers`, where the compiler has said which buffer it is meant for.
  std::optional<uint16_t> buffer;
  /// It is made by TMA or `wgmma`.
  bool isInAsyncProxy = false;
};

/// An instruction that has been checked or swapped for a model. Generated code names it by index.
/// One that makes several kinds of access has a site for each, in a row.
struct Site {
  SourceLocation location;
  Access access;
  /// The first site with this location and kind of access. Unrolling makes many of one source op.
  uint32_t op = 0;
};

struct Kernel {
  /// Runs one thread.
  void (*entry)(void **params) = nullptr;
  /// Its launch bound.
  int64_t maxThreads = 0;
  /// The blocks of a cluster, which are neighbours along the first axis.
  int64_t clusterSize = 1;
  /// What each thread starts with, or 0 if that is up to the assembler.
  uint32_t registers = 0;
  /// The parameters that are tensor maps through which it stores.
  llvm::SmallSetVector<unsigned, 4> writtenMaps;
  /// All that the compiler has placed, for the instructions that cannot name their own.
  std::vector<SharedBuffer> buffers;
};

struct Program {
  std::vector<Site> sites;
  std::vector<SharedBuffer> buffers;
  std::vector<Product> products;
  llvm::StringMap<Kernel> kernels;
  /// Enough for any thread of any kernel, and for the hooks that it calls.
  size_t stackBytes = 0;
  /// The sites at which a thread may give way to others.
  size_t waitSites = 0;

  /// The parameters that some address of a write derives from. None if there is no telling.
  std::optional<llvm::SmallSetVector<unsigned, 4>> writtenParams{std::in_place};

  /// Then the caller runs all blocks itself, so that lines come at once and in order.
  bool prints = false;
  /// It uses what an atomic has read. Then too the caller runs all blocks, so runs are repeatable.
  bool observes = false;
  /// It does so in a loop, which may be waiting for another thread.
  bool spins = false;
  /// It observes and acquires, so atomics may order its threads.
  bool ordersThreads = false;
  /// They may even order its blocks.
  bool ordersBlocks = false;
  /// Some of its work may outlast a barrier.
  bool isAsynchronous = false;
};

} // namespace tile::sim

#endif
