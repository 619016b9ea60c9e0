#include "CallKey.h"

#include "DTypes.h"

#include <bit>
#include <cstdlib>

namespace tile::python {
namespace {

/// Each value's words open with one of these or with an address, which is never this small.
enum Tag : uint64_t { kLeaf, kInteger, kFloat, kNumbered, kTuple, kList, kOption, kEndOfValues };

constexpr size_t kUsualWordCount = 96;

bool isEqualOnlyToItself(nb::handle value) {
  static const void *identity = PyType_GetSlot(&PyBaseObject_Type, Py_tp_richcompare);
  return PyType_GetSlot(Py_TYPE(value.ptr()), Py_tp_richcompare) == identity;
}

bool isOne(nb::handle value) {
  int overflow = 0;
  return PyLong_CheckExact(value.ptr()) && PyLong_AsLongAndOverflow(value.ptr(), &overflow) == 1;
}

struct RecursionGuard {
  RecursionGuard() {
    if (Py_EnterRecursiveCall(" in the arguments of a kernel"))
      throw nb::python_error();
  }
  RecursionGuard(const RecursionGuard &) = delete;
  RecursionGuard &operator=(const RecursionGuard &) = delete;
  ~RecursionGuard() { Py_LeaveRecursiveCall(); }
};

} // namespace

Key::Key(nb::handle dispatcher, ConstantTable &constants)
    : dispatcher(dispatcher), constants(constants) {
  words.reserve(kUsualWordCount);
}

void Key::addAddress(nb::handle object) {
  add(reinterpret_cast<uintptr_t>(object.ptr()));
  pinned.push_back(object);
}

void Key::addTuple(nb::handle tuple, const auto &addElement) {
  RecursionGuard guard;
  add(kTuple);
  addAddress(tuple.type());
  add(PyTuple_Size(tuple.ptr()));
  forEach(tuple, addElement);
}

void Key::addConstant(nb::handle value) {
  PyObject *object = value.ptr();
  if (PyLong_CheckExact(object)) {
    int overflow = 0;
    int64_t integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
      return addNumbered(value);
    add(kInteger);
    add(integer);
  } else if (PyFloat_CheckExact(object)) {
    add(kFloat);
    add(std::bit_cast<uint64_t>(PyFloat_AsDouble(object)));
  } else if (PyBool_Check(object) || value.is_none() || isEqualOnlyToItself(value)) {
    addAddress(value);
  } else if (PyUnicode_Check(object)) {
    addNumbered(value);
  } else if (PyTuple_Check(object)) {
    addTuple(value, [&](nb::handle element) { addConstant(element); });
  } else {
    static const nb::handle freeze = intern("freeze");
    // Wrapped, so that it can never equal a string or a large integer.
    addNumbered(nb::make_tuple(dispatcher.attr(freeze)(value)));
  }
}

void Key::addNumbered(nb::handle value) {
  add(kNumbered);
  addAddress(value.type());
  if (nb::handle number = findItem(constants.numbers, value))
    return add(PyLong_AsUnsignedLongLong(number.ptr()));
  uint64_t number = constants.next++;
  constants.numbers[value] = number;
  add(number);
}

nb::list Key::getPinned() const {
  nb::list list;
  for (nb::handle object : pinned)
    list.append(object);
  return list;
}

CallKey::CallKey(nb::handle dispatcher, ConstantTable &constants, const BoundCall &call,
                 Arguments &leaves)
    : Key(dispatcher, constants), signature(call.getSignature()), leaves(leaves) {
  // A kernel keeps the schedule that was set when it was compiled.
  const char *schedule = std::getenv("TILEC_SCHEDULE");
  add(schedule ? std::hash<std::string_view>()(schedule) : 0);
  add(call.getGrid().size());

  std::span<const nb::object> values = call.getValues();
  elements.reserve(values.size());
  size_t slot = 0;
  try {
    for (; slot < values.size(); ++slot) {
      if (!values[slot].is_valid())
        continue;
      if (slot >= signature.parameterCount) {
        add(kOption);
        add(slot);
      }
      if (signature.slots[slot].key & kKeyConstant)
        addConstant(values[slot]);
      else
        addValue(values[slot], slot);
    }
    leaves.finish();
  } catch (const BadArgument &bad) {
    size_t leaf = 0;
    for (Element element : elements)
      if (element.isLeaf && leaf++ == bad.position)
        slot = element.slot;
    reject(slot, nb::str(bad.reason.c_str()));
  } catch (nb::python_error &error) { // from `freeze`
    if (!error.matches(nb::module_::import_("tilec.errors").attr("ArgumentError")))
      throw;
    reject(slot, error.value().attr("message"));
  }
  // Without this, a dtype and the sizes after it could spell an option.
  add(kEndOfValues);
  addLeaves();
}

void CallKey::addValue(nb::handle value, size_t slot) {
  if (PyTuple_Check(value.ptr()))
    return addTuple(value, [&](nb::handle element) { addValue(element, slot); });
  if (PyList_Check(value.ptr()) && (signature.slots[slot].key & kKeyList)) {
    // Reading an array may run Python, which could change the list.
    add(kList);
    return addValue(leaves.keep(nb::tuple(value)), slot);
  }
  bool isConstant = value.is_none() || ((signature.slots[slot].key & kKeyOne) && isOne(value));
  bool isLeaf = !isConstant && leaves.add(value);
  elements.push_back({slot, isLeaf});
  if (isLeaf)
    add(kLeaf);
  else
    addConstant(value);
}

void CallKey::addLeaves() {
  size_t leaf = 0;
  for (Element element : elements) {
    if (!element.isLeaf)
      continue;
    const TileArgument &argument = leaves.get()[leaf];
    bool isArray = argument.kind == TILE_ARGUMENT_ARRAY;
    TileDType dtype = getDType(leaf);
    bool isCoded = leaves.isCoded(leaf);
    if (dtype == TILE_DTYPE_OTHER || (isCoded && !(signature.slots[element.slot].key & kKeyCoded)))
      reject(element.slot, nb::str("has the dtype {}, which tilec does not support")
                               .format(nb::getattr(leaves.getValue(leaf), "dtype", nb::str("?"))));
    ++leaf;
    add(4 * dtype + 2 * isCoded + isArray);
    unsigned key = isArray ? signature.slots[element.slot].key : 0;
    if (key & (kKeyRank | kKeyShape))
      add(argument.array.rank);
    if (key & kKeyShape)
      for (int64_t size : std::span(argument.array.sizes, argument.array.rank))
        add(size);
  }
}

TileDType CallKey::getDType(size_t leaf) const {
  const TileArgument &argument = leaves.get()[leaf];
  switch (argument.kind) {
  case TILE_ARGUMENT_ARRAY:
    return argument.array.dtype;
  case TILE_ARGUMENT_FLOAT:
    return TILE_DTYPE_FLOAT32;
  case TILE_ARGUMENT_UINT:
    return TILE_DTYPE_UINT64;
  default:
    if (leaves.isBool(leaf))
      return TILE_DTYPE_BOOL;
    return argument.intValue == int32_t(argument.intValue) ? TILE_DTYPE_INT32 : TILE_DTYPE_INT64;
  }
}

nb::list CallKey::describeElements() const {
  nb::list described;
  size_t leaf = 0;
  for (Element element : elements) {
    if (!element.isLeaf) {
      described.append(nb::none());
      continue;
    }
    const TileArgument &argument = leaves.get()[leaf];
    const char *dtype = leaves.isCoded(leaf) ? kCodedName : tileDTypeGetName(getDType(leaf));
    ++leaf;
    if (argument.kind != TILE_ARGUMENT_ARRAY) {
      described.append(dtype);
      continue;
    }
    nb::list shape;
    for (int64_t size : std::span(argument.array.sizes, argument.array.rank))
      shape.append(size);
    described.append(nb::make_tuple(dtype, nb::tuple(shape)));
  }
  return described;
}

void CallKey::reject(size_t slot, nb::handle reason) const {
  rejectCall("argument '{}' of `{}` {}", signature.slots[slot].name, signature.name, reason);
}

} // namespace tile::python
