// No input reaches an assertion: a kernel that verifies is compiled as a launch would compile it,
// to code or to an error. A first line such as `// cuda:sm_80 exact` gives target and schedule.

#include "Compiler/VariantCompiler.h"
#include "Fuzzer.h"
#include "tile/Compiler/Source.h"
#include "tile/Compiler/Variant.h"

using namespace mlir::tilec;
using llvm::StringRef;
using ::tile::Result;
using ::tile::Status;

static Status compile(const ProgramSource &source, Target target) {
  Result<std::unique_ptr<VariantCompiler>> compiler =
      VariantCompiler::create(source, createContext());
  if (compiler.failed())
    return compiler.takeStatus();
  Result<const ::tile::Plan *> selector = (*compiler)->getSelector();
  if (selector.failed())
    return selector.takeStatus();
  ::tile::fuzz::requireRoundTrip(**selector);
  // With every fact true, the fast paths are open.
  Result<VariantCompiler::Lowered> lowered = (*compiler)->lower(target, ~::tile::FactBits{0});
  if (lowered.failed())
    return lowered.takeStatus();
  ::tile::fuzz::requireRoundTrip(lowered->plan);
  return Variant::makeImage(target, lowered->plan, std::move(lowered->code), /*optimize=*/true)
      .takeStatus();
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  StringRef text(data, size), header = text.split('\n').first;
  if (!header.consume_front("// "))
    return -1;
  auto [name, schedule] = header.split(' ');
  Result<Target> target = Target::parse(name);
  if (target.failed() || (target->kind != Target::Kind::CPU && !target->arch) ||
      (schedule != "auto" && schedule != "exact"))
    return -1;
  Status status = compile({text.str(), {.schedule = schedule.str()}}, *target);
  ::tile::fuzz::require(!status.failed() || status.getError().kind != TILE_ERROR_INTERNAL,
                        "a refusal has a reason");
  return 0;
}
