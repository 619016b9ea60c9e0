// tilec's own math functions, one implementation for every target. The sources are in
// lib/Target/Math, and docs/numerics.md states their accuracy.

#ifndef TILE_TARGET_MATHLIBRARY_H
#define TILE_TARGET_MATHLIBRARY_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace tile {

/// The library's functions are named by this prefix, the function and the type, as in
/// `tile.math.exp.f32`. A declaration may add dots at the end, to keep clear of a kernel that
/// has the same name until it is given its symbol.
inline constexpr llvm::StringLiteral kMathSymbolPrefix = "tile.math.";

/// Adds the product of two dense matrices of f32 to a third. Only the host has it.
inline constexpr llvm::StringLiteral kProductSymbol = "tile.math.product";

/// Defines, with internal linkage, each library function that `module` declares. Does nothing when
/// it declares none. Call it once the module has the triple and data layout of `machine`, and
/// before optimizing.
///
/// The functions need nothing from libm or libdevice. On a host with no FMA or rounding
/// instructions, the module's own `llvm.fma`, `llvm.floor` and the like become library calls too.
llvm::Error linkMathLibrary(llvm::Module &module, const llvm::TargetMachine &machine);

} // namespace tile

#endif
