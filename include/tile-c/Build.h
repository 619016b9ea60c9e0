// Compiling programs ahead of time, for Artifact.h to run. docs/deployment.md is the guide.

#ifndef TILE_C_BUILD_H
#define TILE_C_BUILD_H

#include "tile-c/Program.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The functions of one artifact. It never starts the driver.
typedef struct TileBuild TileBuild;

/// `name` starts each name in the header. A target is a GPU architecture, such as "sm_80", or a
/// level of the CPU, from "x86-64" and "x86-64-v2" to "x86-64-v4". With none, it takes the usual
/// ones. On failure, `*build` is null.
TILE_API TileError *tileBuildCreate(const char *name, const char *const *targets,
                                    size_t targetCount, TileBuild **build);
TILE_API void tileBuildDestroy(TileBuild *build);

typedef struct TileExportOptions {
  size_t structSize;
  /// The function's name; by default, the entry's. Programs that are added under one name must take
  /// the same dtypes and ranks, and a launch prefers the one whose example is nearest.
  const char *name;
  /// An example of a launch, on any device, whose memory is not touched. Its variant is compiled,
  /// beside the one that assumes nothing. Null stands for one that makes every fact true.
  const TileArgument *arguments;
  size_t argumentCount;
  /// `%` and `require` lines of a launch plan, which each launch evaluates first.
  const char *prologue;
  /// The function lacks this many of the program's last arguments, which must be 64-bit integers.
  /// They are the prologue's last values.
  size_t computedCount;
} TileExportOptions;

/// Compiles the program for every target. After a failure, the build is as it was.
TILE_API TileError *tileBuildAdd(TileBuild *build, const TileProgram *program,
                                 const TileExportOptions *options);

typedef enum TileBuildFormat {
  /// The artifact alone, for `tileArtifactLoad`.
  TILE_BUILD_ARTIFACT = 1,
  TILE_BUILD_OBJECT = 2,
  /// Needs `ld` or `ld.lld` on PATH.
  TILE_BUILD_SHARED_LIBRARY = 3,
  /// For C and C++. It goes with the object or the shared library.
  TILE_BUILD_HEADER = 4,
} TileBuildFormat;

/// On failure, `*output` is null.
TILE_API TileError *tileBuildEmit(const TileBuild *build, TileBuildFormat format,
                                  TileBuffer **output);

#ifdef __cplusplus
}
#endif

#endif
