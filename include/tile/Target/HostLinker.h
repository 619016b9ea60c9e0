#ifndef TILE_TARGET_HOSTLINKER_H
#define TILE_TARGET_HOSTLINKER_H

#include "tile/Runtime/HostImage.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace tile {

/// Lays out and relocates what `emitHostObject` gave, so that the runtime need not know ELF.
llvm::Expected<HostImage> linkHostImage(llvm::StringRef object);

} // namespace tile

#endif
