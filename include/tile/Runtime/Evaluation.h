#ifndef TILE_RUNTIME_EVALUATION_H
#define TILE_RUNTIME_EVALUATION_H

#include "tile/Runtime/BoundArguments.h"
#include "tile/Runtime/InlineArray.h"
#include "tile/Runtime/Plan.h"
#include "tile/Runtime/TensorMap.h"

namespace tile {

/// The values of a plan for one call. It lives on the stack, and allocates only for an error or a
/// very large plan.
///
/// An overflow or a division by zero gives an *undefined* value, which is an error only once it
/// reaches a requirement or a launch. So `n != 0 ? m / n : 0` is safe, and a requirement that
/// `n != 0` is reported before a later one that divides by `n`.
class Evaluation {
public:
  /// The simulated GPU has few, so that the blocks of a small test take turns.
  static constexpr int kSimulatedMultiprocessors = 2;

  Evaluation(const Plan &plan, const BoundArguments &arguments,
             int multiprocessors = kSimulatedMultiprocessors);

  /// Checks every requirement, then the size of the scratch, and the grid and operands of every
  /// launch.
  Status check() const;

  /// An undefined fact does not hold.
  FactBits getFacts() const;
  /// The selector's facts that this variant's requirements refute.
  FactBits getWrongGuesses() const;

  /// Each scratch array starts at a multiple of this.
  static constexpr int64_t kScratchAlignment = 256;
  /// Where a scratch array starts in the one allocation that holds them all, in bytes.
  int64_t getScratchOffset(size_t index) const;
  int64_t getScratchElements(size_t index) const;
  int64_t getScratchBytes() const { return getScratchOffset(plan.scratch.size()); }

  /// Calls `run(index, grid, params)`, which returns a `Status`, for each launch whose grid is not
  /// empty. `params` is as for `cuLaunchKernel`. `check` must have succeeded. The last params
  /// point to the launch's `TensorMap`s, which `run` may overwrite. `scratch` has
  /// `getScratchBytes` bytes.
  template <typename Run>
  Status forEachLaunch(const Run &run, void *scratch = nullptr) const {
    InlineArray<int64_t, 8> addresses(plan.scratch.size());
    for (size_t index = 0; index < plan.scratch.size(); ++index)
      addresses[index] = reinterpret_cast<intptr_t>(scratch) + getScratchOffset(index);
    for (size_t index = 0; index < plan.launches.size(); ++index) {
      const Launch &launch = plan.launches[index];
      if (isEmpty(launch))
        continue;
      InlineArray<void *, 256> params(countParams(launch));
      InlineArray<TensorMap::Bytes, 8> maps(launch.maps.size());
      collectParams(launch, addresses.data(), params.data(), maps.data());
      Grid grid = {values[launch.grid[0]], values[launch.grid[1]], values[launch.grid[2]]};
      if (Status status = run(index, grid, params.data()); status.failed())
        return status;
    }
    return {};
  }

  size_t countParams(const Launch &launch) const;

private:
  void execute(ValueId id);
  Status checkScratch(size_t index) const;
  Status checkLaunch(const Launch &launch) const;
  Status explainFailure(const Requirement &requirement) const;
  Status explainUndefined(ValueId id, std::string_view what) const;
  bool isEmpty(const Launch &launch) const;
  void collectParams(const Launch &launch, const int64_t *scratch, void **params,
                     TensorMap::Bytes *maps) const;
  TensorMap describe(const TensorMapPlan &map, int64_t base) const;

  const Plan &plan;
  const BoundArguments &arguments;
  int multiprocessors;
  InlineArray<int64_t, 512> values;
  /// 0 for a defined value. Otherwise, 1 plus the instruction that made it undefined.
  InlineArray<uint32_t, 512> blame;
};

} // namespace tile

#endif
