// What users are shown of a variant. `device` is the GPU that it runs on, or null.

#ifndef TILE_LIB_COMPILER_INSPECT_INSPECT_H
#define TILE_LIB_COMPILER_INSPECT_INSPECT_H

#include "Trace.h"
#include "tile/Runtime/CudaDriver.h"

namespace mlir::tilec {

/// `stage` is for `TILE_FORMAT_IR`.
::tile::Result<std::string> emitVariant(const ProgramSource &source, VariantChoice choice,
                                        const ::tile::CudaDevice *device, TileFormat format,
                                        std::string_view stage);

/// The text of `TILE_FORMAT_EXPLANATION`, for a compile that succeeded.
std::string explain(const Trace &trace, const ProgramSource &source, VariantChoice choice,
                    const ::tile::CudaDevice *device);

/// If TILEC_DUMP_DIR is set, writes all that there is to see into a folder under it. A failure to
/// write is a warning.
void dumpIfAsked(const ProgramSource &source, std::string_view name, VariantChoice choice,
                 const ::tile::CudaDevice *device);

} // namespace mlir::tilec

#endif
