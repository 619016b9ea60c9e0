#include "Machine.h"

#include "tile-c/Cache.h"
#include "tile-c/Device.h"

#include <memory>

namespace tile::python {
namespace {

/// Raises `OSError` with the error's main message.
void check(TileError *error) {
  if (!error)
    return;
  const char *text = tileDiagnosticGetMessage(tileErrorGetDiagnostic(error, 0));
  nb::object message = nb::steal(PyUnicode_DecodeFSDefault(text));
  tileErrorDestroy(error);
  if (message.is_valid())
    PyErr_SetObject(PyExc_OSError, message.ptr());
  throw nb::python_error();
}

nb::object takePath(TileBuffer *buffer) {
  PyObject *path = PyUnicode_DecodeFSDefault(tileBufferGetData(buffer));
  tileBufferDestroy(buffer);
  return own(path);
}

nb::list findGPUs() {
  int32_t count = 0;
  check(tileCudaGetDeviceCount(&count));
  nb::list gpus;
  for (int32_t device = 0; device < count; ++device) {
    const TileDeviceInfo *info = nullptr;
    check(tileCudaGetDeviceInfo(device, &info));
    gpus.append(nb::make_tuple(info->name, info->computeCapability, info->driverVersion));
  }
  return gpus;
}

nb::list findAssemblers() {
  nb::list paths;
  while (TileBuffer *path = tileFindAssembler(paths.size()))
    paths.append(takePath(path));
  return paths;
}

nb::list getArchitectures() {
  nb::list names;
  while (const char *name = tileGetArchitectureName(names.size()))
    names.append(name);
  return names;
}

template <TileError *(*visit)(uint64_t *, uint64_t *)>
nb::tuple visitCache() {
  uint64_t entries = 0, bytes = 0;
  check(visit(&entries, &bytes));
  return nb::make_tuple(entries, bytes);
}

nb::tuple getCacheLookups() {
  uint64_t hits = 0, misses = 0;
  tileCacheGetLookups(&hits, &misses);
  return nb::make_tuple(hits, misses);
}

nb::object loadFromCache(const char *key) {
  TileBuffer *value = tileCacheLoad(key);
  if (!value)
    return nb::none();
  nb::bytes bytes(tileBufferGetData(value), tileBufferGetSize(value));
  tileBufferDestroy(value);
  return bytes;
}

class Claim {
public:
  bool tryAcquire(const char *key) {
    claim.reset(tileCacheTryClaim(key));
    return claim != nullptr;
  }
  void release() { claim.reset(); }

private:
  std::unique_ptr<TileCacheClaim, decltype(&tileCacheClaimDestroy)> claim{nullptr,
                                                                          tileCacheClaimDestroy};
};

} // namespace

void bindMachine(nb::module_ &module) {
  module.def("build_id", tileGetBuildId);
  module.def("architectures", getArchitectures);
  module.def("find_gpus", findGPUs);
  module.def("find_assemblers", findAssemblers);
  module.def("cache_folder", [] { return takePath(tileCacheGetFolder()); });
  module.def("cache_limit", tileCacheGetLimit);
  module.def("cache_measure", visitCache<tileCacheMeasure>);
  module.def("cache_clear", visitCache<tileCacheClear>);
  module.def("cache_lookups", getCacheLookups);
  module.def("cache_load", loadFromCache);
  module.def("cache_store", tileCacheStore);
  nb::class_<Claim>(module, "CacheClaim")
      .def(nb::init<>())
      .def("try_acquire", &Claim::tryAcquire)
      .def("release", &Claim::release);
}

} // namespace tile::python
