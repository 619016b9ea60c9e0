#include "Inspect.h"
#include "tile/Runtime/BuildId.h"
#include "tile/Runtime/PlanText.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/raw_ostream.h"
#include "llvm/Support/xxhash.h"

#include <atomic>
#include <cstdlib>

using namespace mlir::tilec;
using ::tile::concat;

/// File names, each with its contents.
using Files = std::vector<std::pair<std::string, std::string>>;

/// No name can leave the folder, hide, look like an option, or be too long.
static std::string makeSafe(std::string_view name) {
  constexpr size_t kLongest = 64;
  std::string safe(name.substr(0, kLongest));
  std::ranges::replace_if(safe, [](char byte) { return !llvm::isAlnum(byte); }, '_');
  return safe.empty() ? "_" : safe;
}

/// The hash keeps apart whatever would write other files.
static std::string getFolderName(const ProgramSource &source, std::string_view name,
                                 VariantChoice choice) {
  uint32_t hash = llvm::xxh3_64bits(
      concat(::tile::getBuildId(), ' ', source.getDigest(), ' ', choice.facts.value_or(0)));
  return llvm::formatv("{0}-{1}-{2:x-8}", makeSafe(name), makeSafe(choice.target.str()), hash);
}

static Files collectFiles(const ProgramSource &source, VariantChoice choice,
                          const ::tile::CudaDevice *device) {
  Trace trace = traceCompile(source, choice, /*withStages=*/true);
  Files files;
  for (Stage &stage : trace.stages)
    files.emplace_back(llvm::formatv("{0,0+2}-{1}.mlir", files.size(), stage.name),
                       std::move(stage.ir));
  if (trace.status.failed()) {
    files.emplace_back("error.txt", trace.status.getError().str());
    return files;
  }
  files.emplace_back("explain.txt", explain(trace, source, choice, device));
  if (std::string picture = drawLayouts(trace.buffers); !picture.empty())
    files.emplace_back("layouts.svg", std::move(picture));
  files.emplace_back("plan.txt", ::tile::printPlan(trace.plan));
  files.emplace_back("kernel.ll", std::move(trace.llvmIR));
  if (choice.target.arch)
    files.emplace_back("kernel.ptx", std::move(trace.ptx));
  return files;
}

/// The file appears by a rename, since many processes may dump one variant at once.
static std::error_code writeFile(const std::string &path, llvm::StringRef contents) {
  int descriptor = -1;
  llvm::SmallString<128> partial;
  if (std::error_code error =
          llvm::sys::fs::createUniqueFile(path + ".%%%%%%", descriptor, partial))
    return error;
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << contents;
  stream.close();
  std::error_code error =
      stream.has_error() ? stream.error() : llvm::sys::fs::rename(partial, path);
  // A stream that is destroyed with an error ends the process.
  stream.clear_error();
  if (error)
    std::ignore = llvm::sys::fs::remove(partial);
  return error;
}

void mlir::tilec::dumpIfAsked(const ProgramSource &source, std::string_view name,
                              VariantChoice choice, const ::tile::CudaDevice *device) {
  const char *root = std::getenv("TILEC_DUMP_DIR");
  if (!root || !*root)
    return;
  std::string folder = concat(root, '/', getFolderName(source, name, choice));
  std::error_code error = llvm::sys::fs::create_directories(folder);
  for (const auto &[file, contents] : error ? Files() : collectFiles(source, choice, device))
    error = error ? error : writeFile(concat(folder, '/', file), contents);
  static std::atomic_flag warned;
  if (error && !warned.test_and_set())
    std::fprintf(stderr, "tilec: warning: cannot write %s, in TILEC_DUMP_DIR: %s\n", folder.c_str(),
                 error.message().c_str());
}
