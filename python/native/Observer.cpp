#include "Observer.h"

#include <utility>

namespace tile::python {
namespace {

/// Whoever sets it keeps it alive.
thread_local PyObject *observer = nullptr;

nb::object exchangeObserver(nb::handle next) {
  PyObject *previous = std::exchange(observer, next.is_none() ? nullptr : next.ptr());
  return previous ? nb::borrow(previous) : nb::none();
}

} // namespace

bool isObserved() { return observer != nullptr; }

bool askObserver(nb::handle kernel, const nb::tuple &values) {
  return sleepIfPythonExits([&] { return nb::handle(observer)(kernel, values); }).is(Py_True);
}

void bindObserver(nb::module_ &module) {
  module.def("exchange_observer", exchangeObserver, nb::arg("observer").none());
}

} // namespace tile::python
