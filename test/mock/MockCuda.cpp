// A stand-in for libcuda.so.1 that runs no kernel. It holds callers to the driver's rules on
// contexts and captures, and logs what they ask. It reads these at each call:
//
//   MOCK_CUDA_VERSION    The driver's version. By default 13000.
//   MOCK_CUDA_DEVICES    Compute capabilities, such as "90 80". By default "90".
//   MOCK_CUDA_REFUSE     Words for what fails: cubin, link, ptx, shared, launch, map, memory.
//   MOCK_CUDA_CAPTURING  If set, a graph is being captured.
//   MOCK_CUDA_LOG_LINKS  If set, the log names the first kernel of each PTX that is linked.
//   MOCK_CUDA_PARAMS     How many 8-byte parameters of a launch to log.
//   MOCK_CUDA_TRACE      If set, the log goes to standard output too.

#include "tile/Runtime/CudaAPI.h"
#include "tile/Runtime/Error.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iterator>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

using namespace tile;
using namespace tile::cuda;

struct cuda::OpaqueContext {
  int device;
};
struct cuda::OpaqueEvent {
  uint64_t blocks = 0;
};
struct cuda::OpaqueLink {
  std::string cubin;
};
struct cuda::OpaqueMemoryPool {
  int device;
};
struct cuda::OpaqueModule {
  Context context;
};
struct cuda::OpaqueFunction {
  Context context;
  std::string name;
};

namespace {

constexpr Code kInvalidValue = 1, kOutOfMemory = 2, kInvalidImage = 200, kInvalidContext = 201,
               kUnsupportedPTX = 222, kInvalidHandle = 400, kLaunchFailed = 719,
               kCaptureUnsupported = 900;

std::array<OpaqueContext, 4> contexts = {{{0}, {1}, {2}, {3}}};
thread_local std::vector<Context> contextStack;
thread_local int captureMode = 0;
/// The clock of events: a block takes a microsecond.
thread_local uint64_t launchedBlocks = 0;

std::mutex mutex;
std::deque<OpaqueMemoryPool> pools;
std::deque<OpaqueModule> modules;
std::deque<OpaqueFunction> functions;
std::string entries;

std::string getSetting(const char *name, const char *fallback = "") {
  const char *value = std::getenv(concat("MOCK_CUDA_", name).c_str());
  return value ? value : fallback;
}

std::vector<int> getCapabilities() {
  std::istringstream text(getSetting("DEVICES", "90"));
  return {std::istream_iterator<int>(text), {}};
}

bool refuses(const char *what) { return getSetting("REFUSE").find(what) != std::string::npos; }

Context getCurrent() { return contextStack.empty() ? nullptr : contextStack.back(); }

/// What a call that needs a context, and that a capture forbids, gives.
Code checkUnsafeCall() {
  if (!getSetting("CAPTURING").empty() && captureMode != kCaptureModeRelaxed)
    return kCaptureUnsupported;
  return getCurrent() ? kSuccess : kInvalidContext;
}

/// CUDA 12.0 came with PTX 8.0, and 13.0 with 9.0. Code for "sm_90a" runs on that GPU alone.
bool takesPTX(std::string_view ptx) {
  auto numberAfter = [&](std::string_view words) {
    size_t start = ptx.find(words);
    return start == std::string_view::npos ? "0" : std::string(ptx.substr(start + words.size(), 4));
  };
  int driver = std::stoi(getSetting("VERSION", "13000"));
  int newest = 10 * (driver / 1000 - 4) + driver % 1000 / 10;
  std::string target = numberAfter(".target sm_");
  int needed = std::stoi(target), found = getCapabilities().at(getCurrent()->device);
  bool isExact = target.find('a') != std::string::npos;
  return std::lround(10 * std::stod(numberAfter(".version "))) <= newest &&
         (isExact ? found == needed : found >= needed);
}

std::string getWordAfter(std::string_view text, std::string_view words) {
  size_t start = text.find(words);
  if (start == std::string_view::npos)
    return "";
  text.remove_prefix(start + words.size());
  return std::string(text.substr(0, text.find_first_of(" ,(\n")));
}

template <typename... Parts>
Code record(const Parts &...parts) {
  std::string line = concat(parts..., '\n');
  std::scoped_lock lock(mutex);
  entries += line;
  if (!getSetting("TRACE").empty()) {
    std::fputs(line.c_str(), stdout);
    std::fflush(stdout);
  }
  return kSuccess;
}

template <typename T>
Code give(T *out, T value) {
  *out = value;
  return kSuccess;
}

Code copy(void *to, const void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return checkUnsafeCall();
}

} // namespace

extern "C" {

/// The log since the last call.
const char *mockCudaTakeLog() {
  static std::string taken;
  std::scoped_lock lock(mutex);
  taken = std::exchange(entries, {});
  return taken.c_str();
}

Code cuDriverGetVersion(int *version) {
  return give(version, std::stoi(getSetting("VERSION", "13000")));
}
Code cuInit(unsigned) { return getCapabilities().empty() ? kErrorNoDevice : record("init"); }
Code cuGetErrorName(Code, const char **name) { return give<const char *>(name, "CUDA_ERROR_MOCK"); }
Code cuGetErrorString(Code code, const char **text) {
  if (code == kOutOfMemory)
    return give<const char *>(text, "out of memory");
  return give<const char *>(text, code == kUnsupportedPTX ? "unsupported toolchain" : "refused");
}

Code cuDeviceGetCount(int *count) { return give<int>(count, getCapabilities().size()); }
Code cuDeviceGet(int *device, int ordinal) { return give(device, ordinal); }
Code cuDeviceGetName(char *name, int size, int) {
  std::snprintf(name, size, "Mock GPU");
  return kSuccess;
}
Code cuDeviceGetAttribute(int *value, int attribute, int device) {
  if (attribute == kDeviceMultiprocessors)
    return give(value, 132);
  int capability = getCapabilities().at(device);
  return give(value,
              attribute == kDeviceComputeCapabilityMajor ? capability / 10 : capability % 10);
}

Code cuDevicePrimaryCtxRetain(Context *context, int device) {
  return give(context, &contexts.at(device));
}
Code cuCtxGetCurrent(Context *context) { return give(context, getCurrent()); }
Code cuCtxGetDevice(int *device) {
  return getCurrent() ? give(device, getCurrent()->device) : kInvalidContext;
}
Code cuCtxPushCurrent_v2(Context context) {
  contextStack.push_back(context);
  return kSuccess;
}
Code cuCtxPopCurrent_v2(Context *context) {
  *context = getCurrent();
  if (!*context)
    return kInvalidContext;
  contextStack.pop_back();
  return kSuccess;
}
Code cuCtxSynchronize() { return checkUnsafeCall(); }
Code cuThreadExchangeStreamCaptureMode(int *mode) {
  return give(mode, std::exchange(captureMode, *mode));
}

Code cuStreamIsCapturing(void *, int *state) {
  return getCurrent() ? give<int>(state, !getSetting("CAPTURING").empty()) : kInvalidContext;
}

Code cuEventCreate(Event *event, unsigned) {
  return getCurrent() ? give(event, new OpaqueEvent) : kInvalidContext;
}
Code cuEventRecord(Event event, void *stream) {
  event->blocks = launchedBlocks;
  return record("event on stream ", reinterpret_cast<uintptr_t>(stream));
}
Code cuEventSynchronize(Event) {
  return getSetting("CAPTURING").empty() ? kSuccess : kCaptureUnsupported;
}
Code cuEventElapsedTime(float *milliseconds, Event before, Event after) {
  return give(milliseconds, static_cast<float>(after->blocks - before->blocks) / 1000);
}
Code cuEventDestroy_v2(Event event) {
  delete event;
  return kSuccess;
}

Code cuLinkCreate_v2(unsigned, int *, void **, Link *link) {
  if (Code code = checkUnsafeCall())
    return code;
  return refuses("link") ? kInvalidValue : give(link, new OpaqueLink);
}
/// The cubin is an ELF file's first bytes, the PTX's target, and a routine that it calls.
Code cuLinkAddData_v2(Link link, int kind, const void *data, size_t size, const char *, unsigned,
                      int *, void **) {
  const auto *text = static_cast<const char *>(data);
  if (kind != kJitInputPTX || size != std::strlen(text) + 1)
    return kInvalidValue;
  if (refuses("ptx") || !takesPTX(text))
    return kUnsupportedPTX;
  link->cubin = "\177ELF for " + getWordAfter(text, ".target ");
  if (std::strstr(text, "div.rn.f32"))
    link->cubin += " __cuda_sm3x_div_rn_noftz_f32_slowpath";
  return getSetting("LOG_LINKS").empty() ? kSuccess
                                         : record("link ", getWordAfter(text, ".entry "));
}
Code cuLinkComplete(Link link, void **cubin, size_t *size) {
  *size = link->cubin.size();
  return give<void *>(cubin, link->cubin.data());
}
Code cuLinkDestroy(Link link) {
  delete link;
  return kSuccess;
}

Code cuModuleLoadDataEx(Module *module, const void *image, unsigned optionCount, int *options,
                        void **settings) {
  if (Code code = checkUnsafeCall())
    return code;
  const auto *text = static_cast<const char *>(image);
  bool isCubin = std::strncmp(text, "\177ELF", 4) == 0;
  if (refuses(isCubin ? "cubin" : "ptx")) {
    for (unsigned i = 0; i < optionCount; ++i)
      if (options[i] == kJitErrorLogBuffer)
        std::snprintf(static_cast<char *>(settings[i]), 32, "the driver's log");
    return isCubin ? kInvalidImage : kUnsupportedPTX;
  }
  std::string target = getWordAfter(text, isCubin ? "ELF for " : ".target ");
  if (!isCubin && target.empty())
    return kInvalidImage;
  if (!isCubin && !takesPTX(text))
    return kUnsupportedPTX;
  std::string kind = target.empty() ? "cubin" : (isCubin ? "linked " : "ptx ") + target;
  record("load ", kind, " on ", getCurrent()->device);
  std::scoped_lock lock(mutex);
  return give(module, &modules.emplace_back(getCurrent()));
}
Code cuModuleGetFunction(Function *function, Module module, const char *name) {
  std::scoped_lock lock(mutex);
  return give(function, &functions.emplace_back(module->context, name));
}

/// Every kernel has 24 registers and a stack of 16 bytes.
Code cuFuncGetAttribute(int *value, int attribute, Function) {
  if (attribute != kFunctionRegisters && attribute != kFunctionLocalBytes)
    return kInvalidValue;
  return give(value, attribute == kFunctionRegisters ? 24 : 16);
}

Code cuFuncSetAttribute(Function function, int attribute, int value) {
  if (attribute != kFunctionMaxDynamicSharedBytes || refuses("shared"))
    return kInvalidValue;
  return record("allow ", function->name, " shared ", value);
}

Code cuLaunchKernelEx(const LaunchConfig *config, Function function, void **params, void **) {
  if (function->context != getCurrent())
    return kInvalidHandle;
  if (std::ranges::count(config->grid, 0) || std::ranges::count(config->block, 0))
    return kInvalidValue;
  if (refuses("launch"))
    return kLaunchFailed;
  launchedBlocks += uint64_t{config->grid[0]} * config->grid[1] * config->grid[2];
  std::string rest = config->sharedBytes ? concat(" shared ", config->sharedBytes) : "";
  for (unsigned i = 0; i < config->attributeCount; ++i)
    if (config->attributes[i].id == kLaunchProgrammaticStreamSerialization &&
        config->attributes[i].value[0] == 1)
      rest += " overlaps";
  for (int i = 0, count = std::stoi(getSetting("PARAMS", "0")); i < count; ++i)
    rest += concat(i ? " " : " params ", *static_cast<const int64_t *>(params[i]));
  return record("launch ", function->name, " on ", getCurrent()->device, " grid ", config->grid[0],
                'x', config->grid[1], 'x', config->grid[2], " threads ", config->block[0],
                " stream ", reinterpret_cast<uintptr_t>(config->stream), rest);
}

/// An encoded map starts with its address, and the rest of its bits are set.
Code cuTensorMapEncodeTiled(void *map, int type, unsigned rank, void *base, const uint64_t *extents,
                            const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                            int, int swizzle, int, int) {
  if (!getCurrent())
    return kInvalidContext;
  auto address = reinterpret_cast<uintptr_t>(base);
  unsigned rowBytes = box[0] << (type == kTensorFloat32 ? 2 : std::min(type, 3));
  bool isValid = reinterpret_cast<uintptr_t>(map) % 64 == 0 && address % 16 == 0 && rank >= 1 &&
                 rank <= 5 && rowBytes % 16 == 0 && (!swizzle || rowBytes <= 16U << swizzle);
  std::string axes;
  for (unsigned axis = 0; isValid && axis < rank; ++axis) {
    uint64_t stride = axis ? strides[axis - 1] : 0;
    isValid = extents[axis] >= 1 && extents[axis] <= 1ULL << 32 && stride % 16 == 0 &&
              stride < 1ULL << 40 && box[axis] >= 1 && box[axis] <= 256 && steps[axis] == 1;
    axes += concat(", ", box[axis], " of ", extents[axis], axis ? concat(" by ", stride) : "");
  }
  if (!isValid || refuses("map"))
    return kInvalidValue;
  std::memset(map, 0xFF, 128);
  std::memcpy(map, &address, sizeof(address));
  return record("encode type ", type, " swizzle ", swizzle, axes);
}

Code cuTensorMapEncodeIm2col(void *map, int type, unsigned rank, void *base,
                             const uint64_t *extents, const uint64_t *strides, const int *lower,
                             const int *upper, unsigned channels, unsigned pixels,
                             const uint32_t *steps, int, int swizzle, int, int) {
  if (rank != 4)
    return kInvalidValue;
  std::string walks;
  for (unsigned axis = 0; axis < 2; ++axis) {
    if (std::min(lower[axis], upper[axis]) < -128 || std::max(lower[axis], upper[axis]) > 127 ||
        steps[1 + axis] < 1 || steps[1 + axis] > 8)
      return kInvalidValue;
    walks += concat(", ", lower[axis], " to ", upper[axis], " by ", steps[1 + axis]);
  }
  std::array<uint32_t, 4> box = {channels, pixels, 1, 1}, ones = {1, 1, 1, 1};
  if (Code code = cuTensorMapEncodeTiled(map, type, rank, base, extents, strides, box.data(),
                                         ones.data(), 0, swizzle, 0, 0))
    return code;
  return record("as patches", walks);
}

/// Every address but null is on the last device.
Code cuPointerGetAttribute(void *value, int attribute, const void *pointer) {
  if (attribute != kPointerDeviceOrdinal || !pointer)
    return kInvalidValue;
  return give<int>(static_cast<int *>(value), getCapabilities().size() - 1);
}
Code cuMemPoolCreate(MemoryPool *pool, const PoolProperties *properties) {
  if (Code code = checkUnsafeCall())
    return code;
  if (properties->allocationType != kAllocationPinned ||
      properties->locationType != kLocationDevice)
    return kInvalidValue;
  std::scoped_lock lock(mutex);
  return give(pool, &pools.emplace_back(properties->location));
}
Code cuMemPoolSetAttribute(MemoryPool pool, int attribute, void *value) {
  if (attribute != kPoolReleaseThreshold)
    return kInvalidValue;
  return record("pool on ", pool->device, " keeps ", *static_cast<uint64_t *>(value));
}
/// It is always at 1 MiB, where nothing is read.
Code cuMemAllocFromPoolAsync(void **pointer, size_t bytes, MemoryPool pool, void *stream) {
  if (Code code = checkUnsafeCall())
    return code;
  if (refuses("memory"))
    return kOutOfMemory;
  *pointer = std::bit_cast<void *>(intptr_t{1} << 20);
  return record("allocate ", bytes, " on ", pool->device, " stream ",
                reinterpret_cast<uintptr_t>(stream));
}
Code cuMemFreeAsync(void *pointer, void *stream) {
  if (Code code = checkUnsafeCall())
    return code;
  return record("free ", reinterpret_cast<uintptr_t>(pointer), " stream ",
                reinterpret_cast<uintptr_t>(stream));
}
Code cuMemAlloc_v2(void **pointer, size_t bytes) {
  if (refuses("memory"))
    return kOutOfMemory;
  *pointer = std::malloc(bytes);
  return bytes ? checkUnsafeCall() : kInvalidValue;
}
Code cuMemFree_v2(void *pointer) {
  std::free(pointer);
  return checkUnsafeCall();
}
Code cuMemsetD8Async(void *, unsigned char, size_t, void *) { return checkUnsafeCall(); }
Code cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *) {
  return copy(to, from, bytes);
}
Code cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return copy(to, from, bytes); }
Code cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) { return copy(to, from, bytes); }

} // extern "C"
