// Which variants of a kernel an artifact gets, and their code.

#include "../VariantCompiler.h"
#include "Export.h"
#include "tile/Compiler/Source.h"
#include "tile/Compiler/Variant.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Target/HostCode.h"
#include "tile/Target/HostLinker.h"

#include <bit>
#include <set>

using namespace mlir::tilec;
using ::tile::BoundArguments;
using ::tile::concat;
using ::tile::Evaluation;
using ::tile::FactBits;
using ::tile::Plan;
using ::tile::Result;
using ::tile::Status;
using ::tile::StoredKernel;
using ::tile::StoredVariant;

namespace {

/// A fact may ask how many multiprocessors there are. An example is tried with up to this many.
constexpr int kMostMultiprocessors = 256;

class VariantSet {
public:
  VariantSet(VariantCompiler &compiler, const Prologue &prologue, StoredKernel &kernel,
             const ProgramOptions &options)
      : compiler(compiler), prologue(prologue), kernel(kernel), options(options) {}

  /// The same two as a `Program` has, whatever the examples are.
  Status addForCPU(const std::string &level) {
    Status general = add(level, 0);
    return general.failed() ? std::move(general)
                            : add(level, findHostFacts(kernel.selector, options));
  }

  /// With `isGuess`, `wanted` need not compile. The variant that assumes nothing never has to.
  Status addForGPU(const ::tile::Architecture &arch, const std::set<FactBits> &wanted,
                   const BoundArguments *example, bool isGuess) {
    Result<const StoredVariant *> general = get(arch, 0);
    for (FactBits facts : wanted)
      for (FactBits tried = ~facts; tried != facts;) {
        Result<const StoredVariant *> variant = get(arch, tried = facts);
        if (variant.failed() && (!isGuess || general.failed()))
          return variant.takeStatus();
        if (!variant.failed() && example)
          facts &= ~Evaluation((*variant)->plan, *example).getWrongGuesses();
      }
    return {};
  }

private:
  Plan finish(Plan plan, FactBits facts) const {
    return dropKnownChecks(prologue.prependTo(std::move(plan)), kernel.selector, facts);
  }

  const StoredVariant *find(std::string_view target, FactBits facts) const {
    for (const StoredVariant &variant : kernel.variants)
      if (variant.target == target && variant.facts == facts)
        return &variant;
    return nullptr;
  }

  Status add(const std::string &level, FactBits facts) {
    if (find(level, facts))
      return {};
    Result<VariantCompiler::Lowered> lowered = compiler.lower({}, facts, level);
    if (lowered.failed())
      return lowered.takeStatus();
    auto object = ::tile::emitHostObject(*lowered->code.module, {options.optimizeForCPU, level});
    auto image = object ? ::tile::linkHostImage(*object) : object.takeError();
    if (!image)
      return {TILE_ERROR_COMPILE, toString(image.takeError()), lowered->plan.signature.origin};
    kernel.variants.push_back({.target = level,
                               .facts = facts,
                               .plan = finish(std::move(lowered->plan), facts),
                               .host = std::move(*image)});
    return {};
  }

  /// The result is valid until the next call.
  Result<const StoredVariant *> get(const ::tile::Architecture &arch, FactBits facts) {
    if (const StoredVariant *found = find(arch.name, facts))
      return found;
    Target target{Target::Kind::CUDA, &arch};
    // Facts that are left open, and not denied, are tested by the kernel itself.
    auto lowered = compiler.lower(target, facts ? std::optional(facts) : std::nullopt);
    if (lowered.failed())
      return lowered.takeStatus();
    Result<std::string> ptx =
        Variant::makeImage(target, lowered->plan, std::move(lowered->code), /*optimize=*/true);
    if (ptx.failed())
      return ptx.takeStatus();
    // With no `ptxas` that takes the architecture, the driver assembles the PTX where it runs.
    Result<::tile::Assembled> assembled = ::tile::assemble(*ptx, arch.name);
    return &kernel.variants.emplace_back(
        StoredVariant{.target = std::string(arch.name),
                      .facts = facts,
                      .plan = finish(std::move(lowered->plan), facts),
                      .ptx = std::move(*ptx),
                      .cubin = assembled.failed() ? "" : std::move(assembled->cubin)});
  }

  VariantCompiler &compiler;
  const Prologue &prologue;
  StoredKernel &kernel;
  const ProgramOptions &options;
};

} // namespace

static Result<FactBits> parseFacts(const Plan &selector, llvm::StringRef answers) {
  if (answers.size() != selector.facts.size() || answers.find_first_not_of("01") != answers.npos)
    return Status(TILE_ERROR_OPTION,
                  concat('\'', selector.signature.name, "' needs a 0 or 1 for each of ",
                         selector.facts.size(), " facts, not '", answers.str(), '\''));
  FactBits holding = 0, failing = 0;
  for (auto [index, answer] : llvm::enumerate(answers))
    (answer == '1' ? holding : failing) |= ::tile::getFactBit(index);
  return holding & ~failing;
}

/// Binds the example, records its problem, and adds the facts that it has on any GPU.
static Status studyExample(std::span<const TileArgument> arguments, BoundArguments &bound,
                           StoredKernel &kernel, std::set<FactBits> &wanted) {
  if (Status status = bound.bind(arguments); status.failed())
    return status;
  if (Status status = Evaluation(kernel.selector, bound).check(); status.failed())
    return status;
  for (int count = 1; count <= kMostMultiprocessors; ++count)
    wanted.insert(Evaluation(kernel.selector, bound, count).getFacts());
  ::tile::Problem problem;
  visitProblem(kernel.selector.signature, arguments, [&](int64_t n) { problem.push_back(n); });
  if (!llvm::is_contained(kernel.problems, problem))
    kernel.problems.push_back(std::move(problem));
  return {};
}

Status mlir::tilec::compileVariants(const ProgramSource &source, const Export &request,
                                    std::span<const std::string> targets, StoredKernel &kernel) {
  auto compiler = VariantCompiler::create(source, createContext());
  if (compiler.failed())
    return compiler.takeStatus();
  Result<const Plan *> selector = (*compiler)->getSelector();
  if (selector.failed())
    return selector.takeStatus();
  Result<Prologue> prologue = Prologue::parse((*selector)->signature, request);
  if (prologue.failed())
    return prologue.takeStatus();
  kernel.selector = prologue->prependTo(**selector);

  std::set<FactBits> wanted;
  BoundArguments bound(kernel.selector.signature);
  if (request.example) {
    size_t count = request.example->size();
    auto given = request.example->first(count - std::min(count, request.computedCount));
    if (Status status = studyExample(given, bound, kernel, wanted); status.failed())
      return status;
  }
  for (const std::string &answers : request.facts) {
    Result<FactBits> facts = parseFacts(kernel.selector, answers);
    if (facts.failed())
      return facts.takeStatus();
    wanted.insert(*facts);
  }
  // Freshly allocated arrays of round sizes make every fact true.
  bool isGuess = wanted.empty();
  if (isGuess)
    wanted.insert(*parseFacts(kernel.selector, std::string(kernel.selector.facts.size(), '1')));

  VariantSet variants(**compiler, *prologue, kernel, source.options);
  for (const std::string &target : targets) {
    const ::tile::Architecture *arch = ::tile::findArchitecture(target);
    Status status =
        arch ? variants.addForGPU(*arch, wanted, request.example ? &bound : nullptr, isGuess)
             : variants.addForCPU(target);
    if (status.failed())
      return std::move(status).withNote("in the code for " + target);
  }
  std::ranges::sort(kernel.variants, {}, [&](const StoredVariant &variant) {
    return std::tuple(std::ranges::find(targets, variant.target), -std::popcount(variant.facts),
                      variant.facts);
  });
  return {};
}
