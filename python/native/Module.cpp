// `tilec._native`. It reaches the compiler through the C API alone; tilec/_native.pyi has its
// types.

#include "Arguments.h"
#include "Build.h"
#include "Dispatcher.h"
#include "Machine.h"
#include "Observer.h"
#include "Output.h"
#include "Program.h"
#include "tile-c/Support.h"

#include <cstdlib>

namespace nb = nanobind;
using namespace tile::python;

static nb::tuple toTuple(const int64_t *values, int32_t count) {
  nb::list list;
  for (int32_t i = 0; i < count; ++i)
    list.append(values[i]);
  return nb::tuple(list);
}

static nb::object describe(nb::handle value) {
  if (!Arguments::mayBeArray(value))
    return nb::none();
  try {
    Arguments arguments(nb::make_tuple(value), Arguments::Use::Inspect);
    if (arguments.get()[0].kind != TILE_ARGUMENT_ARRAY)
      return nb::none();
    const TileArray &array = arguments.get()[0].array;
    return nb::make_tuple(toTuple(array.sizes, array.rank), toTuple(array.strides, array.rank),
                          tileDTypeGetName(array.dtype), array.device);
  } catch (const BadArgument &bad) {
    nb::object type = nb::module_::import_("tilec.errors").attr("ArgumentError");
    PyErr_Format(type.ptr(), "an argument %s", bad.reason.c_str());
    throw nb::python_error();
  }
}

static void addArrays(nb::handle value, Arguments &arrays, std::string &text) {
  if (PyTuple_Check(value.ptr()))
    forEach(nb::borrow<nb::tuple>(value), [&](nb::handle item) { addArrays(item, arrays, text); });
  else
    text += !value.is_none() && Arguments::mayBeArray(value) && arrays.add(value) ? 'a' : '-';
}

/// What a tuned kernel's choice depends on beside its named keys. It is asked at each launch.
static nb::object fingerprint(const nb::tuple &positional, const nb::dict &keywords) {
  Arguments arrays(Arguments::Use::Inspect);
  std::string text;
  try {
    addArrays(positional, arrays, text);
    for (auto [name, value] : keywords)
      addArrays(value, arrays, text);
    arrays.finish();
  } catch (const BadArgument &) {
    return nb::none();
  }
  for (const TileArgument &argument : arrays.get())
    if (argument.kind == TILE_ARGUMENT_ARRAY)
      text.append(
          {static_cast<char>(argument.array.dtype), static_cast<char>(argument.array.device)});
  for (const char *variable : {"TILEC_TARGET", "TILEC_SCHEDULE"}) {
    const char *setting = std::getenv(variable);
    text.append(",").append(setting ? setting : "");
  }
  return nb::bytes(text.data(), text.size());
}

NB_MODULE(_native, module) {
  // Kernels live in caches that last until the process ends.
  nb::set_leak_warnings(false);
  module.attr("__version__") = tileGetVersion();
  module.def("describe", describe, nb::arg("value").none());
  module.def("fingerprint", fingerprint);
  printToPython();
  bindMachine(module);
  bindObserver(module);
  bindProgram(module);
  bindDispatcher(module);
  bindBuild(module);
}
