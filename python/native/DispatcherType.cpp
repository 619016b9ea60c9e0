// The ways in which Python calls a dispatcher. The type is made by hand, since nanobind's allow no
// second base class, and Triton's kernels have one.

#include "Dispatcher.h"
#include "Protocols.h"

namespace tile::python {
namespace {

struct Object {
  PyObject head;
  Dispatcher *dispatcher;
};

PyObject *dispatcherType = nullptr;

Dispatcher &get(nb::handle self) { return *reinterpret_cast<Object *>(self.ptr())->dispatcher; }

/// `positional` is a tuple or a list, and `keywords` a dict or null.
void bind(BoundCall &call, nb::handle positional, nb::handle keywords) {
  if (!PyTuple_Check(positional.ptr()) && !PyList_Check(positional.ptr()))
    rejectCall("the arguments of `{}` must be in a tuple, not a {}", call.getSignature().name,
               nb::inst_name(positional));
  forEach(nb::tuple(positional), [&](nb::handle value) { call.addPositional(value); });
  if (keywords)
    for (auto [keyword, value] : nb::cast<nb::dict>(keywords))
      call.addKeyword(keyword, value);
  call.finish();
}

/// `self(*args, **kwargs)`
PyObject *callWithNoGrid(PyObject *self, PyObject *positional, PyObject *keywords) {
  return guardCall([&] {
    BoundCall call(get(self).getSignature());
    bind(call, positional, keywords);
    return get(self).launch(call, std::nullopt);
  });
}

/// `self[grid](*args, **kwargs)`
PyObject *callOnGrid(PyObject *selfAndGrid, PyObject *const *values, Py_ssize_t count,
                     PyObject *keywords) {
  return guardCall([&] {
    Dispatcher &dispatcher = get(PyTuple_GetItem(selfAndGrid, 0));
    BoundCall call(dispatcher.getSignature());
    for (PyObject *value : std::span(values, count))
      call.addPositional(value);
    if (keywords)
      forEach(keywords, [&](nb::handle keyword) { call.addKeyword(keyword, values[count++]); });
    call.finish();
    call.setGrid(PyTuple_GetItem(selfAndGrid, 1));
    return dispatcher.launch(call, std::nullopt);
  });
}

/// `launch(stream, grid, kernel, kernel_args)`
PyObject *callOnStream(PyObject *, PyObject *const *values, Py_ssize_t count, PyObject *keywords) {
  return guardCall([&] {
    if (keywords)
      forEach(keywords, [](nb::handle keyword) {
        if (PyUnicode_CompareWithASCIIString(keyword.ptr(), "programmatic_dependent_launch") != 0)
          rejectCall("`launch` has no keyword `{}`", keyword);
      });
    if (count != 4)
      rejectCall("`launch` takes a stream, a grid, a kernel and a tuple of arguments, but got {} "
                 "values",
                 count);
    nb::handle kernel = values[2];
    if (!PyObject_TypeCheck(kernel.ptr(), reinterpret_cast<PyTypeObject *>(dispatcherType)))
      rejectCall("`launch` takes a function that is decorated as a kernel, not {!r}", kernel);
    BoundCall call(get(kernel).getSignature());
    bind(call, values[3], nullptr);
    bool hasNoAxes = PyTuple_Check(values[1]) && PyTuple_Size(values[1]) == 0;
    call.setGrid(hasNoAxes ? nb::make_tuple(1) : nb::borrow(values[1]));
    get(kernel).launch(call, readStream(values[0]));
    return nb::none();
  });
}

template <typename Function>
PyCFunction asMethod(Function *function) noexcept {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyObject *subscript(PyObject *self, PyObject *grid) {
  static PyMethodDef method = {"launch", asMethod(callOnGrid), METH_FASTCALL | METH_KEYWORDS,
                               "Launches the kernel on the grid in brackets."};
  nb::object selfAndGrid = nb::steal(PyTuple_Pack(2, self, grid));
  return selfAndGrid.is_valid() ? PyCFunction_NewEx(&method, selfAndGrid.ptr(), nullptr) : nullptr;
}

PyObject *create(PyTypeObject *type, PyObject *, PyObject *) {
  return guardCall([&] {
    nb::object self = own(PyType_GenericAlloc(type, 0));
    reinterpret_cast<Object *>(self.ptr())->dispatcher = new Dispatcher(self);
    return self;
  });
}

int initialize(PyObject *self, PyObject *values, PyObject *) {
  PyObject *name = nullptr, *options = nullptr;
  if (!PyArg_ParseTuple(values, "UO", &name, &options))
    return -1;
  get(self).initialize(name, options);
  return 0;
}

int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(Py_TYPE(self));
  const Dispatcher *dispatcher = reinterpret_cast<Object *>(self)->dispatcher;
  return dispatcher ? dispatcher->traverse(visit, arg) : 0;
}

int clear(PyObject *self) {
  get(self).clear();
  return 0;
}

void destroy(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  delete reinterpret_cast<Object *>(self)->dispatcher;
  PyObject_GC_Del(self);
  Py_DECREF(type);
}

/// Checks the `self` of a method that nanobind calls.
Dispatcher &getChecked(nb::handle self) {
  if (!nb::isinstance(self, dispatcherType))
    nb::raise_type_error("expected a dispatcher");
  return get(self);
}

void addMethods(nb::handle type) {
  using namespace nb::literals;
  auto define = [&](const char *name, auto function, const auto &...arguments) {
    nb::cpp_function_def(function, nb::scope(type), nb::name(name), nb::is_method(), arguments...);
  };
  auto bindAll = [](BoundCall &call, nb::handle grid, nb::handle args, nb::handle kwargs) {
    bind(call, args, kwargs);
    if (!grid.is_none())
      call.setGrid(grid);
  };
  define(
      "launch",
      [=](nb::handle self, nb::handle grid, nb::handle args, const nb::dict &kwargs,
          nb::handle stream) {
        BoundCall call(getChecked(self).getSignature());
        bindAll(call, grid, args, kwargs);
        return get(self).launch(call, readStream(stream));
      },
      "grid"_a.none(), "args"_a, "kwargs"_a, "stream"_a = nb::none());
  define(
      "_lookup",
      [=](nb::handle self, nb::handle grid, nb::handle args, const nb::dict &kwargs) {
        BoundCall call(getChecked(self).getSignature());
        bindAll(call, grid, args, kwargs);
        return get(self).lookUp(call);
      },
      "grid"_a.none(), "args"_a, "kwargs"_a);
  define("forget", [](nb::handle self) { getChecked(self).forget(); });
}

} // namespace

void bindDispatcher(nb::module_ &module) {
  PyType_Slot typeSlots[] = {{Py_tp_new, reinterpret_cast<void *>(create)},
                             {Py_tp_init, reinterpret_cast<void *>(initialize)},
                             {Py_tp_dealloc, reinterpret_cast<void *>(destroy)},
                             {Py_tp_traverse, reinterpret_cast<void *>(traverse)},
                             {Py_tp_clear, reinterpret_cast<void *>(clear)},
                             {Py_tp_call, reinterpret_cast<void *>(callWithNoGrid)},
                             {Py_mp_subscript, reinterpret_cast<void *>(subscript)},
                             {0, nullptr}};
  PyType_Spec spec{"tilec._native.Dispatcher", sizeof(Object), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, typeSlots};
  dispatcherType = own(PyType_FromSpec(&spec)).release().ptr();
  addMethods(dispatcherType);
  module.attr("Dispatcher") = nb::handle(dispatcherType);

  static PyMethodDef launch = {"launch", asMethod(callOnStream), METH_FASTCALL | METH_KEYWORDS,
                               "launch(stream, grid, kernel, kernel_args, /, *, "
                               "programmatic_dependent_launch=False)\n--\n\n"
                               "Launches a kernel on a grid of up to three axes."};
  module.attr("launch") = own(PyCFunction_NewEx(&launch, nullptr, module.attr("__name__").ptr()));
}

} // namespace tile::python
