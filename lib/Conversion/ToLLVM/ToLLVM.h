// What the GPU and the CPU share on their way to the llvm dialect.

#ifndef TILE_LIB_CONVERSION_TOLLVM_TOLLVM_H
#define TILE_LIB_CONVERSION_TOLLVM_TOLLVM_H

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::tilec {

/// Lowers all that `module` holds. `patterns` and `target` bring the target's own ops; this adds
/// `arith`, `cf`, `func`, `math`, `memref`, `scf`, `ub` and `vector`.
LogicalResult lowerToLLVM(Operation *module, const LLVMTypeConverter &converter,
                          ConversionTarget &target, RewritePatternSet patterns);

/// A bool is a byte in memory, and any byte but 0 is true. LLVM would pack a vector of them.
void storeBoolsAsBytes(Operation *module);

/// Makes the locations of `function` survive translation to LLVM IR, as line tables.
void attachLineTable(LLVM::LLVMFuncOp function);

} // namespace mlir::tilec

#endif
