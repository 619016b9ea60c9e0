#include "tile/Runtime/DriverAssembler.h"

#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/DiskCache.h"

#include <bit>

namespace tile {
namespace {

std::atomic<bool> hasStarted = false;

/// Linking is the one way to get the cubin itself from the driver.
std::optional<std::string> link(const CudaDevice &device, const std::string &ptx,
                                std::string_view architecture) {
  hasStarted = true;
  const cuda::API &api = device.getDriver().getAPI();
  std::array<int, 2> options = {cuda::kJitGenerateLineInfo, cuda::kJitTarget};
  intptr_t exactTarget = cuda::kExactTargetBase + device.getInfo().computeCapability;
  std::array<void *, 2> settings = {std::bit_cast<void *>(intptr_t{1}),
                                    std::bit_cast<void *>(exactTarget)};
  // The context gives the target, except one such as sm_90a.
  unsigned optionCount = architecture.ends_with('a') ? 2 : 1;
  cuda::Link state = nullptr;
  if (api.linkCreate(optionCount, options.data(), settings.data(), &state))
    return std::nullopt;
  std::optional<std::string> cubin;
  void *bytes = nullptr;
  size_t size = 0;
  if (!api.linkAddData(state, cuda::kJitInputPTX, ptx.c_str(), ptx.size() + 1, "kernels", 0,
                       nullptr, nullptr) &&
      !api.linkComplete(state, &bytes, &size))
    cubin.emplace(static_cast<const char *>(bytes), size);
  api.linkDestroy(state);
  return cubin;
}

/// For the linker, the assembler's own routines, such as the rare case of a division, are external
/// functions. Even if none is ever called, that spills registers and serializes `wgmma`.
bool callsRoutines(std::string_view cubin) {
  return cubin.find("__cuda_sm") != std::string_view::npos;
}

void assembleEmptyKernel(const CudaDevice &device) {
  // Otherwise a call from here could break a capture on any other thread.
  int captureMode = cuda::kCaptureModeRelaxed;
  device.getDriver().getAPI().exchangeCaptureMode(&captureMode);
  // Every supported driver takes this version, and every supported GPU this target.
  std::string ptx = ".version 7.0\n.target sm_70\n.address_size 64\n"
                    ".visible .entry warm_up() { ret; }\n";
  // The real kernel meets any failure again, and reports it.
  (void)device.withContext([&] {
    link(device, ptx, "sm_70");
    return Status();
  });
}

} // namespace

std::optional<std::string> assembleWithDriver(const CudaDevice &device, const std::string &ptx,
                                              std::string_view architecture) {
  // Code for the linker cannot hand registers over, and would spill.
  if (ptx.find("setmaxnreg.") != std::string::npos)
    return std::nullopt;
  const CudaDriver &driver = device.getDriver();
  DiskCache cache = DiskCache::fromEnvironment();
  // Many releases of the driver have one CUDA version, so its file counts too.
  DiskCache::Record key = {"driver cubin", concat(device.getInfo().computeCapability), ptx,
                           concat(driver.getVersion()), identifyProgram(driver.getPath())};
  std::optional<std::string> cubin;
  DiskCache::Claim claim;
  std::optional<DiskCache::Record> found = cache.loadOrClaim(key, claim);
  if (found && found->size() == 1) {
    cubin = std::move(found->front());
  } else {
    cubin = link(device, ptx, architecture);
    if (cubin)
      cache.store(key, {*cubin});
  }
  return cubin && !callsRoutines(*cubin) ? cubin : std::nullopt;
}

AssemblerWarmUp::AssemblerWarmUp(const CudaDevice *device) : device(device) {
  if (!device || isAssemblerChosen() || hasStarted.exchange(true))
    return;
  auto start = [](void *self) -> void * {
    assembleEmptyKernel(*static_cast<const AssemblerWarmUp *>(self)->device);
    return nullptr;
  };
  if (pthread_t created = {}; pthread_create(&created, nullptr, start, this) == 0)
    thread = created;
}

AssemblerWarmUp::~AssemblerWarmUp() {
  if (thread)
    pthread_join(*thread, nullptr);
}

} // namespace tile
