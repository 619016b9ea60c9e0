// What an ahead-of-time build holds, and its bytes. docs/deployment.md specifies them.
//
// Users keep artifacts, so every later runtime must read what a release wrote. Never change what a
// record, a line of a plan or a host import means: add a new one. test/Deploy/Inputs has an
// artifact of each version.

#ifndef TILE_RUNTIME_ARTIFACTFORMAT_H
#define TILE_RUNTIME_ARTIFACTFORMAT_H

#include "tile/Runtime/HostImage.h"
#include "tile/Runtime/Plan.h"

namespace tile {

constexpr uint32_t kArtifactVersion = 1;

/// The section that holds the artifact in an object file or a shared library.
inline constexpr std::string_view kArtifactSection = ".tilec";

struct StoredVariant {
  /// A GPU architecture, or a level of x86-64.
  std::string target;
  /// It serves the calls for which at least these facts hold.
  FactBits facts = 0;
  Plan plan;
  /// For a GPU. The cubin may be empty.
  std::string ptx, cubin;
  /// For a CPU.
  HostImage host;
};

/// The integers of a call, and the sizes of its arrays other than pointers, in order.
using Problem = std::vector<int64_t>;

/// One way to do a function's work, such as one config of an autotuned kernel.
struct StoredKernel {
  Plan selector;
  /// Those that it was chosen for.
  std::vector<Problem> problems;
  /// The first that fits a call serves it.
  std::vector<StoredVariant> variants;
};

struct StoredFunction {
  std::string name;
  /// At least one. Their signatures differ at most in names, static sizes and strides, and in what
  /// is written.
  std::vector<StoredKernel> kernels;
};

struct ArtifactContents {
  /// Such as "tilec 0.1.0".
  std::string producer;
  std::vector<StoredFunction> functions;
};

std::string encodeArtifact(const ArtifactContents &contents);

/// Takes what `encodeArtifact` gave, or an ELF file that holds it.
Result<ArtifactContents> decodeArtifact(std::string_view bytes);

/// Whether both take the same kinds of argument, with the same dtypes and ranks.
bool takeSameArguments(const Signature &left, const Signature &right);

/// Calls `visit` on each number of the call's `Problem`. The arguments need not have been checked.
template <typename Visit>
void visitProblem(const Signature &signature, std::span<const TileArgument> arguments,
                  const Visit &visit) {
  for (size_t index = 0; index < std::min(signature.parameters.size(), arguments.size()); ++index) {
    const Parameter &parameter = signature.parameters[index];
    const TileArgument &argument = arguments[index];
    bool isInteger = parameter.dtype >= TILE_DTYPE_INT8 && parameter.dtype <= TILE_DTYPE_UINT64;
    if (!parameter.isArray && isInteger)
      visit(argument.intValue);
    else if (argument.kind == TILE_ARGUMENT_ARRAY && argument.array.sizes &&
             argument.array.rank == std::ssize(parameter.sizes))
      for (int64_t size : std::span(argument.array.sizes, argument.array.rank))
        visit(size);
  }
}

} // namespace tile

#endif
