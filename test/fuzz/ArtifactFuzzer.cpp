// The input is the records of an artifact. They are loaded behind a right header, which no mutation
// would find, and also as a whole file. Then each function is launched, with code that does
// nothing.

#include "Fuzzer.h"
#include "Runtime/Artifact/Records.h"
#include "tile/Runtime/Artifact.h"

#include <random>

using namespace tile;
using fuzz::require;

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

template <typename T>
static std::string toBytes(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

static std::string seal(std::string_view records) {
  return concat(artifact::kMagic, toBytes(kArtifactVersion),
                toBytes(artifact::computeChecksum(records)), toBytes(uint64_t{records.size()}),
                records);
}

static void fillCodeWithReturns(ArtifactContents &contents) {
  for (StoredFunction &function : contents.functions)
    for (StoredKernel &kernel : function.kernels)
      for (StoredVariant &variant : kernel.variants) {
        std::ranges::fill(variant.host.code, '\xC3');
        variant.host.addresses.clear();
      }
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::ignore = Artifact::load({data, size});
  Result<ArtifactContents> contents = decodeArtifact(seal({data, size}));
  if (contents.failed())
    return 0;
  // This maps the code as it is, and fills in its addresses.
  Artifact original(*contents);
  for (const LoadedFunction &function : original.getFunctions()) {
    require(!original.findFunction(function.getName()).failed(), "a function is found by its name");
    std::ignore = function.prepare(TILE_DEVICE_HOST);
  }

  fillCodeWithReturns(*contents);
  Artifact harmless(std::move(*contents));
  for (const LoadedFunction &function : harmless.getFunctions())
    for (int64_t number : fuzz::kNumbers)
      std::ignore = function.launch(fuzz::Call(function.getSignature(), number).arguments,
                                    TILE_DEVICE_HOST, /*stream=*/nullptr);
  return 0;
}

static std::string mutateBytes(std::string bytes) {
  size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
  return bytes;
}

/// Drops, repeats or changes one record, and keeps the sizes of those around it right.
static std::string mutateRecords(std::string_view bytes, std::mt19937 &random) {
  constexpr size_t kHeadBytes = artifact::kTagBytes + sizeof(uint64_t);
  std::vector<std::string_view> records;
  for (std::string_view rest = bytes; rest.size() >= kHeadBytes;) {
    uint64_t size = 0;
    rest.copy(reinterpret_cast<char *>(&size), sizeof(size), artifact::kTagBytes);
    records.push_back(rest.substr(0, kHeadBytes + std::min<uint64_t>(size, rest.size())));
    rest.remove_prefix(records.back().size());
  }
  if (records.empty() || random() % 32 == 0)
    return mutateBytes(std::string(bytes));

  std::string_view chosen = records[random() % records.size()];
  std::string_view tag = chosen.substr(0, artifact::kTagBytes), old = chosen.substr(kHeadBytes);
  std::string payload = tag == "FUNC" || tag == "KERN" || tag == "VARI"
                            ? mutateRecords(old, random)
                            : mutateBytes(std::string(old));
  std::string changed = concat(tag, toBytes(uint64_t{payload.size()}), payload);
  if (random() % 8 == 0)
    changed = random() % 2 == 0 ? "" : concat(changed, chosen);
  return std::string(bytes).replace(chosen.data() - bytes.data(), chosen.size(), changed);
}

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t maxSize, unsigned seed) {
  std::mt19937 random(seed);
  return mutateRecords({data, size}, random).copy(data, maxSize);
}
