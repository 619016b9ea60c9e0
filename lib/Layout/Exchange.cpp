#include "tile/Layout/Exchange.h"

#include <algorithm>
#include <bit>

namespace tile {

static std::vector<ExchangeStep> listSteps(const Layout &layout, std::span<const int64_t> axes,
                                           int64_t lanes) {
  auto isFolded = [&](const Digit &digit) { return std::ranges::count(axes, digit.axis) != 0; };
  std::vector<ExchangeStep> steps;
  int64_t place = 1;
  for (const Digit &digit : layout.getRegisterDigits()) {
    if (isFolded(digit))
      steps.push_back({ExchangeStep::Registers, digit, place});
    place *= digit.size;
  }
  place = 1;
  for (Digit rest : layout.getThreadDigits()) {
    for (; isFolded(rest) && rest.size % 2 == 0 && place < lanes &&
           std::has_single_bit<uint64_t>(place);
         place *= 2) {
      steps.push_back({ExchangeStep::Lanes, {rest.axis, 2, rest.stride}, place});
      rest = {rest.axis, rest.size / 2, rest.stride * 2};
    }
    if (isFolded(rest) && rest.size > 1)
      steps.push_back({ExchangeStep::Memory, rest, place});
    place *= rest.size;
  }
  return steps;
}

/// Numbers densely the partial results that are left after `done`, and that `step` exchanges.
static void describeStored(ExchangeStep &step, std::span<const ExchangeStep> done,
                           const Layout &layout) {
  auto findStep = [&](bool isRegister, int64_t place) -> const ExchangeStep * {
    auto found = std::ranges::find_if(done, [&](const ExchangeStep &other) {
      return (other.medium == ExchangeStep::Registers) == isRegister && other.place == place;
    });
    return found == done.end() ? nullptr : &*found;
  };
  int64_t count = 1;
  auto renumber = [&](std::span<const Digit> digits, bool isRegister) {
    std::vector<Digit> renumbered;
    int64_t place = 1;
    for (const Digit &digit : digits)
      for (int64_t end = place * digit.size; place < end; place *= renumbered.back().size) {
        if (const ExchangeStep *folded = findStep(isRegister, place)) {
          renumbered.push_back(Digit::copies(folded->digit.size));
        } else if (!isRegister && place == step.place) {
          renumbered.push_back({1, step.digit.size, 1});
        } else if (digit.isCopies()) {
          renumbered.push_back(digit);
        } else {
          // Steps fold a digit from its low end, but `step` may be the high end of this one.
          bool holdsStep = !isRegister && place < step.place && step.place < end;
          renumbered.push_back({0, (holdsStep ? step.place : end) / place, count});
          count *= renumbered.back().size;
        }
      }
    return renumbered;
  };
  std::vector<Digit> threads = renumber(layout.getThreadDigits(), false);
  step.stored = Layout(renumber(layout.getRegisterDigits(), true), threads);
  step.storedShape = {count, step.digit.size};
}

Exchange Exchange::plan(const Layout &layout, std::span<const int64_t> axes, bool isCommutative,
                        int64_t lanes) {
  Exchange exchange{listSteps(layout, axes, lanes)};
  std::vector<ExchangeStep> &steps = exchange.steps;
  // Where the order is free, the dearer a medium, the fewer values go through it.
  std::ranges::stable_sort(steps, {}, [&](const ExchangeStep &step) {
    return isCommutative ? std::pair<int, int64_t>(step.medium, 0)
                         : std::pair<int, int64_t>(-step.digit.axis, step.digit.stride);
  });
  for (size_t index = 0; index < steps.size(); ++index) {
    ExchangeStep &step = steps[index];
    if (step.medium != ExchangeStep::Memory)
      continue;
    describeStored(step, std::span(steps).first(index), layout);
    step.start = exchange.scratchElements;
    // Each step starts where a wide load may.
    exchange.scratchElements += (step.storedShape[0] * step.storedShape[1] + 15) / 16 * 16;
  }
  return exchange;
}

} // namespace tile
