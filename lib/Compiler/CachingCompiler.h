#ifndef TILE_LIB_COMPILER_CACHINGCOMPILER_H
#define TILE_LIB_COMPILER_CACHINGCOMPILER_H

#include "tile/Compiler/Program.h"
#include "tile/Runtime/DiskCache.h"

namespace mlir::tilec {

class VariantCompiler;

/// Gives a program's selector and variants from the disk cache, and starts MLIR only for what that
/// lacks. What it compiles is loaded from the bytes that it stores, so a hit and a miss run alike.
/// It serves one thread at a time.
class CachingCompiler {
public:
  /// `source` must outlive it.
  explicit CachingCompiler(const ProgramSource &source);
  ~CachingCompiler();

  ::tile::Result<::tile::Plan> getSelector();
  /// `device` is the GPU of the launch that is waiting, if one is.
  ::tile::Result<std::unique_ptr<Variant>> getVariant(Target target, ::tile::FactBits facts,
                                                      const ::tile::CudaDevice *device);

private:
  using Record = ::tile::DiskCache::Record;

  /// `make` takes the `VariantCompiler` and gives a `Record`, from which `load` gives the result.
  template <typename Make, typename Load>
  auto get(const Record &key, const Make &make, const Load &load) -> decltype(load(key));

  const ProgramSource &source;
  const std::string digest;
  std::unique_ptr<VariantCompiler> compiler;
};

} // namespace mlir::tilec

#endif
