#include "VariantCompiler.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "tile/Analysis/Aliasing.h"
#include "tile/Compiler/Reproducer.h"
#include "tile/Compiler/Source.h"
#include "tile/Conversion/TileToPlan.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Transforms/Passes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBufferRef.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::FactBits;
using ::tile::Result;

FactBits mlir::tilec::findHostFacts(const ::tile::Plan &selector, const ProgramOptions &options) {
  FactBits facts = 0;
  for (size_t index = 0; options.optimizeForCPU && index < selector.facts.size(); ++index)
    if (selector.facts[index].description.ends_with(kUnaliasedFact))
      facts |= ::tile::getFactBit(index);
  return facts;
}

static llvm::StringSet<> getParamNames(ModuleOp module) {
  llvm::StringSet<> names;
  module.walk([&](ParamOp param) { names.insert(param.getParamName()); });
  return names;
}

/// Erases what the entry does not launch, and forgets the parameters that only that had. Tells
/// whether there was any.
static bool keepOnly(FunctionOpInterface entry, std::vector<std::string> &params) {
  auto module = cast<ModuleOp>(entry->getParentOp());
  DenseSet<StringAttr> needed = {entry.getNameAttr()};
  entry.walk([&](LaunchOp launch) { needed.insert(launch.getKernelAttr().getAttr()); });
  module.walk([&](TensorMapOp map) {
    if (map.getRepack() && needed.contains(map->getParentOfType<KernelOp>().getNameAttr()))
      needed.insert(map.getRepackAttr().getAttr());
  });
  llvm::StringSet<> before = getParamNames(module);
  size_t count = module.getBody()->getOperations().size();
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
  return module.getBody()->getOperations().size() != count;
}

static std::string describeParams(const ProgramOptions &options) {
  return options.params.empty() ? "" : "params=" + llvm::join(options.params, ",");
}

static bool usesFacts(Target target, std::optional<FactBits> facts) {
  return target.arch || facts.value_or(0) != 0;
}

Result<std::unique_ptr<VariantCompiler>>
VariantCompiler::create(const ProgramSource &source, std::unique_ptr<MLIRContext> context) {
  auto compiler = std::make_unique<VariantCompiler>();
  compiler->options = source.options;
  compiler->text = source.text;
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
  if (keepOnly(entry, options.params) || isBytecode(llvm::MemoryBufferRef(text, ""))) {
    text.clear();
    llvm::raw_string_ostream stream(text);
    bound->print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
  }
  // Every target starts with the same passes.
  Reproducer reproducer(text, describePipeline(Target(), std::nullopt));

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
  Reproducer reproducer(text, "builtin.module(tile-specialize{" + describeParams(options) + "})");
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

std::string VariantCompiler::describeFacts(std::optional<FactBits> facts) const {
  std::string answers;
  for (size_t index = 0; facts && index < selector.facts.size(); ++index)
    answers += *facts & ::tile::getFactBit(index) ? '1' : '0';
  return answers;
}

std::string VariantCompiler::describePipeline(Target target, std::optional<FactBits> facts) const {
  std::string passes = options.optimizeForCPU ? "tile-to-cpu{" : "tile-to-cpu{optimize=false ";
  if (target.arch)
    passes = "tile-to-nvvm{arch=" + std::string(target.arch->name) +
             " schedule=" + options.schedule + " ";
  if (std::string answers = describeFacts(facts); usesFacts(target, facts) && !answers.empty())
    passes += "facts=" + answers + " ";
  return "builtin.module(" + passes + describeParams(options) + "})";
}

FailureOr<VariantCompiler::Lowered>
VariantCompiler::runPipelines(Target target, std::optional<FactBits> facts, StringRef cpu) {
  PipelineOptions pipeline;
  pipeline.schedule = options.schedule;
  pipeline.optimize = options.optimizeForCPU;
  OwningOpRef<ModuleOp> module = (usesFacts(target, facts) ? expecting : bound)->clone();
  if (target.arch) {
    pipeline.arch = std::string(target.arch->name);
    pipeline.facts = describeFacts(facts);
    if (failed(
            runPasses(*module, [&](OpPassManager &pm) { buildSpecializePipeline(pm, pipeline); })))
      return failure();
    pipeline.facts = "";
  } else if (usesFacts(target, facts)) {
    auto bind = [&](OpPassManager &pm) { pm.addPass(createBindFactsPass({describeFacts(facts)})); };
    if (failed(runPasses(*module, bind)))
      return failure();
  }

  FailureOr<::tile::Plan> plan = buildLaunchPlan(getEntry(*module), target.arch);
  if (failed(plan))
    return failure();
  FailureOr<LLVMCode> code = target.arch ? lowerForGPU(*module, pipeline, *target.arch)
                                         : lowerForCPU(*module, pipeline, cpu);
  if (failed(code))
    return failure();
  return Lowered{std::move(*plan), std::move(*code)};
}

Result<VariantCompiler::Lowered>
VariantCompiler::lower(Target target, std::optional<FactBits> facts, StringRef cpu) {
  DiagnosticCollector diagnostics(*context);
  if (usesFacts(target, facts) && failed(askFacts()))
    return diagnostics.takeFailure();
  Reproducer reproducer(text, describePipeline(target, facts));
  reproducer.watchErrors(*context);
  FailureOr<Lowered> lowered = runPipelines(target, facts, cpu);
  if (failed(lowered))
    return diagnostics.takeFailure();
  return std::move(*lowered);
}
