// Calling the C API from Python: without the GIL, and with its errors as exceptions.

#ifndef TILE_PYTHON_CALLS_H
#define TILE_PYTHON_CALLS_H

#include "Arguments.h"
#include "Support.h"
#include "tile-c/Error.h"

#include <memory>

namespace tile::python {

template <auto destroy>
struct Destroy {
  void operator()(auto *handle) const { destroy(handle); }
};

/// `nb::gil_scoped_release`, but safe on a daemon thread.
class ReleasedGIL {
public:
  ReleasedGIL() = default;
  ReleasedGIL(const ReleasedGIL &) = delete;
  ReleasedGIL &operator=(const ReleasedGIL &) = delete;
  ~ReleasedGIL() {
    sleepIfPythonExits([&] { PyEval_RestoreThread(state); });
  }

private:
  PyThreadState *state = PyEval_SaveThread();
};

/// Messages quote the user's source, which need not be UTF-8.
nb::object decode(const char *text);

/// `tilec.errors.from_c_api`. Each `makeError` below is called as that is.
inline nb::object getErrorMaker() {
  return nb::module_::import_("tilec.errors").attr("from_c_api");
}

[[noreturn]] void raiseError(nb::handle makeError, const TileError *error);
/// `name` is the argument's, or null.
[[noreturn]] void raiseError(nb::handle makeError, const BadArgument &bad, const char *name);

/// Any call may compile or wait for the CPU's threads, so none holds the GIL.
void callWithoutGIL(nb::handle makeError, const auto &call) {
  std::unique_ptr<TileError, Destroy<tileErrorDestroy>> error;
  {
    ReleasedGIL released;
    error.reset(call());
  }
  if (error)
    raiseError(makeError, error.get());
}

} // namespace tile::python

#endif
