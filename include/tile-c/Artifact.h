// Running what was built ahead of time. docs/deployment.md is the guide.
//
// libTileDeploy.so is enough for this header and for Arguments.h, Error.h, Output.h and Support.h,
// and the `tileCuda` functions of Device.h. It holds no compiler. libTile.so has the same
// functions, so a program links one or the other.
// The conventions are those of Tile.h.

#ifndef TILE_C_ARTIFACT_H
#define TILE_C_ARTIFACT_H

#include "tile-c/Arguments.h"
#include "tile-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TileArtifact TileArtifact;
/// Its artifact owns it.
typedef struct TileFunction TileFunction;

/// Takes the bytes of an artifact, or of an object file or shared library that holds one, and
/// copies them. It never starts the driver. On failure, `*artifact` is null.
TILE_API TileError *tileArtifactLoad(const void *bytes, size_t size, TileArtifact **artifact);
/// The same, for a file.
TILE_API TileError *tileArtifactOpen(const char *path, TileArtifact **artifact);
/// Launches that are queued on a GPU, and graphs that captured one, stay valid.
TILE_API void tileArtifactDestroy(TileArtifact *artifact);

/// Loads all code for a device now, and fails if a function has none. Otherwise each variant is
/// loaded at its first launch there.
TILE_API TileError *tileArtifactPrepare(const TileArtifact *artifact, int32_t device);

/// Null past the last.
TILE_API const TileFunction *tileArtifactGetFunction(const TileArtifact *artifact, size_t index);
TILE_API TileError *tileArtifactFindFunction(const TileArtifact *artifact, const char *name,
                                             const TileFunction **function);

TILE_API const char *tileFunctionGetName(const TileFunction *function);
/// Empty for an argument that has none, and null past the last.
TILE_API const char *tileFunctionGetArgumentName(const TileFunction *function, size_t index);

/// As `tileProgramLaunch`, but it compiles nothing. It runs where the arrays are, and a function
/// that takes none runs on `device`. `stream` is a `CUstream`, which the host ignores.
TILE_API TileError *tileFunctionLaunch(const TileFunction *function, const TileArgument *arguments,
                                       size_t argumentCount, int32_t device, void *stream);

// The rest serves generated headers.

/// An artifact that is linked into the program. Object files hold this, so its layout is fixed.
typedef struct TileLinkedArtifact {
  const void *bytes;
  uint64_t size;
  /// Null at first, and then the runtime's.
  TileArtifact *loaded;
} TileLinkedArtifact;

/// Loads it at the first call. It stays until the process ends.
TILE_API TileError *tileLinkedArtifactGet(TileLinkedArtifact *linked,
                                          const TileArtifact **artifact);

/// Launches the function of that name. `*found` starts as null, and spares later calls the search.
TILE_API TileError *tileLinkedArtifactLaunch(TileLinkedArtifact *linked, const char *name,
                                             const TileFunction **found,
                                             const TileArgument *arguments, size_t argumentCount,
                                             int32_t device, void *stream);

static inline void tileSetArray(TileArgument *argument, const void *data, TileDType dtype,
                                int32_t rank, const int64_t *sizes, const int64_t *strides,
                                int32_t device, uint32_t flags) {
  TileArray array = {(void *)(uintptr_t)data, sizes, strides, rank, dtype, device, flags};
  argument->kind = TILE_ARGUMENT_ARRAY;
  argument->array = array;
}

static inline void tileSetInt(TileArgument *argument, int64_t value) {
  argument->kind = TILE_ARGUMENT_INT;
  argument->intValue = value;
}

static inline void tileSetUInt(TileArgument *argument, uint64_t value) {
  argument->kind = TILE_ARGUMENT_UINT;
  argument->uintValue = value;
}

static inline void tileSetFloat(TileArgument *argument, double value) {
  argument->kind = TILE_ARGUMENT_FLOAT;
  argument->floatValue = value;
}

#ifdef __cplusplus
}
#endif

#endif
