#include "GlobalMemory.h"

#include "tile/Runtime/TensorMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace tile::sim {

GlobalMemory::Footprint::Footprint(const SimulatedArray &array)
    : array(&array), begin(reinterpret_cast<uintptr_t>(array.data)) {
  if (is_contained(array.sizes, 0))
    return;
  for (auto [size, stride] : zip_equal(array.sizes, array.strides))
    if (size > 1 && stride > 0)
      axes.push_back({static_cast<uint64_t>(size), static_cast<uint64_t>(stride), 0});
  sort(axes, [](const Axis &a, const Axis &b) { return a.stride > b.stride; });
  uint64_t reach = 0;
  bool hasGaps = false;
  for (Axis &axis : reverse(axes)) {
    axis.innerReach = reach;
    hasGaps |= axis.stride > reach + 1;
    reach += (axis.size - 1) * axis.stride;
  }
  spanBytes = (reach + 1) * array.elementBytes;
  if (!hasGaps)
    axes.clear();
}

bool GlobalMemory::hasOffset(ArrayRef<Axis> axes, uint64_t offset) {
  if (axes.empty())
    return offset == 0;
  // Only where a view overlaps itself is there more than one index to try.
  const Axis &axis = axes.front();
  for (uint64_t end = std::min(axis.size, (offset / axis.stride) + 1); end > 0; --end) {
    uint64_t rest = offset - ((end - 1) * axis.stride);
    if (rest > axis.innerReach)
      break;
    if (hasOffset(axes.drop_front(), rest))
      return true;
  }
  return false;
}

bool GlobalMemory::Footprint::covers(uintptr_t address, uint64_t bytes) const {
  uint64_t offset = address - begin;
  if (offset >= spanBytes || bytes > spanBytes - offset)
    return false;
  if (axes.empty())
    return true;
  uint64_t last = (offset + bytes - 1) / array->elementBytes;
  for (uint64_t element = offset / array->elementBytes; element <= last; ++element)
    if (!hasOffset(axes, element))
      return false;
  return true;
}

uint64_t GlobalMemory::Footprint::distanceTo(uintptr_t address) const {
  if (address < begin)
    return begin - address;
  return address - begin < spanBytes ? 0 : address - begin - spanBytes + 1;
}

GlobalMemory::GlobalMemory(const SimulatedLaunch &launch, const Program &program,
                           const Kernel &kernel) {
  for (const SimulatedArray &array : launch.arrays)
    footprints.emplace_back(array);
  auto params = program.writtenParams;
  for (unsigned param : kernel.writtenMaps)
    if (params)
      params->insert_range(findParams(static_cast<const TensorMap *>(launch.params[param])->base));
  auto isArray = [&](unsigned param) { return findArray(param) != nullptr; };
  if (!params || !all_of(*params, isArray)) {
    written.emplace_back(0, UINTPTR_MAX);
    return;
  }
  for (unsigned param : *params) {
    const Footprint *array = findArray(param);
    written.emplace_back(array->begin, array->begin + array->spanBytes);
  }
}

SmallVector<unsigned, 2> GlobalMemory::findParams(uintptr_t start) const {
  SmallVector<unsigned, 2> params;
  for (const Footprint &footprint : footprints)
    if (footprint.begin == start)
      params.push_back(footprint.array->firstParam);
  return params;
}

bool GlobalMemory::mayBeWritten(uintptr_t address, uint64_t bytes) const {
  return any_of(written,
                [&](auto span) { return address < span.second && span.first < address + bytes; });
}

const GlobalMemory::Footprint *GlobalMemory::findArray(unsigned param) const {
  // A memref starts with two pointers to its data.
  const Footprint *found = nullptr;
  for (const Footprint &footprint : footprints) {
    if (footprint.array->firstParam == param)
      return &footprint;
    if (footprint.array->firstParam + 1 == param && !footprint.array->isPointer)
      found = &footprint;
  }
  return found;
}

const GlobalMemory::Footprint *GlobalMemory::findNearestOrigin(const Access &access,
                                                               uintptr_t address) const {
  const Footprint *nearest = nullptr;
  for (unsigned param : access.params) {
    const Footprint *origin = findArray(param);
    if (!origin || origin->covers(address, access.bytes))
      return origin;
    if (!nearest || origin->distanceTo(address) < nearest->distanceTo(address))
      nearest = origin;
  }
  return nearest;
}

bool GlobalMemory::isInBounds(const Access &access, uintptr_t address) const {
  auto covers = [&](const Footprint &footprint) { return footprint.covers(address, access.bytes); };
  if (const Footprint *origin = findNearestOrigin(access, address))
    return covers(*origin);
  return any_of(footprints, covers) || process.allows(address, access.bytes, isWrite(access.kind));
}

std::string GlobalMemory::describe(const Access &access, uintptr_t address) const {
  const Footprint *footprint = findNearestOrigin(access, address);
  if (!footprint)
    footprint = find_if(footprints, [&](const Footprint &f) { return f.distanceTo(address) == 0; });
  if (footprint == footprints.end())
    return formatv("address {0:x}, which is in no argument", address);
  const SimulatedArray &array = *footprint->array;
  auto offset = static_cast<int64_t>(address - footprint->begin);
  int64_t first = divideFloorSigned(offset, array.elementBytes);
  int64_t count = static_cast<int64_t>(access.bytes) / array.elementBytes;

  std::string text;
  raw_string_ostream os(text);
  if (offset % array.elementBytes != 0)
    os << "byte " << offset;
  else if (count > 1)
    os << "elements " << first << " to " << first + (count - 1);
  else
    os << "element " << first;
  if (array.isPointer)
    os << formatv(" of '{0}', which spans {1} elements", array.name, array.sizes.front());
  else
    os << formatv(" of '{0}', which has shape [{1}]", array.name, iterator_range(array.sizes));
  if (!footprint->axes.empty())
    os << formatv(" and strides [{0}]", iterator_range(array.strides));
  // Wrapping takes a multiple of 2^32 from an offset, so one that leaves the array is negative.
  auto unwrapped = static_cast<uint32_t>(first);
  if (first < 0 && unwrapped < footprint->spanBytes / array.elementBytes)
    os << formatv("; the offset looks wrapped around from {0} in 32-bit arithmetic, so compute it "
                  "in 64 bits",
                  unwrapped);
  return text;
}

} // namespace tile::sim
