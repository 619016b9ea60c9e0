#ifndef TILE_LIB_CAPI_OPTIONS_H
#define TILE_LIB_CAPI_OPTIONS_H

#include "tile/Runtime/Error.h"

#include <algorithm>
#include <cstring>

/// The caller's struct as this version has it. An older caller's is padded with defaults, and a
/// newer caller's must leave at its default each field that this version lacks.
template <typename Options>
tile::Result<Options> readOptions(const Options *given) {
  Options options{};
  if (!given)
    return options;
  if (given->structSize < sizeof(size_t))
    return tile::Status(TILE_ERROR_OPTION, "the options' structSize is not set");
  size_t known = std::min(given->structSize, sizeof(Options));
  const auto *bytes = reinterpret_cast<const char *>(given);
  if (std::any_of(bytes + known, bytes + given->structSize, [](char byte) { return byte != 0; }))
    return tile::Status(TILE_ERROR_OPTION,
                        "the options set a field that tilec " TILE_VERSION " lacks");
  std::memcpy(&options, given, known);
  return options;
}

#endif
