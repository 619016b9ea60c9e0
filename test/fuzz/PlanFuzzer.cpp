// A plan that parses is printed, described, and evaluated for arguments that fit its signature.

#include "Fuzzer.h"
#include "tile/Runtime/Evaluation.h"

#include <algorithm>
#include <bit>
#include <deque>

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

/// `number` is each scalar and each dynamic size. Nothing reads the arrays.
static void evaluate(const Plan &plan, int64_t number) {
  std::deque<std::vector<int64_t>> kept;
  auto fillIn = [&](const std::vector<int64_t> &extents) {
    std::ranges::replace(kept.emplace_back(extents), TILE_DYNAMIC, number);
    return extents.empty() ? nullptr : kept.back().data();
  };
  std::vector<TileArgument> arguments;
  for (const Parameter &parameter : plan.signature.parameters) {
    TileArgument &argument = arguments.emplace_back();
    if (parameter.isArray)
      argument = {.kind = TILE_ARGUMENT_ARRAY,
                  .array = {std::bit_cast<void *>(4096 * arguments.size()), fillIn(parameter.sizes),
                            fillIn(parameter.strides), static_cast<int32_t>(parameter.sizes.size()),
                            parameter.dtype, TILE_DEVICE_HOST}};
    else
      argument = {.kind = TILE_ARGUMENT_INT, .intValue = number};
  }
  BoundArguments bound(plan.signature);
  if (bound.bind(arguments).failed())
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
  for (int64_t number : std::to_array<int64_t>({0, 1, 64, 4099, -1, INT32_MAX, INT64_MAX}))
    evaluate(*plan, number);
  return 0;
}
