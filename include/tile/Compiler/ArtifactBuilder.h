#ifndef TILE_COMPILER_ARTIFACTBUILDER_H
#define TILE_COMPILER_ARTIFACTBUILDER_H

#include "tile-c/Build.h"
#include "tile/Compiler/ProgramSource.h"
#include "tile/Runtime/ArtifactFormat.h"

#include <map>

namespace mlir::tilec {

/// How a program becomes a function of an artifact. tile-c/Build.h describes the fields.
struct Export {
  std::string name;
  std::optional<std::span<const TileArgument>> example;
  /// More variants, each as a 1 or 0 for each fact of the selector.
  std::vector<std::string> facts;
  std::string prologue;
  size_t computedCount = 0;
};

/// Compiles programs ahead of time. It never starts the driver, and serves one thread at a time.
class ArtifactBuilder {
public:
  /// `targets` are GPU architectures and levels of x86-64. With none, it takes the usual ones.
  static ::tile::Result<std::unique_ptr<ArtifactBuilder>> create(std::string name,
                                                                 std::vector<std::string> targets);

  /// After a failure, the builder is as it was.
  ::tile::Status add(const ProgramSource &source, const Export &request);

  ::tile::Result<std::string> emit(TileBuildFormat format) const;

private:
  std::string name;
  /// The most preferred first.
  std::vector<std::string> targets;
  ::tile::ArtifactContents contents;
  /// Each kernel's function and its place there, by the name asked for and all that the code
  /// depends on.
  std::map<std::pair<std::string, std::string>, std::pair<std::string, size_t>> positions;
};

} // namespace mlir::tilec

#endif
