// The command-line tools. They live in the library, so that an install holds LLVM once.
// Each returns its exit status or ends the process, and is called at most once in a process.

#ifndef TILE_C_TOOLS_H
#define TILE_C_TOOLS_H

#include "tile-c/Support.h"

#ifdef __cplusplus
extern "C" {
#endif

TILE_API int tileOptMain(int argc, char **argv);
TILE_API int tileTranslateMain(int argc, char **argv);
TILE_API int tileRunMain(int argc, char **argv);
TILE_API int tileLspServerMain(int argc, char **argv);

#ifdef __cplusplus
}
#endif

#endif
