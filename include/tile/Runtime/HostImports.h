#ifndef TILE_RUNTIME_HOSTIMPORTS_H
#define TILE_RUNTIME_HOSTIMPORTS_H

#include <span>
#include <string_view>

namespace tile {

struct HostImport {
  std::string_view name;
  void *address;
};

/// All that code for the CPU may call: what LLVM uses for instructions that a CPU lacks, and the
/// calls that print and assert. Stored artifacts name these, so none may go or change.
std::span<const HostImport> getHostImports();

/// Null if there is none of that name.
void *findHostImport(std::string_view name);

} // namespace tile

#endif
