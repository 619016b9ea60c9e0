#include "tile/Compiler/Program.h"

#include "Handles.h"
#include "Options.h"
#include "tile/Runtime/ForkGuard.h"

using mlir::tilec::Program;
using mlir::tilec::Target;
using tile::Result;

struct TileProgram {
  explicit TileProgram(std::unique_ptr<Program> compiled) : program(std::move(compiled)) {
    const std::vector<tile::Parameter> &parameters = program->getSignature().parameters;
    names.reserve(parameters.size());
    for (const tile::Parameter &parameter : parameters) {
      names.push_back(parameter.name.empty() ? std::to_string(names.size()) : parameter.name);
      arguments.push_back({names.back().c_str(), parameter.dtype,
                           parameter.isArray ? static_cast<int32_t>(parameter.sizes.size()) : -1,
                           parameter.sizes.data(),
                           parameter.strides.empty() ? nullptr : parameter.strides.data(),
                           parameter.isWritten, parameter.isPointer});
    }
  }

  std::unique_ptr<Program> program;
  std::vector<std::string> names;
  std::vector<TileArgumentInfo> arguments;
};

const mlir::tilec::ProgramSource &getSource(const TileProgram &program) {
  return program.program->getSource();
}

static Result<std::optional<Target>> readTarget(const char *name) {
  if (!name || !*name)
    return std::optional<Target>();
  Result<Target> target = Target::parse(name);
  if (target.failed())
    return target.takeStatus();
  return std::optional(*target);
}

TileError *tileProgramCreate(const char *source, size_t sourceSize,
                             const TileCompileOptions *options, TileProgram **program) {
  *program = nullptr;
  Result<TileCompileOptions> given = readOptions(options);
  if (given.failed())
    return toHandle(given);
  Result<std::optional<Target>> target = readTarget(given->target);
  if (target.failed())
    return toHandle(target);

  mlir::tilec::ProgramOptions settings{.entry = given->entry ? given->entry : "",
                                       .params = {given->params, given->params + given->paramCount},
                                       .target = *target,
                                       .schedule = given->schedule ? given->schedule : "",
                                       .optimizeForCPU = !given->disableCpuOptimizations};
  if (TileDiagnosticHandler handler = given->diagnosticHandler)
    settings.report = [handler, context = given->diagnosticContext](const tile::Message &message) {
      TileDiagnostic diagnostic{message};
      handler(&diagnostic, context);
    };
  if (given->sourceName)
    settings.sourceName = given->sourceName;
  auto created = Program::create({source, sourceSize}, std::move(settings));
  if (!created.failed())
    *program = new TileProgram(std::move(*created));
  return toHandle(created);
}

void tileProgramDestroy(TileProgram *program) {
  tile::ForkGuard noFork; // Unloading code takes LLVM's locks.
  delete program;
}

const char *tileProgramGetName(const TileProgram *program) {
  return program->program->getSignature().name.c_str();
}

size_t tileProgramGetArgumentCount(const TileProgram *program) { return program->arguments.size(); }

const TileArgumentInfo *tileProgramGetArgumentInfo(const TileProgram *program, size_t index) {
  return index < program->arguments.size() ? &program->arguments[index] : nullptr;
}

/// Calls `action` with the options' target and stream.
static TileError *withLaunchOptions(const TileLaunchOptions *options, const auto &action) {
  Result<TileLaunchOptions> given = readOptions(options);
  if (given.failed())
    return toHandle(given);
  Result<std::optional<Target>> target = readTarget(given->target);
  if (target.failed())
    return toHandle(target);
  return toHandle(action(*target, given->stream));
}

TileError *tileProgramLaunch(TileProgram *program, const TileArgument *arguments,
                             size_t argumentCount, const TileLaunchOptions *options) {
  return withLaunchOptions(options, [&](std::optional<Target> target, void *stream) {
    return program->program->launch({arguments, argumentCount}, target, stream);
  });
}

TileError *tileProgramPrepare(TileProgram *program, const TileArgument *arguments,
                              size_t argumentCount, const TileLaunchOptions *options) {
  return withLaunchOptions(options, [&](std::optional<Target> target, void *) {
    return program->program->prepare({arguments, argumentCount}, target);
  });
}

TileError *tileProgramTime(TileProgram *program, const TileArgument *arguments,
                           size_t argumentCount, const TileLaunchOptions *options,
                           double *microseconds, size_t runCount) {
  std::span<double> times(microseconds, runCount);
  return withLaunchOptions(options, [&](std::optional<Target> target, void *stream) {
    return program->program->time({arguments, argumentCount}, times, target, stream);
  });
}

TileError *tileProgramEmit(TileProgram *program, TileFormat format, const TileEmitOptions *options,
                           TileBuffer **output) {
  *output = nullptr;
  Result<TileEmitOptions> given = readOptions(options);
  if (given.failed())
    return toHandle(given);
  Result<std::optional<Target>> target = readTarget(given->target);
  if (target.failed())
    return toHandle(target);
  std::optional<Program::Arguments> arguments;
  if (given->arguments)
    arguments.emplace(given->arguments, given->argumentCount);
  Result<std::string> bytes =
      program->program->emit(format, arguments, *target, given->stage ? given->stage : "");
  if (!bytes.failed())
    *output = new TileBuffer{std::move(*bytes)};
  return toHandle(bytes);
}

size_t tileProgramGetVariantCount(const TileProgram *program) {
  return program->program->getVariantCount();
}
