// An ahead-of-time build that is ready to launch. Any thread may use one.

#ifndef TILE_RUNTIME_ARTIFACT_H
#define TILE_RUNTIME_ARTIFACT_H

#include "tile/Runtime/ArtifactFormat.h"

#include <deque>

namespace tile {

class LoadedKernel;

class LoadedFunction {
public:
  /// `stored` must outlive it.
  explicit LoadedFunction(const StoredFunction &stored);
  ~LoadedFunction();

  const std::string &getName() const { return stored.name; }
  const Signature &getSignature() const { return stored.kernels.front().selector.signature; }

  /// Runs where the arrays are, or with none, on `device`. On a GPU that has the code loaded, a
  /// launch that succeeds with the nearest kernel takes no lock and allocates nothing.
  Status launch(std::span<const TileArgument> arguments, int32_t device, void *stream) const;

  /// Loads what launches on the device would.
  Status prepare(int32_t device) const;

private:
  size_t findNearestKernel(std::span<const TileArgument> arguments) const;

  const StoredFunction &stored;
  std::vector<std::unique_ptr<LoadedKernel>> kernels;
};

class Artifact {
public:
  /// Takes what `decodeArtifact` does, and keeps none of it. It never starts the driver.
  static Result<std::unique_ptr<Artifact>> load(std::string_view bytes);
  static Result<std::unique_ptr<Artifact>> open(const std::string &path);

  explicit Artifact(ArtifactContents contents);

  const std::deque<LoadedFunction> &getFunctions() const { return functions; }
  Result<const LoadedFunction *> findFunction(std::string_view name) const;

private:
  const ArtifactContents contents;
  std::deque<LoadedFunction> functions;
};

} // namespace tile

#endif
