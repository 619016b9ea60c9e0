// The switch is a dozen x86-64 instructions. glibc's swapcontext makes a system call each time, and
// a block of 1024 threads switches 2048 times at each barrier.

#include "Fiber.h"

#include <cstdint>
#include <new>

#if __has_feature(address_sanitizer)
#include <sanitizer/common_interface_defs.h>
#define TELL_ASAN(call) __sanitizer_##call
#else
#define TELL_ASAN(call)
#endif

namespace tile::sim {
namespace {

/// What `switchStacks` leaves on the stack that it goes away from: the callee-saved registers.
struct SavedFrame {
  void *r15;
  void *r14;
  void *r13;
  void (*r12)(void *);
  void *rbx;
  void *rbp;
  void (*returnAddress)();
};

} // namespace

[[gnu::naked, gnu::noinline]] static void switchStacks(void ** /*from*/, void * /*to*/) {
  asm(R"(
    pushq %rbp
    pushq %rbx
    pushq %r12
    pushq %r13
    pushq %r14
    pushq %r15
    movq %rsp, (%rdi)
    movq %rsi, %rsp
    popq %r15
    popq %r14
    popq %r13
    popq %r12
    popq %rbx
    popq %rbp
    retq
  )");
}

/// Where the first switch to a fiber returns to.
[[gnu::naked]] static void startFiber() {
  asm(R"(
    movq %r13, %rdi
    callq *%r12
    ud2
  )");
}

Fiber::Fiber(size_t stackBytes, void (*body)(void *), void *argument)
    : body(body), argument(argument),
      stack(std::make_unique_for_overwrite<std::byte[]>(stackBytes)), own{stack.get(), stackBytes} {
  // The stack must be 16-byte aligned at a call, which is once the frame has been popped.
  std::byte *top = stack.get() + stackBytes;
  top -= reinterpret_cast<uintptr_t>(top) % 16;
  stackPointer = new (top - sizeof(SavedFrame))
      SavedFrame{.r13 = this, .r12 = start, .returnAddress = startFiber};
}

Fiber::~Fiber() {
  // ASan frees a fake stack only when it is left for good, so this pretends one last visit.
  TELL_ASAN(start_switch_fiber(&resumer.fakeStack, own.bottom, own.bytes));
  TELL_ASAN(finish_switch_fiber(own.fakeStack, &resumer.bottom, &resumer.bytes));
  TELL_ASAN(start_switch_fiber(nullptr, resumer.bottom, resumer.bytes));
  TELL_ASAN(finish_switch_fiber(resumer.fakeStack, nullptr, nullptr));
}

void Fiber::start(void *fiber) {
  Fiber &self = *static_cast<Fiber *>(fiber);
  TELL_ASAN(finish_switch_fiber(nullptr, &self.resumer.bottom, &self.resumer.bytes));
  self.body(self.argument);
}

void Fiber::resume() {
  TELL_ASAN(start_switch_fiber(&resumer.fakeStack, own.bottom, own.bytes));
  switchStacks(&resumerStackPointer, stackPointer);
  TELL_ASAN(finish_switch_fiber(resumer.fakeStack, nullptr, nullptr));
}

void Fiber::suspend() {
  TELL_ASAN(start_switch_fiber(&own.fakeStack, resumer.bottom, resumer.bytes));
  switchStacks(&stackPointer, resumerStackPointer);
  TELL_ASAN(finish_switch_fiber(own.fakeStack, &resumer.bottom, &resumer.bytes));
}

} // namespace tile::sim
