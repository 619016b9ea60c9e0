#include "Handles.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Target/Architecture.h"

using namespace tile;

const char *tileGetArchitectureName(size_t index) {
  // The table's names are string literals, so each ends in a zero.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return index < getArchitectures().size() ? getArchitectures()[index].name.data() : nullptr;
}

TileBuffer *tileFindAssembler(size_t index) {
  std::vector<std::string> paths = findAssemblers();
  return index < paths.size() ? new TileBuffer{paths[index]} : nullptr;
}
