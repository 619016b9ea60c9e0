#include "Dispatcher.h"

#include "Observer.h"
#include "Program.h"

#include <utility>

namespace tile::python {
namespace {

/// Holds a Python lock. Waiting for it releases the GIL.
class Locked {
public:
  explicit Locked(const nb::object &lock) : release(lock.attr("release")) {
    sleepIfPythonExits([&] { lock.attr("acquire")(); });
  }
  Locked(const Locked &) = delete;
  Locked &operator=(const Locked &) = delete;
  ~Locked() { Py_XDECREF(PyObject_CallNoArgs(release.ptr())); }

private:
  nb::object release;
};

nb::object callPython(nb::handle function, const nb::tuple &values, nb::handle keywords = {}) {
  return own(sleepIfPythonExits(
      [&] { return PyObject_Call(function.ptr(), values.ptr(), keywords.ptr()); }));
}

size_t checkLeaf(nb::handle position, const Arguments &leaves) {
  auto leaf = nb::cast<size_t>(position);
  if (leaf >= leaves.get().size())
    nb::raise("an entry names leaf %zu, but the call has %zu", leaf, leaves.get().size());
  return leaf;
}

/// Null if the variable is gone.
nb::object readWatched(nb::handle holder, nb::handle name) {
  static const nb::handle contents = intern("cell_contents");
  if (PyDict_Check(holder.ptr()))
    return nb::borrow(findItem(holder, name));
  if (PyCallable_Check(holder.ptr()))
    return sleepIfPythonExits(holder);
  return nb::getattr(holder, contents, nb::handle());
}

} // namespace

void Dispatcher::initialize(nb::handle givenName, nb::handle givenOptions) {
  name = nb::borrow(givenName);
  options = nb::borrow(givenOptions);
}

Signature &Dispatcher::getSignature() {
  if (signature)
    return *signature;
  if (!name.is_valid())
    nb::raise_type_error("`Dispatcher.__init__` has not been called");
  nb::object parameters = self.attr("describe_parameters")();
  auto described = std::make_unique<Signature>(name, parameters, options);
  if (!signature) // Another thread may be using its own by now.
    signature = std::move(described);
  return *signature;
}

nb::object Dispatcher::launch(const BoundCall &call, std::optional<void *> stream) {
  Arguments leaves(Arguments::Use::Launch, stream);
  std::shared_ptr<Entry> entry = getEntry(call, leaves);

  if (entry->isProgram) {
    if (isObserved() && !askObserver(entry->kernel, getValues(*entry, call, leaves)))
      return entry->result;
    Arena arena;
    std::pmr::vector<TileArgument> arguments(&arena);
    arguments.reserve(entry->leaves.size() + call.getGrid().size());
    for (size_t leaf : entry->leaves)
      arguments.push_back(leaves.get()[leaf]);
    for (int64_t extent : call.getGrid())
      arguments.push_back({.kind = TILE_ARGUMENT_INT, .intValue = extent});
    launchProgram(entry->kernel, arguments, leaves.getStream());
    return entry->result;
  }
  if (entry->kernel.is_none())
    return entry->result;

  nb::object keywords;
  if (stream) {
    keywords = nb::dict();
    keywords["stream"] = reinterpret_cast<uintptr_t>(*stream);
  }
  return callPython(entry->kernel, getValues(*entry, call, leaves), keywords);
}

nb::object Dispatcher::lookUp(const BoundCall &call) {
  Arguments leaves(Arguments::Use::Inspect);
  std::shared_ptr<Entry> entry = getEntry(call, leaves);
  return nb::make_tuple(entry->source, getValues(*entry, call, leaves));
}

nb::tuple Dispatcher::getValues(const Entry &entry, const BoundCall &call,
                                const Arguments &leaves) {
  nb::list values;
  for (size_t leaf : entry.leaves)
    values.append(leaves.getValue(leaf));
  for (int64_t extent : call.getGrid())
    values.append(extent);
  return nb::tuple(values);
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::getEntry(const BoundCall &call, Arguments &leaves) {
  CallKey key(self, constants, call, leaves);
  std::shared_ptr<Entry> entry = find(key, leaves);
  if (entry && !findChange(*entry))
    return entry;

  Locked locked(self.attr("_lock").attr("current")());
  entry = find(key, leaves);
  nb::handle changed = entry ? findChange(*entry) : nb::none();
  if (!changed)
    return entry;
  nb::list keys;
  for (size_t slot = 0; slot < signature->parameterCount; ++slot)
    keys.append(signature->slots[slot].key);
  nb::tuple miss = nb::make_tuple(call.getArguments(), keys, key.describeElements(),
                                  call.getOptions(), call.getGrid().size(), changed);
  return add(callPython(self.attr("_miss"), miss), key, leaves);
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::find(Key &key, const Arguments &leaves) const {
  auto found = entries.find(key.getBytes());
  if (found != entries.end() && !found->second->sizes.empty()) {
    size_t size = key.size();
    addSizes(found->second->sizes, key, leaves);
    found = entries.find(key.getBytes());
    key.truncate(size);
  }
  return found == entries.end() ? nullptr : found->second;
}

void Dispatcher::addSizes(std::span<const Size> sizes, Key &key, const Arguments &leaves) {
  for (Size size : sizes) {
    const TileArgument &leaf = leaves.get()[size.leaf];
    if (leaf.kind != TILE_ARGUMENT_ARRAY)
      key.add(leaf.uintValue);
    else if (size.axis >= 0 && size.axis < leaf.array.rank)
      key.add((size.isStride ? leaf.array.strides : leaf.array.sizes)[size.axis]);
    else
      key.add(-1);
  }
}

std::shared_ptr<Dispatcher::Entry> Dispatcher::add(nb::handle source, Key &key,
                                                   const Arguments &leaves) {
  auto entry = std::make_shared<Entry>(
      Entry{nb::borrow(source), source.attr("kernel"), source.attr("result"), key.getPinned()});
  entry->isProgram = isProgram(entry->kernel);
  if (nb::object chosen = source.attr("leaves"); !chosen.is_none())
    for (nb::handle position : chosen)
      entry->leaves.push_back(checkLeaf(position, leaves));
  else
    for (size_t leaf = 0; leaf < leaves.get().size(); ++leaf)
      entry->leaves.push_back(leaf);
  for (nb::handle watch : source.attr("watches"))
    entry->watches.push_back(
        {nb::borrow(watch), watch.attr("holder"), watch.attr("name"), watch.attr("value")});
  auto signpost = std::make_shared<Entry>(Entry{.pinned = entry->pinned});
  for (nb::handle size : source.attr("sizes"))
    signpost->sizes.push_back({checkLeaf(size.attr("leaf"), leaves),
                               nb::cast<int32_t>(size.attr("axis")),
                               nb::cast<bool>(size.attr("is_stride"))});

  // What is replaced dies after the table is whole again, since that may run Python.
  std::shared_ptr<Entry> oldSignpost;
  if (!signpost->sizes.empty()) {
    oldSignpost = std::exchange(entries[std::string(key.getBytes())], signpost);
    addSizes(signpost->sizes, key, leaves);
  }
  std::shared_ptr<Entry> old = std::exchange(entries[std::string(key.getBytes())], entry);
  return entry;
}

nb::handle Dispatcher::findChange(const Entry &entry) {
  for (const Watch &watch : entry.watches) {
    nb::object now = readWatched(watch.holder, watch.name);
    // An equal object is compared anew each time, since nothing watches what it holds.
    if (!now.is(watch.value) && (!now.is_valid() || !areSameConstant(now, watch.value)))
      return watch.source;
  }
  return {};
}

bool Dispatcher::areSameConstant(nb::handle left, nb::handle right) {
  Key leftKey(self, constants), rightKey(self, constants);
  try {
    leftKey.addConstant(left);
    rightKey.addConstant(right);
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    return false;
  }
  return leftKey.getBytes() == rightKey.getBytes();
}

void Dispatcher::forget() { Table().swap(entries); }

int Dispatcher::traverse(visitproc visit, void *arg) const {
  Py_VISIT(constants.numbers.ptr());
  for (const auto &[key, entry] : entries) {
    for (const nb::object *held : {&entry->source, &entry->kernel, &entry->result, &entry->pinned})
      Py_VISIT(held->ptr());
    for (const Watch &watch : entry->watches)
      for (const nb::object *held : {&watch.source, &watch.holder, &watch.value})
        Py_VISIT(held->ptr());
  }
  return signature ? signature->traverse(visit, arg) : 0;
}

void Dispatcher::clear() {
  forget();
  signature.reset();
}

} // namespace tile::python
