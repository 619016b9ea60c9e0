#include "tile/Runtime/CudaModule.h"

#include "RelaxedCapture.h"
#include "TensorMapEncoder.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/DriverAssembler.h"
#include "tile/Runtime/ForkGuard.h"

#include <bit>

namespace tile {
namespace {

/// Older drivers cannot capture a programmatic launch into a graph.
constexpr int kOldestOverlappingVersion = 12030;

/// A kernel must ask for more shared memory than this.
constexpr int64_t kDefaultSharedBytes = 48 << 10;

/// Such as "8.0".
std::string_view getPTXVersion(std::string_view ptx) {
  constexpr std::string_view kDirective = "\n.version ";
  size_t start = ptx.find(kDirective);
  if (start == std::string_view::npos)
    return "?";
  ptx.remove_prefix(start + kDirective.size());
  return ptx.substr(0, ptx.find('\n'));
}

/// Null if the driver refuses it.
cuda::Module tryToLoad(const CudaDevice &device, std::string_view cubin) {
  cuda::Module module = nullptr;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a cubin tells its own size.
  return device.getDriver().getAPI().moduleLoadData(&module, cubin.data(), 0, nullptr, nullptr)
             ? nullptr
             : module;
}

} // namespace

CudaModule::CudaModule(const Plan &plan, std::string ptx, std::string architecture,
                       int computeCapability)
    : plan(plan), ptx(std::move(ptx)), architecture(std::move(architecture)),
      computeCapability(computeCapability), loadCubin(&CudaModule::loadAssembled) {}

CudaModule::CudaModule(const Plan &plan, std::string ptx, std::string architecture,
                       int computeCapability, std::string_view cubin)
    : plan(plan), ptx(std::move(ptx)), architecture(std::move(architecture)),
      computeCapability(computeCapability), cubin(cubin), loadCubin(&CudaModule::loadStored) {}

Status CudaModule::launch(const CudaDevice &device, const Evaluation &evaluation,
                          void *stream) const {
  const CudaDriver &driver = device.getDriver();
  auto run = [&](size_t index, const Grid &grid, void **params) -> Status {
    Result<const Loaded *> code = getLoaded(device);
    if (code.failed())
      return code.takeStatus();
    const Launch &launch = plan.launches[index];
    if (size_t maps = launch.maps.size())
      for (void *map : std::span(params, evaluation.countParams(launch)).last(maps))
        if (Status status = encodeTensorMap(device, map); status.failed())
          return status;
    cuda::LaunchAttribute overlap{cuda::kLaunchProgrammaticStreamSerialization, {1}};
    cuda::LaunchConfig config{
        .grid = {static_cast<unsigned>(grid[0]), static_cast<unsigned>(grid[1]),
                 static_cast<unsigned>(grid[2])},
        .block = {static_cast<unsigned>(launch.threads), 1, 1},
        .sharedBytes = static_cast<unsigned>(launch.sharedBytes),
        .stream = stream,
        .attributes = &overlap,
        .attributeCount = launch.overlaps && driver.getVersion() >= kOldestOverlappingVersion};
    cuda::Function function = (*code)->functions[index];
    if (cuda::Code failure = driver.getAPI().launchKernel(&config, function, params, nullptr))
      return driver.check(failure, concat("launch ", launch.symbol, " on ", device.describe()));
    return {};
  };
  return device.withContext([&]() -> Status {
    int64_t bytes = evaluation.getScratchBytes();
    if (bytes == 0)
      return evaluation.forEachLaunch(run);
    Result<void *> scratch = device.allocateScratch(bytes, stream);
    if (scratch.failed())
      return noteScratch(scratch.takeStatus(), plan);
    Status launched = evaluation.forEachLaunch(run, *scratch);
    Status freed = device.freeScratch(*scratch, stream);
    return std::move(launched.failed() ? launched : freed);
  });
}

Status CudaModule::prepare(const CudaDevice &device) const {
  return device.withContext([&] {
    Result<const Loaded *> code = getLoaded(device);
    return code.failed() ? code.takeStatus() : Status();
  });
}

Result<KernelResources> CudaModule::getResources(const CudaDevice &device, size_t launch) const {
  KernelResources resources;
  Status status = device.withContext([&]() -> Status {
    Result<const Loaded *> code = getLoaded(device);
    if (code.failed())
      return code.takeStatus();
    auto ask = [&](int attribute, int &value) {
      return device.getDriver().getAPI().functionGetAttribute(&value, attribute,
                                                              (*code)->functions[launch]);
    };
    cuda::Code failure = ask(cuda::kFunctionRegisters, resources.registers);
    failure = failure ? failure : ask(cuda::kFunctionLocalBytes, resources.localBytes);
    return device.getDriver().check(failure, "query " + plan.launches[launch].symbol);
  });
  if (status.failed())
    return status;
  return resources;
}

Result<const CudaModule::Loaded *> CudaModule::getLoaded(const CudaDevice &device) const {
  auto isForDevice = [&](const Loaded &entry) { return entry.device == &device; };
  if (const Loaded *found = loaded.find(isForDevice))
    return found;
  ForkGuard noFork;
  std::scoped_lock lock(loading);
  if (const Loaded *found = loaded.find(isForDevice))
    return found;
  if (Status status = checkRunsOn(device); status.failed())
    return status;

  // Loading is no part of a graph, so a capture that is under way need not forbid it.
  RelaxedCapture relaxed(device.getDriver().getAPI());
  Result<Loaded> fresh = load(device);
  if (fresh.failed())
    return fresh.takeStatus();
  return &loaded.add(std::move(*fresh));
}

bool CudaModule::runsOn(const CudaDevice &device) const {
  // The "a" of a name such as sm_90a marks features that later GPUs lack.
  int found = device.getInfo().computeCapability;
  return architecture.ends_with('a') ? found == computeCapability : found >= computeCapability;
}

Status CudaModule::checkRunsOn(const CudaDevice &device) const {
  if (runsOn(device))
    return {};
  bool isExact = architecture.ends_with('a');
  return {TILE_ERROR_DEVICE,
          concat("code for ", architecture, " needs compute capability ", computeCapability / 10,
                 '.', computeCapability % 10, isExact ? "" : " or later", ", so it cannot run on ",
                 device.describe())};
}

Result<CudaModule::Loaded> CudaModule::load(const CudaDevice &device) const {
  Result<cuda::Module> module = loadImage(device);
  if (module.failed())
    return module.takeStatus();
  const CudaDriver &driver = device.getDriver();
  Loaded fresh{&device};
  for (const Launch &launch : plan.launches) {
    cuda::Function &function = fresh.functions.emplace_back();
    if (cuda::Code code =
            driver.getAPI().moduleGetFunction(&function, *module, launch.symbol.c_str()))
      return driver.check(code, concat("load ", launch.symbol, " on ", device.describe()));
    if (launch.sharedBytes <= kDefaultSharedBytes)
      continue;
    if (cuda::Code code = driver.getAPI().functionSetAttribute(
            function, cuda::kFunctionMaxDynamicSharedBytes, static_cast<int>(launch.sharedBytes)))
      return driver.check(code, concat("give ", launch.symbol, ' ', launch.sharedBytes,
                                       " bytes of shared memory on ", device.describe()));
  }
  return fresh;
}

/// A cubin serves only its own generation, and an older driver may refuse it even there.
bool CudaModule::isSameGeneration(const CudaDevice &device) const {
  return device.getInfo().computeCapability / 10 == computeCapability / 10;
}

cuda::Module CudaModule::loadAssembled(const CudaDevice &device) const {
  auto tryDriver = [&]() -> cuda::Module {
    std::optional<std::string> made = assembleWithDriver(device, ptx, architecture);
    return made ? tryToLoad(device, *made) : nullptr;
  };
  auto tryProgram = [&]() -> cuda::Module {
    if (!isSameGeneration(device))
      return nullptr;
    Result<Assembled> made = assemble(ptx, architecture);
    return made.failed() ? nullptr : tryToLoad(device, made->cubin);
  };
  bool isChosen = isAssemblerChosen();
  if (cuda::Module module = isChosen ? tryProgram() : tryDriver())
    return module;
  return isChosen ? tryDriver() : tryProgram();
}

cuda::Module CudaModule::loadStored(const CudaDevice &device) const {
  return !cubin.empty() && isSameGeneration(device) ? tryToLoad(device, cubin) : nullptr;
}

Result<cuda::Module> CudaModule::loadImage(const CudaDevice &device) const {
  const CudaDriver &driver = device.getDriver();
  const cuda::API &api = driver.getAPI();
  cuda::Module module = (this->*loadCubin)(device);
  if (module)
    return module;

  // This way leaves the cubin to the driver's own cache, but needs no linker and tells what is
  // wrong.
  std::array<char, 4096> log = {};
  std::array<int, 3> options = {cuda::kJitErrorLogBuffer, cuda::kJitErrorLogBufferSize,
                                cuda::kJitGenerateLineInfo};
  std::array<void *, 3> settings = {log.data(), std::bit_cast<void *>(log.size() - 1),
                                    std::bit_cast<void *>(intptr_t{1})};
  cuda::Code code =
      api.moduleLoadData(&module, ptx.c_str(), options.size(), options.data(), settings.data());
  if (code == cuda::kSuccess)
    return module;
  Status status = driver.check(code, concat("load PTX ", getPTXVersion(ptx), " for ", architecture,
                                            " on ", device.describe(), " with a driver for ",
                                            driver.describeVersion()));
  return log.front() ? std::move(status).withNote(log.data()) : std::move(status);
}

} // namespace tile
