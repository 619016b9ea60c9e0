#include "DeviceCopies.h"
#include "Files.h"
#include "Npy.h"
#include "RunArguments.h"
#include "tile/Compiler/Program.h"
#include "tile/Runtime/DType.h"
#include "tile/Tools/Mains.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"

#include <algorithm>
#include <chrono>

namespace cl = llvm::cl;
using mlir::tilec::Program;
using mlir::tilec::Target;

namespace tile {
namespace {

struct Flags {
  cl::OptionCategory category{"tile-run options"};
  cl::opt<std::string> input{cl::Positional, cl::Required, cl::desc("<kernel file>"),
                             cl::cat(category)};
  cl::list<std::string> assignments{cl::Positional, cl::desc("[NAME=VALUE]..."), cl::cat(category)};
  cl::opt<std::string> target{
      "target", cl::desc("cpu, sim:ARCH, cuda or cuda:ARCH (default: TILEC_TARGET, or else cpu)"),
      cl::cat(category)};
  cl::opt<std::string> entry{"entry", cl::desc("The function or kernel to run"), cl::cat(category)};
  cl::list<std::string> params{"params", cl::desc("Compile-time parameters"),
                               cl::value_desc("NAME=VALUE,..."), cl::CommaSeparated,
                               cl::cat(category)};
  cl::opt<std::string> schedule{"schedule",
                                cl::desc("auto or exact (default: TILEC_SCHEDULE, or else auto)"),
                                cl::cat(category)};
  cl::opt<bool> unoptimized{
      "unoptimized", cl::desc("On the CPU, keep every guard and split no tail"), cl::cat(category)};
  cl::opt<long> size{"size", cl::desc("Each dynamic size of an array that is generated"),
                     cl::cat(category)};
  cl::opt<unsigned long> seed{"seed", cl::desc("The seed of random arrays"), cl::cat(category)};
  cl::list<std::string> print{"print", cl::desc("Print these arrays, in full"),
                              cl::value_desc("NAME,..."), cl::CommaSeparated, cl::cat(category)};
  cl::list<std::string> save{"save", cl::desc("Save an array as a .npy file"),
                             cl::value_desc("NAME=FILE"), cl::cat(category)};
  cl::opt<bool> time{"time", cl::desc("Launch repeatedly, and print the time of one launch"),
                     cl::cat(category)};
};

constexpr const char *kOverview = R"(Runs a tile kernel

  NAME is an argument's tile.name or its position. VALUE is a number, a .npy file, or one of zeros,
  ones, iota and random, with a shape if need be: a=iota:3x4. An array with no value is zeros if
  the kernel writes it, and else random. Without --print, --save or --time, the written arrays are
  printed.
)";

/// An array to show after the run.
struct Report {
  size_t index;
  /// Empty to print it.
  std::string path;
};

Result<std::vector<Report>> getReports(const Flags &flags, const Signature &signature) {
  std::vector<std::pair<llvm::StringRef, llvm::StringRef>> requests;
  for (const std::string &name : flags.print)
    requests.emplace_back(name, "");
  for (const std::string &request : flags.save)
    if (requests.emplace_back(llvm::StringRef(request).split('=')).second.empty())
      return Status(TILE_ERROR_OPTION, concat("--save takes NAME=FILE, not '", request, '\''));

  std::vector<Report> reports;
  for (auto [name, path] : requests) {
    Result<size_t> index = findParameter(signature, name);
    if (index.failed())
      return index.takeStatus();
    if (!signature.parameters[*index].isArray)
      return Status(TILE_ERROR_OPTION, signature.describe(*index) + " is not an array");
    reports.push_back({*index, path.str()});
  }
  if (requests.empty() && !flags.time)
    for (size_t index = 0; index < signature.parameters.size(); ++index)
      if (signature.parameters[index].isWritten)
        reports.push_back({index});
  return reports;
}

Result<std::unique_ptr<Program>> compile(const Flags &flags) {
  auto source = readFile(flags.input);
  if (source.failed())
    return source.takeStatus();
  return Program::create((*source)->getBuffer(),
                         {.sourceName = (*source)->getBufferIdentifier().str(),
                          .entry = flags.entry,
                          .params = {flags.params.begin(), flags.params.end()},
                          .schedule = flags.schedule,
                          .optimizeForCPU = !flags.unoptimized});
}

/// The median, over batches that are long enough to time, of the microseconds that a launch takes.
Result<double> measure(llvm::function_ref<Status()> launch, const DeviceCopies &copies) {
  constexpr size_t kBatches = 7;
  constexpr double kShortestBatch = 10'000;
  std::vector<double> times;
  for (int64_t launches = 1; times.size() < kBatches;) {
    auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < launches; ++i)
      if (Status status = launch(); status.failed())
        return status;
    if (Status status = copies.wait(); status.failed())
      return status;
    std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
    if (times.empty() && elapsed.count() < kShortestBatch)
      launches *= 2;
    else
      times.push_back(elapsed.count() / static_cast<double>(launches));
  }
  std::ranges::sort(times);
  return times[kBatches / 2];
}

Status show(const Report &report, const Signature &signature, const HostArray &array,
            bool isWhole) {
  if (!report.path.empty())
    return writeNpy(report.path, array);
  return writeFile(
      "-", {concat(getLabel(signature, report.index), ": ", getDTypeInfo(array.getDType()).name,
                   formatExtents(array.getSizes()), array.getSizes().size() > 1 ? " =\n" : " = ",
                   array.format(isWhole), '\n')});
}

Status run(const Flags &flags) {
  if (flags.size < 0)
    return {TILE_ERROR_OPTION, "--size cannot be negative"};
  Result<Target> target = flags.target.empty() ? Target::getDefault() : Target::parse(flags.target);
  if (target.failed())
    return target.takeStatus();
  Result<std::unique_ptr<Program>> program = compile(flags);
  if (program.failed())
    return program.takeStatus();
  const Signature &signature = (*program)->getSignature();
  Result<std::vector<Report>> reports = getReports(flags, signature);
  if (reports.failed())
    return reports.takeStatus();
  GeneratorOptions generator{.seed = flags.seed};
  if (flags.size.getNumOccurrences())
    generator.size = flags.size;
  Result<RunArguments> arguments = RunArguments::create(signature, flags.assignments, generator);
  if (arguments.failed())
    return arguments.takeStatus();

  DeviceCopies copies(*arguments);
  auto launch = [&] { return (*program)->launch(arguments->values, *target); };
  if (Status status = target->kind == Target::Kind::CUDA ? copies.upload() : Status();
      status.failed())
    return status;
  if (Status status = launch(); status.failed())
    return status;
  if (Status status = copies.download(); status.failed())
    return status;
  // These come before the timing, which would change what a kernel updates in place.
  for (const Report &report : *reports) {
    Status status = show(report, signature, arguments->arrays[report.index], !flags.print.empty());
    if (status.failed())
      return status;
  }
  if (!flags.time)
    return {};
  Result<double> time = measure(launch, copies);
  if (time.failed())
    return time.takeStatus();
  return writeFile("-", {llvm::formatv("{0:F2} us a launch on {1}\n", *time, target->str()).str()});
}

} // namespace
} // namespace tile

int mlir::tilec::runMain(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv);
  ::tile::Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv, ::tile::kOverview);
  return ::tile::finish(::tile::run(flags));
}
