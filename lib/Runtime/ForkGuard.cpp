#include "tile/Runtime/ForkGuard.h"

#include <pthread.h>

namespace tile {
namespace {

/// Guards read, and a fork writes. It goes first, or threads that compile in turn would starve it.
pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

/// The guards of this thread. A library that forks under one, as a driver may, cannot wait for it.
thread_local int depth = 0;

void beforeFork() {
  if (depth == 0)
    pthread_rwlock_wrlock(&gate);
}

void inParent() {
  if (depth == 0)
    pthread_rwlock_unlock(&gate);
}

/// The lock still counts the threads that waited for it, so the child takes a new one.
void inChild() {
  gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  if (depth > 0)
    pthread_rwlock_rdlock(&gate);
}

[[maybe_unused]] const int forkHandlers = pthread_atfork(beforeFork, inParent, inChild);

} // namespace

ForkGuard::ForkGuard() {
  if (depth++ == 0)
    pthread_rwlock_rdlock(&gate);
}

ForkGuard::~ForkGuard() {
  if (--depth == 0)
    pthread_rwlock_unlock(&gate);
}

} // namespace tile
