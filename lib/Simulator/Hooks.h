// The functions that instrumented code calls: checks, and a model of each hardware op.

#ifndef TILE_LIB_SIMULATOR_HOOKS_H
#define TILE_LIB_SIMULATOR_HOOKS_H

#include "tile/Target/HostCode.h"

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

/// The model of `llvm.NAME` is the hook `tile.sim.NAME`. It takes the site and then the intrinsic's
/// own operands, and returns the same. An i1 goes either way as an i32.
inline constexpr llvm::StringLiteral kModelPrefix = "tile.sim.";

llvm::ArrayRef<HostSymbol> getHooks();

// Parts of `getHooks`.
llvm::ArrayRef<HostSymbol> getApproximationHooks();
llvm::ArrayRef<HostSymbol> getCooperationHooks();
llvm::ArrayRef<HostSymbol> getFloat8Hooks();
llvm::ArrayRef<HostSymbol> getMemoryHooks();

float flushSubnormal(float x);

} // namespace tile::sim

#endif
