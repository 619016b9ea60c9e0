// A report aborts, since a test that expects an error would take the exit status 1 for that error.

extern "C" const char *__asan_default_options() {
  return "abort_on_error=1:"
         // LLVM's allocators poison in their headers, and its libraries would not undo that.
         "allow_user_poisoning=0:detect_container_overflow=0:"
         // tilec reports an array that is too large for memory.
         "allocator_may_return_null=1";
}

extern "C" const char *__ubsan_default_options() { return "abort_on_error=1:print_stacktrace=1"; }
