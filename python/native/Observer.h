// The function that is told of a thread's launches. tilec/observers.py has its contract.

#ifndef TILE_PYTHON_OBSERVER_H
#define TILE_PYTHON_OBSERVER_H

#include "Support.h"

namespace tile::python {

void bindObserver(nb::module_ &module);

bool isObserved();

/// Whether the launch goes ahead. Call it only if `isObserved`.
bool askObserver(nb::handle kernel, const nb::tuple &values);

} // namespace tile::python

#endif
