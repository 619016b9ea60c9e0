// Lets a kernel start while the one before it drains.
//
// `launch_dependents` lets the next kernel of the stream be scheduled once all blocks of this one
// have started. `wait` holds a thread until the kernel before has ended and its writes can be seen.
// Every thread waits before its first side effect and before it exits, so this kernel cannot end
// before that one either, and waiting for it is waiting for all earlier kernels. In a plain launch
// both do nothing.

#ifndef TILE_CONVERSION_GPUTONVVM_LAUNCHOVERLAP_H
#define TILE_CONVERSION_GPUTONVVM_LAUNCHOVERLAP_H

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::tilec {

/// Makes every thread wait as late as it may, and prefetch its first loads into L2 before that. L2
/// is coherent, so a line that the earlier kernel is still to write does no harm. Call this while
/// control flow is structured. A kernel that already waits in time on every path is left alone.
void waitForEarlierKernel(FunctionOpInterface kernel);

/// Whether the kernel is as slow as its fullest multiprocessor, and several blocks fit one. Blocks
/// that start early take whatever places come free first, and so crowd some while others stay
/// empty. Call this while the kernel's products are ops of the `tile` dialect.
bool needsEvenSpread(FunctionOpInterface kernel);

/// Makes each block of a short grid start with `launch_dependents`. Call this on an `llvm.func`.
void releaseLaterKernel(FunctionOpInterface kernel);

/// For an architecture that has neither instruction.
void removeLaunchOverlap(FunctionOpInterface kernel);

} // namespace mlir::tilec

#endif
