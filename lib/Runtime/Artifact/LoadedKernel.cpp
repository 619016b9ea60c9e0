#include "LoadedKernel.h"

#include "Records.h"
#include "tile-c/Artifact.h"

#include <algorithm>

namespace tile {

static Result<const CudaDevice *> openDevice(int32_t ordinal) {
  Result<const CudaDriver *> driver = CudaDriver::get();
  return driver.failed() ? driver.takeStatus() : (*driver)->getDevice(ordinal);
}

LoadedKernel::LoadedKernel(const StoredKernel &stored) : stored(stored) {
  for (const StoredVariant &variant : stored.variants)
    if (std::optional<int> capability = artifact::parseComputeCapability(variant.target))
      gpuVariants.emplace_back(variant, *capability);
  loadForHost();
}

void LoadedKernel::loadForHost() {
  std::span<const std::string_view> levels = getSupportedCPULevels();
  for (const StoredVariant &variant : stored.variants) {
    if (std::ranges::find(levels, variant.target) == levels.end())
      continue;
    hostVariants.emplace_back(variant);
    if (variant.facts == 0)
      return;
  }
}

Status LoadedKernel::HostVariant::load() {
  Result<std::unique_ptr<MappedHostImage>> mapped = MappedHostImage::map(stored.host);
  if (mapped.failed())
    return mapped.takeStatus();
  code = std::move(*mapped);
  for (const Launch &launch : stored.plan.launches) {
    const HostImage::Symbol *entry = stored.host.findExport(launch.symbol);
    // Other symbols may lie in the data.
    if (!entry || entry->offset >= stored.host.code.size())
      return {TILE_ERROR_ARTIFACT, "the artifact is damaged: it has no code for " + launch.symbol};
    launches.push_back(
        {.kernel = reinterpret_cast<decltype(HostLaunch::kernel)>(code->getAddress(*entry)),
         .prints = stored.host.findExport(kPrintsSymbol) != nullptr,
         .history = &histories.emplace_back()});
  }
  return {};
}

Status LoadedKernel::launch(std::span<const TileArgument> arguments, int32_t device, void *stream,
                            bool &wasRefused) const {
  wasRefused = true;
  BoundArguments bound(stored.selector.signature);
  if (Status status = bound.bind(arguments); status.failed())
    return status;
  device = bound.hasArrays() ? bound.getDevice() : device;
  if (device == TILE_DEVICE_HOST)
    return launchOnHost(bound, wasRefused);
  Result<const CudaDevice *> gpu = openDevice(device);
  return gpu.failed() ? gpu.takeStatus() : launchOnGPU(bound, **gpu, stream, wasRefused);
}

Status LoadedKernel::launchOnHost(const BoundArguments &bound, bool &wasRefused) const {
  Evaluation selection(stored.selector, bound);
  if (Status status = selection.check(); status.failed())
    return status;
  FactBits facts = selection.getFacts();
  auto variant = std::ranges::find_if(
      hostVariants, [&](const HostVariant &each) { return (each.stored.facts & ~facts) == 0; });
  if (variant == hostVariants.end())
    return explainNoHostCode();
  if (variant->failure.failed())
    return variant->getFailure();
  Evaluation evaluation(variant->stored.plan, bound);
  if (Status status = evaluation.check(); status.failed())
    return status;
  wasRefused = false;
  return evaluation.forEachLaunch([&](size_t index, const Grid &grid, void **params) {
    HostLaunch launch = variant->launches[index];
    launch.params = params;
    launch.blocks = grid[0] * grid[1] * grid[2];
    return runOnHost(launch);
  });
}

Status LoadedKernel::launchOnGPU(const BoundArguments &bound, const CudaDevice &device,
                                 void *stream, bool &wasRefused) const {
  Evaluation selection(stored.selector, bound, device.getMultiprocessors());
  if (Status status = selection.check(); status.failed())
    return status;
  FactBits facts = selection.getFacts();
  for (const GPUVariant &variant : gpuVariants) {
    if ((variant.stored.facts & ~facts) != 0 || !variant.module.runsOn(device))
      continue;
    Evaluation evaluation(variant.stored.plan, bound, device.getMultiprocessors());
    if (FactBits wrong = evaluation.getWrongGuesses()) {
      facts &= ~wrong;
      continue;
    }
    if (Status status = evaluation.check(); status.failed())
      return status;
    wasRefused = false;
    return variant.module.launch(device, evaluation, stream);
  }
  return explainNoVariant(device, facts);
}

Status LoadedKernel::prepareHost() const {
  for (const HostVariant &variant : hostVariants)
    if (variant.failure.failed())
      return variant.getFailure();
  return hostVariants.empty() ? explainNoHostCode() : Status();
}

Status LoadedKernel::prepare(int32_t device) const {
  if (device == TILE_DEVICE_HOST)
    return prepareHost();
  Result<const CudaDevice *> gpu = openDevice(device);
  if (gpu.failed())
    return gpu.takeStatus();
  std::vector<FactBits> served;
  for (const GPUVariant &variant : gpuVariants) {
    // One that assumes as much as an earlier one, or more, is never reached.
    auto hides = [&](FactBits earlier) { return (earlier & ~variant.stored.facts) == 0; };
    if (!variant.module.runsOn(**gpu) || std::ranges::any_of(served, hides))
      continue;
    if (Status status = variant.module.prepare(**gpu); status.failed())
      return status;
    served.push_back(variant.stored.facts);
  }
  return served.empty() ? explainNoCode((*gpu)->describe()) : Status();
}

Status LoadedKernel::explainNoCode(const std::string &processor) const {
  std::string targets;
  std::string_view last;
  for (const StoredVariant &variant : stored.variants)
    if (std::exchange(last, variant.target) != variant.target)
      targets += concat(targets.empty() ? "" : ", ", variant.target);
  return {TILE_ERROR_DEVICE, concat('\'', stored.selector.signature.name, "' has no code for ",
                                    processor, ": it was built for ", targets)};
}

Status LoadedKernel::explainNoHostCode() const {
  return explainNoCode(concat("this CPU (", getSupportedCPULevels().back(), ')'));
}

Status LoadedKernel::explainNoVariant(const CudaDevice &device, FactBits facts) const {
  // The last one assumes the least.
  const GPUVariant *nearest = nullptr;
  for (const GPUVariant &variant : gpuVariants)
    nearest = variant.module.runsOn(device) ? &variant : nearest;
  if (!nearest)
    return explainNoCode(device.describe());
  const Plan &selector = stored.selector;
  Status status(TILE_ERROR_ARGUMENT_VALUE,
                concat('\'', selector.signature.name, "' has no variant for these arguments"),
                selector.signature.origin);
  for (size_t index = 0; index < selector.facts.size(); ++index)
    if (nearest->stored.facts & ~facts & getFactBit(index))
      status = std::move(status).withNote("one needs that " + selector.facts[index].description);
  return status;
}

} // namespace tile
