#include "Screening.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::tilec {
namespace {

/// For each kind of bracket, and for signs. The parser and the passes recurse.
constexpr int kMaxNesting = 256;
/// The parser makes room for every result up to the one that a use names.
constexpr uint64_t kMaxResultNumber = 65535;

/// Stands for the end of the text.
constexpr StringRef kEnd = ";";

bool isInWord(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.'; }

/// The length of the string, comment, arrow, word or other character that `text` starts with.
size_t measureToken(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\n\r"), text.size());
  if (isInWord(text.front()) || text.front() == '#')
    return 1 + text.drop_front().take_while(isInWord).size();
  if (text.front() != '"')
    return text.starts_with("->") ? 2 : 1;
  size_t end = 1;
  while (end < text.size() && text[end] != '"' && text[end] != '\n')
    end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

class Screen {
public:
  /// What is wrong with the next token, or nothing.
  std::string check(StringRef token) {
    if (llvm::isSpace(token.front()) || token.front() == '\0' || token.starts_with("//"))
      return "";
    bool isElementType = beforeLast == "array" && last == "<";
    bool isWellListed = checkAxisList(token);
    beforeLast = std::exchange(last, token);
    signs = token == "-" ? signs + 1 : 0;

    if (signs > kMaxNesting || deepensTooFar(token.front()))
      return (signs ? "signs" : "brackets") + (" nest more than " + std::to_string(kMaxNesting)) +
             " deep";
    // The parser asks for the width of `index`, which has none. An alias could hide it.
    if (isElementType && (token == "index" || token == "!"))
      return "a dense array needs an integer or float type, such as i64, and no alias";
    if (!isWellListed)
      return "expected a list of axes, such as [0, 1]";
    if (uint64_t number = 0;
        token.consume_front("#") && !token.consumeInteger(10, number) && number > kMaxResultNumber)
      return "the number of a result is at most " + std::to_string(kMaxResultNumber);
    return "";
  }

private:
  static constexpr llvm::StringLiteral kBrackets = "{}()[]<>";
  enum class ListPart : uint8_t { None, Opening, Axis, Separator };

  /// The parsers of linalg's reduce, transpose and broadcast go on past a list that fails to parse.
  bool checkAxisList(StringRef token) {
    auto goesOn = [&](bool isRight, ListPart next) {
      expected = next;
      return isRight;
    };
    int64_t axis = 0;
    switch (expected) {
    case ListPart::None:
      if (token == "=" && beforeLast == ")" && (last == "dimensions" || last == "permutation"))
        expected = ListPart::Opening;
      return true;
    case ListPart::Opening:
      return goesOn(token == "[", ListPart::Axis);
    case ListPart::Axis:
      if (token == "]" && last == "[")
        return goesOn(true, ListPart::None);
      return goesOn(!token.getAsInteger(10, axis), ListPart::Separator);
    case ListPart::Separator:
      return goesOn(token == "," || token == "]", token == "," ? ListPart::Axis : ListPart::None);
    }
    return true;
  }

  bool deepensTooFar(char character) {
    size_t bracket = kBrackets.find(character);
    if (bracket == StringRef::npos)
      return false;
    int &depth = depths[bracket / 2];
    depth = std::max(0, bracket % 2 == 0 ? depth + 1 : depth - 1);
    return depth > kMaxNesting;
  }

  std::array<int, kBrackets.size() / 2> depths = {};
  int signs = 0;
  ListPart expected = ListPart::None;
  StringRef beforeLast, last;
};

} // namespace

std::optional<TextFault> screenText(llvm::MemoryBufferRef source) {
  if (isBytecode(source))
    return std::nullopt;
  Screen screen;
  StringRef text = source.getBuffer();
  for (size_t at = 0, size = 0; at <= text.size(); at += size) {
    size = at < text.size() ? measureToken(text.substr(at)) : 1;
    if (std::string message = screen.check(at < text.size() ? text.substr(at, size) : kEnd);
        !message.empty()) {
      StringRef before = text.take_front(at);
      size_t lineStart = before.rfind('\n') + 1;
      return TextFault{static_cast<unsigned>(before.count('\n') + 1),
                       static_cast<unsigned>(at - lineStart + 1), std::move(message)};
    }
  }
  return std::nullopt;
}

} // namespace mlir::tilec
