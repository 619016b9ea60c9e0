#include "tile/Runtime/ForkGuard.h"

#include <gtest/gtest.h>

#include <latch>
#include <mutex>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace tile {
namespace {

/// The child then makes a guard, and takes the mutex if it is free.
bool isFreeInAFork(std::mutex &mutex) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60); // A hang becomes a failure.
    ForkGuard guard;
    std::_Exit(mutex.try_lock() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(ForkGuard, AForkWaitsForAnotherThread) {
  std::mutex mutex;
  std::latch locked(1);
  std::jthread holder([&] {
    ForkGuard guard;
    std::scoped_lock lock(mutex);
    locked.count_down();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    ForkGuard nested; // It must not queue behind the fork.
  });
  locked.wait();
  EXPECT_TRUE(isFreeInAFork(mutex));
}

TEST(ForkGuard, AThreadMayForkUnderItsOwn) {
  std::mutex mutex;
  ForkGuard guard;
  EXPECT_TRUE(isFreeInAFork(mutex));
}

} // namespace
} // namespace tile
