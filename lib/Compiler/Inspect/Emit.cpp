#include "Inspect.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/PlanText.h"

using namespace mlir::tilec;
using ::tile::concat;
using ::tile::Result;
using ::tile::Status;

static std::string listStages(const Trace &trace, std::string_view separator) {
  std::string names;
  for (const Stage &stage : trace.stages)
    names += concat(names.empty() ? "" : separator, stage.name);
  return names;
}

/// The stages before a failure are there too, since they may show its cause.
static Result<std::string> takeStage(Trace trace, std::string_view name) {
  for (Stage &stage : trace.stages)
    if (stage.name == name)
      return std::move(stage.ir);
  if (trace.status.failed())
    return std::move(trace.status);
  return Status(TILE_ERROR_OPTION,
                concat("unknown stage '", name, "'; the stages are ", listStages(trace, ", ")));
}

static Result<std::string> makeCubin(const Trace &trace, Target target) {
  Result<::tile::Assembled> assembled = ::tile::assemble(trace.ptx, target.arch->name);
  if (assembled.failed())
    return assembled.takeStatus();
  return std::move(assembled->cubin);
}

Result<std::string> mlir::tilec::emitVariant(const ProgramSource &source, VariantChoice choice,
                                             const ::tile::CudaDevice *device, TileFormat format,
                                             std::string_view stage) {
  if ((format == TILE_FORMAT_PTX || format == TILE_FORMAT_CUBIN) && !choice.target.arch)
    return Status(TILE_ERROR_OPTION,
                  "the target cpu has no PTX or cubin; name a GPU, such as cuda:sm_90a");
  Trace trace =
      traceCompile(source, choice, format == TILE_FORMAT_IR || format == TILE_FORMAT_STAGES);
  if (trace.status.failed() && format != TILE_FORMAT_IR)
    return std::move(trace.status);

  switch (format) {
  case TILE_FORMAT_PTX:
    return std::move(trace.ptx);
  case TILE_FORMAT_LLVM_IR:
    return std::move(trace.llvmIR);
  case TILE_FORMAT_CUBIN:
    return makeCubin(trace, choice.target);
  case TILE_FORMAT_PLAN:
    return ::tile::printPlan(trace.plan);
  case TILE_FORMAT_STAGES:
    return listStages(trace, "\n") + '\n';
  case TILE_FORMAT_IR:
    return takeStage(std::move(trace), stage);
  case TILE_FORMAT_EXPLANATION:
    return explain(trace, source, choice, device);
  case TILE_FORMAT_LAYOUTS:
    return drawLayouts(trace.buffers);
  }
  return Status(TILE_ERROR_OPTION, concat("unknown format ", static_cast<int>(format)));
}
