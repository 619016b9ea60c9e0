#include "tile/Runtime/DiskCache.h"

#include "../File.h"
#include "Entry.h"
#include "Folder.h"
#include "tile/Runtime/BuildId.h"

#include <atomic>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <fcntl.h>
#include <unistd.h>

namespace tile {
namespace {

/// Far above any real entry, so that a damaged one cannot exhaust memory.
constexpr off_t kLargestEntry = off_t{1} << 28;

/// A claim's holder may have been stopped, as by a debugger.
constexpr std::chrono::seconds kLongestWait(60);
constexpr std::chrono::milliseconds kPollInterval(5);

std::atomic<uint64_t> hits = 0, misses = 0;

void warnOnce(std::atomic_flag &warned, const std::string &text) {
  if (!warned.test_and_set())
    std::fprintf(stderr, "tilec: warning: %s\n", text.c_str());
}

std::string getEnvironment(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

/// Such as "4096", "500M" or "2G".
std::optional<uint64_t> parseSize(std::string_view text) {
  uint64_t size = 0;
  auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error != std::errc())
    return std::nullopt;
  for (std::string_view unit : {"", "K", "M", "G", "T"}) {
    if (unit == std::string_view(end, text.end()))
      return size;
    if (__builtin_mul_overflow(size, 1024, &size))
      break;
  }
  return std::nullopt;
}

uint64_t readLimit() {
  std::string text = getEnvironment("TILEC_CACHE_SIZE");
  std::optional<uint64_t> size = parseSize(text);
  static std::atomic_flag warned;
  if (!size && !text.empty())
    warnOnce(warned, concat("ignoring TILEC_CACHE_SIZE='", text,
                            "'; expected a size such as 500M or 2G, or 0 for no cache"));
  return size.value_or(DiskCache::kDefaultLimit);
}

/// The XDG specification has relative paths ignored.
std::string findDefaultFolder() {
  if (std::string base = getEnvironment("XDG_CACHE_HOME"); base.starts_with('/'))
    return base + "/tilec";
  std::string home = getEnvironment("HOME");
  return home.starts_with('/') ? home + "/.cache/tilec" : "";
}

/// Whether the nearest existing folder on `path` is root's.
bool belongsToRoot(std::string path) {
  struct stat status = {};
  while (!path.empty() && stat(path.c_str(), &status) != 0)
    path.erase(path.rfind('/'));
  return status.st_uid == 0;
}

std::optional<DiskCache::Record> read(const std::string &path, std::string_view encodedKey) {
  File file(path, O_RDONLY | O_NOFOLLOW);
  std::optional<struct stat> status = file.getStatus();
  // An entry is code that this process will run, so another user's is not taken.
  if (!status || (status->st_uid != geteuid() && status->st_uid != 0) ||
      status->st_size > kLargestEntry)
    return std::nullopt;
  std::optional<DiskCache::Record> value =
      cache::decodeEntry(file.read(status->st_size), encodedKey);
  if (value) // A read-only cache refuses this, and needs no order of use either.
    futimens(file.getDescriptor(), nullptr);
  return value;
}

} // namespace

DiskCache DiskCache::fromEnvironment() {
  std::string named = getEnvironment("TILEC_CACHE_DIR");
  DiskCache cache(named.empty() ? findDefaultFolder() : named, readLimit());
  cache.isDefault = named.empty();
  return cache;
}

/// With no build id, nothing would tell this build's entries from another's.
bool DiskCache::isOff() const { return limit == 0 || getBuildId().empty(); }

std::optional<DiskCache::Record> DiskCache::find(const Record &key) const {
  if (isOff() || folder.empty())
    return std::nullopt;
  std::string encodedKey = cache::encodeKey(key);
  return read(concat(folder, '/', cache::getEntryName(encodedKey)), encodedKey);
}

std::optional<DiskCache::Record> DiskCache::load(const Record &key) const {
  std::optional<Record> value = find(key);
  ++(value ? hits : misses);
  return value;
}

std::optional<DiskCache::Record> DiskCache::loadOrClaim(const Record &key, Claim &claim) const {
  std::optional<Record> value = find(key);
  auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  for (bool isWaiting = !value; isWaiting;) {
    std::optional<Claim> granted = tryClaim(key);
    if (!granted)
      std::this_thread::sleep_for(kPollInterval);
    value = find(key); // The last holder may have stored it just before it let go.
    isWaiting = !value && !granted && std::chrono::steady_clock::now() < deadline;
    if (granted && !value)
      claim = std::move(*granted);
  }
  ++(value ? hits : misses);
  return value;
}

void DiskCache::store(const Record &key, const Record &value) const {
  if (isOff())
    return;
  std::string encodedKey = cache::encodeKey(key);
  std::string entry = cache::encodeEntry(encodedKey, value);
  if (!cache::fits(entry.size(), limit))
    return;
  Status status = publish(cache::getEntryName(encodedKey), entry);
  if (!status.failed())
    return cache::account(folder, entry.size(), limit);
  cache::removeTallyIfEmpty(folder);
  static std::atomic_flag warned;
  warnOnce(warned, concat("cannot keep compiled kernels", folder.empty() ? "" : " in ", folder,
                          ": ", status.getError().messages.front().text,
                          "; set TILEC_CACHE_DIR to a writable folder, or TILEC_CACHE_SIZE to 0"));
}

Status DiskCache::prepareFolder() const {
  if (folder.empty())
    return {TILE_ERROR_OPTION, "HOME is not set to a full path"};
  // Under sudo, root's files would lock the user out of their own cache.
  if (isDefault && geteuid() == 0 && !belongsToRoot(folder))
    return {TILE_ERROR_OPTION, "it belongs to another user"};
  if (!createFolders(folder, isDefault ? 0700 : 0777))
    return {TILE_ERROR_OPTION, describeErrno()};
  return {};
}

/// There is no `fsync`: what a power cut leaves of an entry fails its checksum.
Status DiskCache::publish(const std::string &name, std::string_view bytes) const {
  constexpr int kAttempts = 4;
  for (int attempt = 1;; ++attempt) {
    if (Status status = prepareFolder(); status.failed())
      return status;
    std::string partial = concat(folder, '/', cache::makePartialName());
    File file(partial, O_WRONLY | O_CREAT | O_EXCL);
    if (!file.isOpen() && errno == ENOENT && attempt < kAttempts)
      continue; // The folder has just been removed.
    if (!file.isOpen())
      return {TILE_ERROR_OPTION, describeErrno()};
    // A file that is cleared away before it has its name is only a later miss.
    if (file.write(bytes) &&
        (rename(partial.c_str(), concat(folder, '/', name).c_str()) == 0 || errno == ENOENT))
      return {};
    Status failure(TILE_ERROR_OPTION, describeErrno());
    unlink(partial.c_str());
    return failure;
  }
}

Result<DiskCache::Usage> DiskCache::measure() const { return cache::measure(folder); }

Result<DiskCache::Usage> DiskCache::clear() const { return cache::clear(folder); }

DiskCache::Lookups DiskCache::getLookups() { return {hits, misses}; }

} // namespace tile
