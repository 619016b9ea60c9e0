#include "Records.h"
#include "tile/Runtime/ArtifactFormat.h"
#include "tile/Runtime/PlanText.h"

#include <algorithm>

namespace tile {
namespace {

template <typename T>
std::string toBytes(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof(value)};
}

std::string record(std::string_view tag, std::string_view payload) {
  return concat(tag, toBytes(uint64_t{payload.size()}), payload);
}

std::string encode(const StoredVariant &variant) {
  std::string bytes = record("TRGT", variant.target) + record("FACT", toBytes(variant.facts)) +
                      record("PLAN", printPlan(variant.plan));
  auto add = [&](std::string_view tag, std::string_view payload) {
    bytes += payload.empty() ? "" : record(tag, payload);
  };
  add("PTXT", variant.ptx);
  add("CUBN", variant.cubin);
  add("CODE", variant.host.code);
  add("DATA", variant.host.data);
  for (const HostImage::Symbol &address : variant.host.addresses)
    add("ADDR", toBytes(address.offset) + address.name);
  for (const HostImage::Symbol &symbol : variant.host.exports)
    add("SYMB", toBytes(symbol.offset) + symbol.name);
  return record("VARI", bytes);
}

std::string encode(const StoredKernel &kernel) {
  std::string bytes = record("SLCT", printPlan(kernel.selector));
  for (const Problem &problem : kernel.problems) {
    std::string numbers;
    for (int64_t number : problem)
      numbers += toBytes(number);
    bytes += record("PROB", numbers);
  }
  for (const StoredVariant &variant : kernel.variants)
    bytes += encode(variant);
  return record("KERN", bytes);
}

} // namespace

std::string encodeArtifact(const ArtifactContents &contents) {
  std::string records = record("tool", contents.producer);
  for (const StoredFunction &function : contents.functions) {
    std::string bytes = record("NAME", function.name);
    for (const StoredKernel &kernel : function.kernels)
      bytes += encode(kernel);
    records += record("FUNC", bytes);
  }
  artifact::Header header{.version = kArtifactVersion,
                          .checksum = artifact::computeChecksum(records),
                          .size = records.size()};
  std::ranges::copy(artifact::kMagic, header.magic.begin());
  return toBytes(header) + records;
}

} // namespace tile
