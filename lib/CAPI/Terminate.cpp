// For libTileDeploy.so alone. libstdc++'s own handler names the exception, with a demangler that
// would be a sixth of the library. The only exception here is a failure to allocate.

#include <cstdio>
#include <cstdlib>
#include <exception>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __gnu_cxx::__verbose_terminate_handler() {
  (void)std::fputs("libTileDeploy.so: terminated by an uncaught exception\n", stderr);
  std::abort();
}
