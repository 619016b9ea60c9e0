#include "Handles.h"
#include "tile/Runtime/DiskCache.h"

using tile::DiskCache;

static TileError *report(tile::Result<DiskCache::Usage> usage, uint64_t *entries, uint64_t *bytes) {
  *entries = usage.failed() ? 0 : usage->entries;
  *bytes = usage.failed() ? 0 : usage->bytes;
  return toHandle(usage);
}

TileBuffer *tileCacheGetFolder() {
  return new TileBuffer{DiskCache::fromEnvironment().getFolder()};
}

uint64_t tileCacheGetLimit() { return DiskCache::fromEnvironment().getLimit(); }

TileError *tileCacheMeasure(uint64_t *entries, uint64_t *bytes) {
  return report(DiskCache::fromEnvironment().measure(), entries, bytes);
}

TileError *tileCacheClear(uint64_t *entries, uint64_t *bytes) {
  return report(DiskCache::fromEnvironment().clear(), entries, bytes);
}

/// The first part keeps a caller's keys apart from the compiler's.
static DiskCache::Record makeKey(const char *key) { return {"note", key}; }

TileBuffer *tileCacheLoad(const char *key) {
  std::optional<DiskCache::Record> value = DiskCache::fromEnvironment().load(makeKey(key));
  return value && value->size() == 1 ? new TileBuffer{std::move(value->front())} : nullptr;
}

void tileCacheStore(const char *key, const char *value) {
  DiskCache::fromEnvironment().store(makeKey(key), {value});
}

struct TileCacheClaim {
  DiskCache::Claim claim;
};

TileCacheClaim *tileCacheTryClaim(const char *key) {
  std::optional<DiskCache::Claim> claim = DiskCache::fromEnvironment().tryClaim(makeKey(key));
  return claim ? new TileCacheClaim{std::move(*claim)} : nullptr;
}

void tileCacheClaimDestroy(TileCacheClaim *claim) { delete claim; }

void tileCacheGetLookups(uint64_t *hits, uint64_t *misses) {
  DiskCache::Lookups lookups = DiskCache::getLookups();
  *hits = lookups.hits;
  *misses = lookups.misses;
}
