// Edits text by words and by lines. A change of single bytes nearly always ends at the lexer, and
// these often reach the verifiers and what lies behind them.

#include <algorithm>
#include <cctype>
#include <random>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

namespace {

using Pieces = std::vector<std::string_view>;

constexpr std::string_view kNumbers =
    "? 0 1 2 3 7 16 33 64 255 256 1025 65536 1048576 -1 2147483647 2147483648 4294967296 "
    "4611686018427387904 9223372036854775807 -9223372036854775808";

constexpr std::string_view kTypes =
    "i0 i1 i4 i8 i16 i32 i64 i128 ui8 si32 index f8E4M3FN f8E5M2 f4E2M1FN f16 bf16 tf32 f32 f64 "
    "f128 complex<f32> vector<4xf32> vector<f32> vector<[4]xf32> tensor<4xf32> tensor<*xf32> "
    "memref<*xf32> !tile.ptr<f32>";

bool isDigit(unsigned char c) { return std::isdigit(c); }
bool isInWord(unsigned char c) { return std::isalnum(c) || c == '_' || c == '.' || c == '%'; }

/// Words, numbers and single other characters. A shape such as `4x8xf32` comes apart.
Pieces splitIntoTokens(std::string_view text) {
  Pieces tokens;
  bool isAfterExtent = false;
  while (!text.empty()) {
    size_t size = 1;
    if (isDigit(text.front()))
      size = std::ranges::find_if_not(text, isDigit) - text.begin();
    else if (isInWord(text.front()) && !(isAfterExtent && text.front() == 'x'))
      size = std::ranges::find_if_not(text, isInWord) - text.begin();
    isAfterExtent = isDigit(text.front()) || text.front() == '?';
    tokens.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return tokens;
}

Pieces splitAtSpaces(std::string_view text) {
  Pieces words;
  for (auto word : std::views::split(text, ' '))
    words.emplace_back(word.begin(), word.end());
  return words;
}

Pieces splitIntoLines(std::string_view text) {
  Pieces lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

class Mutator {
public:
  explicit Mutator(unsigned seed) : random(seed) {}

  size_t pickBelow(size_t count) { return random() % count; }

  /// Changes one token, or all that equal it, which keeps types and shapes in step.
  Pieces editTokens(std::string_view text) {
    Pieces tokens = splitIntoTokens(text);
    auto *isWanted = pickBelow(3) == 0 ? isDigit : isInWord;
    size_t at = pickBelow(tokens.size());
    for (int tries = 0; tries < 64 && !isWanted(tokens[at].front()); ++tries)
      at = pickBelow(tokens.size());
    std::string_view old = tokens[at], fresh = pickReplacement(old, tokens);
    if (pickBelow(2) == 0)
      std::ranges::replace(tokens, old, fresh);
    else
      tokens[at] = fresh;
    return tokens;
  }

  /// Drops, moves or repeats a line.
  Pieces editLines(std::string_view text) {
    Pieces lines = splitIntoLines(text);
    size_t from = pickBelow(lines.size()), action = pickBelow(3);
    std::string_view line = lines[from];
    if (action < 2)
      lines[from] = "";
    if (action > 0)
      lines.insert(lines.begin() + pickBelow(lines.size()), line);
    return lines;
  }

private:
  std::string_view pickReplacement(std::string_view old, const Pieces &tokens) {
    static const Pieces numbers = splitAtSpaces(kNumbers), types = splitAtSpaces(kTypes);
    if (isDigit(old.front()) && pickBelow(4) != 0)
      return numbers[pickBelow(numbers.size())];
    if (std::ranges::count(types, old) > 0)
      return types[pickBelow(types.size())];
    // One with the same first character is likely of the same kind: a value, or an op of a dialect.
    Pieces alike;
    std::ranges::copy_if(tokens, std::back_inserter(alike), [&](std::string_view token) {
      return token != old && (token.front() == old.front() || pickBelow(64) == 0);
    });
    return alike.empty() ? "" : alike[pickBelow(alike.size())];
  }

  std::mt19937 random;
};

} // namespace

extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t maxSize, unsigned seed) {
  Mutator mutator(seed);
  size_t way = mutator.pickBelow(4);
  if (way == 0 || size == 0)
    return LLVMFuzzerMutate(data, size, maxSize);
  std::string text;
  for (std::string_view piece :
       way == 1 ? mutator.editLines({data, size}) : mutator.editTokens({data, size}))
    text += piece;
  return text.copy(data, maxSize);
}
