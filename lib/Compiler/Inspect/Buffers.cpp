#include "Buffers.h"

#include "tile/Conversion/TileToPlan.h"
#include "tile/Dialect/TileOps.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::tilec;
using ::tile::concat;

/// What the IR prints between the angle brackets of a type or an attribute.
template <typename Printable>
static std::string printParameters(Printable printable) {
  std::string text;
  llvm::raw_string_ostream(text) << printable;
  return StringRef(text).split('<').second.drop_back().str();
}

static std::string getName(AllocOp buffer) {
  std::string name = buffer.getLabel().value_or("a tile").str();
  // A label may not start a line of its own in a report.
  std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, ' ');
  return name;
}

static void addShared(AllocOp buffer, BlockBuffers &block) {
  block.shared.push_back({getName(buffer), getCallChain(buffer.getLoc()),
                          printParameters(buffer.getType()),
                          buffer.getSwizzle() ? printParameters(buffer.getSwizzleAttr()) : "",
                          buffer.getOffsetAttr().getInt(), getBufferBytes(buffer)});
}

static void addFragment(AllocOp buffer, BlockBuffers &block) {
  Fragment added = {getName(buffer), getCallChain(buffer.getLoc()),
                    buffer.getType().getShape().vec(), buffer.getLayoutAttr().getValue(),
                    printParameters(buffer.getLayoutAttr())};
  auto alike = llvm::find_if(block.fragments, [&](const Fragment &fragment) {
    return fragment.shape == added.shape && fragment.layout == added.layout;
  });
  if (alike == block.fragments.end())
    block.fragments.push_back(std::move(added));
  else if (buffer.getLabel())
    alike->otherNames.push_back(added.name);
}

std::vector<BlockBuffers> mlir::tilec::readBuffers(Operation *module) {
  std::vector<BlockBuffers> blocks;
  module->walk([&](GroupOp group) {
    BlockBuffers block = {group->getParentOfType<KernelOp>().getName().str(), group.getThreads(),
                          static_cast<int64_t>(group.getCount()), getSharedBytes(group)};
    SmallVector<AllocOp> fragments;
    group.walk([&](AllocOp buffer) {
      if (buffer.getOffset())
        addShared(buffer, block);
      else if (buffer.getLayout() && buffer.getType().getNumElements() > 1)
        fragments.push_back(buffer);
    });
    // The user's own come first, and lend their lines to the compiler's that are like them.
    for (bool isLabelled : {true, false})
      for (AllocOp fragment : fragments)
        if (fragment.getLabel().has_value() == isLabelled)
          addFragment(fragment, block);
    std::ranges::sort(block.shared, {}, [](const SharedBuffer &buffer) {
      return std::tie(buffer.offset, buffer.name);
    });
    blocks.push_back(std::move(block));
  });
  return blocks;
}

std::string mlir::tilec::listNames(std::span<const std::string> names) {
  constexpr size_t kMostListed = 3;
  llvm::SetVector<StringRef> distinct(names.begin(), names.end());
  std::string listed = llvm::join(distinct.getArrayRef().take_front(kMostListed), ", ");
  return distinct.size() > kMostListed
             ? concat(listed, " and ", distinct.size() - kMostListed, " more")
             : listed;
}

std::string mlir::tilec::describe(const Fragment &fragment) {
  std::vector<std::string> names = fragment.otherNames;
  names.insert(names.begin(), fragment.name);
  std::string shape;
  for (int64_t extent : fragment.shape)
    shape += concat(shape.empty() ? "" : "x", extent);
  return concat(listNames(names), ": ", shape, " elements, ", fragment.layout.getNumRegisters(),
                " to a thread");
}
