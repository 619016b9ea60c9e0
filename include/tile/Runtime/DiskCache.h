// The disk cache. Any number of threads and processes may use one folder at once. An entry is one
// checksummed file that appears by a rename, and whatever goes wrong is a miss. Claims only keep
// them from all making the same entry; no result depends on one.

#ifndef TILE_RUNTIME_DISKCACHE_H
#define TILE_RUNTIME_DISKCACHE_H

#include "tile/Runtime/Error.h"

#include <memory>
#include <optional>

namespace tile {

class File;

class DiskCache {
public:
  /// A key or a value: byte strings, kept apart from each other.
  using Record = std::vector<std::string>;

  struct Usage {
    uint64_t entries = 0;
    /// Each file counts as whole disk blocks.
    uint64_t bytes = 0;
  };

  struct Lookups {
    uint64_t hits = 0;
    uint64_t misses = 0;
  };

  /// Says, while it lives, that a key's entry is being made. It is empty where the cache is off or
  /// the folder takes no lock.
  class Claim {
    friend DiskCache;
    struct Release {
      void operator()(File *file) const;
    };
    std::unique_ptr<File, Release> file;
  };

  static constexpr uint64_t kDefaultLimit = uint64_t{1} << 30;

  /// A limit of 0 turns the cache off. An empty folder stands for one that could not be found.
  DiskCache(std::string folder, uint64_t limit) : folder(std::move(folder)), limit(limit) {}

  /// The cache that TILEC_CACHE_DIR and TILEC_CACHE_SIZE name now.
  static DiskCache fromEnvironment();

  const std::string &getFolder() const { return folder; }
  uint64_t getLimit() const { return limit; }

  /// What this build of tilec stored under `key`, if it is still there and whole.
  std::optional<Record> load(const Record &key) const;

  /// As `load`, but it waits for whoever is making the entry. After a miss, others wait for
  /// `claim`.
  std::optional<Record> loadOrClaim(const Record &key, Claim &claim) const;

  /// Nothing while another thread or process has the claim.
  std::optional<Claim> tryClaim(const Record &key) const;

  /// The first failure in a process prints a warning, and later ones pass in silence.
  void store(const Record &key, const Record &value) const;

  Result<Usage> measure() const;

  /// Removes tilec's own files, and tells how much that was.
  Result<Usage> clear() const;

  /// Those of this process, in any folder.
  static Lookups getLookups();

private:
  bool isOff() const;
  std::optional<Record> find(const Record &key) const;
  Status prepareFolder() const;
  Status publish(const std::string &name, std::string_view bytes) const;

  std::string folder;
  uint64_t limit;
  /// The folder is under the user's home, rather than one that they named.
  bool isDefault = false;
};

} // namespace tile

#endif
