#ifndef TILE_COMPILER_PROGRAM_H
#define TILE_COMPILER_PROGRAM_H

#include "tile/Compiler/ProgramSource.h"
#include "tile/Compiler/Variant.h"
#include "tile/Runtime/GrowingList.h"
#include "tile/Runtime/Plan.h"

#include <memory>
#include <mutex>
#include <optional>
#include <span>

namespace mlir::tilec {

class CachingCompiler;

/// An entry with its parameters bound, and the variants of it that have been needed so far. Any
/// thread may use it, and a launch of a variant that exists takes no lock.
class Program {
public:
  using Arguments = std::span<const TileArgument>;

  static ::tile::Result<std::unique_ptr<Program>> create(std::string_view source,
                                                         ProgramOptions options);
  ~Program();

  const ::tile::Signature &getSignature() const { return selector.signature; }
  const ProgramSource &getSource() const { return source; }
  size_t getVariantCount() const { return variants.size(); }

  /// `target` overrides the program's own, here and below.
  ::tile::Status launch(Arguments arguments, std::optional<Target> target = {},
                        void *stream = nullptr);

  /// Compiles and loads the variant that a launch would run.
  ::tile::Status prepare(Arguments arguments, std::optional<Target> target = {});

  /// Times a launch for each element of `microseconds`, and leaves the arrays as they are.
  ::tile::Status time(Arguments arguments, std::span<double> microseconds,
                      std::optional<Target> target = {}, void *stream = nullptr);

  /// The variant that `arguments` select, or with none, the one that assumes nothing. It is
  /// compiled anew. `stage` is for `TILE_FORMAT_IR`.
  ::tile::Result<std::string> emit(TileFormat format, std::optional<Arguments> arguments = {},
                                   std::optional<Target> target = {},
                                   std::string_view stage = {}) const;

private:
  /// With the source and the options, this is all that a variant depends on.
  struct Key {
    Target target;
    ::tile::FactBits facts = 0;

    bool operator==(const Key &) const = default;
  };

  struct Entry {
    Key key;
    std::unique_ptr<Variant> variant;
  };

  explicit Program(ProgramSource source);

  /// Binds the arguments, and gives `queue` their device.
  ::tile::Result<const Variant *> resolve(::tile::BoundArguments &bound, Arguments arguments,
                                          std::optional<Target> requested, Queue &queue);
  ::tile::Result<::tile::FactBits> select(::tile::BoundArguments &bound, Arguments arguments) const;
  /// Corrects `facts`, which are those of the simulated card, for a real one.
  ::tile::FactBits selectFor(const ::tile::CudaDevice &device, const ::tile::BoundArguments &bound,
                             ::tile::FactBits facts) const;
  ::tile::Result<Target> chooseTarget(std::optional<Target> requested,
                                      const ::tile::BoundArguments &bound) const;
  ::tile::Status checkDevice(Target target, const ::tile::BoundArguments &bound) const;
  ::tile::Result<const Variant *> getVariant(Key key, const ::tile::CudaDevice *device);

  const ProgramSource source;
  /// Guards `compiler`, whose context serves one thread at a time.
  mutable std::mutex compiling;
  const std::unique_ptr<CachingCompiler> compiler;
  ::tile::Plan selector;
  /// Those of its facts that the CPU's code uses.
  ::tile::FactBits hostFacts = 0;
  ::tile::GrowingList<Entry> variants;
};

} // namespace mlir::tilec

#endif
