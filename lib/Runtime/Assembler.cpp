#include "tile/Runtime/Assembler.h"

#include "File.h"
#include "tile/Runtime/DiskCache.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tile {
namespace {

/// A file in memory, so that no folder need be writable and nothing is ever left behind.
class MemoryFile {
public:
  MemoryFile() {
    // Above the standard streams, even if the host program has closed those.
    int created = memfd_create("tilec", MFD_CLOEXEC);
    descriptor = fcntl(created, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(created);
  }
  ~MemoryFile() { close(descriptor); }
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;

  int getDescriptor() const { return descriptor; }

  bool write(std::string_view bytes) const {
    return pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes);
  }

  std::string read() const {
    std::string bytes(std::max<off_t>(0, lseek(descriptor, 0, SEEK_END)), '\0');
    bytes.resize(std::max<ssize_t>(0, pread(descriptor, bytes.data(), bytes.size(), 0)));
    return bytes;
  }

private:
  int descriptor;
};

Result<Assembled> run(std::string assembler, std::string_view ptx, std::string_view architecture) {
  auto fail = [&](std::string_view cause) {
    return Status(TILE_ERROR_DEVICE, concat(assembler, ": ", cause));
  };
  MemoryFile input, output, log;
  if (!input.write(ptx))
    return fail(std::generic_category().message(errno));

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.getDescriptor(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.getDescriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.getDescriptor(), STDERR_FILENO);
  // Duplicating a descriptor onto itself keeps it open in the child.
  posix_spawn_file_actions_adddup2(&actions, output.getDescriptor(), output.getDescriptor());
  std::string gpu = concat("--gpu-name=", architecture);
  std::string to = concat("--output-file=/proc/self/fd/", output.getDescriptor());
  std::string from = "/proc/self/fd/0";
  std::string lines = "--generate-line-info", verbose = "--verbose";
  std::array<char *, 7> argv = {assembler.data(), gpu.data(),  lines.data(), verbose.data(),
                                to.data(),        from.data(), nullptr};
  // Page faults are a sixth of the time that a small kernel takes, and huge pages spare most.
  std::string tuning = "GLIBC_TUNABLES=glibc.malloc.top_pad=16777216:glibc.malloc.hugetlb=1";
  std::vector<char *> variables;
  for (char **variable = environ; variable && *variable; ++variable)
    variables.push_back(*variable);
  variables.push_back(std::getenv("GLIBC_TUNABLES") ? nullptr : tuning.data());
  variables.push_back(nullptr);
  pid_t child = 0;
  int error =
      posix_spawn(&child, assembler.c_str(), &actions, nullptr, argv.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error)
    return fail(std::generic_category().message(error));

  // A host program that ignores SIGCHLD loses the status, and then the output alone decides.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string cubin = output.read();
  if (status == 0 && cubin.starts_with("\177ELF"))
    return Assembled{std::move(cubin), log.read()};
  std::string said = log.read();
  said.erase(said.find_last_not_of('\n') + 1);
  return fail(said.empty() ? "it gave no cubin" : said);
}

Result<Assembled> runCached(const std::string &assembler, std::string_view ptx,
                            std::string_view architecture) {
  std::string identity = identifyProgram(assembler);
  if (identity.empty())
    return run(assembler, ptx, architecture);
  DiskCache cache = DiskCache::fromEnvironment();
  DiskCache::Record key = {"cubin", std::string(architecture), std::string(ptx), identity};
  DiskCache::Claim claim;
  std::optional<DiskCache::Record> found = cache.loadOrClaim(key, claim);
  if (found && found->size() == 2)
    return Assembled{std::move(found->front()), std::move(found->back())};
  Result<Assembled> made = run(assembler, ptx, architecture);
  if (!made.failed())
    cache.store(key, {made->cubin, made->log});
  return made;
}

/// The number just before the first `label`.
std::optional<int> findCount(std::string_view log, std::string_view label) {
  size_t end = log.find(label);
  if (end == std::string_view::npos)
    return std::nullopt;
  std::string_view before = log.substr(0, end);
  before.remove_prefix(before.rfind(' ') + 1);
  int count = 0;
  if (std::from_chars(before.begin(), before.end(), count).ec != std::errc())
    return std::nullopt;
  return count;
}

} // namespace

// The log has, for each kernel:
//
//   ptxas info    : Function properties for add
//       0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
//   ptxas info    : Used 20 registers, used 0 barriers
std::optional<KernelResources> Assembled::findResources(std::string_view symbol) const {
  size_t start = log.find(concat("Function properties for ", symbol, '\n'));
  std::string_view rest = std::string_view(log).substr(std::min(start, log.size()));
  std::optional<int> registers = findCount(rest, " registers");
  std::optional<int> stack = findCount(rest, " bytes stack frame");
  std::optional<int> stores = findCount(rest, " bytes spill stores");
  std::optional<int> loads = findCount(rest, " bytes spill loads");
  if (!registers || !stack || !stores || !loads)
    return std::nullopt;
  return KernelResources{*registers, *stack, KernelResources::Spills{*stores, *loads}};
}

// The start of a program holds its build id, if it has one, and the size of each segment.
std::string identifyProgram(const std::string &path) {
  File file(path, O_RDONLY);
  std::optional<struct stat> status = file.getStatus();
  return status ? concat(status->st_size, ' ', file.read(4096)) : "";
}

bool isAssemblerChosen() {
  const char *chosen = std::getenv("TILEC_PTXAS");
  return chosen && *chosen;
}

std::vector<std::string> findAssemblers() {
  if (const char *chosen = std::getenv("TILEC_PTXAS"))
    return *chosen ? std::vector<std::string>{chosen} : std::vector<std::string>{};

  std::vector<std::string> found;
  auto lookIn = [&](std::string_view folder) {
    // A relative folder would run whatever the working directory happens to hold.
    std::string path = concat(folder, "/ptxas");
    if (folder.starts_with('/') && access(path.c_str(), X_OK) == 0 &&
        std::ranges::find(found, path) == found.end())
      found.push_back(path);
  };
  const char *path = std::getenv("PATH");
  for (std::string_view rest = path ? path : ""; !rest.empty();) {
    std::string_view folder = rest.substr(0, rest.find(':'));
    lookIn(folder);
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
  }
  for (const char *variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char *root = std::getenv(variable); root && *root)
      lookIn(concat(root, "/bin"));
  lookIn("/usr/local/cuda/bin");
  return found;
}

Result<Assembled> assemble(std::string_view ptx, std::string_view architecture) {
  Status refusals(TILE_ERROR_DEVICE, concat("no ptxas could make a cubin for ", architecture));
  std::vector<std::string> assemblers = findAssemblers();
  if (assemblers.empty())
    return std::move(refusals).withNote(
        "none was found; put one on PATH or name it in TILEC_PTXAS");
  for (const std::string &assembler : assemblers) {
    Result<Assembled> assembled = runCached(assembler, ptx, architecture);
    if (!assembled.failed())
      return assembled;
    refusals = std::move(refusals).withNote(assembled.getError().messages.front().text);
  }
  return refusals;
}

} // namespace tile
