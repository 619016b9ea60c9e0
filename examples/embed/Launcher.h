// The compiler's runtime: what its host code calls to start a kernel.

#ifndef EMBED_LAUNCHER_H
#define EMBED_LAUNCHER_H

#include "tile/Compiler/Program.h"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace embed {

class Launcher {
public:
  /// Compiles each named kernel of a module's text. Here and below, an error ends the process.
  Launcher(const std::string &module, const std::vector<std::string> &kernels,
           const std::string &target);

  /// Adds a word to the next launch. A scalar is one word, a float as the bits of a double. An
  /// array is its address, its offset, its sizes and its strides.
  void push(int64_t word) { words.push_back(word); }
  void launch(size_t kernel);

private:
  mlir::tilec::Target target;
  std::vector<std::unique_ptr<mlir::tilec::Program>> programs;
  std::vector<int64_t> words;
};

} // namespace embed

#endif
