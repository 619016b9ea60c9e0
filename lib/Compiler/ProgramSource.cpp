#include "tile/Compiler/ProgramSource.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/BLAKE3.h"

using namespace mlir::tilec;
using llvm::StringRef;

std::string ProgramSource::getDigest() const {
  // This stops compiling when an option is added.
  const auto &[sourceName, entry, params, target, schedule, optimizeForCPU, report] = options;
  llvm::BLAKE3 hasher;
  auto add = [&](StringRef field) {
    hasher.update(::tile::concat(field.size(), ':'));
    hasher.update(field);
  };
  // A compiler that embeds tilec may link a shared LLVM, which its build id does not cover.
  add(LLVM_VERSION_STRING);
  add(text);
  add(sourceName);
  add(entry);
  add(schedule);
  add(optimizeForCPU ? "optimized" : "plain");
  std::vector<std::string> sorted = params;
  std::ranges::stable_sort(sorted, {}, [](StringRef param) { return param.split('=').first; });
  for (const std::string &param : sorted)
    add(param);
  return llvm::toHex(hasher.final(), /*LowerCase=*/true);
}
