#ifndef TILE_TEST_FUZZ_FUZZER_H
#define TILE_TEST_FUZZ_FUZZER_H

#include "tile/Runtime/PlanText.h"

#include <cstdlib>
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

} // namespace tile::fuzz

#endif
