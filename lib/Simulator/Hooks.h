// The functions that instrumented code calls: checks, and a model of each hardware op.

#ifndef TILE_LIB_SIMULATOR_HOOKS_H
#define TILE_LIB_SIMULATOR_HOOKS_H

#include "tile/Target/HostCode.h"

#include <cstring>

namespace tile::sim {

// Each takes the index of its site first, as an i32.

/// (ptr address)
inline constexpr llvm::StringLiteral kCheckGlobalAccess = "tile.sim.check_global_access";
/// (ptr address, ptr object, i64 objectBytes), for a thread's own variable or a module's.
inline constexpr llvm::StringLiteral kCheckObjectAccess = "tile.sim.check_object_access";
/// (ptr address, ptr stored). The second points to the value of a plain store, or is null.
inline constexpr llvm::StringLiteral kCheckSharedAccess = "tile.sim.check_shared_access";
/// () -> ptr, the start of the block's dynamic shared memory.
inline constexpr llvm::StringLiteral kGetSharedMemory = "tile.sim.get_shared_memory";
/// (i32 isUndefined)
inline constexpr llvm::StringLiteral kCheckDivision = "tile.sim.check_division";
/// ()
inline constexpr llvm::StringLiteral kFence = "tile.sim.fence";
/// (ptr address, float value) -> float, an atomic add that flushes subnormals as the hardware does.
inline constexpr llvm::StringLiteral kAddFloatInGlobalMemory = "tile.sim.add_float";
/// (i32 hasChanged), at the top of a loop: whether it carries other values than last time.
inline constexpr llvm::StringLiteral kNoteChange = "tile.sim.note_change";
/// (i32 hasComeRound), at the top of a loop that polls memory.
inline constexpr llvm::StringLiteral kSpin = "tile.sim.spin";
/// () -> i32, the group of the warp's latest `wgmma`.
inline constexpr llvm::StringLiteral kGetProductGroup = "tile.sim.get_product_group";
/// (i32 group), before a use of a register that a `wgmma` of that group writes.
inline constexpr llvm::StringLiteral kCheckAccumulator = "tile.sim.check_accumulator";
/// (), before a `wgmma` of which a register has been written since the last `wgmma.fence`.
inline constexpr llvm::StringLiteral kFailUnfencedProduct = "tile.sim.fail_unfenced_product";

/// The model of `llvm.NAME` is the hook `tile.sim.NAME`. It takes the site and then the intrinsic's
/// own operands, and returns the same. An i1 goes either way as an i32.
inline constexpr llvm::StringLiteral kModelPrefix = "tile.sim.";

/// An operand or a result, in its low bytes.
struct Slot {
  template <typename T>
  T get() const {
    T value;
    std::memcpy(&value, &bits, sizeof(T));
    return value;
  }

  uint64_t bits;
};

// These stand for whole families of instructions. Each takes an array of slots, with the operands
// listed, and leaves its results in the first slots.

/// No array is shorter.
inline constexpr size_t kLeastSlots = 8;

/// (ptr row, i32 isTransposed, i32 count)
inline constexpr llvm::StringLiteral kLoadMatrices = "tile.sim.load_matrices";
/// (ptr row, i32 isTransposed, i32 count, i32 words...)
inline constexpr llvm::StringLiteral kStoreMatrices = "tile.sim.store_matrices";
/// (sums..., a..., b...), and the index of the `Product` comes before the array.
inline constexpr llvm::StringLiteral kMultiplyOnWarp = "tile.sim.multiply_on_warp";
/// (sums..., a..., b, i32 addsToSums), likewise.
inline constexpr llvm::StringLiteral kMultiplyOnWarpgroup = "tile.sim.multiply_on_warpgroup";
/// (ptr target, ptr source, i32 bytesToRead). Its sites are the write and the read.
inline constexpr llvm::StringLiteral kCopyAsync = "tile.sim.copy_async";
/// (ptr box, ptr map, ptr mbarrier, i1 isMulticast, i16 blocks, i32 count, i32 origin...), where
/// the last two of six coordinates are the i16 tap of patches. Its sites are for shared memory,
/// global memory and the mbarrier.
inline constexpr llvm::StringLiteral kLoadBox = "tile.sim.load_box";
/// (ptr box, ptr map, i32 rank, i32 origin...). Its sites are for shared and global memory.
inline constexpr llvm::StringLiteral kStoreBox = "tile.sim.store_box";
/// (ptr mbarrier, i32 count)
inline constexpr llvm::StringLiteral kInitMBarrier = "tile.sim.init_mbarrier";
/// (ptr mbarrier)
inline constexpr llvm::StringLiteral kInvalidateMBarrier = "tile.sim.invalidate_mbarrier";
/// (ptr mbarrier, i32 arrivals, i32 expectedBytes)
inline constexpr llvm::StringLiteral kArriveAtMBarrier = "tile.sim.arrive_at_mbarrier";
/// (ptr mbarrier, i32 parity) -> i1
inline constexpr llvm::StringLiteral kWaitAtMBarrier = "tile.sim.wait_at_mbarrier";

llvm::ArrayRef<HostSymbol> getHooks();

// Parts of `getHooks`.
llvm::ArrayRef<HostSymbol> getApproximationHooks();
llvm::ArrayRef<HostSymbol> getAsyncCopyHooks();
llvm::ArrayRef<HostSymbol> getClusterHooks();
llvm::ArrayRef<HostSymbol> getCooperationHooks();
llvm::ArrayRef<HostSymbol> getFloat8Hooks();
llvm::ArrayRef<HostSymbol> getMatrixHooks();
llvm::ArrayRef<HostSymbol> getMBarrierHooks();
llvm::ArrayRef<HostSymbol> getMemoryHooks();
llvm::ArrayRef<HostSymbol> getTensorCoreHooks();
llvm::ArrayRef<HostSymbol> getWarpgroupHooks();

float flushSubnormal(float x);

} // namespace tile::sim

#endif
