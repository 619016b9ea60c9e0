#ifndef TILE_RUNTIME_FORKGUARD_H
#define TILE_RUNTIME_FORKGUARD_H

namespace tile {

/// While one lives, a `fork` on another thread waits. The child has no thread but the one that
/// forked, so a lock that any other held, tilec's or LLVM's, would stay held there for ever.
///
/// Make it before taking any lock, and call no code of the user's under it: the thread that forks
/// may hold what that code needs, such as Python's lock. Guards may nest.
class ForkGuard {
public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard &) = delete;
  ForkGuard &operator=(const ForkGuard &) = delete;
};

} // namespace tile

#endif
