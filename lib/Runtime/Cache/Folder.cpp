#include "Folder.h"

#include "../File.h"
#include "Entry.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace tile::cache {
namespace {

constexpr std::string_view kPrefix = "tilec-", kEntry = ".entry", kPartial = ".partial";
constexpr uint64_t kBlockBytes = 4096;

uint64_t countBlocks(uint64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

/// What an eviction leaves.
uint64_t getKeptBlocks(uint64_t limit) { return limit / 4 * 3 / kBlockBytes; }

struct OwnFile {
  std::string path;
  uint64_t blocks;
  std::pair<time_t, long> lastUse;

  void addTo(DiskCache::Usage &usage) const {
    usage.entries += path.ends_with(kEntry);
    usage.bytes += blocks * kBlockBytes;
  }
};

bool isOwnName(std::string_view name) {
  size_t end = kPrefix.size() + kHashDigits;
  return name.starts_with(kPrefix) &&
         name.find_first_not_of("0123456789abcdef", kPrefix.size()) == end &&
         (name.substr(end) == kEntry || name.substr(end) == kPartial);
}

std::optional<struct stat> getRegularFile(const std::string &path) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return std::nullopt;
  return status;
}

/// It enters no folder and follows no link.
Result<std::vector<OwnFile>> list(const std::string &folder) {
  std::vector<OwnFile> files;
  DIR *listing = opendir(folder.c_str());
  if (!listing && errno == ENOENT)
    return files;
  if (!listing) {
    std::string cause = describeErrno();
    return Status(TILE_ERROR_OPTION, concat("cannot read the cache in ", folder, ": ", cause));
  }
  while (const dirent *item = readdir(listing)) {
    if (!isOwnName(item->d_name))
      continue;
    std::string path = concat(folder, '/', item->d_name);
    if (std::optional<struct stat> status = getRegularFile(path))
      files.push_back(
          {path, countBlocks(status->st_size), {status->st_mtim.tv_sec, status->st_mtim.tv_nsec}});
  }
  closedir(listing);
  return files;
}

/// Another process may have been quicker.
bool remove(const std::string &path) { return unlink(path.c_str()) == 0 || errno == ENOENT; }

/// Tells how many blocks are left.
uint64_t evict(const std::string &folder, uint64_t limit) {
  Result<std::vector<OwnFile>> files = list(folder);
  if (files.failed())
    return 0;
  uint64_t blocks = 0;
  for (const OwnFile &file : *files)
    blocks += file.blocks;
  std::ranges::sort(*files, {}, &OwnFile::lastUse);
  for (const OwnFile &file : *files)
    if (blocks > getKeptBlocks(limit) && remove(file.path))
      blocks -= file.blocks;
  return blocks;
}

} // namespace

std::string getEntryName(std::string_view encodedKey) {
  return concat(kPrefix, hash(encodedKey), kEntry);
}

std::string getTallyPath(const std::string &folder) { return folder + "/tilec-usage.tally"; }

std::string makePartialName() {
  // Containers that share a folder also share process ids.
  static std::atomic<uint64_t> count = 0;
  auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return concat(kPrefix, hash(concat(getpid(), ' ', count++, ' ', now)), kPartial);
}

bool fits(uint64_t bytes, uint64_t limit) { return countBlocks(bytes) <= getKeptBlocks(limit); }

void account(const std::string &folder, uint64_t bytes, uint64_t limit) {
  // Appends from many processes add up with no lock.
  File tally(getTallyPath(folder), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  auto getTotal = [&]() -> uint64_t {
    std::optional<struct stat> status = tally.getStatus();
    return status ? status->st_size : 0;
  };
  // A tally that is new or out of reach says nothing about the files that are there already.
  bool isKnown = getTotal() > 0 && tally.write(std::string(countBlocks(bytes), '\0'));
  uint64_t before = getTotal();
  if (isKnown && before <= limit / kBlockBytes)
    return;
  uint64_t left = evict(folder, limit);
  uint64_t addedMeanwhile = std::max(getTotal(), before) - before;
  // If this fails too, the next store lists the folder again.
  std::ignore = ftruncate(tally.getDescriptor(), left + addedMeanwhile);
}

void removeTallyIfEmpty(const std::string &folder) {
  std::string tally = getTallyPath(folder);
  std::optional<struct stat> status = folder.empty() ? std::nullopt : getRegularFile(tally);
  if (status && status->st_size == 0)
    remove(tally);
}

Result<DiskCache::Usage> measure(const std::string &folder) {
  Result<std::vector<OwnFile>> files = list(folder);
  if (files.failed())
    return files.takeStatus();
  DiskCache::Usage usage;
  for (const OwnFile &file : *files)
    file.addTo(usage);
  return usage;
}

Result<DiskCache::Usage> clear(const std::string &folder) {
  Result<std::vector<OwnFile>> files = list(folder);
  if (files.failed())
    return files.takeStatus();
  DiskCache::Usage removed;
  Status failure;
  for (const OwnFile &file : *files) {
    if (remove(file.path)) {
      file.addTo(removed);
      continue;
    }
    std::string cause = describeErrno();
    failure = {TILE_ERROR_OPTION, concat("cannot remove ", file.path, ": ", cause)};
  }
  if (std::string tally = getTallyPath(folder); !folder.empty() && getRegularFile(tally))
    remove(tally);
  if (failure.failed())
    return failure;
  return removed;
}

} // namespace tile::cache
