#include "Calls.h"

#include <cstring>

namespace tile::python {
namespace {

const char *getSeverityName(TileSeverity severity) {
  switch (severity) {
  case TILE_SEVERITY_WARNING:
    return "warning";
  case TILE_SEVERITY_NOTE:
    return "note";
  case TILE_SEVERITY_REMARK:
    return "remark";
  default:
    return "error";
  }
}

nb::tuple toPython(const TileDiagnostic *diagnostic) {
  nb::list chain;
  for (size_t i = 0; i < tileDiagnosticGetLocationCount(diagnostic); ++i) {
    TileLocation location = tileDiagnosticGetLocation(diagnostic, i);
    chain.append(nb::make_tuple(nb::steal(PyUnicode_DecodeFSDefault(location.file)), location.line,
                                location.column));
  }
  return nb::make_tuple(getSeverityName(tileDiagnosticGetSeverity(diagnostic)),
                        decode(tileDiagnosticGetMessage(diagnostic)), chain);
}

[[noreturn]] void raise(nb::handle makeError, TileErrorKind kind, const nb::list &diagnostics) {
  nb::object exception = makeError(static_cast<int>(kind), diagnostics);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
  throw nb::python_error();
}

} // namespace

nb::object decode(const char *text) {
  return nb::steal(PyUnicode_DecodeUTF8(text, Py_ssize_t(strlen(text)), "replace"));
}

void raiseError(nb::handle makeError, const TileError *error) {
  nb::list diagnostics;
  for (size_t i = 0; i < tileErrorGetDiagnosticCount(error); ++i)
    diagnostics.append(toPython(tileErrorGetDiagnostic(error, i)));
  raise(makeError, tileErrorGetKind(error), diagnostics);
}

void raiseError(nb::handle makeError, const BadArgument &bad, const char *name) {
  std::string label = name && *name ? "'" + std::string(name) + "'" : std::to_string(bad.position);
  std::string message = "argument " + label + " " + bad.reason;
  nb::list diagnostics;
  diagnostics.append(nb::make_tuple("error", decode(message.c_str()), nb::list()));
  raise(makeError, TILE_ERROR_ARGUMENT_TYPE, diagnostics);
}

} // namespace tile::python
