#ifndef TILE_LIB_RUNTIME_ARTIFACT_LOADEDKERNEL_H
#define TILE_LIB_RUNTIME_ARTIFACT_LOADEDKERNEL_H

#include "tile/Runtime/ArtifactFormat.h"
#include "tile/Runtime/CudaModule.h"
#include "tile/Runtime/HostLaunch.h"

#include <deque>

namespace tile {

/// The variants of one kernel of an artifact, and the choice among them.
class LoadedKernel {
public:
  /// `stored` must outlive it. Variants for a target that this runtime does not know are left out.
  explicit LoadedKernel(const StoredKernel &stored);

  /// After a failure that sets `wasRefused`, nothing has run, so another kernel may be tried.
  Status launch(std::span<const TileArgument> arguments, int32_t device, void *stream,
                bool &wasRefused) const;
  Status prepare(int32_t device) const;

private:
  struct GPUVariant {
    GPUVariant(const StoredVariant &stored, int computeCapability)
        : stored(stored),
          module(stored.plan, stored.ptx, stored.target, computeCapability, stored.cubin) {}

    const StoredVariant &stored;
    CudaModule module;
  };

  struct HostVariant {
    explicit HostVariant(const StoredVariant &stored) : stored(stored) { failure = load(); }
    Status load();
    Status getFailure() const { return failure.failed() ? Status(failure.getError()) : Status(); }

    const StoredVariant &stored;
    /// Why it cannot run. That is no error until it is needed.
    Status failure;
    std::unique_ptr<MappedHostImage> code;
    /// One of each for each launch of the plan.
    std::vector<HostLaunch> launches;
    std::deque<WorkHistory> histories;
  };

  void loadForHost();
  Status prepareHost() const;
  Status launchOnHost(const BoundArguments &bound, bool &wasRefused) const;
  Status launchOnGPU(const BoundArguments &bound, const CudaDevice &device, void *stream,
                     bool &wasRefused) const;
  Status explainNoCode(const std::string &processor) const;
  Status explainNoHostCode() const;
  Status explainNoVariant(const CudaDevice &device, FactBits facts) const;

  const StoredKernel &stored;
  std::deque<GPUVariant> gpuVariants;
  /// Those that this CPU runs, up to the first that assumes nothing.
  std::deque<HostVariant> hostVariants;
};

} // namespace tile

#endif
