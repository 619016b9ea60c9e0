// A plan that parses is printed, described, and evaluated for arguments that fit its signature.

#include "Fuzzer.h"
#include "tile/Runtime/Evaluation.h"

using namespace tile;
using fuzz::require;

static void requireOnlyComments(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    if (at == 0 || text[at - 1] == '\n')
      require(text.substr(at).starts_with("//"), "a description is all comments", text);
    require(text[at] == '\n' || (text[at] >= ' ' && text[at] <= '~'),
            "a description is printable ASCII", text);
  }
}

/// Reads each parameter, as the driver would.
static Status launch(const Plan &plan, const Evaluation &evaluation) {
  return evaluation.forEachLaunch([&](size_t index, const Grid &grid, void **params) {
    const Launch &launch = plan.launches[index];
    for (size_t axis = 0; axis < grid.size(); ++axis)
      require(grid[axis] >= 1 && grid[axis] <= launch.gridLimits[axis],
              "a grid that is launched is within its limits");
    for (void *param : std::span(params, evaluation.countParams(launch)))
      std::ignore = *static_cast<volatile char *>(param);
    return Status();
  });
}

static void evaluate(const Plan &plan, int64_t number) {
  fuzz::Call call(plan.signature, number);
  BoundArguments bound(plan.signature);
  if (bound.bind(call.arguments).failed())
    return;
  Evaluation evaluation(plan, bound);
  std::ignore = evaluation.getFacts() | evaluation.getWrongGuesses();
  if (evaluation.check().failed())
    return;
  require(evaluation.getScratchBytes() >= 0, "the size of the scratch does not wrap");
  std::ignore = launch(plan, evaluation);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  Result<Plan> plan = parsePlan({data, size});
  if (plan.failed())
    return 0;
  fuzz::requireRoundTrip(*plan);
  requireOnlyComments(describeLaunches(*plan));
  for (int64_t number : fuzz::kNumbers)
    evaluate(*plan, number);
  return 0;
}
