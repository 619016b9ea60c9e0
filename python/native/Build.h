// What `tilec.aot.Build` wraps.

#ifndef TILE_PYTHON_BUILD_H
#define TILE_PYTHON_BUILD_H

#include "Support.h"

namespace tile::python {

void bindBuild(nb::module_ &module);

} // namespace tile::python

#endif
