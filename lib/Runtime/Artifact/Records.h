// The framing of an artifact, which its writer and its reader share.

#ifndef TILE_LIB_RUNTIME_ARTIFACT_RECORDS_H
#define TILE_LIB_RUNTIME_ARTIFACT_RECORDS_H

#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tile::artifact {

constexpr std::string_view kMagic = "\x89TILEC\r\n";

/// Every version starts with this.
struct Header {
  std::array<char, kMagic.size()> magic;
  uint32_t version;
  /// Of the records.
  uint32_t checksum;
  /// Of the records.
  uint64_t size;
};
static_assert(sizeof(Header) == 24);

/// A record is a tag of this size, the size of its payload in 8 bytes, and that payload.
constexpr size_t kTagBytes = 4;

/// 90 for the targets "sm_90" and "sm_90a", and nothing for a name of another form.
inline std::optional<int> parseComputeCapability(std::string_view target) {
  if (!target.starts_with("sm_"))
    return std::nullopt;
  target.remove_prefix(3);
  target.remove_suffix(target.ends_with('a'));
  int capability = 0;
  auto [end, error] = std::from_chars(target.begin(), target.end(), capability);
  return error == std::errc() && end == target.end() ? std::optional(capability) : std::nullopt;
}

/// The CRC-32 of zlib.
inline uint32_t computeChecksum(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table = {};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte;
      for (int bit = 0; bit < 8; ++bit)
        table[byte] = (table[byte] >> 1) ^ (table[byte] & 1 ? 0xEDB88320 : 0);
    }
    return table;
  }();
  uint32_t state = UINT32_MAX;
  for (unsigned char byte : bytes)
    state = (state >> 8) ^ kTable[(state ^ byte) & 0xFF];
  return ~state;
}

} // namespace tile::artifact

#endif
