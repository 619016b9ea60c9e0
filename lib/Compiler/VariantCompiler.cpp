#include "VariantCompiler.h"

#include "tile/Compiler/Source.h"
#include "tile/Conversion/TileToPlan.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace mlir::tile;
using ::tile::FactBits;
using ::tile::Result;

static llvm::StringSet<> getParamNames(ModuleOp module) {
  llvm::StringSet<> names;
  module.walk([&](ParamOp param) { names.insert(param.getParamName()); });
  return names;
}

/// Erases what the entry does not launch, and forgets the parameters that only that had.
static void keepOnly(FunctionOpInterface entry, std::vector<std::string> &params) {
  auto module = cast<ModuleOp>(entry->getParentOp());
  DenseSet<StringAttr> needed = {entry.getNameAttr()};
  entry.walk([&](LaunchOp launch) { needed.insert(launch.getKernelAttr().getAttr()); });
  module.walk([&](TensorMapOp map) {
    if (map.getRepack() && needed.contains(map->getParentOfType<KernelOp>().getNameAttr()))
      needed.insert(map.getRepackAttr().getAttr());
  });
  llvm::StringSet<> before = getParamNames(module);
  for (Operation &op : llvm::make_early_inc_range(module.getOps())) {
    auto symbol = dyn_cast<SymbolOpInterface>(op);
    if (!symbol || !needed.contains(symbol.getNameAttr())) {
      op.dropAllUses();
      op.erase();
    }
  }
  llvm::StringSet<> after = getParamNames(module);
  llvm::erase_if(params, [&](StringRef param) {
    StringRef name = param.split('=').first;
    return before.contains(name) && !after.contains(name);
  });
}

Result<std::unique_ptr<VariantCompiler>>
VariantCompiler::create(const ProgramSource &source, std::unique_ptr<MLIRContext> context) {
  auto compiler = std::make_unique<VariantCompiler>();
  compiler->options = source.options;
  compiler->context = std::move(context);
  DiagnosticCollector diagnostics(*compiler->context);
  compiler->bound = parseSource(source.text, compiler->options.sourceName, *compiler->context);
  if (!compiler->bound)
    return diagnostics.takeFailure();
  FailureOr<FunctionOpInterface> entry = findEntry(*compiler->bound, compiler->options.entry);
  if (failed(entry))
    return diagnostics.takeFailure(compiler->options.entry.empty() ? TILE_ERROR_COMPILE
                                                                   : TILE_ERROR_OPTION);
  if (failed(compiler->bindParams(*entry)))
    return diagnostics.takeFailure();
  return compiler;
}

std::unique_ptr<MLIRContext> VariantCompiler::takeContext() && {
  bound = nullptr;
  expecting = nullptr;
  return std::move(context);
}

LogicalResult VariantCompiler::bindParams(FunctionOpInterface entry) {
  options.entry = entry.getName();
  // This also rejects an entry that uses anything which is about to be erased.
  if (failed(checkEntry(entry)))
    return failure();
  keepOnly(entry, options.params);

  PipelineOptions binding;
  binding.params = ArrayRef(options.params);
  if (failed(runPasses(*bound, [&](OpPassManager &pm) { buildBindParamsPipeline(pm, binding); })))
    return failure();
  // A grid that no launch can evaluate is an error now, and not at the first launch.
  return buildLaunchPlan(entry, /*arch=*/nullptr);
}

LogicalResult VariantCompiler::askFacts() {
  if (expecting)
    return success();
  OwningOpRef<ModuleOp> module = bound->clone();
  if (failed(runPasses(*module, [](OpPassManager &pm) { pm.addPass(createAskFactsPass()); })))
    return failure();
  FailureOr<::tile::Plan> plan = buildSelector(getEntry(*module));
  if (failed(plan))
    return failure();
  expecting = std::move(module);
  selector = std::move(*plan);
  return success();
}

Result<const ::tile::Plan *> VariantCompiler::getSelector() {
  DiagnosticCollector diagnostics(*context);
  if (failed(askFacts()))
    return diagnostics.takeFailure();
  return &selector;
}

FunctionOpInterface VariantCompiler::getEntry(ModuleOp module) const {
  return module.lookupSymbol<FunctionOpInterface>(options.entry);
}

FailureOr<VariantCompiler::Lowered> VariantCompiler::runPipelines(Target target,
                                                                  std::optional<FactBits> facts) {
  if (target.arch && failed(askFacts()))
    return failure();
  PipelineOptions pipeline;
  pipeline.schedule = options.schedule;
  pipeline.optimize = options.optimizeForCPU;
  OwningOpRef<ModuleOp> module = (target.arch ? expecting : bound)->clone();
  if (target.arch) {
    pipeline.arch = std::string(target.arch->name);
    for (size_t index = 0; facts && index < selector.facts.size(); ++index)
      pipeline.facts += *facts & ::tile::getFactBit(index) ? '1' : '0';
    if (failed(
            runPasses(*module, [&](OpPassManager &pm) { buildSpecializePipeline(pm, pipeline); })))
      return failure();
    pipeline.facts = "";
  }

  FailureOr<::tile::Plan> plan = buildLaunchPlan(getEntry(*module), target.arch);
  if (failed(plan))
    return failure();
  FailureOr<LLVMCode> code =
      target.arch ? lowerForGPU(*module, pipeline, *target.arch) : lowerForCPU(*module, pipeline);
  if (failed(code))
    return failure();
  return Lowered{std::move(*plan), std::move(*code)};
}

Result<VariantCompiler::Lowered> VariantCompiler::lower(Target target,
                                                        std::optional<FactBits> facts) {
  DiagnosticCollector diagnostics(*context);
  FailureOr<Lowered> lowered = runPipelines(target, facts);
  if (failed(lowered))
    return diagnostics.takeFailure();
  return std::move(*lowered);
}
