// All text is made beforehand, since a crashed thread may not allocate. MLIR's own reproducers
// would copy the module before each pipeline, and keep LLVM's signal handlers in the user's
// process.

#include "tile/Compiler/Reproducer.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <unistd.h>
#include <utility>

namespace mlir::tilec {
namespace {

constexpr std::string_view kSuffix = ".mlir";
constexpr std::string_view kAdvice =
    "this is a fault of tilec. To replay it, run tile-opt --run-reproducer on ";
constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

thread_local Reproducer *current = nullptr;
/// The handlers are ours only while some thread compiles.
std::mutex watching;
int watchers = 0;
std::array<struct sigaction, kSignals.size()> earlier;

bool writeAll(int file, std::string_view text) {
  while (!text.empty()) {
    ssize_t written = write(file, text.data(), text.size());
    if (written <= 0)
      return false;
    text.remove_prefix(written);
  }
  return true;
}

void handle(int signal, siginfo_t *info, void *context) {
  if (Reproducer *reproducer = std::exchange(current, nullptr))
    if (std::string_view advice = reproducer->save(); !advice.empty())
      for (std::string_view part : {std::string_view("note: "), advice, std::string_view("\n")})
        writeAll(STDERR_FILENO, part);
  const struct sigaction &next = earlier[std::ranges::find(kSignals, signal) - kSignals.begin()];
  if ((next.sa_flags & SA_RESETHAND) != 0)
    (void)std::signal(signal, SIG_DFL);
  if (next.sa_handler == SIG_DFL || next.sa_handler == SIG_IGN) {
    sigaction(signal, &next, nullptr);
    (void)raise(signal);
  } else if ((next.sa_flags & SA_SIGINFO) != 0) {
    next.sa_sigaction(signal, info, context);
  } else {
    next.sa_handler(signal);
  }
}

bool isOurs(int signal) {
  struct sigaction action = {};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_sigaction == handle;
}

/// Once parameters are bound, what a user can mend has a message of its own. MLIR words the rest.
bool isInternal(const Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  return diagnostic.getSeverity() == DiagnosticSeverity::Error &&
         (message.starts_with("failed to legalize") || message.starts_with("operand #") ||
          (message.starts_with('\'') && StringRef(message).contains("' op ")));
}

} // namespace

Reproducer::Reproducer(std::string_view source, std::string_view pipeline)
    : source(source), outer(current) {
  llvm::raw_string_ostream text(footer);
  text << "\n{-#\n  external_resources: {\n    mlir_reproducer: {\n      pipeline: \"";
  llvm::printEscapedString(pipeline, text);
  text << "\",\n      disable_threading: true,\n      verify_each: true\n    }\n  }\n#-}\n";
  llvm::SmallString<64> folder;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
  path = std::string(folder) + "/tilec-fault-XXXXXX" + std::string(kSuffix);
  advice = std::string(kAdvice) + path;

  current = this;
  std::scoped_lock lock(watching);
  struct sigaction ours = {};
  ours.sa_sigaction = handle;
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  if (watchers++ == 0)
    for (auto [signal, action] : llvm::zip(kSignals, earlier))
      if (!isOurs(signal))
        sigaction(signal, &ours, &action);
}

Reproducer::~Reproducer() {
  current = outer;
  std::scoped_lock lock(watching);
  if (--watchers == 0)
    for (auto [signal, action] : llvm::zip(kSignals, earlier))
      if (isOurs(signal))
        sigaction(signal, &action, nullptr);
}

void Reproducer::watchErrors(MLIRContext &context) {
  adviser.emplace(&context, [this, &context, isSaved = false](Diagnostic &diagnostic) mutable {
    if (isInternal(diagnostic) && !std::exchange(isSaved, true) && !save().empty())
      diagnostic.attachNote(UnknownLoc::get(&context)) << Twine(advice);
    return failure();
  });
}

std::string_view Reproducer::save() {
  char *name = advice.data() + kAdvice.size();
  std::ranges::copy(path, name);
  int file = mkstemps(name, kSuffix.size());
  if (file < 0)
    return {};
  bool isWhole = writeAll(file, source) && writeAll(file, footer);
  close(file);
  if (!isWhole)
    unlink(name);
  return isWhole ? advice : std::string_view();
}

} // namespace mlir::tilec
