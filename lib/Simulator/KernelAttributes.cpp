#include "KernelAttributes.h"

#include "Thread.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace tile::sim {

static constexpr int64_t kMaxThreads = 1024, kMaxClusterSize = 8;
/// Those of a multiprocessor are in four files, and each warp's come from one, in steps.
static constexpr int64_t kRegisterFiles = 4, kRegistersOfFile = 16384, kRegisterStep = 8,
                         kMaxRegisters = 255;

static SmallVector<int64_t, 3> getNumbers(const Function &function, StringRef name) {
  SmallVector<int64_t, 3> numbers;
  for (StringRef text : split(function.getFnAttribute(name).getValueAsString(), ','))
    if (int32_t number = 0; to_integer(text, number))
      numbers.push_back(number);
  return numbers;
}

static uint32_t getRegisters(const Function &function, int64_t threads) {
  SmallVector<int64_t, 3> limit = getNumbers(function, "nvvm.maxnreg"),
                          blocks = getNumbers(function, "nvvm.minctasm");
  if (!limit.empty())
    return alignTo(limit.front(), kRegisterStep);
  if (blocks.empty() || blocks.front() < 1 || threads < 1)
    return 0;
  int64_t warps = divideCeilSigned(divideCeilSigned(threads, int64_t{kWarpSize}) * blocks.front(),
                                   kRegisterFiles);
  return std::min(alignDown(kRegistersOfFile / (warps * kWarpSize), kRegisterStep),
                  alignTo(kMaxRegisters, kRegisterStep));
}

Error readAttributes(const Function &function, Kernel &kernel) {
  SmallVector<int64_t, 3> bound = getNumbers(function, "nvvm.reqntid");
  if (bound.empty())
    bound = getNumbers(function, "nvvm.maxntid");
  kernel.maxThreads = bound.empty() ? kMaxThreads : 1;
  for (int64_t extent : bound)
    kernel.maxThreads = std::min(kernel.maxThreads * extent, kMaxThreads);
  kernel.registers = getRegisters(function, kernel.maxThreads);

  if (SmallVector<int64_t, 3> cluster = getNumbers(function, "nvvm.cluster_dim");
      !cluster.empty()) {
    kernel.clusterSize = cluster.front();
    if (kernel.clusterSize < 1 || kernel.clusterSize > kMaxClusterSize ||
        any_of(drop_begin(cluster), [](int64_t extent) { return extent != 1; }))
      return makeErrorAt(
          function.front().front(),
          "the simulator has no model of a cluster other than 1 to 8 blocks along the first axis");
  }

  for (StringRef text :
       split(function.getFnAttribute(SharedBuffer::kListAttribute).getValueAsString(), '\n'))
    if (std::optional<SharedBuffer> buffer = SharedBuffer::parse(text))
      kernel.buffers.push_back(std::move(*buffer));
  return Error::success();
}

} // namespace tile::sim
