// Asking the L2 cache for what a load will need.

#ifndef TILE_LIB_CONVERSION_GPUTONVVM_PREFETCH_H
#define TILE_LIB_CONVERSION_GPUTONVVM_PREFETCH_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::tilec {

/// The operands of each of these are a base and then its indices.
bool isPlainLoad(Operation *op);
bool isGlobalLoad(Operation *op);

/// Prefetches what a global load would read if it had these operands.
void buildPrefetch(OpBuilder &builder, Operation *load, ValueRange operands);
void populatePrefetchPatterns(const LLVMTypeConverter &converter, RewritePatternSet &patterns);

/// A block that reduces a long row loads, computes and stores in turn, and an SM holds too few of
/// them to keep memory busy. So each also prefetches the row of a block that starts a little later.
void prefetchForLaterBlock(FunctionOpInterface kernel, int64_t bytesAhead);

/// The same holds for a loop whose threads wait for each other on every trip. So each trip
/// prefetches what a later one loads.
void prefetchForLaterTrips(FunctionOpInterface kernel);

} // namespace mlir::tilec

#endif
