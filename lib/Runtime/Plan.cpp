#include "tile/Runtime/Plan.h"

#include "tile/Runtime/DType.h"
#include "tile/Runtime/TensorMap.h"

#include <algorithm>

namespace tile {
namespace {

constexpr OpcodeInfo partial(const char *name) {
  return {.name = name, .operandCount = 2, .mayBeUndefined = true};
}

constexpr auto kOpcodes = std::to_array<OpcodeInfo>({
    {.name = "const", .operandCount = 0, .hasImmediate = true},
    {"multiprocessors", 0},
    {.name = "scalar", .operandCount = 0, .readsArgument = true},
    {.name = "address", .operandCount = 0, .readsArgument = true},
    {.name = "size", .operandCount = 0, .readsArgument = true, .hasImmediate = true},
    {.name = "stride", .operandCount = 0, .readsArgument = true, .hasImmediate = true},
    {.name = "span", .operandCount = 0, .readsArgument = true},
    {.name = "disjoint", .operandCount = 0, .readsArgument = true, .hasImmediate = true},
    partial("add"),
    partial("sub"),
    partial("mul"),
    partial("div"),
    partial("floordiv"),
    partial("ceildiv"),
    partial("rem"),
    partial("udiv"),
    partial("uceildiv"),
    partial("urem"),
    {"wrapadd", 2},
    {"wrapsub", 2},
    {"wrapmul", 2},
    {"min", 2},
    {"max", 2},
    {"umin", 2},
    {"umax", 2},
    {"and", 2},
    {"or", 2},
    {"xor", 2},
    {"shl", 2},
    {"shr", 2},
    {"ushr", 2},
    {"eq", 2},
    {"ne", 2},
    {"lt", 2},
    {"le", 2},
    {"ult", 2},
    {"ule", 2},
    {.name = "sext", .operandCount = 1, .hasImmediate = true},
    {.name = "zext", .operandCount = 1, .hasImmediate = true},
    {"select", 3},
});
static_assert(kOpcodes.size() == static_cast<size_t>(Opcode::Select) + 1);

} // namespace

std::span<const OpcodeInfo> getOpcodes() { return kOpcodes; }

std::string Signature::describe(size_t index) const {
  const std::string &argument = parameters[index].name;
  return argument.empty() ? concat("argument ", index) : concat("argument '", argument, "'");
}

std::string_view findFlaw(const TensorMapPlan &map, const Signature &signature) {
  const Parameter &array = signature.parameters[map.argument];
  size_t rank = map.extents.size();
  if (!array.isArray)
    return "a tensor map needs an array";
  if (rank > TensorMap::kMaxRank || map.strides.size() + 1 != rank || map.box.size() != rank)
    return "a tensor map has 1 to 5 axes, with a side of its box for each and a stride for each "
           "but the first";
  if (std::ranges::min(map.box) < 1 || std::ranges::max(map.box) > TensorMap::kMaxBoxSide)
    return "the sides of a box are 1 to 256";
  int64_t rowBytes = map.box.front() * getDTypeInfo(array.dtype).bytes;
  if (rowBytes % TensorMap::kAlignment != 0)
    return "a row of a box is a multiple of 16 bytes";
  if (int64_t width = map.swizzleBytes;
      width != 0 && ((width != 32 && width != 64 && width != 128) || rowBytes > width))
    return "a swizzle is 32, 64 or 128 bytes wide, and no narrower than a row of the box";
  auto isStep = [](int64_t step) { return step >= 1 && step <= PixelWalk::kMaxStep; };
  if ((!map.corners.empty() || !map.steps.empty()) &&
      (rank != 4 || map.box[2] != 1 || map.box[3] != 1 || map.corners.size() != 4 ||
       map.steps.size() != 2 || !std::ranges::all_of(map.steps, isStep)))
    return "a map of patches has a box of [channels, pixels, 1, 1], 4 corners, and 2 steps of 1 to "
           "8";
  return "";
}

Status noteScratch(Status failure, const Plan &plan) {
  for (const Scratch &scratch : plan.scratch)
    failure = std::move(failure).withNote(
        concat(plan.signature.describe(scratch.argument), " of '", plan.signature.name,
               "' is copied there; it need not be if its rows start on 16-byte boundaries"),
        scratch.origin);
  return failure;
}

std::string formatExtents(std::span<const int64_t> extents) {
  std::string text;
  for (int64_t extent : extents)
    text += concat(text.empty() ? "" : ", ", extent == TILE_DYNAMIC ? "?" : concat(extent));
  return concat('[', text, ']');
}

} // namespace tile
