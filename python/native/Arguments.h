// Turns Python values into the C API's arguments, copying no array.

#ifndef TILE_PYTHON_ARGUMENTS_H
#define TILE_PYTHON_ARGUMENTS_H

#include "DLPack.h"
#include "Protocols.h"
#include "Support.h"
#include "tile-c/Arguments.h"

#include <forward_list>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tile::python {

/// Thrown for a value that no kernel can take.
struct BadArgument {
  size_t position;
  /// Completes a sentence that starts with the argument's name.
  std::string reason;
};

/// The arguments of one call. They stay valid without the GIL for as long as this and the Python
/// values live. Making and destroying it needs the GIL.
///
/// Python's numbers, arrays with DLPack's exchange API (PyTorch), CuPy's arrays and buffers (NumPy)
/// are read with no Python code. tilec/_protocols.py reads the rest.
class Arguments {
public:
  /// What the arguments are read for.
  enum class Use { Launch, Inspect };

  /// A launch runs on `stream`, or with none, on the stream that its arrays are ordered by.
  explicit Arguments(Use use, std::optional<void *> stream = std::nullopt);
  /// Reads all the values, and takes any object with `__index__` as an integer.
  Arguments(const nb::tuple &values, Use use, std::optional<void *> stream = std::nullopt);
  Arguments(const Arguments &) = delete;
  Arguments &operator=(const Arguments &) = delete;
  ~Arguments();

  /// Appends an array or a number, and returns false for anything else.
  bool add(nb::handle value);
  /// Reads the arrays that had to wait for the stream to be known. Call it after the last `add`.
  void finish();

  std::span<const TileArgument> get() const { return arguments; }
  void *getStream() const { return stream.value_or(nullptr); }

  /// What an argument was read from.
  nb::handle getValue(size_t index) const { return origins[index].value; }
  /// Whether an integer argument was a bool.
  bool isBool(size_t index) const { return origins[index].isBool; }
  /// Whether an array of bytes was one of `kCodedName`.
  bool isCoded(size_t index) const { return origins[index].isCoded; }
  /// Makes a value live as long as this does.
  nb::handle keep(const nb::object &value) { return temporaries.emplace_back(value); }

  /// Whether the value's type has any array protocol.
  static bool mayBeArray(nb::handle value);

private:
  struct Origin {
    nb::handle value;
    bool isBool = false;
    bool isCoded = false;
    /// It has only `__dlpack__`, which must be told the stream.
    bool isWaiting = false;
  };

  /// Runs `body`, and blames the argument being read for what it raises.
  bool blame(const auto &body);

  bool read(nb::handle value);
  void readNumber(nb::handle value);
  /// Returns false for a PyTorch tensor that is not plain memory, so that Python can say why.
  bool readExchange(nb::handle value, const Protocols &protocols);
  void readCuPy(nb::handle value);
  bool readBuffer(nb::handle value);
  void readView(nb::handle view);
  void readCapsule(nb::handle value);

  void setTensor(const dlpack::Tensor &tensor, bool isReadOnly);
  /// Keeps its own sizes and strides. `strideUnit` of the given strides make one element.
  void setArray(TileArray array, int64_t strideUnit);
  /// Whether the stream of the array just read must be asked of `framework`.
  bool needsStream(const void *framework);
  void followStream(void *arrayStream);
  [[noreturn]] void reject(std::string reason) const;

  Arena arena;
  std::pmr::vector<TileArgument> arguments{&arena};
  std::pmr::vector<Origin> origins{&arena};
  std::pmr::forward_list<Py_buffer> buffers{&arena};
  std::pmr::vector<nb::object> temporaries{&arena};

  Use use;
  /// Whether the arrays choose the stream.
  bool followsArrays;
  std::optional<void *> stream;
  /// The framework and the device whose current stream was asked for last.
  std::pair<const void *, int32_t> asked{};
  /// The argument being read.
  size_t position = 0;
};

} // namespace tile::python

#endif
