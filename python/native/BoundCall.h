// Binds the arguments of a call to a function's parameters, by Python's rules.

#ifndef TILE_PYTHON_BOUNDCALL_H
#define TILE_PYTHON_BOUNDCALL_H

#include "Support.h"

#include <span>
#include <vector>

namespace tile::python {

/// `tilec.dispatch.Key`.
enum KeyFlag : unsigned {
  kKeyConstant = 1,
  kKeyRank = 2,
  kKeyShape = 4,
  kKeyOne = 8,
  kKeyList = 16,
  kKeyCoded = 32
};

/// A function's parameters, then its options. Each has a slot, which never moves.
struct Signature {
  struct Slot {
    nb::object name;
    /// Null for a required parameter, and for an option.
    nb::object fallback;
    unsigned key;
  };

  /// `parameters` holds `tilec.dispatch.Parameter`. `options` holds names, or is `None` for any.
  Signature(nb::handle name, nb::handle parameters, nb::handle options);

  size_t addOption(nb::handle option);
  int traverse(visitproc visit, void *arg) const;

  nb::object name;
  std::vector<Slot> slots;
  /// The slot of each keyword.
  nb::dict keywords;
  size_t parameterCount = 0;
  /// A variadic parameter comes right after these.
  size_t positionalCount = 0;
  bool isVariadic = false;
  bool takesAnyOption;
};

/// Give it the positional arguments, then the keywords, and then `finish` it.
class BoundCall {
public:
  explicit BoundCall(Signature &signature);

  void addPositional(nb::handle value);
  void addKeyword(nb::handle keyword, nb::handle value);
  void finish();

  /// Reads a tuple or list of integers, or calls what makes one.
  void setGrid(nb::handle grid);

  const Signature &getSignature() const { return signature; }
  /// By slot. An option that was not given is null, or past the end.
  std::span<const nb::object> getValues() const { return values; }
  std::span<const int64_t> getGrid() const { return {grid.data(), gridRank}; }

  nb::dict getArguments() const { return toDict(0, signature.parameterCount); }
  nb::dict getOptions() const { return toDict(signature.parameterCount, values.size()); }

private:
  nb::dict toDict(size_t firstSlot, size_t endSlot) const;

  Signature &signature;
  Arena arena;
  std::pmr::vector<nb::object> values{&arena};
  /// The positional arguments past the named ones. Null until there is one.
  nb::object further;
  size_t positionalCount = 0;
  std::array<int64_t, 3> grid{};
  size_t gridRank = 0;
};

} // namespace tile::python

#endif
