// The base class of `tilec.Kernel`.

#ifndef TILE_PYTHON_PROGRAM_H
#define TILE_PYTHON_PROGRAM_H

#include "Support.h"
#include "tile-c/Program.h"

#include <span>

namespace tile::python {

void bindProgram(nb::module_ &module);

bool isProgram(nb::handle value);

/// That of a value for which `isProgram` holds.
const TileProgram *getHandle(nb::handle program);

/// Launches a value for which `isProgram` holds, on arguments that have been read.
void launchProgram(nb::handle program, std::span<const TileArgument> arguments, void *stream);

} // namespace tile::python

#endif
