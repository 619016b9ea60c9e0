#include "Nesting.h"

#include "mlir/Bytecode/BytecodeReader.h"

namespace mlir::tile {

/// For each kind of bracket.
constexpr int kMaxNesting = 256;

/// The length of the string, comment, arrow or other character that `text` starts with.
static size_t measureToken(StringRef text) {
  if (text.starts_with("//"))
    return std::min(text.find_first_of("\n\r"), text.size());
  if (text.front() != '"')
    return text.starts_with("->") ? 2 : 1;
  size_t end = 1;
  while (end < text.size() && text[end] != '"' && text[end] != '\n')
    end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

std::optional<NestingFault> findNestingFault(llvm::MemoryBufferRef source) {
  if (isBytecode(source))
    return std::nullopt;
  constexpr llvm::StringLiteral kBrackets = "{}()[]<>";
  std::array<int, kBrackets.size() / 2> depths = {};
  StringRef text = source.getBuffer();
  for (size_t at = 0; at < text.size(); at += measureToken(text.substr(at))) {
    size_t bracket = kBrackets.find(text[at]);
    if (bracket == StringRef::npos)
      continue;
    int &depth = depths[bracket / 2];
    depth = std::max(0, bracket % 2 == 0 ? depth + 1 : depth - 1);
    if (depth > kMaxNesting) {
      StringRef before = text.take_front(at);
      size_t lineStart = before.rfind('\n') + 1;
      return NestingFault{static_cast<unsigned>(before.count('\n') + 1),
                          static_cast<unsigned>(at - lineStart + 1),
                          "brackets nest more than " + std::to_string(kMaxNesting) + " deep"};
    }
  }
  return std::nullopt;
}

} // namespace mlir::tile
