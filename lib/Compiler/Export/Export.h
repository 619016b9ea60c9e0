// The steps of `ArtifactBuilder`.

#ifndef TILE_LIB_COMPILER_EXPORT_EXPORT_H
#define TILE_LIB_COMPILER_EXPORT_EXPORT_H

#include "tile/Compiler/ArtifactBuilder.h"

namespace mlir::tilec {

/// What a function does before its kernel's own plans: it checks more, and computes the kernel's
/// last arguments, such as a grid, from the others.
class Prologue {
public:
  /// `signature` is the kernel's.
  static ::tile::Result<Prologue> parse(const ::tile::Signature &signature, const Export &request);

  /// One of the kernel's plans, as a plan of the function's arguments.
  ::tile::Plan prependTo(::tile::Plan plan) const;

private:
  ::tile::Plan own;
};

/// A variant's plan without what its selector has established, which is most of a launch's work.
::tile::Plan dropKnownChecks(::tile::Plan plan, const ::tile::Plan &selector,
                             ::tile::FactBits facts);

/// Adds to `kernel` the variants for the request that it lacks, and the example's problem.
::tile::Status compileVariants(const ProgramSource &source, const Export &request,
                               std::span<const std::string> targets, ::tile::StoredKernel &kernel);

/// Such as "float32[?, 4]".
std::string describeType(const ::tile::Parameter &parameter);

/// The function by which a header reaches its artifact.
std::string getArtifactSymbol(std::string_view name);

std::string emitHeader(std::string_view name, const ::tile::ArtifactContents &contents);
::tile::Result<std::string> emitObjectFile(std::string_view name, std::string_view artifact);
::tile::Result<std::string> linkSharedLibrary(std::string_view object);

} // namespace mlir::tilec

#endif
