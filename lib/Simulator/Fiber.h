#ifndef TILE_LIB_SIMULATOR_FIBER_H
#define TILE_LIB_SIMULATOR_FIBER_H

#include <cstddef>
#include <memory>

namespace tile::sim {

/// A function with a stack of its own, which can pause and go on. It stays on one host thread.
/// Destroying a paused fiber runs no destructor of what is on its stack.
class Fiber {
public:
  /// `body` starts at the first `resume`, and must never return.
  Fiber(size_t stackBytes, void (*body)(void *), void *argument);
  ~Fiber();
  Fiber(const Fiber &) = delete;
  Fiber &operator=(const Fiber &) = delete;

  /// Runs the fiber until it suspends.
  void resume();

  /// Goes back to the caller of `resume`. Only the fiber itself may call it.
  void suspend();

private:
  /// A stack, as ASan must be told of it at each switch. Other builds leave it unused.
  struct StackInfo {
    const void *bottom = nullptr;
    size_t bytes = 0;
    /// Where ASan keeps the stack's variables, to see a use after a return.
    void *fakeStack = nullptr;
  };

  static void start(void *fiber);

  void (*body)(void *);
  void *argument;
  std::unique_ptr<std::byte[]> stack;
  void *stackPointer = nullptr;
  void *resumerStackPointer = nullptr;
  StackInfo own, resumer;
};

} // namespace tile::sim

#endif
