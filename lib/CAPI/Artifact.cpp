#include "tile-c/Artifact.h"

#include "Handles.h"
#include "tile/Runtime/Artifact.h"

#include <atomic>

using namespace tile;

static const Artifact &unwrap(const TileArtifact *artifact) {
  return *reinterpret_cast<const Artifact *>(artifact);
}

static const LoadedFunction &unwrap(const TileFunction *function) {
  return *reinterpret_cast<const LoadedFunction *>(function);
}

static const TileFunction *wrap(const LoadedFunction *function) {
  return reinterpret_cast<const TileFunction *>(function);
}

static TileError *handOver(Result<std::unique_ptr<Artifact>> loaded, TileArtifact **artifact) {
  *artifact = reinterpret_cast<TileArtifact *>(loaded->release());
  return toHandle(loaded);
}

TileError *tileArtifactLoad(const void *bytes, size_t size, TileArtifact **artifact) {
  return handOver(Artifact::load({static_cast<const char *>(bytes), size}), artifact);
}

TileError *tileArtifactOpen(const char *path, TileArtifact **artifact) {
  return handOver(Artifact::open(path), artifact);
}

void tileArtifactDestroy(TileArtifact *artifact) { delete reinterpret_cast<Artifact *>(artifact); }

TileError *tileArtifactPrepare(const TileArtifact *artifact, int32_t device) {
  for (const LoadedFunction &function : unwrap(artifact).getFunctions())
    if (TileError *error = toHandle(function.prepare(device)))
      return error;
  return nullptr;
}

const TileFunction *tileArtifactGetFunction(const TileArtifact *artifact, size_t index) {
  const std::deque<LoadedFunction> &functions = unwrap(artifact).getFunctions();
  return index < functions.size() ? wrap(&functions[index]) : nullptr;
}

TileError *tileArtifactFindFunction(const TileArtifact *artifact, const char *name,
                                    const TileFunction **function) {
  Result<const LoadedFunction *> found = unwrap(artifact).findFunction(name);
  *function = wrap(*found);
  return toHandle(found);
}

const char *tileFunctionGetName(const TileFunction *function) {
  return unwrap(function).getName().c_str();
}

const char *tileFunctionGetArgumentName(const TileFunction *function, size_t index) {
  const std::vector<Parameter> &parameters = unwrap(function).getSignature().parameters;
  return index < parameters.size() ? parameters[index].name.c_str() : nullptr;
}

TileError *tileFunctionLaunch(const TileFunction *function, const TileArgument *arguments,
                              size_t argumentCount, int32_t device, void *stream) {
  return toHandle(unwrap(function).launch({arguments, argumentCount}, device, stream));
}

TileError *tileLinkedArtifactGet(TileLinkedArtifact *linked, const TileArtifact **artifact) {
  std::atomic_ref loaded(linked->loaded);
  if (!loaded.load()) {
    TileArtifact *fresh = nullptr, *none = nullptr;
    if (TileError *error = tileArtifactLoad(linked->bytes, linked->size, &fresh)) {
      *artifact = nullptr;
      return error;
    }
    if (!loaded.compare_exchange_strong(none, fresh))
      tileArtifactDestroy(fresh); // Another thread was quicker.
  }
  *artifact = loaded.load();
  return nullptr;
}

TileError *tileLinkedArtifactLaunch(TileLinkedArtifact *linked, const char *name,
                                    const TileFunction **found, const TileArgument *arguments,
                                    size_t argumentCount, int32_t device, void *stream) {
  const TileFunction *function = std::atomic_ref(*found).load();
  if (!function) {
    const TileArtifact *artifact = nullptr;
    TileError *error = tileLinkedArtifactGet(linked, &artifact);
    error = error ? error : tileArtifactFindFunction(artifact, name, &function);
    if (error)
      return error;
    std::atomic_ref(*found).store(function);
  }
  return tileFunctionLaunch(function, arguments, argumentCount, device, stream);
}
