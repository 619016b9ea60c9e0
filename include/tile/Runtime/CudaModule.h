#ifndef TILE_RUNTIME_CUDAMODULE_H
#define TILE_RUNTIME_CUDAMODULE_H

#include "tile/Runtime/CudaDriver.h"
#include "tile/Runtime/Evaluation.h"
#include "tile/Runtime/GrowingList.h"
#include "tile/Runtime/KernelResources.h"

#include <mutex>
#include <string>
#include <vector>

namespace tile {

/// The PTX of a plan's kernels, loaded on each device at its first launch there.
///
/// It is never unloaded: a CUDA graph may still hold its kernels, and unloading would wait for the
/// device, which breaks a capture that is under way.
class CudaModule {
public:
  /// `plan` must outlive the module. `architecture` and `computeCapability` are the PTX's target.
  CudaModule(const Plan &plan, std::string ptx, std::string architecture, int computeCapability);
  /// For code that was built ahead of time: it loads the cubin, or failing that the PTX, and starts
  /// no assembler and uses no cache of its own. The cubin may be empty, and must outlive the
  /// module.
  CudaModule(const Plan &plan, std::string ptx, std::string architecture, int computeCapability,
             std::string_view cubin);

  bool runsOn(const CudaDevice &device) const;

  /// Queues the launches of an evaluation of the plan that has passed its check.
  Status launch(const CudaDevice &device, const Evaluation &evaluation, void *stream) const;

  /// Assembles and loads the code now, rather than at the first launch.
  Status prepare(const CudaDevice &device) const;

  /// What the driver says about the kernel of one of the plan's launches.
  Result<KernelResources> getResources(const CudaDevice &device, size_t launch) const;

private:
  struct Loaded {
    const CudaDevice *device;
    /// One for each launch of the plan.
    std::vector<cuda::Function> functions;
  };

  Result<const Loaded *> getLoaded(const CudaDevice &device) const;
  Status checkRunsOn(const CudaDevice &device) const;
  Result<Loaded> load(const CudaDevice &device) const;
  Result<cuda::Module> loadImage(const CudaDevice &device) const;
  // These give null where they fail.
  cuda::Module loadAssembled(const CudaDevice &device) const;
  cuda::Module loadStored(const CudaDevice &device) const;
  bool isSameGeneration(const CudaDevice &device) const;

  const Plan &plan;
  std::string ptx;
  std::string architecture;
  int computeCapability;
  std::string_view cubin;
  /// The constructor picks it, so that libTileDeploy.so links no assembler.
  cuda::Module (CudaModule::*loadCubin)(const CudaDevice &) const;

  mutable GrowingList<Loaded> loaded;
  mutable std::mutex loading;
};

} // namespace tile

#endif
