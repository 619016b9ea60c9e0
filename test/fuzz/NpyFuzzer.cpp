// An array that parses is printed, saved and read again, as tile-run would.

#include "Fuzzer.h"
#include "Tools/Npy.h"

#include <sys/mman.h>

using namespace tile;
using fuzz::require;

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  Result<HostArray> array = parseNpy({data, size});
  if (array.failed())
    return 0;
  require(array->getByteCount() <= size, "an array is no larger than its file");
  std::string text = array->format(/*isWhole=*/false);

  static const std::string path = concat("/proc/self/fd/", memfd_create("array", 0));
  require(!writeNpy(path, *array).failed(), "an array can be saved", text);
  Result<HostArray> again = readNpy(path);
  require(!again.failed() && again->getDType() == array->getDType() &&
              again->getSizes() == array->getSizes(),
          "a saved array keeps its dtype and shape", text);
  for (int64_t position = 0; position < array->getElementCount(); ++position)
    require(again->load(position) == array->load(position), "a saved array keeps its bits", text);
  return 0;
}
