// NumPy's .npy format. NumPy has no bfloat16, so that is two raw bytes (`V2`), as ml_dtypes saves
// it.

#ifndef TILE_LIB_TOOLS_NPY_H
#define TILE_LIB_TOOLS_NPY_H

#include "HostArray.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

/// Takes versions 1 to 3, in either order of axes and of bytes.
Result<HostArray> parseNpy(llvm::StringRef bytes);
Result<HostArray> readNpy(llvm::StringRef path);

Status writeNpy(llvm::StringRef path, const HostArray &array);

} // namespace tile

#endif
