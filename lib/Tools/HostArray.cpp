#include "HostArray.h"

#include "tile/Runtime/DType.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

namespace tile {

Result<HostArray> HostArray::create(TileDType dtype, Extents sizes, Extents strides) {
  constexpr size_t kAlignment = 256;
  HostArray array;
  array.dtype = dtype;
  array.sizes = std::move(sizes);
  array.strides = std::move(strides);
  array.strides.resize(array.sizes.size(), TILE_DYNAMIC);

  bool isEmpty = std::ranges::count(array.sizes, 0) > 0, overflows = false;
  int64_t count = 1, span = 1;
  auto addAxis = [&](size_t axis) {
    int64_t size = std::max<int64_t>(array.sizes[axis], 1), reach;
    overflows |= __builtin_mul_overflow(count, size, &count);
    overflows |= __builtin_mul_overflow(size - 1, array.strides[axis], &reach);
    overflows |= __builtin_add_overflow(span, reach, &span);
  };
  for (size_t axis = 0; axis < array.sizes.size(); ++axis)
    if (array.strides[axis] != TILE_DYNAMIC)
      addAxis(axis);
  for (size_t axis = array.sizes.size(); axis-- > 0;) {
    if (array.strides[axis] == TILE_DYNAMIC) {
      array.strides[axis] = span;
      addAxis(axis);
    }
  }
  overflows |= __builtin_mul_overflow(span, getDTypeInfo(dtype).bytes, &span);
  // As in NumPy, a shape must fit in row-major order too, even if it is empty. It is saved so.
  int64_t denseBytes = 0;
  overflows |= __builtin_mul_overflow(count, getDTypeInfo(dtype).bytes, &denseBytes);

  array.elementCount = isEmpty ? 0 : count;
  array.byteCount = isEmpty ? 0 : span;
  if (!overflows)
    array.data.reset(static_cast<char *>(
        std::aligned_alloc(kAlignment, (array.byteCount / kAlignment + 1) * kAlignment)));
  if (!array.data)
    return Status(TILE_ERROR_ARGUMENT_VALUE,
                  concat("there is no memory for an array of shape ", formatExtents(array.sizes)));
  std::memset(array.getData(), 0, array.byteCount);
  return array;
}

Result<HostArray> HostArray::withStrides(Extents newStrides) const {
  Result<HostArray> copy = create(dtype, sizes, std::move(newStrides));
  if (copy.failed())
    return copy;
  if (copy->strides == strides)
    std::memcpy(copy->getData(), getData(), byteCount);
  else
    for (int64_t position = 0; position < elementCount; ++position)
      copy->store(position, load(position));
  return copy;
}

TileArray HostArray::getView() const {
  return {getData(), sizes.data(),    strides.data(), static_cast<int32_t>(sizes.size()),
          dtype,     TILE_DEVICE_HOST};
}

char *HostArray::locate(int64_t position) const {
  int64_t offset = 0;
  for (size_t axis = sizes.size(); axis-- > 1; position /= sizes[axis])
    offset += position % sizes[axis] * strides[axis];
  offset += sizes.empty() ? 0 : position * strides[0];
  return getData() + offset * getDTypeInfo(dtype).bytes;
}

uint64_t HostArray::load(int64_t position) const {
  uint64_t bits = 0;
  std::memcpy(&bits, locate(position), getDTypeInfo(dtype).bytes);
  return bits;
}

void HostArray::store(int64_t position, uint64_t bits) {
  std::memcpy(locate(position), &bits, getDTypeInfo(dtype).bytes);
}

std::string HostArray::formatElement(int64_t position) const {
  uint64_t bits = load(position);
  const DTypeInfo &info = getDTypeInfo(dtype);
  if (dtype == TILE_DTYPE_BOOL)
    return bits ? "true" : "false";
  if (!info.isFloat())
    return info.kind == DTypeInfo::Kind::Signed ? concat(signExtend(bits, 8 * info.bytes))
                                                : concat(bits);

  // A fraction gets the fewest digits that give the same bits back, and an integer stays exact.
  double exact = widenFloat(bits, dtype), shortest = exact;
  std::array<char, 32> text;
  for (int digits = 1; std::abs(exact) > 1e15 || exact != std::trunc(exact); ++digits) {
    char *end =
        std::to_chars(text.begin(), text.end(), exact, std::chars_format::general, digits).ptr;
    std::from_chars(text.data(), end, shortest);
    if (!std::isfinite(exact) || roundToFloat(shortest, dtype) == bits)
      break;
  }
  return {text.data(), std::to_chars(text.begin(), text.end(), shortest).ptr};
}

std::string HostArray::formatAxis(size_t axis, int64_t outerPosition, bool isWhole) const {
  constexpr int64_t kEdge = 3;
  if (axis == sizes.size())
    return formatElement(outerPosition);
  std::string separator = axis + 1 == sizes.size() ? ", " : ",\n" + std::string(axis + 1, ' ');
  std::string text;
  for (int64_t index = 0; index < sizes[axis]; ++index) {
    text += index ? separator : "";
    if (!isWhole && index == kEdge && sizes[axis] > 2 * kEdge) {
      text += "..." + separator;
      index = sizes[axis] - kEdge;
    }
    text += formatAxis(axis + 1, outerPosition * sizes[axis] + index, isWhole);
  }
  return concat('[', text, ']');
}

std::string HostArray::format(bool isWhole) const {
  constexpr int64_t kMostShown = 1000;
  return elementCount == 0 ? "[]" : formatAxis(0, 0, isWhole || elementCount <= kMostShown);
}

} // namespace tile
