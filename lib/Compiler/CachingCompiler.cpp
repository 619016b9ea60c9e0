#include "CachingCompiler.h"

#include "VariantCompiler.h"
#include "tile/Compiler/Source.h"
#include "tile/Runtime/DriverAssembler.h"
#include "tile/Runtime/PlanText.h"
#include "tile/Target/HostCode.h"

using namespace mlir::tilec;
using ::tile::DiskCache;
using ::tile::Plan;
using ::tile::Result;
using ::tile::Status;

/// Setting up a context and its dialects costs more than parsing a kernel again, so a program gives
/// up its context after each variant, for the next one to use.
static std::atomic<mlir::MLIRContext *> spareContext = nullptr;

static std::unique_ptr<mlir::MLIRContext> acquireContext() {
  std::unique_ptr<mlir::MLIRContext> spare(spareContext.exchange(nullptr));
  return spare ? std::move(spare) : createContext();
}

static void releaseContext(std::unique_ptr<mlir::MLIRContext> context) {
  // A context never forgets a type or an attribute, so now and then one is dropped.
  constexpr unsigned kPeriod = 32;
  static std::atomic<unsigned> releases = 0;
  if (++releases % kPeriod != 0)
    context.reset(spareContext.exchange(context.release()));
}

static Status refuseRecord() { return {TILE_ERROR_INTERNAL, "a cache entry has the wrong form"}; }

CachingCompiler::CachingCompiler(const ProgramSource &source)
    : source(source), digest(source.getDigest()) {}

CachingCompiler::~CachingCompiler() = default;

template <typename Make, typename Load>
auto CachingCompiler::get(const Record &key, const Make &make, const Load &load)
    -> decltype(load(key)) {
  DiskCache cache = DiskCache::fromEnvironment();
  DiskCache::Claim claim;
  if (std::optional<Record> found = cache.loadOrClaim(key, claim))
    if (auto loaded = load(*found); !loaded.failed())
      return loaded;

  if (!compiler) {
    auto created = VariantCompiler::create(source, acquireContext());
    if (created.failed())
      return created.takeStatus();
    compiler = std::move(*created);
  }
  Result<Record> made = make(*compiler);
  if (made.failed())
    return made.takeStatus();
  auto loaded = load(*made);
  if (!loaded.failed())
    cache.store(key, *made);
  return loaded;
}

Result<Plan> CachingCompiler::getSelector() {
  auto make = [](VariantCompiler &compiler) -> Result<Record> {
    Result<const Plan *> selector = compiler.getSelector();
    if (selector.failed())
      return selector.takeStatus();
    return Record{::tile::printPlan(**selector)};
  };
  auto load = [](const Record &record) -> Result<Plan> {
    return record.size() == 1 ? ::tile::parsePlan(record[0]) : refuseRecord();
  };
  return get({"selector", digest}, make, load);
}

Result<std::unique_ptr<Variant>> CachingCompiler::getVariant(Target target, ::tile::FactBits facts,
                                                             const ::tile::CudaDevice *device) {
  auto make = [&](VariantCompiler &compiler) -> Result<Record> {
    ::tile::AssemblerWarmUp warmUp(device);
    Result<VariantCompiler::Lowered> lowered = compiler.lower(target, facts);
    if (lowered.failed())
      return lowered.takeStatus();
    Result<std::string> image = Variant::makeImage(target, lowered->plan, std::move(lowered->code),
                                                   source.options.optimizeForCPU);
    if (image.failed())
      return image.takeStatus();
    return Record{::tile::printPlan(lowered->plan), std::move(*image)};
  };
  auto load = [&](const Record &record) -> Result<std::unique_ptr<Variant>> {
    Result<Plan> plan = record.size() == 2 ? ::tile::parsePlan(record[0]) : refuseRecord();
    if (plan.failed())
      return plan.takeStatus();
    return Variant::load(target, std::move(*plan), record[1]);
  };
  // Only the CPU's image is this machine's code.
  std::string host = target.kind == Target::Kind::CPU ? ::tile::describeHostCPU() : "";
  auto variant = get({"variant", digest, target.str(), host, std::to_string(facts)}, make, load);
  if (std::unique_ptr<VariantCompiler> used = std::move(compiler))
    releaseContext(std::move(*used).takeContext());
  return variant;
}
