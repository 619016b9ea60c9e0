// The C API of tilec, and all that libTile.so exports.
//
//   TileProgram *program;
//   TileError *error = tileProgramCreate(text, strlen(text), NULL, &program);
//   if (!error)
//     error = tileProgramLaunch(program, arguments, 3, NULL);
//   if (error) {
//     fputs(tileErrorGetText(error), stderr);
//     tileErrorDestroy(error);
//   }
//   tileProgramDestroy(program);
//
// - A function that can fail returns a `TileError *`, which is null on success.
// - Every function may be called from any thread, on the same handle too, except to destroy it.
// - A struct that opens with `structSize` may grow. Zero it and set that field to its `sizeof`;
//   zero is the default of every other field, and a null pointer stands for all defaults.
// - Enumerators keep their values, and more may be added.
// - Strings are UTF-8. Those passed in are not kept past the call; those returned live as long as
//   the handle they came from.

#ifndef TILE_C_TILE_H
#define TILE_C_TILE_H

#include "tile-c/Arguments.h"
#include "tile-c/Artifact.h"
#include "tile-c/Build.h"
#include "tile-c/Cache.h"
#include "tile-c/Device.h"
#include "tile-c/Error.h"
#include "tile-c/Output.h"
#include "tile-c/Program.h"
#include "tile-c/Support.h"

#endif
