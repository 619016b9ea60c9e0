#include "Launcher.h"

#include "tile/Runtime/CudaDriver.h"
#include "tile/Runtime/DType.h"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <utility>

using mlir::tilec::Program;
using mlir::tilec::Target;
using tile::Status;

namespace embed {

static void check(const Status &status) {
  if (!status.failed())
    return;
  std::fputs(status.getError().str().c_str(), stderr);
  std::exit(1);
}

template <typename T>
static T take(tile::Result<T> result) {
  check(result.takeStatus());
  return std::move(*result);
}

static size_t getElementBytes(TileDType dtype) { return tile::getDTypeInfo(dtype).bytes; }

/// From the first element to the end of the last.
static size_t getSpanBytes(const TileArray &array) {
  int64_t span = 1;
  for (int axis = 0; axis < array.rank; ++axis) {
    if (array.sizes[axis] == 0)
      return 0;
    span += (array.sizes[axis] - 1) * array.strides[axis];
  }
  return span * getElementBytes(array.dtype);
}

/// The host code keeps its buffers in host memory, so each launch copies them there and back. A
/// real compiler would allocate them on the GPU.
static Status launchOnGPU(Program &program, const std::vector<TileArgument> &arguments) {
  const tile::CudaDriver &driver = *take(tile::CudaDriver::get());
  const tile::CudaDevice &device = driver.getCurrentDevice();
  const tile::cuda::API &api = driver.getAPI();
  return device.withContext([&] {
    std::vector<TileArgument> copies = arguments;
    for (TileArgument &copy : copies) {
      if (copy.kind != TILE_ARGUMENT_ARRAY)
        continue;
      void *host = std::exchange(copy.array.data, nullptr);
      copy.array.device = device.getOrdinal();
      if (size_t bytes = getSpanBytes(copy.array)) {
        check(driver.check(api.memAlloc(&copy.array.data, bytes), "allocate an array"));
        check(driver.check(api.copyToDevice(copy.array.data, host, bytes), "upload an array"));
      }
    }
    check(program.launch(copies));
    for (size_t at = 0; at < copies.size(); ++at) {
      const TileArray &copy = copies[at].array;
      if (copies[at].kind != TILE_ARGUMENT_ARRAY || !copy.data)
        continue;
      if (program.getSignature().parameters[at].isWritten)
        check(driver.check(api.copyToHost(arguments[at].array.data, copy.data, getSpanBytes(copy)),
                           "download an array"));
      check(driver.check(api.memFree(copy.data), "free an array"));
    }
    return Status();
  });
}

Launcher::Launcher(const std::string &module, const std::vector<std::string> &kernels,
                   const std::string &target)
    : target(take(Target::parse(target))) {
  for (const std::string &kernel : kernels)
    programs.push_back(take(Program::create(module, {.entry = kernel, .target = this->target})));
}

void Launcher::launch(size_t kernel) {
  Program &program = *programs[kernel];
  std::vector<TileArgument> arguments;
  const int64_t *next = words.data();
  for (const tile::Parameter &parameter : program.getSignature().parameters) {
    TileArgument &argument = arguments.emplace_back();
    if (parameter.isArray) {
      auto rank = static_cast<int32_t>(parameter.sizes.size());
      char *first = std::bit_cast<char *>(next[0]) + next[1] * getElementBytes(parameter.dtype);
      argument.kind = TILE_ARGUMENT_ARRAY;
      argument.array = {first, next + 2, next + 2 + rank, rank, parameter.dtype, TILE_DEVICE_HOST};
      next += 2 + 2 * rank;
    } else if (tile::getDTypeInfo(parameter.dtype).isFloat()) {
      argument.kind = TILE_ARGUMENT_FLOAT;
      argument.floatValue = std::bit_cast<double>(*next++);
    } else {
      argument.kind = TILE_ARGUMENT_INT;
      argument.intValue = *next++;
    }
  }
  // The program checks the arguments, and compiles the variant that suits them.
  check(target.kind == Target::Kind::CUDA ? launchOnGPU(program, arguments)
                                          : program.launch(arguments));
  words.clear();
}

} // namespace embed
