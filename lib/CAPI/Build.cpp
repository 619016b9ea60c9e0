#include "tile-c/Build.h"

#include "Handles.h"
#include "Options.h"
#include "tile/Compiler/ArtifactBuilder.h"

#include <mutex>

using mlir::tilec::ArtifactBuilder;

struct TileBuild {
  std::unique_ptr<ArtifactBuilder> builder;
  mutable std::mutex mutex;
};

TileError *tileBuildCreate(const char *name, const char *const *targets, size_t targetCount,
                           TileBuild **build) {
  auto created = ArtifactBuilder::create(name, {targets, targets + targetCount});
  *build = created.failed() ? nullptr : new TileBuild{std::move(*created)};
  return toHandle(created);
}

void tileBuildDestroy(TileBuild *build) { delete build; }

TileError *tileBuildAdd(TileBuild *build, const TileProgram *program,
                        const TileExportOptions *options) {
  tile::Result<TileExportOptions> given = readOptions(options);
  if (given.failed())
    return toHandle(given);
  mlir::tilec::Export request{.name = given->name ? given->name : "",
                              .prologue = given->prologue ? given->prologue : "",
                              .computedCount = given->computedCount};
  if (given->arguments)
    request.example.emplace(given->arguments, given->argumentCount);
  std::scoped_lock lock(build->mutex);
  return toHandle(build->builder->add(getSource(*program), request));
}

TileError *tileBuildEmit(const TileBuild *build, TileBuildFormat format, TileBuffer **output) {
  std::scoped_lock lock(build->mutex);
  tile::Result<std::string> bytes = build->builder->emit(format);
  *output = bytes.failed() ? nullptr : new TileBuffer{std::move(*bytes)};
  return toHandle(bytes);
}
