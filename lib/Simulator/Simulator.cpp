#include "tile/Simulator/Simulator.h"

#include "Hooks.h"
#include "Instrument.h"
#include "Scheduler.h"
#include "tile/Target/Architecture.h"
#include "tile/Target/HostCode.h"
#include "llvm/Support/FormatVariadic.h"

namespace tile {

char FailedAssertion::ID;

struct SimulatedModule::Contents {
  sim::Program program;
  std::unique_ptr<HostCode> code;
};

llvm::Expected<std::unique_ptr<SimulatedModule>> SimulatedModule::compile(llvm::Module &module) {
  llvm::Expected<sim::Program> program = sim::instrument(module);
  if (!program)
    return program.takeError();
  // Optimizing again could remove or mend what the GPU's code does wrong.
  HostOptions options = {.optimize = false};
  if (llvm::Error error = optimizeForHost(module, options))
    return error;
  llvm::Expected<std::unique_ptr<HostCode>> code =
      HostCode::compile(module, options, sim::getHooks());
  if (!code)
    return code.takeError();
  for (auto &[symbol, kernel] : program->kernels) {
    llvm::Expected<void *> address = (*code)->lookup(sim::getEntryName(symbol));
    if (!address)
      return address.takeError();
    kernel.entry = reinterpret_cast<decltype(kernel.entry)>(*address);
  }
  return std::unique_ptr<SimulatedModule>(
      new SimulatedModule(std::make_unique<Contents>(std::move(*program), std::move(*code))));
}

SimulatedModule::SimulatedModule(std::unique_ptr<Contents> contents)
    : contents(std::move(contents)) {}

SimulatedModule::~SimulatedModule() = default;

/// Refuses what the driver would. These limits are the same on every architecture.
static llvm::Error checkExtents(const sim::Kernel &kernel, const SimulatedLaunch &launch) {
  constexpr std::array kMaxGrid = Architecture().maxGrid;
  int64_t threads = 1;
  for (size_t axis = 0; axis < kMaxGrid.size(); ++axis) {
    if (launch.grid[axis] > kMaxGrid[axis])
      return llvm::createStringError(
          llvm::formatv("the grid has {0} blocks along axis {1}, and a GPU takes at most {2}",
                        launch.grid[axis], axis, kMaxGrid[axis]));
    threads *= std::clamp<int64_t>(launch.threads[axis], 0, kernel.maxThreads + 1);
  }
  if (threads < 1 || threads > kernel.maxThreads)
    return llvm::createStringError(
        llvm::formatv("a block has {0:$[ x ]} threads, and the kernel takes 1 to {1}",
                      llvm::iterator_range(launch.threads), kernel.maxThreads));
  if (launch.grid[0] % kernel.clusterSize != 0)
    return llvm::createStringError(
        llvm::formatv("the grid has {0} blocks along axis 0, which are not whole clusters of {1}",
                      launch.grid[0], kernel.clusterSize));
  return llvm::Error::success();
}

llvm::Error SimulatedModule::launch(llvm::StringRef symbol, const SimulatedLaunch &launch) const {
  auto kernel = contents->program.kernels.find(symbol);
  if (kernel == contents->program.kernels.end())
    return llvm::createStringError("there is no kernel '" + symbol + "'");
  if (*llvm::min_element(launch.grid) <= 0)
    return llvm::Error::success();
  if (llvm::Error error = checkExtents(kernel->second, launch))
    return error;

  std::optional<sim::Fault> fault = sim::runGrid({contents->program, kernel->second, launch});
  if (!fault)
    return llvm::Error::success();
  if (fault->isAssertion)
    return llvm::make_error<FailedAssertion>(fault->location, fault->message);
  return llvm::make_error<SourceError>(fault->location, fault->message);
}

} // namespace tile
