// The input is the value of a cache entry. It is read behind a right checksum, which no mutation
// would find, and also as a whole file.

#include "Fuzzer.h"
#include "Runtime/Cache/Entry.h"
#include "tile/Runtime/Assembler.h"

using namespace tile;
using fuzz::require;

/// What the users of the cache parse. The rest is code, which LLVM or the driver loads.
static void readField(const std::string &field) {
  if (Result<Plan> plan = parsePlan(field); !plan.failed())
    fuzz::requireRoundTrip(*plan);
  std::ignore = Assembled{.log = field}.findResources("k");
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static const std::string key = cache::encodeKey({"key"}), otherKey = cache::encodeKey({"other"});
  std::string_view input(data, size);
  std::ignore = cache::decodeEntry(input, "");

  std::string contents = concat(key, input), entry = cache::hash(contents) + contents;
  std::optional<DiskCache::Record> value = cache::decodeEntry(entry, key);
  if (!value)
    return 0;
  require(cache::decodeEntry(cache::encodeEntry(key, *value), key) == value,
          "a value is read back as it was stored");
  require(!cache::decodeEntry(entry, otherKey), "an entry serves only its own key");
  entry[std::hash<std::string>()(entry) % entry.size()] ^= 1;
  require(!cache::decodeEntry(entry, key), "a changed bit shows");
  for (const std::string &field : *value)
    readField(field);
  return 0;
}
