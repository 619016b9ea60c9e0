// Draws each fragment as a grid of cells, coloured by thread and labelled thread.register.
//
// A large fragment is cropped to the corner after which its threads repeat. Where that is still too
// long, a cell stands for a thread's run of neighbouring elements.

#include "Buffers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace mlir::tilec;
using ::tile::concat;
using ::tile::Digit;

namespace {

constexpr size_t kMostFragments = 12;
constexpr int64_t kMostRows = 32, kMostColumns = 32, kFewestCells = 8;
/// A fragment of one axis is wrapped, like text.
constexpr int64_t kWrappedColumns = 16, kMostWrappedCells = 256;
/// In pixels. The font is monospaced.
constexpr int64_t kMargin = 8, kLineHeight = 16, kLetterWidth = 7, kBaseline = 12;
constexpr std::string_view kPaddingColour = "#e4e4e4";
/// Their number is prime, so that threads a power of two apart differ.
constexpr std::array<std::string_view, 11> kThreadColours = {
    "#f9b4ab", "#b5dcf7", "#fbe29a", "#b9e6b0", "#d9c2f0", "#fcc896",
    "#a5e5dc", "#f8c4e0", "#dfeb9d", "#b9c4f5", "#dcc5a8"};

/// Any bytes, as XML's text.
std::string escape(llvm::StringRef text) {
  std::string valid = llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  std::ranges::replace_if(valid, [](unsigned char byte) { return byte < ' '; }, ' ');
  // XML has neither of these characters.
  for (std::string_view banned : {"\uFFFE", "\uFFFF"})
    for (size_t at = 0; (at = valid.find(banned, at)) != std::string::npos;)
      valid.replace(at, banned.size(), "\uFFFD");
  std::string escaped;
  llvm::raw_string_ostream stream(escaped);
  llvm::printHTMLEscaped(valid, stream);
  return escaped;
}

/// The part of an axis that is drawn.
struct Window {
  int axis = ::tile::kNoAxis;
  /// The elements that a cell stands for.
  int64_t run = 1;
  int64_t cells = 1;
  /// With the padding.
  int64_t reach = 1;
  bool repeats = false;

  static Window of(const ::tile::Layout &layout, int axis, int64_t mostCells) {
    auto findEnd = [&](std::span<const Digit> digits) {
      int64_t end = 1;
      for (const Digit &digit : digits)
        if (digit.axis == axis)
          end = std::max(end, digit.size * digit.stride);
      return end;
    };
    int64_t period = findEnd(layout.getThreadDigits());
    Window window = {axis};
    window.reach = std::max(period, findEnd(layout.getRegisterDigits()));
    int64_t wanted = window.reach <= mostCells
                         ? window.reach
                         : llvm::divideCeilSigned(kFewestCells, period) * period;
    if (wanted > mostCells && layout.getVector().axis == axis)
      window.run = layout.getVector().size;
    window.cells = std::min(wanted / window.run, mostCells);
    window.repeats = window.getEnd() % period == 0;
    return window;
  }

  int64_t getEnd() const { return run * cells; }
};

struct Cell {
  std::string label;
  std::string_view colour;
};

class Picture {
public:
  void addFragment(const Fragment &fragment, int64_t threads) {
    std::vector<int> axes;
    for (int axis = 0; std::cmp_less(axis, fragment.shape.size()); ++axis)
      if (fragment.shape[axis] > 1)
        axes.push_back(axis);
    bool isWrapped = axes.size() == 1;
    Window across =
        Window::of(fragment.layout, axes.back(), isWrapped ? kMostWrappedCells : kMostColumns);
    Window down = isWrapped ? Window() : Window::of(fragment.layout, axes.end()[-2], kMostRows);

    std::string place;
    if (!fragment.origin.empty())
      place = concat(llvm::sys::path::filename(fragment.origin.front().file).str(), ':',
                     fragment.origin.front().line, ": ");
    addLine(place + describe(fragment), /*isHeading=*/true);
    addLine(fragment.digits);
    addLine(isWrapped ? concat("Axis ", across.axis, " runs across, line by line.")
                      : concat("Axis ", down.axis, " runs down and axis ", across.axis, " across",
                               axes.size() > 2 ? ", with the others at 0." : "."));
    noteWhatIsLeftOut(down, fragment);
    noteWhatIsLeftOut(across, fragment);
    bool hasCopies = noteCopies(fragment, threads);

    std::vector<Cell> cells;
    for (int64_t row = 0; row < down.cells; ++row)
      for (int64_t column = 0; column < across.cells; ++column) {
        std::vector<int64_t> element(fragment.shape.size());
        element[across.axis] = column * across.run;
        if (!isWrapped)
          element[down.axis] = row * down.run;
        cells.push_back(makeCell(fragment, element, across.run * down.run, hasCopies));
      }
    int64_t columns = isWrapped ? std::min(across.cells, kWrappedColumns) : across.cells;
    addGrid(cells, columns, isWrapped ? columns * across.run : down.run, across.run);
  }

  void addLine(const std::string &text, bool isHeading = false) {
    height += isHeading ? kLineHeight : 0;
    addText(kMargin, height, text, isHeading ? R"( font-weight="bold")" : "");
    width = std::max(width, 2 * kMargin + kLetterWidth * std::ssize(text));
    height += kLineHeight;
  }

  std::string finish() const {
    std::string size = concat("width=\"", width, "\" height=\"", height + kMargin, '"');
    return concat(R"(<svg xmlns="http://www.w3.org/2000/svg" )", size,
                  R"( font-family="monospace" font-size="11">)", "\n<rect ", size,
                  " fill=\"white\"/>\n", body, "</svg>\n");
  }

private:
  static Cell makeCell(const Fragment &fragment, const std::vector<int64_t> &element, int64_t run,
                       bool hasCopies) {
    if (!std::ranges::equal(element, fragment.shape, std::less<>()))
      return {"pad", kPaddingColour};
    int axis = fragment.layout.getVector().axis;
    run = std::min(run, fragment.shape[axis] - element[axis]);
    auto [reg, thread] = fragment.layout.findOwner(element);
    return {concat(thread, hasCopies ? "+." : ".", reg, run > 1 ? concat('-', reg + run - 1) : ""),
            kThreadColours[thread % kThreadColours.size()]};
  }

  void noteWhatIsLeftOut(const Window &window, const Fragment &fragment) {
    if (window.axis == ::tile::kNoAxis)
      return;
    int64_t extent = fragment.shape[window.axis];
    if (window.getEnd() < extent)
      addLine(concat("Only the first ", window.getEnd(), " of ", extent, " along axis ",
                     window.axis, " are shown",
                     window.repeats ? "; the same threads hold the rest." : "."));
    if (window.reach > extent)
      addLine(concat("Along axis ", window.axis, ", the places from ", extent, " to ",
                     window.reach - 1, " are padding."));
  }

  bool noteCopies(const Fragment &fragment, int64_t threads) {
    auto rank = static_cast<int>(fragment.shape.size());
    std::vector<std::string> holders;
    for (int64_t thread = 1; thread < threads; ++thread)
      if (fragment.layout.locate(0, thread, rank) == fragment.layout.locate(0, 0, rank))
        holders.push_back(std::to_string(thread));
    if (!holders.empty())
      addLine("A + marks the first of several threads with a copy. With thread 0 are " +
              listNames(holders) + '.');
    return fragment.layout.hasCopies(threads);
  }

  /// The rulers count elements, of which a row and a column are so many.
  void addGrid(std::span<const Cell> cells, int64_t columns, int64_t rowStep, int64_t columnStep) {
    int64_t letters = std::ssize(std::to_string(columns * columnStep));
    for (const Cell &cell : cells)
      letters = std::max(letters, std::ssize(cell.label));
    int64_t rows = llvm::divideCeilSigned(std::ssize(cells), columns);
    int64_t cellWidth = kLetterWidth * letters + kMargin;
    int64_t left = 2 * kMargin + kLetterWidth * std::ssize(std::to_string((rows - 1) * rowStep));
    for (int64_t column = 0; column < columns; ++column)
      addText(left + column * cellWidth + cellWidth / 2, height, concat(column * columnStep),
              R"( text-anchor="middle" fill="gray")");
    for (int64_t number = 0; number < std::ssize(cells); ++number) {
      int64_t x = left + number % columns * cellWidth;
      if (x == left) {
        height += kLineHeight;
        addText(left - kMargin, height, concat(number / columns * rowStep),
                R"( text-anchor="end" fill="gray")");
      }
      body += concat("<rect x=\"", x, "\" y=\"", height, "\" width=\"", cellWidth - 1,
                     "\" height=\"", kLineHeight - 1, "\" fill=\"", cells[number].colour, "\"/>");
      addText(x + cellWidth / 2, height, cells[number].label, R"( text-anchor="middle")");
    }
    height += kLineHeight;
    width = std::max(width, left + columns * cellWidth + kMargin);
  }

  void addText(int64_t x, int64_t top, const std::string &text, std::string_view attributes) {
    body += concat("<text x=\"", x, "\" y=\"", top + kBaseline, '"', attributes, '>', escape(text),
                   "</text>\n");
  }

  std::string body;
  int64_t width = 0;
  int64_t height = kMargin;
};

} // namespace

std::string mlir::tilec::drawLayouts(std::span<const BlockBuffers> blocks) {
  Picture picture;
  picture.addLine("Each cell names the thread.register that holds it.");
  size_t count = 0;
  for (const BlockBuffers &block : blocks)
    for (const Fragment &fragment : block.fragments)
      if (++count <= kMostFragments)
        picture.addFragment(fragment, block.threads);
  if (count > kMostFragments)
    picture.addLine(concat(count - kMostFragments, " more are not drawn."), /*isHeading=*/true);
  return count == 0 ? "" : picture.finish();
}
