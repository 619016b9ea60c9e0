#include "BoundCall.h"

#include "Observer.h"

namespace tile::python {

Signature::Signature(nb::handle name, nb::handle parameters, nb::handle options)
    : name(nb::borrow(name)), takesAnyOption(options.is_none()) {
  nb::object required = nb::module_::import_("tilec.dispatch").attr("REQUIRED");
  for (nb::handle parameter : parameters) {
    Slot slot{parameter.attr("name"), parameter.attr("default"),
              nb::cast<unsigned>(nb::int_(parameter.attr("key")))};
    if (slot.fallback.is(required))
      slot.fallback.reset();
    bool isRest = nb::cast<bool>(parameter.attr("is_variadic"));
    if (!nb::cast<bool>(parameter.attr("is_keyword_only"))) {
      if (isVariadic || positionalCount != slots.size())
        nb::raise_type_error("parameters must be positional, then variadic, then keyword-only");
      positionalCount += !isRest;
      isVariadic = isRest;
    }
    if (isRest)
      slot.fallback = nb::tuple();
    else
      keywords[slot.name] = slots.size();
    slots.push_back(std::move(slot));
  }
  parameterCount = slots.size();
  if (!takesAnyOption)
    for (nb::handle option : options)
      if (!keywords.contains(option))
        addOption(option);
}

size_t Signature::addOption(nb::handle option) {
  size_t slot = slots.size();
  slots.push_back({nb::borrow(option), {}, kKeyConstant});
  keywords[option] = slot;
  return slot;
}

int Signature::traverse(visitproc visit, void *arg) const {
  for (const Slot &slot : slots)
    Py_VISIT(slot.fallback.ptr());
  return 0;
}

BoundCall::BoundCall(Signature &signature) : signature(signature) {
  values.resize(signature.slots.size());
}

void BoundCall::addPositional(nb::handle value) {
  if (size_t slot = positionalCount++; slot < signature.positionalCount) {
    values[slot] = nb::borrow(value);
    return;
  }
  if (!further.is_valid())
    further = nb::list();
  nb::borrow<nb::list>(further).append(value);
}

void BoundCall::addKeyword(nb::handle keyword, nb::handle value) {
  nb::handle found = findItem(signature.keywords, keyword);
  if (!found && !signature.takesAnyOption)
    rejectCall("`{}` has no parameter `{}`", signature.name, keyword);
  size_t slot = found ? PyLong_AsSize_t(found.ptr()) : signature.addOption(keyword);
  if (slot >= values.size())
    values.resize(slot + 1);
  if (values[slot].is_valid())
    rejectCall("`{}` got two values for `{}`", signature.name, keyword);
  values[slot] = nb::borrow(value);
}

void BoundCall::finish() {
  if (further.is_valid()) {
    if (!signature.isVariadic)
      rejectCall("`{}` takes {} positional arguments but got {}", signature.name,
                 signature.positionalCount, positionalCount);
    values[signature.positionalCount] = nb::tuple(further);
  }
  for (size_t slot = 0; slot < signature.parameterCount; ++slot) {
    if (values[slot].is_valid())
      continue;
    values[slot] = signature.slots[slot].fallback;
    if (!values[slot].is_valid())
      rejectCall("`{}` needs a value for `{}`", signature.name, signature.slots[slot].name);
  }
}

nb::dict BoundCall::toDict(size_t firstSlot, size_t endSlot) const {
  nb::dict dict;
  for (size_t slot = firstSlot; slot < endSlot; ++slot)
    if (values[slot].is_valid() &&
        PyDict_SetItem(dict.ptr(), signature.slots[slot].name.ptr(), values[slot].ptr()) != 0)
      throw nb::python_error();
  return dict;
}

void BoundCall::setGrid(nb::handle given) {
  nb::object extents = nb::borrow(given);
  if (!PyTuple_CheckExact(given.ptr())) {
    if (PyCallable_Check(given.ptr())) {
      nb::dict arguments = getArguments();
      extents = sleepIfPythonExits([&] { return given(arguments); });
    }
    if (PyList_Check(extents.ptr()))
      extents = nb::tuple(extents);
  }
  gridRank = PyTuple_Check(extents.ptr()) ? PyTuple_Size(extents.ptr()) : 0;
  if (gridRank < 1 || gridRank > grid.size())
    rejectCall("the grid of `{}` must be a tuple of one to three integers, not {!r}",
               signature.name, extents);

  for (size_t axis = 0; axis < gridRank; ++axis) {
    nb::object extent = nb::borrow(PyTuple_GetItem(extents.ptr(), Py_ssize_t(axis)));
    // `__index__` would tie a graph of `torch.compile` to one value of a symbolic size.
    if (!PyLong_Check(extent.ptr()) && isObserved())
      extent = nb::module_::import_("tilec.observers").attr("example_of")(extent);
    int overflow = 0;
    grid[axis] = PyLong_AsLongLongAndOverflow(extent.ptr(), &overflow);
    if (grid[axis] >= 0)
      continue;
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError))
      throw nb::python_error();
    PyErr_Clear();
    rejectCall("axis {} of the grid of `{}` must be an integer from 0 to the limit of 2^63 - 1, "
               "not {!r}",
               axis, signature.name, extent);
  }
  // A kernel with fewer axes divides less.
  while (gridRank > 1 && grid[gridRank - 1] == 1)
    --gridRank;
}

} // namespace tile::python
