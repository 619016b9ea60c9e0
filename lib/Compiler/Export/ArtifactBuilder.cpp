#include "Export.h"
#include "tile/Runtime/Evaluation.h"
#include "tile/Runtime/ForkGuard.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir::tilec;
using ::tile::concat;
using ::tile::Result;
using ::tile::Status;
using ::tile::StoredFunction;
using ::tile::StoredKernel;

Result<std::unique_ptr<ArtifactBuilder>> ArtifactBuilder::create(std::string name,
                                                                 std::vector<std::string> targets) {
  if (targets.empty())
    targets = {"sm_80", "sm_90a", "x86-64", "x86-64-v3", "x86-64-v4"};
  std::vector<std::string> known(::tile::kCPULevels.begin(), ::tile::kCPULevels.end());
  for (const ::tile::Architecture &arch : ::tile::getArchitectures())
    known.emplace_back(arch.name);
  for (const std::string &target : targets)
    if (!llvm::is_contained(known, target))
      return Status(TILE_ERROR_OPTION, concat("unknown target '", target, "'; expected one of ",
                                              llvm::join(known, ", ")));

  auto builder = std::make_unique<ArtifactBuilder>();
  builder->name = std::move(name);
  builder->contents.producer = "tilec " TILE_VERSION;
  for (const std::string &target : llvm::reverse(known)) {
    // Later GPUs cannot run sm_90a. Unless a later target serves them, they get sm_90.
    bool servesLater = builder->targets.size() == 1 && builder->targets.front() == target + 'a';
    if (servesLater || llvm::is_contained(targets, target))
      builder->targets.push_back(target);
  }
  return builder;
}

/// Such as "(x: float32*, n: int32)".
static std::string describeArguments(const ::tile::Signature &signature) {
  auto describe = [](const ::tile::Parameter &parameter) {
    return concat(parameter.name, ": ", describeType(parameter));
  };
  return concat('(', llvm::join(llvm::map_range(signature.parameters, describe), ", "), ')');
}

/// Whether a launch of the example has as much reason to take `kernel` as the example's own.
static bool claimsExample(const StoredKernel &kernel, std::span<const TileArgument> example) {
  const ::tile::Signature &signature = kernel.selector.signature;
  ::tile::Problem problem;
  visitProblem(signature, example, [&](int64_t number) { problem.push_back(number); });
  ::tile::BoundArguments bound(signature);
  return llvm::is_contained(kernel.problems, problem) &&
         !bound.bind(example.first(signature.parameters.size())).failed() &&
         !::tile::Evaluation(kernel.selector, bound).check().failed();
}

Status ArtifactBuilder::add(const ProgramSource &source, const Export &request) {
  ::tile::ForkGuard noFork;
  auto findFunction = [&](const std::string &wanted) -> StoredFunction * {
    auto found = std::ranges::find(contents.functions, wanted, &StoredFunction::name);
    return found == contents.functions.end() ? nullptr : &*found;
  };
  std::string identity = concat(source.getDigest(), request.computedCount, ' ', request.prologue);
  StoredKernel kernel;
  auto known = positions.find({request.name, identity});
  if (known != positions.end())
    kernel = findFunction(known->second.first)->kernels[known->second.second];
  if (Status status = compileVariants(source, request, targets, kernel); status.failed())
    return status;

  const ::tile::Signature &signature = kernel.selector.signature;
  std::string functionName = request.name.empty() ? signature.name : request.name;
  if (functionName.find('\0') != std::string::npos)
    return {TILE_ERROR_OPTION, "a function's name cannot hold a zero byte", signature.origin};
  StoredFunction *function = findFunction(functionName);
  if (!function) {
    function = &contents.functions.emplace_back(functionName);
  } else {
    const ::tile::Signature &earlier = function->kernels.front().selector.signature;
    auto getName = &::tile::Parameter::name;
    if (!takeSameArguments(earlier, signature) ||
        !std::ranges::equal(earlier.parameters, signature.parameters, {}, getName, getName))
      return {TILE_ERROR_OPTION,
              concat('\'', functionName, "' takes ", describeArguments(earlier),
                     ", so a kernel that takes ", describeArguments(signature),
                     " needs another name"),
              signature.origin};
    for (auto [index, other] : llvm::enumerate(function->kernels))
      if (request.example && (known == positions.end() || known->second.second != index) &&
          claimsExample(other, *request.example))
        return {TILE_ERROR_OPTION,
                concat('\'', functionName,
                       "' has another kernel for the same integers and sizes, so a launch could "
                       "not choose; an example with other constants needs another name"),
                signature.origin};
  }
  size_t position =
      positions.try_emplace({request.name, identity}, functionName, function->kernels.size())
          .first->second.second;
  function->kernels.resize(std::max(function->kernels.size(), position + 1));
  function->kernels[position] = std::move(kernel);
  return {};
}

Result<std::string> ArtifactBuilder::emit(TileBuildFormat format) const {
  ::tile::ForkGuard noFork;
  if (format < TILE_BUILD_ARTIFACT || format > TILE_BUILD_HEADER)
    return Status(TILE_ERROR_OPTION, concat("unknown format ", static_cast<int>(format)));
  if (contents.functions.empty())
    return Status(TILE_ERROR_OPTION, concat("no kernel has been added to '", name, '\''));
  if (format == TILE_BUILD_HEADER)
    return emitHeader(name, contents);
  std::string artifact = encodeArtifact(contents);
  if (format == TILE_BUILD_ARTIFACT)
    return artifact;
  Result<std::string> object = emitObjectFile(name, artifact);
  if (object.failed() || format == TILE_BUILD_OBJECT)
    return object;
  return linkSharedLibrary(*object);
}
