#include "tile/Runtime/CudaDriver.h"

#include <dlfcn.h>

namespace tile {
namespace {

/// The first that has `cuLaunchKernelEx` and takes the PTX of every supported feature.
constexpr int kOldestVersion = 12000;

std::string formatVersion(int version) {
  return concat("CUDA ", version / 1000, '.', version % 1000 / 10);
}

template <typename Function>
bool findSymbol(void *library, const char *name, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, name));
  return function != nullptr;
}

} // namespace

CudaDevice::CudaDevice(const CudaDriver &driver, int ordinal, int handle, std::string name,
                       int computeCapability, int multiprocessors)
    : driver(driver), ordinal(ordinal), handle(handle), multiprocessors(multiprocessors),
      name(std::move(name)), info{this->name.c_str(), computeCapability, driver.getVersion()} {}

std::string CudaDevice::describe() const {
  return concat("cuda:", ordinal, " (", name, ", compute capability ", info.computeCapability / 10,
                '.', info.computeCapability % 10, ')');
}

size_t CudaDevice::getCacheBytes() const {
  int bytes = 0;
  driver.getAPI().deviceGetAttribute(&bytes, cuda::kDeviceCacheBytes, handle);
  return bytes;
}

Result<bool> CudaDevice::isCapturing(void *stream) const {
  int state = 0;
  Status status = withContext([&]() -> Status {
    cuda::Code code = driver.getAPI().streamIsCapturing(stream, &state);
    // The legacy stream waits for a stream that is being captured.
    if (code != cuda::kErrorCaptureImplicit)
      return driver.check(code, "query a stream of " + describe());
    state = 1;
    return {};
  });
  if (status.failed())
    return status;
  return state != 0;
}

Result<bool> CudaDevice::enter() const {
  const cuda::API &api = driver.getAPI();
  cuda::Context primary = context;
  if (!primary) {
    // Threads that race here are all given the same context.
    if (cuda::Code code = api.primaryCtxRetain(&primary, handle))
      return driver.check(code, "create a context on " + describe());
    context = primary;
  }
  cuda::Context current = nullptr;
  if (api.ctxGetCurrent(&current) == cuda::kSuccess && current == primary)
    return false;
  if (cuda::Code code = api.ctxPushCurrent(primary))
    return driver.check(code, "use the context of " + describe());
  return true;
}

void CudaDevice::leave() const {
  cuda::Context popped = nullptr;
  driver.getAPI().ctxPopCurrent(&popped);
}

Result<const CudaDriver *> CudaDriver::get() {
  // Never destroyed, so that a launch from another thread or an exit handler stays safe.
  static auto *opened = new Result<std::unique_ptr<CudaDriver>>(open("libcuda.so.1"));
  if (opened->failed())
    return Status(opened->getError());
  return (*opened)->get();
}

Result<std::unique_ptr<CudaDriver>> CudaDriver::open(const char *library) {
  void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return Status(TILE_ERROR_DEVICE, concat("no NVIDIA driver was found: ", dlerror()))
        .withNote("host arrays need none: they run on the CPU or in the simulator");

  auto driver = std::make_unique<CudaDriver>();
  cuda::Code (*getVersion)(int *) = nullptr;
  if (!findSymbol(handle, "cuDriverGetVersion", getVersion) || getVersion(&driver->version))
    return Status(TILE_ERROR_DEVICE, concat(library, " is not a working NVIDIA driver"));
  if (driver->version < kOldestVersion)
    return Status(TILE_ERROR_DEVICE,
                  concat("the NVIDIA driver supports ", driver->describeVersion(),
                         ", but tilec needs ", formatVersion(kOldestVersion), " or later"));

  if (Dl_info where = {}; dladdr(reinterpret_cast<void *>(getVersion), &where))
    driver->path = where.dli_fname;

  const char *missing = nullptr;
#define TILE_FIND(member, symbol, ...)                                                             \
  missing = findSymbol(handle, #symbol, driver->api.member) ? missing : #symbol;
  TILE_CUDA_FUNCTIONS(TILE_FIND)
#undef TILE_FIND
  if (missing)
    return Status(TILE_ERROR_DEVICE, concat("the NVIDIA driver, for ", driver->describeVersion(),
                                            ", lacks ", missing));

  if (Status status = driver->findDevices(); status.failed())
    return status;
  return driver;
}

Status CudaDriver::findDevices() {
  int count = 0;
  cuda::Code code = api.init(0);
  code = code ? code : api.deviceGetCount(&count);
  if (code == cuda::kErrorNoDevice || (!code && count == 0))
    return {TILE_ERROR_DEVICE, "the NVIDIA driver finds no GPU"};
  if (code)
    return explain(code, "start the NVIDIA driver");

  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int handle = 0, major = 0, minor = 0, multiprocessors = 0;
    std::array<char, 256> name = {};
    code = api.deviceGet(&handle, ordinal);
    code = code ? code : api.deviceGetName(name.data(), name.size() - 1, handle);
    code =
        code ? code : api.deviceGetAttribute(&major, cuda::kDeviceComputeCapabilityMajor, handle);
    code =
        code ? code : api.deviceGetAttribute(&minor, cuda::kDeviceComputeCapabilityMinor, handle);
    code = code ? code
                : api.deviceGetAttribute(&multiprocessors, cuda::kDeviceMultiprocessors, handle);
    if (code)
      return explain(code, concat("query cuda:", ordinal));
    devices.emplace_back(*this, ordinal, handle, name.data(), 10 * major + minor, multiprocessors);
  }
  return {};
}

std::string CudaDriver::describeVersion() const { return formatVersion(version); }

Result<const CudaDevice *> CudaDriver::getDevice(int ordinal) const {
  if (ordinal < 0 || ordinal >= getDeviceCount())
    return Status(TILE_ERROR_DEVICE, concat("there is no device cuda:", ordinal,
                                            "; the last is cuda:", getDeviceCount() - 1));
  return &devices[ordinal];
}

const CudaDevice &CudaDriver::getCurrentDevice() const {
  int handle = 0;
  if (api.ctxGetDevice(&handle) == cuda::kSuccess)
    for (const CudaDevice &device : devices)
      if (device.handle == handle)
        return device;
  return devices.front();
}

Result<const CudaDevice *> CudaDriver::getDeviceOf(const void *pointer) const {
  int ordinal = 0;
  if (cuda::Code code = api.pointerGetAttribute(&ordinal, cuda::kPointerDeviceOrdinal, pointer))
    return explain(code, "find the device that holds an array");
  return getDevice(ordinal);
}

Status CudaDriver::explain(cuda::Code code, std::string_view action) const {
  const char *name = nullptr, *reason = nullptr;
  api.getErrorName(code, &name);
  api.getErrorString(code, &reason);
  Status status(TILE_ERROR_DEVICE,
                concat("cannot ", action, ": ", reason ? reason : "unknown error", " (",
                       name ? name : concat("CUDA error ", code), ')'));
  if (code == cuda::kErrorNotInitialized)
    return std::move(status).withNote("CUDA does not work in a fork of a process that has used it");
  return status;
}

} // namespace tile
