#include "tile/Compiler/Program.h"

#include "CachingCompiler.h"
#include "Inspect/Inspect.h"
#include "VariantCompiler.h"
#include "tile/Runtime/ForkGuard.h"
#include "tile/Runtime/Rehearsal.h"

using namespace mlir::tilec;
using ::tile::BoundArguments;
using ::tile::concat;
using ::tile::CudaDevice;
using ::tile::FactBits;
using ::tile::Result;
using ::tile::Status;

/// The device of that ordinal, or for the host the current one. Gives `target` its architecture.
static Result<const CudaDevice *> openDevice(int32_t ordinal, Target &target) {
  Result<const ::tile::CudaDriver *> driver = ::tile::CudaDriver::get();
  if (driver.failed())
    return driver.takeStatus();
  Result<const CudaDevice *> device =
      ordinal == TILE_DEVICE_HOST ? &(*driver)->getCurrentDevice() : (*driver)->getDevice(ordinal);
  if (device.failed() || target.arch)
    return device;
  target.arch = ::tile::findArchitectureForDevice((*device)->getInfo().computeCapability);
  if (target.arch)
    return device;
  int oldest = ::tile::getArchitectures().front().computeCapability;
  return Status(TILE_ERROR_DEVICE,
                concat((*device)->describe(), " is too old: tilec needs compute capability ",
                       oldest / 10, '.', oldest % 10, " or later"));
}

/// Shows a failed compile to the handler, if there is one, before the caller gets it.
static Status reportFailure(const ProgramOptions &options, Status status) {
  if (options.report)
    std::ranges::for_each(status.getError().messages, options.report);
  return status;
}

static void reportRemarks(const ProgramSource &source, VariantChoice choice) {
  if (source.options.report)
    for (const Decision &decision : traceCompile(source, choice, /*withStages=*/false).decisions)
      source.options.report({TILE_SEVERITY_REMARK, decision.text, decision.origin});
}

/// So that there are at most two variants.
static FactBits keepAllOrNone(FactBits facts, FactBits wanted) {
  return (facts & wanted) == wanted ? wanted : 0;
}

Program::Program(ProgramSource source)
    : source(std::move(source)), compiler(std::make_unique<CachingCompiler>(this->source)) {}

Program::~Program() = default;

Result<std::unique_ptr<Program>> Program::create(std::string_view source, ProgramOptions options) {
  ::tile::ForkGuard noFork;
  Result<std::string> schedule = resolveSchedule(options.schedule);
  if (schedule.failed())
    return schedule.takeStatus();
  options.schedule = *schedule;
  std::optional<Target> target = options.target;
  std::unique_ptr<Program> program(new Program({std::string(source), std::move(options)}));
  Result<::tile::Plan> selector = program->compiler->getSelector();
  if (selector.failed())
    return reportFailure(program->source.options, selector.takeStatus());
  program->selector = std::move(*selector);
  program->hostFacts = findHostFacts(program->selector, program->source.options);

  // Freshly allocated arrays of round sizes make every fact true.
  if (target && (target->arch || target->kind == Target::Kind::CPU)) {
    FactBits allFacts = 0;
    for (size_t index = 0; index < program->selector.facts.size(); ++index)
      allFacts |= ::tile::getFactBit(index);
    if (auto variant = program->getVariant({*target, allFacts}, /*device=*/nullptr);
        variant.failed())
      return variant.takeStatus();
  }
  return program;
}

Result<const Variant *> Program::resolve(BoundArguments &bound, Arguments arguments,
                                         std::optional<Target> requested, Queue &queue) {
  Result<FactBits> facts = select(bound, arguments);
  if (facts.failed())
    return facts.takeStatus();
  Result<Target> target = chooseTarget(requested, bound);
  if (target.failed())
    return target.takeStatus();
  if (Status status = checkDevice(*target, bound); status.failed())
    return status;

  if (target->kind == Target::Kind::CUDA) {
    Result<const CudaDevice *> device = openDevice(bound.getDevice(), *target);
    if (device.failed())
      return device.takeStatus();
    queue.device = *device;
    *facts = selectFor(**device, bound, *facts);
  }
  for (;;) {
    Result<const Variant *> variant = getVariant({*target, *facts}, queue.device);
    FactBits wrong = variant.failed() ? 0 : (*variant)->findWrongGuesses(bound) & *facts;
    if (wrong == 0)
      return variant;
    *facts &= ~wrong;
  }
}

Status Program::launch(Arguments arguments, std::optional<Target> requested, void *stream) {
  BoundArguments bound(selector.signature);
  Queue queue{.stream = stream};
  Result<const Variant *> variant = resolve(bound, arguments, requested, queue);
  return variant.failed() ? variant.takeStatus() : (*variant)->launch(bound, queue);
}

Status Program::prepare(Arguments arguments, std::optional<Target> requested) {
  BoundArguments bound(selector.signature);
  Queue queue;
  Result<const Variant *> variant = resolve(bound, arguments, requested, queue);
  return variant.failed() ? variant.takeStatus() : (*variant)->prepare(queue);
}

Status Program::time(Arguments arguments, std::span<double> microseconds,
                     std::optional<Target> requested, void *stream) {
  BoundArguments bound(selector.signature);
  Queue queue;
  Result<const Variant *> variant = resolve(bound, arguments, requested, queue);
  if (variant.failed())
    return variant.takeStatus();
  if (Status status = (*variant)->prepare(queue); status.failed())
    return status;
  auto run = [&](Arguments copies) { return launch(copies, requested, stream); };
  return ::tile::Rehearsal{selector.signature, arguments, bound, queue.device, stream, run}.time(
      microseconds);
}

Result<std::string> Program::emit(TileFormat format, std::optional<Arguments> arguments,
                                  std::optional<Target> requested, std::string_view stage) const {
  BoundArguments bound(selector.signature);
  std::optional<FactBits> facts;
  if (arguments) {
    Result<FactBits> selected = select(bound, *arguments);
    if (selected.failed())
      return selected.takeStatus();
    facts = *selected;
  }
  const Target usualGPU = *Target::parse("cuda:sm_90a");
  Result<Target> target =
      arguments || requested || source.options.target ? chooseTarget(requested, bound) : usualGPU;
  if (target.failed())
    return target.takeStatus();
  bool needsGPU = format == TILE_FORMAT_PTX || format == TILE_FORMAT_CUBIN;
  if (needsGPU && !requested && target->kind == Target::Kind::CPU)
    *target = usualGPU;
  if (facts && target->kind == Target::Kind::CPU)
    facts = keepAllOrNone(*facts, hostFacts);

  Result<const CudaDevice *> device = nullptr;
  if (target->kind == Target::Kind::CUDA && !target->arch)
    device = openDevice(bound.getDevice(), *target);
  if (device.failed())
    return device.takeStatus();
  if (facts && *device)
    facts = selectFor(**device, bound, *facts);
  ::tile::ForkGuard noFork;
  if (facts && target->arch && std::ranges::any_of(selector.facts, &::tile::Fact::isGuess)) {
    std::scoped_lock lock(compiling);
    // An error shows again below, after the stages that led to it.
    if (auto guessed = compiler->getVariant(*target, *facts, *device); !guessed.failed())
      *facts &= ~(*guessed)->findWrongGuesses(bound);
  }
  return emitVariant(source, {*target, facts}, *device, format, stage);
}

Result<FactBits> Program::select(BoundArguments &bound, Arguments arguments) const {
  if (Status status = bound.bind(arguments); status.failed())
    return status;
  ::tile::Evaluation evaluation(selector, bound);
  if (Status status = evaluation.check(); status.failed())
    return status;
  return evaluation.getFacts();
}

FactBits Program::selectFor(const CudaDevice &device, const BoundArguments &bound,
                            FactBits facts) const {
  auto asksDevice = [](const ::tile::Instruction &instruction) {
    return instruction.opcode == ::tile::Opcode::Multiprocessors;
  };
  return std::ranges::any_of(selector.code, asksDevice)
             ? ::tile::Evaluation(selector, bound, device.getMultiprocessors()).getFacts()
             : facts;
}

Result<Target> Program::chooseTarget(std::optional<Target> requested,
                                     const BoundArguments &bound) const {
  if (requested || source.options.target)
    return requested ? *requested : *source.options.target;
  if (bound.getDevice() != TILE_DEVICE_HOST)
    return Target{Target::Kind::CUDA};
  return Target::getDefault();
}

Status Program::checkDevice(Target target, const BoundArguments &bound) const {
  bool isOnHost = bound.getDevice() == TILE_DEVICE_HOST;
  if (!bound.hasArrays() || isOnHost == (target.kind != Target::Kind::CUDA))
    return {};
  const ::tile::Signature &signature = selector.signature;
  return {TILE_ERROR_ARGUMENT_VALUE,
          concat(signature.describe(bound.getFirstArray()), " of '", signature.name, "' is on ",
                 ::tile::describeDevice(bound.getDevice()), ", but the target ", target.str(),
                 " takes arrays on ", isOnHost ? "a GPU" : "the host"),
          signature.parameters[bound.getFirstArray()].origin};
}

Result<const Variant *> Program::getVariant(Key key, const CudaDevice *device) {
  if (key.target.kind == Target::Kind::CPU)
    key.facts = keepAllOrNone(key.facts, hostFacts);
  auto hasKey = [&](const Entry &entry) { return entry.key == key; };
  if (const Entry *found = variants.find(hasKey))
    return found->variant.get();

  ::tile::ForkGuard noFork;
  std::scoped_lock lock(compiling);
  if (const Entry *found = variants.find(hasKey))
    return found->variant.get();
  dumpIfAsked(source, selector.signature.name, {key.target, key.facts}, device);
  Result<std::unique_ptr<Variant>> variant = compiler->getVariant(key.target, key.facts, device);
  if (variant.failed())
    return reportFailure(source.options, variant.takeStatus());
  reportRemarks(source, {key.target, key.facts});
  return variants.add({key, std::move(*variant)}).variant.get();
}
