#ifndef TILE_LIB_SIMULATOR_GLOBALMEMORY_H
#define TILE_LIB_SIMULATOR_GLOBALMEMORY_H

#include "ProcessMemory.h"
#include "Program.h"
#include "tile/Simulator/Simulator.h"

namespace tile::sim {

/// Says which bytes belong to the array arguments of a launch.
class GlobalMemory {
public:
  GlobalMemory(const SimulatedLaunch &launch, const Program &program, const Kernel &kernel);

  /// Whether all bytes are elements of one array that the address may derive from. An address from
  /// elsewhere, such as a table of pointers, need only be memory that this process may access.
  bool isInBounds(const Access &access, uintptr_t address) const;

  /// For `Access::params`: the arrays that start at an address.
  llvm::SmallVector<unsigned, 2> findParams(uintptr_t start) const;

  /// False if no write of the launch can reach these bytes, so that nothing can race on them.
  bool mayBeWritten(uintptr_t address, uint64_t bytes) const;

  /// Says where an address is, as in "element 100 of 'a', which has shape [100]".
  std::string describe(const Access &access, uintptr_t address) const;

private:
  struct Axis {
    uint64_t size;
    uint64_t stride;
    /// The largest offset that the axes of smaller stride add.
    uint64_t innerReach;
  };

  /// The elements of an array as a set of offsets.
  struct Footprint {
    explicit Footprint(const SimulatedArray &array);
    bool covers(uintptr_t address, uint64_t bytes) const;
    uint64_t distanceTo(uintptr_t address) const;

    const SimulatedArray *array;
    uintptr_t begin;
    /// From the start of the first element to the end of the last.
    uint64_t spanBytes = 0;
    /// Largest stride first. Empty if the span has no gaps.
    llvm::SmallVector<Axis, 4> axes;
  };

  static bool hasOffset(llvm::ArrayRef<Axis> axes, uint64_t offset);
  /// Null if the parameter is no array's address.
  const Footprint *findArray(unsigned param) const;
  /// Null if the address may come from elsewhere.
  const Footprint *findNearestOrigin(const Access &access, uintptr_t address) const;

  llvm::SmallVector<Footprint, 8> footprints;
  /// The spans that writes may reach, each as its begin and end.
  llvm::SmallVector<std::pair<uintptr_t, uintptr_t>, 4> written;
  ProcessMemory process;
};

} // namespace tile::sim

#endif
