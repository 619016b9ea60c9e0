#include "tile/Runtime/KernelOutput.h"

#include "tile/Runtime/ForkGuard.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <mutex>

namespace tile {
namespace {

/// Far more than any field of `tile.print`, whose width and precision have three digits.
constexpr int kLongestField = 1 << 16;

class Formatter {
public:
  explicit Formatter(std::span<const std::byte> arguments) : arguments(arguments) {}

  /// `field` is such as `%08llx`. Tells whether it could be printed.
  bool append(const std::string &field) {
    std::string_view rest = field;
    rest.remove_prefix(std::min(rest.find_first_not_of("-+ #0", 1), rest.size()));
    auto skipDigits = [&] {
      rest.remove_prefix(std::min(rest.find_first_not_of("0123456789"), rest.size()));
    };
    skipDigits();
    if (rest.starts_with('.')) {
      rest.remove_prefix(1);
      skipDigits();
    }
    if (rest.empty())
      return false;
    std::string_view length = rest.substr(0, rest.size() - 1);
    if (std::strchr("eEfgGaA", rest.back()))
      return (length.empty() || length == "l") && appendNext<double>(field);
    if (!std::strchr("diuoxX", rest.back()))
      return false;
    if (length == "l" || length == "ll")
      return appendNext<int64_t>(field);
    return (length.empty() || length == "h") && appendNext<int32_t>(field);
  }

  std::string text;

private:
  template <typename T>
  bool appendNext(const std::string &field) {
    offset = (offset + sizeof(T) - 1) / sizeof(T) * sizeof(T);
    if (offset + sizeof(T) > arguments.size())
      return false;
    T value{};
    std::memcpy(&value, &arguments[offset], sizeof(T));
    offset += sizeof(T);

    int size = std::snprintf(nullptr, 0, field.c_str(), value);
    if (size < 0 || size > kLongestField)
      return false;
    size_t start = text.size();
    text.resize(start + size);
    return std::snprintf(text.data() + start, size + 1, field.c_str(), value) == size;
  }

  std::span<const std::byte> arguments;
  size_t offset = 0;
};

struct Handler {
  TileOutputHandler function = nullptr;
  void *context = nullptr;
};

std::mutex handlerMutex;
Handler currentHandler;

} // namespace

std::optional<std::string> formatPacked(std::string_view format,
                                        std::span<const std::byte> arguments) {
  Formatter formatter(arguments);
  for (size_t start = 0; (start = format.find('%')) != std::string_view::npos;) {
    formatter.text += format.substr(0, start);
    size_t last = format.find_first_not_of("-+ #.0123456789hl", start + 1);
    if (last == std::string_view::npos)
      return std::nullopt;
    std::string field(format.substr(start, last + 1 - start));
    if (field == "%%")
      formatter.text += '%';
    else if (!formatter.append(field))
      return std::nullopt;
    format.remove_prefix(last + 1);
  }
  return std::move(formatter.text.append(format));
}

void setOutputHandler(TileOutputHandler handler, void *context) {
  ForkGuard noFork;
  std::scoped_lock lock(handlerMutex);
  currentHandler = {handler, context};
}

void writeOutput(std::string_view text) {
  // The handler runs outside the lock, since it may wait for one of its own, such as Python's.
  Handler handler = [] {
    ForkGuard noFork;
    std::scoped_lock lock(handlerMutex);
    return currentHandler;
  }();
  if (handler.function)
    return handler.function(text.data(), text.size(), handler.context);
  // As on a GPU, a kernel does not fail because its output is lost.
  (void)std::fwrite(text.data(), 1, text.size(), stdout);
  (void)std::fflush(stdout);
}

} // namespace tile
