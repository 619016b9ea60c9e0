// A compile that is watched. It has a context of its own, so the usual path pays nothing for it.

#ifndef TILE_LIB_COMPILER_INSPECT_TRACE_H
#define TILE_LIB_COMPILER_INSPECT_TRACE_H

#include "Buffers.h"
#include "tile/Compiler/ProgramSource.h"
#include "tile/Runtime/Plan.h"

namespace mlir::tilec {

/// Which variant of a program. With no facts, it is the one that assumes nothing.
struct VariantChoice {
  Target target;
  std::optional<::tile::FactBits> facts;
};

struct Stage {
  /// "source", or the pass's flag. One that changes the IR again has a number added.
  std::string name;
  /// After the pass and the clean-up that follows it.
  std::string ir;
};

/// A remark of the category "tile".
struct Decision {
  std::string topic;
  /// It tells why a fast path was not taken.
  bool isMissed = false;
  std::string text;
  ::tile::CallChain origin;

  bool operator==(const Decision &) const = default;
};

/// A compile that fails leaves what it had made by then.
struct Trace {
  ::tile::Status status;
  std::vector<Stage> stages;
  std::vector<Decision> decisions;
  std::vector<BlockBuffers> buffers;
  std::vector<::tile::Fact> facts;
  ::tile::Plan plan;
  std::string llvmIR;
  /// Empty for the CPU.
  std::string ptx;
};

/// Printing the IR after each stage takes longer than the compile, so it is optional.
Trace traceCompile(const ProgramSource &source, VariantChoice choice, bool withStages);

} // namespace mlir::tilec

#endif
