// A launch plan: what the host does between a call and its kernels. docs/tools.md gives the text.
//
// A *selector* is a plan with facts and no launches. Its facts pick a variant, whose own plan has
// the launches.

#ifndef TILE_RUNTIME_PLAN_H
#define TILE_RUNTIME_PLAN_H

#include "tile-c/Program.h"
#include "tile/Runtime/Error.h"

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tile {

/// Raised whenever a plan's text changes its meaning.
constexpr int kPlanVersion = 1;

/// What one argument must be.
struct Parameter {
  /// May be empty.
  std::string name;
  TileDType dtype = TILE_DTYPE_OTHER;
  bool isArray = false;
  /// An array of any shape and strides, of which the kernel gets only the address.
  bool isPointer = false;
  /// Sizes and strides may be `TILE_DYNAMIC`.
  std::vector<int64_t> sizes;
  /// Empty for a dense, row-major array.
  std::vector<int64_t> strides;
  bool isWritten = false;
  CallChain origin;

  /// How many kernel parameters it becomes. A memref is its pointer twice, an offset of zero, its
  /// sizes and its strides.
  size_t getSlotCount() const { return isArray && !isPointer ? kSizesSlot + 2 * sizes.size() : 1; }
  static constexpr size_t kSizesSlot = 3;

  bool operator==(const Parameter &) const = default;
};

/// The entry, as its callers see it.
struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  CallChain origin;

  /// "argument 'a'", or "argument 0" if it has no name.
  std::string describe(size_t index) const;

  bool operator==(const Signature &) const = default;
};

/// Every value is 64 bits. A narrower integer is held sign-extended, and a bool as 0 or 1.
enum class Opcode : uint8_t {
  Const,
  /// How many the device has.
  Multiprocessors,
  // These read an argument.
  Scalar,
  Address,
  Size,
  Stride,
  /// The elements from an array's first to its last.
  Span,
  /// Whether the spans of two arrays share no byte. The immediate is the second argument.
  Disjoint,
  // These are undefined where they overflow or divide by zero.
  Add,
  Sub,
  Mul,
  Div,
  FloorDiv,
  CeilDiv,
  Rem,
  UDiv,
  UCeilDiv,
  URem,
  // The rest are defined for all operands.
  WrapAdd,
  WrapSub,
  WrapMul,
  Min,
  Max,
  UMin,
  UMax,
  And,
  Or,
  Xor,
  Shl,
  Shr,
  UShr,
  Eq,
  Ne,
  Lt,
  Le,
  ULt,
  ULe,
  SExt,
  ZExt,
  Select,
};

struct OpcodeInfo {
  const char *name;
  unsigned operandCount;
  bool readsArgument = false;
  /// A constant's value, an axis, an argument, or the width to extend from.
  bool hasImmediate = false;
  bool mayBeUndefined = false;
};

/// Indexed by opcode.
std::span<const OpcodeInfo> getOpcodes();
inline const OpcodeInfo &getInfo(Opcode opcode) {
  return getOpcodes()[static_cast<size_t>(opcode)];
}

/// The result of the instruction at that position.
using ValueId = uint32_t;

struct Instruction {
  Opcode opcode = Opcode::Const;
  /// Earlier values. Those not in use are 0.
  std::array<ValueId, 3> operands = {};
  uint32_t argument = 0;
  int64_t immediate = 0;
  /// Kept for the opcodes that may be undefined.
  CallChain origin;

  bool operator==(const Instruction &) const = default;
};

struct Requirement {
  ValueId condition = 0;
  /// Each `{}` stands for the next of `values`.
  std::string message;
  std::vector<ValueId> values;
  CallChain origin;
  /// The selector's guess that this checks. Where it fails, the variant without that fact serves.
  std::optional<uint32_t> guess;

  bool operator==(const Requirement &) const = default;
};

struct Fact {
  ValueId condition = 0;
  std::string description;
  /// Only compiling tells what it takes, so the variant's own plan checks it.
  bool isGuess = false;

  bool operator==(const Fact &) const = default;
};

/// Which facts hold: fact `i` has bit `i`. Facts from the last bit on share it, and it is set only
/// if all of them hold.
using FactBits = uint64_t;
inline FactBits getFactBit(size_t index) { return FactBits{1} << (index < 63 ? index : 63); }

/// Device memory that lasts for the launches of one call, and starts with any contents.
struct Scratch {
  /// The array that it holds a copy of, and whose dtype it has.
  uint32_t argument = 0;
  ValueId elements = 0;
  CallChain origin;

  bool operator==(const Scratch &) const = default;
};

/// What a launch passes for one argument of its kernel.
struct LaunchOperand {
  /// What `index` counts. Scratch is passed as a pointer.
  enum Kind : uint8_t { Argument, Value, Scratch };
  Kind kind = Argument;
  uint32_t index = 0;

  bool isArgument() const { return kind == Argument; }
  bool operator==(const LaunchOperand &) const = default;
};

/// How to make a `TensorMap` of an array argument. Axes go from the innermost, which is contiguous.
struct TensorMapPlan {
  uint32_t argument = 0;
  std::vector<ValueId> extents;
  /// In elements, for each axis but the first.
  std::vector<ValueId> strides;
  std::vector<int64_t> box;
  int64_t swizzleBytes = 0;
  /// If set, the map describes this copy of the argument.
  std::optional<uint32_t> scratch;
  /// Empty but for a map of patches: the two lower corners and the two upper, and the two steps.
  std::vector<ValueId> corners;
  std::vector<int64_t> steps;

  bool operator==(const TensorMapPlan &) const = default;
};

using Grid = std::array<int64_t, 3>;
constexpr Grid kNoGridLimits = {INT64_MAX, INT64_MAX, INT64_MAX};

struct Launch {
  std::string symbol;
  std::array<ValueId, 3> grid = {};
  Grid gridLimits = kNoGridLimits;
  /// 1 on the CPU.
  int64_t threads = 1;
  /// Dynamic shared memory for each block. 0 on the CPU.
  int64_t sharedBytes = 0;
  /// The kernel itself waits for the one before it in the stream, so it may be started early.
  bool overlaps = false;
  std::vector<LaunchOperand> operands;
  /// One more kernel parameter each, after those of the operands.
  std::vector<TensorMapPlan> maps;
  CallChain origin;

  bool operator==(const Launch &) const = default;
};

struct Plan {
  Signature signature;
  std::vector<Instruction> code;
  std::vector<Requirement> requirements;
  std::vector<Fact> facts;
  std::vector<Scratch> scratch;
  std::vector<Launch> launches;

  bool operator==(const Plan &) const = default;
};

/// Why no map can have these axes, box and swizzle; empty if one can.
std::string_view findFlaw(const TensorMapPlan &map, const Signature &signature);

/// Adds to a failure to allocate a plan's scratch what that is for.
Status noteScratch(Status failure, const Plan &plan);

/// Such as "[?, 4]".
std::string formatExtents(std::span<const int64_t> extents);

} // namespace tile

#endif
