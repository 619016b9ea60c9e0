// The disk cache, which programs use by themselves. Each call reads its settings anew:
//   TILEC_CACHE_DIR    the folder; by default $XDG_CACHE_HOME/tilec, or else ~/.cache/tilec
//   TILEC_CACHE_SIZE   the bound, such as 500M; by default 1G; 0 turns the cache off

#ifndef TILE_C_CACHE_H
#define TILE_C_CACHE_H

#include "tile-c/Error.h"

#ifdef __cplusplus
extern "C" {
#endif

/// The folder, which need not exist yet. It is empty if the environment names none.
TILE_API TileBuffer *tileCacheGetFolder(void);

/// In bytes.
TILE_API uint64_t tileCacheGetLimit(void);

/// What the cache holds now, for all builds of tilec.
TILE_API TileError *tileCacheMeasure(uint64_t *entries, uint64_t *bytes);

/// Removes tilec's own files and no others, and tells how much that was.
TILE_API TileError *tileCacheClear(uint64_t *entries, uint64_t *bytes);

/// What `tileCacheStore` of this build of tilec kept under `key`; null if it is gone or damaged.
TILE_API TileBuffer *tileCacheLoad(const char *key);

/// Keeps a front end's own text, such as a timing, in one step that no other process sees half
/// done. It counts toward the bound as any entry does, and a failure only warns.
TILE_API void tileCacheStore(const char *key, const char *value);

/// Says that the entries which a key stands for are being made, so that others need not make them
/// too. It ends when it is destroyed or its process dies.
typedef struct TileCacheClaim TileCacheClaim;

/// Null while another thread or process has the claim. Where the cache is off or its folder takes
/// no lock, every claim is granted.
TILE_API TileCacheClaim *tileCacheTryClaim(const char *key);
TILE_API void tileCacheClaimDestroy(TileCacheClaim *claim);

/// How often this process has found an entry, and how often it has not.
TILE_API void tileCacheGetLookups(uint64_t *hits, uint64_t *misses);

#ifdef __cplusplus
}
#endif

#endif
