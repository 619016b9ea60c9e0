#include "Trace.h"

#include "../VariantCompiler.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Pass/Pass.h"
#include "tile/Compiler/Source.h"
#include "tile/Compiler/Variant.h"
#include "tile/Conversion/TileToPlan.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::Result;
using ::tile::Status;

namespace {

/// Watches the passes that run in a context, so the stages follow the pipelines by themselves.
class StageRecorder {
public:
  explicit StageRecorder(std::vector<Stage> &stages) : stages(stages) {}

  void operator()(function_ref<void()> run, const tracing::Action &action) {
    const auto *execution = dyn_cast<PassExecutionAction>(&action);
    if (!execution)
      return run();
    Operation *module = execution->getOp();
    while (module->getParentOp())
      module = module->getParentOp();
    if (stages.empty())
      stages.push_back({"source", print(module)});
    run();
    add(execution->getPass().getArgument(), print(module));
  }

private:
  static std::string print(Operation *module) {
    std::string text;
    llvm::raw_string_ostream(text) << *module << '\n';
    return text;
  }

  void add(StringRef pass, std::string ir) {
    // Upstream's passes only clean up, and a pipeline reruns earlier stages, which do nothing.
    bool isRerun = runs.contains(pass) && ir == stages.back().ir;
    if (!pass.contains("tile") || isRerun) {
      stages.back().ir = std::move(ir);
      return;
    }
    unsigned count = ++runs[pass];
    stages.push_back(
        {count == 1 ? pass.str() : ::tile::concat(pass.str(), '-', count), std::move(ir)});
  }

  std::vector<Stage> &stages;
  llvm::StringMap<unsigned> runs;
};

class DecisionRecorder : public remark::detail::MLIRRemarkStreamerBase {
public:
  explicit DecisionRecorder(std::vector<Decision> &decisions) : decisions(decisions) {}

  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    Decision decision{remark.getRemarkName().str(),
                      remark.getRemarkType() == llvm::remarks::Type::Missed ||
                          remark.getRemarkType() == llvm::remarks::Type::Failure,
                      "", getCallChain(remark.getLocation())};
    for (const remark::detail::Remark::Arg &part : remark.getArgs())
      decision.text += ::tile::concat(decision.text.empty() ? "" : "; ",
                                      part.key == "Remark" ? "" : part.key + ": ", part.val);
    if (!llvm::is_contained(decisions, decision))
      decisions.push_back(std::move(decision));
  }

private:
  std::vector<Decision> &decisions;
};

Status compile(const ProgramSource &source, VariantChoice choice,
               std::unique_ptr<MLIRContext> context, Trace &trace) {
  auto compiler = VariantCompiler::create(source, std::move(context));
  if (compiler.failed())
    return compiler.takeStatus();
  Result<VariantCompiler::Lowered> lowered = (*compiler)->lower(choice.target, choice.facts);
  if (lowered.failed())
    return lowered.takeStatus();
  trace.plan = std::move(lowered->plan);
  trace.llvmIR = lowered->code.str();
  if (!choice.target.arch)
    return {};

  Result<const ::tile::Plan *> selector = (*compiler)->getSelector();
  if (selector.failed())
    return selector.takeStatus();
  trace.facts = (*selector)->facts;
  // The simulator runs what becomes this PTX.
  Result<std::string> ptx = Variant::makeImage({Target::Kind::CUDA, choice.target.arch}, trace.plan,
                                               std::move(lowered->code), /*optimize=*/true);
  trace.ptx = std::move(*ptx);
  return ptx.takeStatus();
}

} // namespace

Trace mlir::tilec::traceCompile(const ProgramSource &source, VariantChoice choice,
                                bool withStages) {
  Trace trace;
  std::unique_ptr<MLIRContext> context = createContext();
  StageRecorder recordStages(trace.stages);
  context->registerActionHandler([&](function_ref<void()> run, const tracing::Action &action) {
    // This is the last that is seen of layouts and swizzles.
    if (const auto *execution = dyn_cast<PassExecutionAction>(&action);
        execution && execution->getPass().getArgument() == "tile-vectorize")
      trace.buffers = readBuffers(execution->getOp());
    withStages ? recordStages(run, action) : run();
  });
  if (failed(remark::enableOptimizationRemarks(
          *context, std::make_unique<DecisionRecorder>(trace.decisions),
          std::make_unique<remark::RemarkEmittingPolicyAll>(),
          {.all = "tile", .passed = "", .missed = "", .analysis = "", .failed = ""})))
    trace.status = {TILE_ERROR_INTERNAL, "cannot collect the compiler's remarks"};
  else
    trace.status = compile(source, choice, std::move(context), trace);
  return trace;
}
