#include "tile/Runtime/Artifact.h"

#include "../File.h"
#include "LoadedKernel.h"
#include "tile-c/Artifact.h"

#include <cmath>

#include <fcntl.h>

namespace tile {

LoadedFunction::LoadedFunction(const StoredFunction &stored) : stored(stored) {
  for (const StoredKernel &kernel : stored.kernels)
    kernels.push_back(std::make_unique<LoadedKernel>(kernel));
}

LoadedFunction::~LoadedFunction() = default;

/// Each number adds from 0 to 1, by its ratio to the problem's.
static double measureDistance(const Problem &problem, const Signature &signature,
                              std::span<const TileArgument> arguments) {
  double distance = 0;
  auto next = problem.begin();
  visitProblem(signature, arguments, [&](int64_t number) {
    if (next == problem.end())
      return;
    auto given = static_cast<double>(number), known = static_cast<double>(*next++);
    if (given != known)
      distance += std::abs(given - known) / (std::abs(given) + std::abs(known));
  });
  return distance;
}

size_t LoadedFunction::findNearestKernel(std::span<const TileArgument> arguments) const {
  size_t nearest = 0;
  double least = INFINITY;
  for (size_t index = 0; index < kernels.size(); ++index)
    for (const Problem &problem : stored.kernels[index].problems)
      if (double distance = measureDistance(problem, getSignature(), arguments); distance < least) {
        least = distance;
        nearest = index;
      }
  return nearest;
}

Status LoadedFunction::launch(std::span<const TileArgument> arguments, int32_t device,
                              void *stream) const {
  size_t nearest = kernels.size() == 1 ? 0 : findNearestKernel(arguments);
  bool wasRefused = false;
  Status first = kernels[nearest]->launch(arguments, device, stream, wasRefused);
  for (size_t index = 0; wasRefused && index < kernels.size(); ++index) {
    if (index == nearest)
      continue;
    Status other = kernels[index]->launch(arguments, device, stream, wasRefused);
    if (!wasRefused)
      return other;
  }
  return first;
}

Status LoadedFunction::prepare(int32_t device) const {
  for (const std::unique_ptr<LoadedKernel> &kernel : kernels)
    if (Status status = kernel->prepare(device); status.failed())
      return status;
  return {};
}

Artifact::Artifact(ArtifactContents contents) : contents(std::move(contents)) {
  for (const StoredFunction &function : this->contents.functions)
    functions.emplace_back(function);
}

Result<std::unique_ptr<Artifact>> Artifact::load(std::string_view bytes) {
  Result<ArtifactContents> contents = decodeArtifact(bytes);
  if (contents.failed())
    return contents.takeStatus();
  return std::make_unique<Artifact>(std::move(*contents));
}

Result<std::unique_ptr<Artifact>> Artifact::open(const std::string &path) {
  File file(path, O_RDONLY);
  std::optional<struct stat> status = file.getStatus();
  if (!status)
    return Status(
        TILE_ERROR_ARTIFACT,
        concat("cannot read '", path, "': ", file.isOpen() ? "it is not a file" : describeErrno()));
  Result<std::unique_ptr<Artifact>> artifact = load(file.read(status->st_size));
  if (!artifact.failed())
    return artifact;
  Error error = artifact.getError();
  error.messages.front().text.insert(0, concat("cannot load '", path, "': "));
  return Status(std::move(error));
}

Result<const LoadedFunction *> Artifact::findFunction(std::string_view name) const {
  std::string names;
  for (const LoadedFunction &function : functions) {
    if (function.getName() == name)
      return &function;
    names += concat(names.empty() ? "; it has '" : ", '", function.getName(), '\'');
  }
  return Status(TILE_ERROR_ARTIFACT, concat("the artifact has no function '", name, '\'', names));
}

} // namespace tile
