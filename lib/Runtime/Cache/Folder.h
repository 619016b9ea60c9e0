// The files of a cache, in a folder that may hold anything else too:
//
//   tilec-HASH.entry     An entry. Its modification time is that of its last use.
//   tilec-HASH.partial   An entry that is being written, or whose writer died.
//   tilec-usage.tally    One byte for each disk block in use, so that no store need list the
//                        folder. Claims are locks on it.

#ifndef TILE_LIB_RUNTIME_CACHE_FOLDER_H
#define TILE_LIB_RUNTIME_CACHE_FOLDER_H

#include "tile/Runtime/DiskCache.h"

namespace tile::cache {

std::string getEntryName(std::string_view encodedKey);

std::string getTallyPath(const std::string &folder);

/// A name that no other writer has.
std::string makePartialName();

/// Whether a file of that size could outlast the eviction that it causes.
bool fits(uint64_t bytes, uint64_t limit);

/// Counts a new file. Past the limit, it evicts the least recently used with room to spare, so that
/// evictions are rare.
void account(const std::string &folder, uint64_t bytes, uint64_t limit);

/// A claim makes the tally, even in a folder that then takes no entry.
void removeTallyIfEmpty(const std::string &folder);

Result<DiskCache::Usage> measure(const std::string &folder);
Result<DiskCache::Usage> clear(const std::string &folder);

} // namespace tile::cache

#endif
