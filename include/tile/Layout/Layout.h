// A layout maps (register, thread) to the coordinates of an element in a tile.
//
// Both numbers are read as mixed-radix digits, lowest first, and each digit steps along one axis.
// So no extent must be a power of two. For a tile of 2x12 on 3 threads,
//
//     register = [d1: 4 by 1, d0: 2 by 1], thread = [d1: 3 by 4]
//
// gives these holders, written as thread.register:
//
//     0.0 0.1 0.2 0.3  1.0 1.1 1.2 1.3  2.0 2.1 2.2 2.3
//     0.4 0.5 0.6 0.7  1.4 1.5 1.6 1.7  2.4 2.5 2.6 2.7
//
// The digits may reach past the tile's end. Those places are *padding*, and are skipped.
//
// A thread digit may step along no axis, so that several threads hold *copies* of an element.
// Threads past the last digit start again from the first, and so hold copies too. Of the threads
// that hold an element, the first is its *owner*.

#ifndef TILE_LAYOUT_LAYOUT_H
#define TILE_LAYOUT_LAYOUT_H

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace tile {

constexpr int kNoAxis = -1;

struct Digit {
  int axis;
  /// How many values the digit takes.
  int64_t size;
  /// How far along the axis one step of the digit moves.
  int64_t stride;

  static Digit copies(int64_t size) { return {kNoAxis, size, 0}; }
  bool isCopies() const { return axis == kNoAxis; }
  bool operator==(const Digit &) const = default;
};

struct Holder {
  int64_t reg = 0;
  int64_t thread = 0;

  bool operator==(const Holder &) const = default;
};

class Layout {
public:
  using Coordinates = std::vector<int64_t>;
  using Shape = std::span<const int64_t>;

  /// One element, of which every thread has a copy.
  Layout() = default;

  /// Takes the shortest form, so that layouts are equal if they map alike.
  Layout(std::span<const Digit> registerDigits, std::span<const Digit> threadDigits);
  Layout(std::initializer_list<Digit> registerDigits, std::initializer_list<Digit> threadDigits)
      : Layout(std::span(registerDigits), std::span(threadDigits)) {}

  /// The layout that gives each of at most `threads` threads runs of `width` elements along
  /// `order[0]`, with neighbouring threads on neighbouring runs. `order` lists every axis, from
  /// the one that memory makes fastest. Extents are positive.
  static Layout blocked(Shape shape, std::span<const int> order, int64_t width, int64_t threads);

  /// The same, but with threads on an axis in numbers that suit a butterfly of `lanes` lanes,
  /// which is a power of two that divides `threads`.
  static Layout blockedForLanes(Shape shape, std::span<const int> order, int64_t width,
                                int64_t threads, int64_t lanes);

  std::span<const Digit> getRegisterDigits() const { return registerDigits; }
  std::span<const Digit> getThreadDigits() const { return threadDigits; }
  int64_t getNumRegisters() const;
  /// After this many threads the layout repeats.
  int64_t getNumThreads() const;
  /// Whether two of so many threads hold the same elements.
  bool hasCopies(int64_t threads) const;

  /// The run of adjacent elements that consecutive registers hold; of size 1 if there is none.
  Digit getVector() const;

  Coordinates locate(int64_t reg, int64_t thread, int rank) const;
  /// The inverse of `locate`, for a layout that covers the coordinates.
  Holder findOwner(std::span<const int64_t> coordinates) const;

  /// Whether each element of the shape has exactly one owner.
  bool covers(Shape shape) const;

  /// The layout in which each thread holds the same elements with other axes: axis `k` of the
  /// result is `axes[k]`, or is new and of extent 1 for `kNoAxis`. Threads that differ only along
  /// an axis that is left out hold copies. This is both a transpose and a reduction's result.
  Layout project(std::span<const int> axes) const;

  /// The layout in which each register holds the same element of the row-major order. There is
  /// none if the tile has padding, or if a digit straddles two of the new axes unevenly.
  std::optional<Layout> reshape(Shape from, Shape to) const;

  bool operator==(const Layout &) const = default;

private:
  std::vector<Digit> getDigitsAlong(int axis) const;
  /// The extent that the digits span along an axis; nothing if they leave gaps or overlap.
  std::optional<int64_t> getReach(int axis) const;

  std::vector<Digit> registerDigits;
  std::vector<Digit> threadDigits;
};

} // namespace tile

#endif
