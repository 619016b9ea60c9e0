#include "tile/Runtime/Rehearsal.h"

#include "RelaxedCapture.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>

namespace tile {
namespace {

/// A copy has its original's address modulo this, which is past any alignment that a kernel asks.
constexpr size_t kAlignment = 1024;

/// Sweeping this much also keeps the GPU busy while the next launch is queued, so that the host's
/// time is not measured.
constexpr size_t kLeastSweptBytes = size_t{64} << 20;
constexpr size_t kSweepsOfCache = 4;

/// The memory of arrays that overlap each other, one of which is written.
struct Region {
  char *start;
  char *end;
  bool isWritten;
  std::vector<size_t> arrays;
  char *copy = nullptr;

  size_t size() const { return end - start; }
};

std::vector<Region> findWrittenRegions(const Rehearsal &rehearsal) {
  std::vector<Region> spans;
  for (size_t index = 0; index < rehearsal.arguments.size(); ++index) {
    const Parameter &parameter = rehearsal.signature.parameters[index];
    if (!parameter.isArray || !rehearsal.bound.getSpanBytes(index))
      continue;
    auto *start = static_cast<char *>(rehearsal.arguments[index].array.data);
    spans.push_back(
        {start, start + rehearsal.bound.getSpanBytes(index), parameter.isWritten, {index}});
  }
  std::ranges::sort(spans, {}, &Region::start);

  std::vector<Region> regions;
  for (Region &span : spans) {
    if (regions.empty() || regions.back().end <= span.start) {
      regions.push_back(std::move(span));
      continue;
    }
    Region &last = regions.back();
    last.end = std::max(last.end, span.end);
    last.isWritten |= span.isWritten;
    last.arrays.push_back(span.arrays.front());
  }
  std::erase_if(regions, [](const Region &region) { return !region.isWritten; });
  return regions;
}

size_t measureCopies(const std::vector<Region> &regions) {
  size_t bytes = 0;
  for (const Region &region : regions)
    bytes += region.size() + kAlignment;
  return bytes;
}

/// Gives each region its place in `memory`, and returns the arguments that point there.
std::vector<TileArgument> placeCopies(std::vector<Region> &regions, char *memory,
                                      std::span<const TileArgument> arguments) {
  std::vector<TileArgument> moved(arguments.begin(), arguments.end());
  for (Region &region : regions) {
    uintptr_t distance =
        reinterpret_cast<uintptr_t>(region.start) - reinterpret_cast<uintptr_t>(memory);
    region.copy = memory + (distance % kAlignment);
    memory = region.copy + region.size();
    for (size_t index : region.arrays) {
      void *&data = moved[index].array.data;
      data = region.copy + (static_cast<char *>(data) - region.start);
    }
  }
  return moved;
}

Status timeOnHost(const Rehearsal &rehearsal, std::span<double> microseconds) {
  std::vector<Region> regions = findWrittenRegions(rehearsal);
  size_t bytes = measureCopies(regions);
  std::unique_ptr<char, decltype(&std::free)> memory(static_cast<char *>(std::malloc(bytes + 1)),
                                                     std::free);
  if (!memory)
    return {TILE_ERROR_DEVICE, concat("cannot allocate ", bytes, " bytes to time a kernel in")};
  std::vector<TileArgument> moved = placeCopies(regions, memory.get(), rehearsal.arguments);

  for (double &time : microseconds) {
    for (const Region &region : regions)
      std::memcpy(region.copy, region.start, region.size());
    auto start = std::chrono::steady_clock::now();
    if (Status status = rehearsal.launch(moved); status.failed())
      return status;
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  return {};
}

/// What timing holds on a GPU, whose context must be current throughout.
struct DeviceResources {
  explicit DeviceResources(const cuda::API &api) : api(api), relaxed(api) {}
  DeviceResources(const DeviceResources &) = delete;
  DeviceResources &operator=(const DeviceResources &) = delete;
  ~DeviceResources() {
    for (cuda::Event event : events)
      api.eventDestroy(event);
    if (memory)
      api.memFree(memory);
  }

  cuda::Code recordEvent(void *stream) {
    cuda::Event event = nullptr;
    if (cuda::Code code = api.eventCreate(&event, 0))
      return code;
    events.push_back(event);
    return api.eventRecord(event, stream);
  }

  const cuda::API &api;
  /// None of this touches a graph that another thread is capturing.
  RelaxedCapture relaxed;
  void *memory = nullptr;
  /// One before and one after each run.
  std::vector<cuda::Event> events;
};

Status timeOnDevice(const Rehearsal &rehearsal, std::span<double> microseconds) {
  const CudaDevice &device = *rehearsal.device;
  const cuda::API &api = device.getDriver().getAPI();
  auto check = [&](cuda::Code code, std::string_view action = "time a kernel") {
    return device.getDriver().check(code, concat(action, " on ", device.describe()));
  };

  std::vector<Region> regions = findWrittenRegions(rehearsal);
  size_t swept = std::max(kSweepsOfCache * device.getCacheBytes(), kLeastSweptBytes);
  size_t bytes = swept + measureCopies(regions);
  DeviceResources held(api);
  if (cuda::Code code = api.memAlloc(&held.memory, bytes))
    return check(code, concat("allocate ", bytes, " bytes to time a kernel"));
  std::vector<TileArgument> moved =
      placeCopies(regions, static_cast<char *>(held.memory) + swept, rehearsal.arguments);

  for (size_t run = 0; run < microseconds.size(); ++run) {
    for (const Region &region : regions)
      if (auto code = api.copyOnDevice(region.copy, region.start, region.size(), rehearsal.stream))
        return check(code);
    cuda::Code code = api.fillBytes(held.memory, 0, swept, rehearsal.stream);
    code = code ? code : held.recordEvent(rehearsal.stream);
    if (code)
      return check(code);
    if (Status status = rehearsal.launch(moved); status.failed())
      return status;
    if (cuda::Code failure = held.recordEvent(rehearsal.stream))
      return check(failure);
  }
  for (size_t run = 0; run < microseconds.size(); ++run) {
    cuda::Event before = held.events[2 * run], after = held.events[(2 * run) + 1];
    float milliseconds = 0;
    cuda::Code code = api.eventSynchronize(after);
    code = code ? code : api.eventElapsedTime(&milliseconds, before, after);
    if (code)
      return check(code);
    microseconds[run] = milliseconds * 1e3;
  }
  return {};
}

} // namespace

Status Rehearsal::time(std::span<double> microseconds) const {
  if (!device)
    return timeOnHost(*this, microseconds);
  Result<bool> isCapturing = device->isCapturing(stream);
  if (isCapturing.failed())
    return isCapturing.takeStatus();
  if (*isCapturing)
    return {TILE_ERROR_DEVICE, "cannot time a kernel while its stream is captured into a graph"};
  return device->withContext([&] { return timeOnDevice(*this, microseconds); });
}

} // namespace tile
