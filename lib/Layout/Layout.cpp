#include "tile/Layout/Layout.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace tile {
namespace {

/// Saturates, because the digits may come from a file.
int64_t multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

int64_t countValues(std::span<const Digit> digits) {
  int64_t count = 1;
  for (const Digit &digit : digits)
    count = multiply(count, digit.size);
  return count;
}

/// Drops digits of one value, and joins each digit to the one before if it carries on from it.
std::vector<Digit> shorten(std::span<const Digit> digits) {
  std::vector<Digit> shortened;
  for (const Digit &digit : digits) {
    if (digit.size == 1)
      continue;
    Digit *last = shortened.empty() ? nullptr : &shortened.back();
    if (last && last->axis == digit.axis && last->size > 1 && digit.size > 1 &&
        multiply(last->stride, last->size) == digit.stride)
      last->size = multiply(last->size, digit.size);
    else
      shortened.push_back(digit);
  }
  return shortened;
}

void addOffsets(std::span<const Digit> digits, int64_t number, Layout::Coordinates &coordinates) {
  for (const Digit &digit : digits) {
    if (!digit.isCopies())
      coordinates[digit.axis] += number % digit.size * digit.stride;
    number /= digit.size;
  }
}

int64_t findNumber(std::span<const Digit> digits, std::span<const int64_t> coordinates) {
  int64_t number = 0, place = 1;
  for (const Digit &digit : digits) {
    if (!digit.isCopies())
      number += coordinates[digit.axis] / digit.stride % digit.size * place;
    place *= digit.size;
  }
  return number;
}

/// How many elements of the row-major order one step along each axis passes.
std::vector<int64_t> getRowMajorStrides(Layout::Shape shape) {
  std::vector<int64_t> strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies<>());
  return strides;
}

/// Cuts digits of the row-major order where they cross from one axis of `shape` to the next.
std::optional<std::vector<Digit>> cutIntoAxes(std::span<const Digit> flat, Layout::Shape shape) {
  std::vector<int64_t> strides = getRowMajorStrides(shape);
  std::vector<Digit> digits;
  for (Digit rest : flat) {
    if (rest.isCopies()) {
      digits.push_back(rest);
      continue;
    }
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0 && rest.size > 1; --axis) {
      int64_t end = strides[axis] * shape[axis];
      if (rest.stride >= end)
        continue;
      int64_t size = std::min(rest.size, end / rest.stride);
      if (rest.stride % strides[axis] != 0 || end % (rest.stride * size) != 0 ||
          rest.size % size != 0)
        return std::nullopt;
      digits.push_back({axis, size, rest.stride / strides[axis]});
      rest = {0, rest.size / size, rest.stride * size};
    }
    if (rest.size > 1)
      return std::nullopt;
  }
  return digits;
}

} // namespace

Layout::Layout(std::span<const Digit> registers, std::span<const Digit> threads)
    : threadDigits(shorten(threads)) {
  std::vector<Digit> distinct(registers.begin(), registers.end());
  std::erase_if(distinct, std::mem_fn(&Digit::isCopies));
  registerDigits = shorten(distinct);
  if (!threadDigits.empty() && threadDigits.back().isCopies())
    threadDigits.pop_back();
}

int64_t Layout::getNumRegisters() const { return countValues(registerDigits); }

int64_t Layout::getNumThreads() const { return countValues(threadDigits); }

bool Layout::hasCopies(int64_t threads) const {
  return getNumThreads() < threads ||
         std::ranges::any_of(threadDigits, std::mem_fn(&Digit::isCopies));
}

Digit Layout::getVector() const {
  if (!registerDigits.empty() && registerDigits.front().stride == 1)
    return registerDigits.front();
  return {0, 1, 1};
}

std::vector<Digit> Layout::getDigitsAlong(int axis) const {
  std::vector<Digit> along;
  for (const std::vector<Digit> *digits : {&registerDigits, &threadDigits})
    std::ranges::copy_if(*digits, std::back_inserter(along),
                         [&](const Digit &digit) { return digit.axis == axis; });
  std::ranges::sort(along, {}, &Digit::stride);
  return along;
}

std::optional<int64_t> Layout::getReach(int axis) const {
  int64_t reach = 1;
  for (const Digit &digit : getDigitsAlong(axis))
    if (digit.stride != reach || __builtin_mul_overflow(reach, digit.size, &reach))
      return std::nullopt;
  return reach;
}

Layout::Coordinates Layout::locate(int64_t reg, int64_t thread, int rank) const {
  Coordinates coordinates(rank, 0);
  addOffsets(registerDigits, reg, coordinates);
  addOffsets(threadDigits, thread, coordinates);
  return coordinates;
}

Holder Layout::findOwner(std::span<const int64_t> coordinates) const {
  return {findNumber(registerDigits, coordinates), findNumber(threadDigits, coordinates)};
}

bool Layout::covers(Shape shape) const {
  auto fits = [&](const Digit &digit) {
    return digit.size > 0 &&
           (digit.isCopies() || (digit.axis >= 0 && std::cmp_less(digit.axis, shape.size())));
  };
  if (!std::ranges::all_of(registerDigits, fits) || !std::ranges::all_of(threadDigits, fits))
    return false;
  for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis)
    if (getReach(axis).value_or(0) < shape[axis])
      return false;
  return true;
}

Layout Layout::project(std::span<const int> axes) const {
  auto move = [&](std::vector<Digit> digits) {
    for (Digit &digit : digits) {
      auto kept = digit.isCopies() ? axes.end() : std::ranges::find(axes, digit.axis);
      if (kept == axes.end())
        digit = Digit::copies(digit.size);
      else
        digit.axis = static_cast<int>(kept - axes.begin());
    }
    return digits;
  };
  return {move(registerDigits), move(threadDigits)};
}

std::optional<Layout> Layout::reshape(Shape from, Shape to) const {
  for (int axis = 0; std::cmp_less(axis, from.size()); ++axis)
    if (getReach(axis) != from[axis])
      return std::nullopt;
  std::vector<int64_t> strides = getRowMajorStrides(from);
  auto convert = [&](std::vector<Digit> digits) {
    for (Digit &digit : digits)
      if (!digit.isCopies())
        digit = {0, digit.size, digit.stride * strides[digit.axis]};
    return cutIntoAxes(shorten(digits), to);
  };
  auto registers = convert(registerDigits), threads = convert(threadDigits);
  if (!registers || !threads)
    return std::nullopt;
  Layout reshaped(*registers, *threads);
  return reshaped.covers(to) ? std::optional(reshaped) : std::nullopt;
}

} // namespace tile
