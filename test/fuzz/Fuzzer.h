#ifndef TILE_TEST_FUZZ_FUZZER_H
#define TILE_TEST_FUZZ_FUZZER_H

#include "tile/Runtime/PlanText.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <deque>
#include <iostream>

/// libFuzzer calls this with each input.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size);

namespace tile::fuzz {

/// Ends the run with a finding, unless the rule holds.
inline void require(bool holds, std::string_view rule, std::string_view evidence = {}) {
  if (holds)
    return;
  std::cerr << evidence << "\nbroken rule: " << rule << '\n';
  std::abort();
}

inline void requireRoundTrip(const Plan &plan) {
  std::string text = printPlan(plan);
  Result<Plan> again = parsePlan(text);
  require(!again.failed() && *again == plan, "a plan is read back as it was printed", text);
}

inline constexpr int64_t kNumbers[] = {0, 1, 64, 4099, -1, INT32_MAX, INT64_MAX};

/// Arguments in which `number` is each scalar and each dynamic size. Nothing may read the arrays.
class Call {
public:
  Call(const Signature &signature, int64_t number) {
    auto fillIn = [&](const std::vector<int64_t> &extents) {
      std::ranges::replace(kept.emplace_back(extents), TILE_DYNAMIC, number);
      return extents.empty() ? nullptr : kept.back().data();
    };
    for (const Parameter &parameter : signature.parameters) {
      TileArgument &argument = arguments.emplace_back();
      if (parameter.isArray)
        argument = {.kind = TILE_ARGUMENT_ARRAY,
                    .array = {std::bit_cast<void *>(4096 * arguments.size()),
                              fillIn(parameter.sizes), fillIn(parameter.strides),
                              static_cast<int32_t>(parameter.sizes.size()), parameter.dtype,
                              TILE_DEVICE_HOST}};
      else
        argument = {.kind = TILE_ARGUMENT_INT, .intValue = number};
    }
  }

  std::vector<TileArgument> arguments;

private:
  std::deque<std::vector<int64_t>> kept;
};

} // namespace tile::fuzz

#endif
