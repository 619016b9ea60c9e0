// A claim is a lock on one byte of the tally, at an offset that is the key's hash. So it leaves no
// file behind, and the kernel ends it when its holder dies. The lock belongs to the open file and
// not to the process, which makes it hold between threads too.

#include "../File.h"
#include "Entry.h"
#include "Folder.h"

#include <cerrno>
#include <charconv>

#include <fcntl.h>

namespace tile {

static bool setLock(const File &file, short type, off_t start, off_t length) {
  struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
  return fcntl(file.getDescriptor(), F_OFD_SETLK, &range) == 0;
}

void DiskCache::Claim::Release::operator()(File *file) const {
  // Closing would not end it while a child of `fork` has the file open.
  setLock(*file, F_UNLCK, 0, 0);
  delete file;
}

std::optional<DiskCache::Claim> DiskCache::tryClaim(const Record &key) const {
  Claim claim;
  if (isOff() || prepareFolder().failed())
    return claim;
  std::string digits = cache::hash(cache::encodeKey(key));
  off_t offset = 0;
  std::from_chars(digits.data() + 1, digits.data() + digits.size(), offset, 16);

  claim.file.reset(new File(cache::getTallyPath(folder), O_WRONLY | O_CREAT | O_NOFOLLOW));
  if (!setLock(*claim.file, F_WRLCK, offset, 1) && (errno == EAGAIN || errno == EACCES))
    return std::nullopt;
  return claim;
}

} // namespace tile
