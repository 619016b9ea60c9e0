#ifndef TILE_LIB_COMPILER_VARIANTCOMPILER_H
#define TILE_LIB_COMPILER_VARIANTCOMPILER_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "tile/Compiler/CodeGen.h"
#include "tile/Compiler/ProgramSource.h"

namespace mlir::tilec {

/// The facts that the CPU's second variant assumes, or 0 if it has only one. It gains only from
/// arguments that lie apart, since it can then join loads with stores.
::tile::FactBits findHostFacts(const ::tile::Plan &selector, const ProgramOptions &options);

/// The half of a `Program` that holds IR. It serves one thread at a time. Targets that it is given
/// have their architecture.
class VariantCompiler {
public:
  struct Lowered {
    ::tile::Plan plan;
    LLVMCode code;
  };

  /// Parses the source, checks the entry, and binds the parameters.
  static ::tile::Result<std::unique_ptr<VariantCompiler>>
  create(const ProgramSource &source, std::unique_ptr<MLIRContext> context);

  ::tile::Result<const ::tile::Plan *> getSelector();

  /// With no facts, the code assumes nothing. `cpu` is as in `HostOptions`.
  ::tile::Result<Lowered> lower(Target target, std::optional<::tile::FactBits> facts,
                                StringRef cpu = {});

  /// Ends its use. No op is left in the context.
  std::unique_ptr<MLIRContext> takeContext() &&;

private:
  LogicalResult bindParams(FunctionOpInterface entry);
  LogicalResult askFacts();
  FunctionOpInterface getEntry(ModuleOp module) const;
  FailureOr<Lowered> runPipelines(Target target, std::optional<::tile::FactBits> facts,
                                  StringRef cpu);
  /// The passes that make this variant, as tile-opt takes them.
  std::string describePipeline(Target target, std::optional<::tile::FactBits> facts) const;
  std::string describeFacts(std::optional<::tile::FactBits> facts) const;

  ProgramOptions options;
  /// The entry and its kernels as they were given, for a reproducer.
  std::string text;
  std::unique_ptr<MLIRContext> context;
  /// The entry and its kernels, with parameters bound. The CPU starts from here, if it has no
  /// facts.
  OwningOpRef<ModuleOp> bound;
  /// The same, with the expectations that `selector` tests. Both are made at first need.
  OwningOpRef<ModuleOp> expecting;
  ::tile::Plan selector;
};

} // namespace mlir::tilec

#endif
