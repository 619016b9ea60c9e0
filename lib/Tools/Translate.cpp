#include "Files.h"
#include "mlir/IR/Remarks.h"
#include "tile/Compiler/ArtifactBuilder.h"
#include "tile/Compiler/CodeGen.h"
#include "tile/Compiler/Reproducer.h"
#include "tile/Compiler/Source.h"
#include "tile/Compiler/Target.h"
#include "tile/Conversion/TileToPlan.h"
#include "tile/Dialect/TileOps.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/PlanText.h"
#include "tile/Tools/Mains.h"
#include "tile/Transforms/Passes.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::tilec;
namespace cl = llvm::cl;
using ::tile::Architecture;
using ::tile::Plan;
using ::tile::Result;
using ::tile::Status;

namespace {

enum class Output : uint8_t { PTX, LLVMIR, Cubin, Plan, Selector, Object, Library, Artifact };

struct Flags {
  cl::OptionCategory category{"tile-translate options"};
  cl::opt<std::string> input{cl::Positional, cl::desc("<input file>"), cl::init("-"),
                             cl::cat(category)};
  cl::opt<Output> output{
      cl::desc("What to write:"), cl::cat(category),
      cl::values(
          clEnumValN(Output::PTX, "tile-to-ptx", "PTX, under comments on how to launch it"),
          clEnumValN(Output::LLVMIR, "tile-to-llvmir", "Optimized LLVM IR for the GPU"),
          clEnumValN(Output::Cubin, "tile-to-cubin", "A cubin, which needs ptxas"),
          clEnumValN(Output::Plan, "tile-to-plan", "The entry's launch plan"),
          clEnumValN(Output::Selector, "tile-to-selector",
                     "The plan that checks the entry's arguments and picks a variant"),
          clEnumValN(Output::Object, "tile-to-object", "An ahead-of-time build, as an object file"),
          clEnumValN(Output::Library, "tile-to-library",
                     "The same as a shared library, which needs ld"),
          clEnumValN(Output::Artifact, "tile-to-artifact",
                     "The same as a file to load at run time"))};
  cl::opt<std::string> path{"o", cl::desc("The output file"), cl::value_desc("file"), cl::init("-"),
                            cl::cat(category)};
  cl::list<std::string> archs{"arch",
                              cl::desc("The GPU architecture (default: sm_90a). An ahead-of-time "
                                       "build takes several, and levels of x86-64"),
                              cl::CommaSeparated, cl::cat(category)};
  cl::list<std::string> params{"params", cl::desc("Compile-time parameters"),
                               cl::value_desc("NAME=VALUE,..."), cl::CommaSeparated,
                               cl::cat(category)};
  cl::opt<std::string> schedule{"schedule",
                                cl::desc("auto or exact (default: TILEC_SCHEDULE, or else auto)"),
                                cl::cat(category)};
  cl::list<std::string> facts{"facts", cl::desc("A 1 or 0 for each fact of the selector"),
                              cl::CommaSeparated, cl::cat(category)};
  cl::list<std::string> entries{"entry",
                                cl::desc("The function or kernel that a plan or a build is for"),
                                cl::CommaSeparated, cl::cat(category)};
  cl::opt<std::string> header{"header",
                              cl::desc("Where to write an ahead-of-time build's C header"),
                              cl::value_desc("file"), cl::cat(category)};
  cl::opt<std::string> name{
      "name", cl::desc("What the header's names start with (default: the input file's stem)"),
      cl::cat(category)};
  cl::opt<bool> remarks{"remarks", cl::desc("Tell which schedule and access widths were chosen"),
                        cl::cat(category)};
};

std::string getOnly(const cl::list<std::string> &values, StringRef fallback = "") {
  return values.empty() ? fallback.str() : values[0];
}

class Translation {
public:
  Translation(const Flags &flags, const Architecture &arch, StringRef schedule, ModuleOp module)
      : flags(flags), arch(arch), module(module) {
    options.params = ArrayRef<std::string>(flags.params);
    options.arch = std::string(arch.name);
    options.schedule = schedule.str();
    options.facts = getOnly(flags.facts);
  }

  /// For a cubin, it gives the PTX.
  FailureOr<std::string> run() {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module.print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
    Reproducer reproducer(text, describePipeline());
    // IR from a later stage may have been edited into something that no pass takes.
    if (auto kernels = module.getOps<KernelOp>();
        !kernels.empty() && llvm::none_of(kernels, [](KernelOp each) { return getGroup(each); }))
      reproducer.watchErrors(*module.getContext());

    auto prepare = [&](OpPassManager &pm) {
      if (flags.output != Output::Selector)
        return buildSpecializePipeline(pm, options);
      buildBindParamsPipeline(pm, options);
      pm.addPass(createAskFactsPass());
    };
    if (failed(runPasses(module, prepare)))
      return failure();
    options.params = ArrayRef<std::string>();
    options.facts = "";
    bool wantsPlan = flags.output == Output::Plan || flags.output == Output::Selector;
    return wantsPlan ? emitPlan() : emitCode();
  }

private:
  std::string describePipeline() const {
    std::string passes = "tile-to-nvvm{arch=" + options.arch + " schedule=" + options.schedule;
    if (!flags.facts.empty())
      passes += " facts=" + options.facts;
    if (!flags.params.empty())
      passes += " params=" + llvm::join(flags.params, ",");
    return "builtin.module(" + passes + "})";
  }

  FailureOr<std::string> emitPlan() {
    FailureOr<FunctionOpInterface> entry = findEntry(module, getOnly(flags.entries));
    if (failed(entry))
      return failure();
    FailureOr<Plan> plan =
        flags.output == Output::Selector ? buildSelector(*entry) : buildLaunchPlan(*entry, &arch);
    if (failed(plan))
      return failure();
    return ::tile::printPlan(*plan);
  }

  FailureOr<std::string> emitCode() {
    // A gpu.func no longer knows its grid, so only a tile.kernel is described.
    std::vector<Plan> plans;
    for (auto kernel : module.getOps<KernelOp>()) {
      FailureOr<Plan> plan = buildLaunchPlan(kernel, &arch);
      if (failed(plan))
        return failure();
      plans.push_back(std::move(*plan));
    }
    FailureOr<LLVMCode> code = lowerForGPU(module, options, arch);
    if (failed(code))
      return failure();
    if (flags.output == Output::LLVMIR)
      return code->str();
    llvm::Expected<std::string> ptx = emitDescribedPTX(std::move(*code), arch, plans);
    if (failed(reportError(ptx.takeError(), module)))
      return failure();
    return std::move(*ptx);
  }

  const Flags &flags;
  const Architecture &arch;
  ModuleOp module;
  PipelineOptions options;
};

} // namespace

static Status buildAheadOfTime(const Flags &flags, ProgramSource source) {
  std::string stem = flags.input == "-" ? "" : llvm::sys::path::stem(flags.input).str();
  auto builder = ArtifactBuilder::create(flags.name.empty() ? stem : flags.name.getValue(),
                                         {flags.archs.begin(), flags.archs.end()});
  if (builder.failed())
    return builder.takeStatus();
  source.options.params.assign(flags.params.begin(), flags.params.end());
  Export request{.facts = {flags.facts.begin(), flags.facts.end()}};
  for (size_t index = 0; index < std::max<size_t>(flags.entries.size(), 1); ++index) {
    source.options.entry = flags.entries.empty() ? "" : flags.entries[index];
    if (Status status = (*builder)->add(source, request); status.failed())
      return status;
  }

  TileBuildFormat format = flags.output == Output::Object ? TILE_BUILD_OBJECT : TILE_BUILD_ARTIFACT;
  Result<std::string> bytes =
      (*builder)->emit(flags.output == Output::Library ? TILE_BUILD_SHARED_LIBRARY : format);
  if (bytes.failed())
    return bytes.takeStatus();
  if (Status status = ::tile::writeFile(flags.path, {*bytes});
      status.failed() || flags.header.empty())
    return status;
  Status status = ::tile::writeFile(flags.header, {*(*builder)->emit(TILE_BUILD_HEADER)});
  if (status.failed() && llvm::sys::fs::is_regular_file(flags.path) && flags.path != "-")
    std::remove(flags.path.c_str());
  return status;
}

int mlir::tilec::translateMain(int argc, char **argv) {
  llvm::InitLLVM llvm(argc, argv);
  Flags flags;
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv, "Compiles tile kernels, from IR at any stage\n");
  auto refuse = [](std::string text) {
    return ::tile::finish({TILE_ERROR_OPTION, std::move(text)});
  };
  if (flags.output.getNumOccurrences() != 1)
    return refuse("give one of --tile-to-ptx, --tile-to-llvmir, --tile-to-cubin, --tile-to-plan, "
                  "--tile-to-selector, --tile-to-object, --tile-to-library and --tile-to-artifact");
  bool isLinkable = flags.output == Output::Object || flags.output == Output::Library;
  bool isBuild = isLinkable || flags.output == Output::Artifact;
  if (!isLinkable && (!flags.header.empty() || !flags.name.empty()))
    return refuse("--header and --name are for --tile-to-object and --tile-to-library");
  if (!isBuild && std::max({flags.archs.size(), flags.facts.size(), flags.entries.size()}) > 1)
    return refuse("only an ahead-of-time build takes several values of --arch, --facts or --entry");
  if (flags.header == flags.path)
    return refuse("--header and -o must name different files");
  if (isBuild && flags.remarks)
    return refuse("--remarks is for one variant; use it with --tile-to-ptx");
  std::string archName = getOnly(flags.archs, "sm_90a");
  const Architecture *arch = ::tile::findArchitecture(archName);
  if (!arch && !isBuild)
    return refuse(::tile::describeUnknownArchitecture(archName));
  if ((isBuild || flags.output == Output::Cubin) && flags.path == "-" &&
      llvm::outs().is_displayed())
    return refuse("the output is binary; name a file with -o");
  Result<std::string> schedule = resolveSchedule(flags.schedule);
  if (schedule.failed())
    return ::tile::finish(schedule.takeStatus());
  auto source = ::tile::readFile(flags.input);
  if (source.failed())
    return ::tile::finish(source.takeStatus());
  if (isBuild)
    return ::tile::finish(buildAheadOfTime(
        flags, {(*source)->getBuffer().str(),
                {.sourceName = (*source)->getBufferIdentifier().str(), .schedule = *schedule}}));

  // The process is about to end, which frees the context and the module faster than they can.
  MLIRContext *context = createContext().release();
  llvm::BuryPointer(context);
  llvm::SourceMgr sources;
  const llvm::MemoryBuffer &text =
      *sources.getMemoryBuffer(sources.AddNewSourceBuffer(std::move(*source), SMLoc()));
  SourceMgrDiagnosticHandler printer(sources, context);
  if (flags.remarks &&
      failed(remark::enableOptimizationRemarks(
          *context, /*streamer=*/nullptr, std::make_unique<remark::RemarkEmittingPolicyAll>(),
          {.all = "tile", .passed = "", .missed = "", .analysis = "", .failed = ""},
          /*printAsEmitRemarks=*/true)))
    return 1;
  ModuleOp module = parseSource(text.getBuffer(), text.getBufferIdentifier(), *context).release();
  if (!module)
    return 1;
  llvm::BuryPointer(module.getOperation());
  FailureOr<std::string> translated = Translation(flags, *arch, *schedule, module).run();
  if (failed(translated))
    return 1;
  if (flags.output != Output::Cubin)
    return ::tile::finish(::tile::writeFile(flags.path, {*translated}));
  Result<::tile::Assembled> assembled = ::tile::assemble(*translated, arch->name);
  return ::tile::finish(assembled.failed() ? assembled.takeStatus()
                                           : ::tile::writeFile(flags.path, {assembled->cubin}));
}
