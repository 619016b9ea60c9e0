// The C header of an artifact. Its launchers only pack their arguments; the runtime checks them.
//
// No name from the user stands alone as an identifier: functions have `_launch_` in the middle, and
// parameters end in an underscore. So none is a keyword, a macro of the C library, or a local.

#include "Export.h"
#include "tile/Runtime/DType.h"
#include "tile/Runtime/PlanText.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <bit>
#include <set>

using namespace mlir::tilec;
using ::tile::concat;
using ::tile::DTypeInfo;
using ::tile::Parameter;
using ::tile::StoredFunction;
using ::tile::StoredKernel;

/// The ASCII letters and digits, with one underscore for each gap.
static std::string toWords(std::string_view text) {
  std::string words;
  for (char character : text)
    if (llvm::isAlnum(character))
      words += character;
    else if (!words.empty() && words.back() != '_')
      words += '_';
  return llvm::StringRef(words).rtrim('_').str();
}

/// As `toWords`, but it starts with a letter.
static std::string toIdentifier(std::string_view text, std::string_view fallback) {
  std::string words = toWords(text);
  return words.empty() || llvm::isDigit(words.front()) ? concat(fallback, words) : words;
}

static std::string claim(std::set<std::string> &taken, const std::string &wanted) {
  std::string name = wanted;
  for (int number = 2; !taken.insert(name).second; ++number)
    name = concat(wanted, '_', number);
  return name;
}

static std::string toStringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (unsigned char byte : text)
    if (llvm::isAlnum(byte) || byte == '_')
      literal += static_cast<char>(byte);
    else
      literal += concat('\\', byte >> 6, byte >> 3 & 7, byte & 7);
  return literal + '"';
}

static std::string getElementType(TileDType dtype) {
  const DTypeInfo &info = ::tile::getDTypeInfo(dtype);
  if (info.isFloat())
    return info.bytes == 8 ? "double" : (info.bytes == 4 ? "float" : "void");
  return dtype == TILE_DTYPE_BOOL ? "bool" : concat(info.name, "_t");
}

/// What the function's kernels agree on. The caller gives the other sizes and strides.
static Parameter merge(const StoredFunction &function, size_t index) {
  Parameter merged = function.kernels.front().selector.signature.parameters[index];
  auto keepCommon = [](std::vector<int64_t> &extents, const std::vector<int64_t> &others) {
    for (auto [extent, other] : llvm::zip(extents, others))
      extent = extent == other ? extent : TILE_DYNAMIC;
  };
  for (const StoredKernel &kernel : function.kernels) {
    const Parameter &other = kernel.selector.signature.parameters[index];
    merged.isWritten |= other.isWritten;
    keepCommon(merged.sizes, other.sizes);
    if (merged.strides.empty() != other.strides.empty())
      merged.strides.assign(merged.sizes.size(), TILE_DYNAMIC);
    keepCommon(merged.strides, other.strides);
  }
  return merged;
}

namespace {

class Launcher {
public:
  explicit Launcher(const StoredFunction &function) : function(function) {
    for (; count < function.kernels.front().selector.signature.parameters.size(); ++count) {
      Parameter parameter = merge(function, count);
      std::string stem =
          toIdentifier(parameter.name, parameter.name.empty() ? concat("arg", count) : "arg");
      comment += concat("//   ", ::tile::quote(parameter.name), ": ", describeType(parameter),
                        parameter.isWritten ? ", written\n" : "\n");
      parameters += ",\n    ";
      if (parameter.isArray)
        addArray(parameter, stem);
      else
        addScalar(parameter, stem);
    }
  }

  std::string str(const std::string &name, const std::string &artifact) const {
    return concat("\n// Launches ", ::tile::quote(function.name), " on:\n", comment, describeCode(),
                  "static inline TileError *", name, "(\n    int32_t device, void *stream",
                  parameters, ") {\n  static const TileFunction *found;\n",
                  count ? concat("  TileArgument arguments[", count, "];\n") : "", body,
                  "  return tileLinkedArtifactLaunch(", artifact, "(), ",
                  toStringLiteral(function.name), ", &found,\n      ", count ? "arguments" : "NULL",
                  ", ", count, ", device, stream);\n}\n");
  }

private:
  std::string declare(std::string_view type, const std::string &stem) {
    std::string name = claim(taken, stem) + '_';
    parameters += concat(type, name);
    return name;
  }

  /// Scalars are as wide as C has them, so that the runtime checks an integer's range, and rounds a
  /// float once.
  void addScalar(const Parameter &parameter, const std::string &stem) {
    std::pair<const char *, const char *> form = {"int64_t ", "tileSetInt"};
    if (::tile::getDTypeInfo(parameter.dtype).isFloat())
      form = {"double ", "tileSetFloat"};
    else if (parameter.dtype == TILE_DTYPE_UINT64)
      form = {"uint64_t ", "tileSetUInt"};
    body +=
        concat("  ", form.second, "(&arguments[", count, "], ", declare(form.first, stem), ");\n");
  }

  void addArray(const Parameter &parameter, const std::string &stem) {
    std::string data = declare(
        concat(parameter.isWritten ? "" : "const ", getElementType(parameter.dtype), " *"), stem);
    // Whether arrays overlap, and what a copy engine may read, depend on where a pointer's ends.
    std::vector<int64_t> sizes = parameter.isPointer ? std::vector{TILE_DYNAMIC} : parameter.sizes;
    std::string sizeList = addExtents(sizes, stem, "size");
    std::string strideList = addExtents(parameter.strides, stem, "stride");
    body += concat("  tileSetArray(&arguments[", count, "], ", data, ", TILE_DTYPE_",
                   llvm::StringRef(::tile::getDTypeInfo(parameter.dtype).name).upper(), ", ",
                   sizes.size(), ", ", sizeList, ", ", strideList, ", device, ",
                   parameter.isWritten ? "0" : "TILE_ARRAY_READ_ONLY", ");\n");
  }

  /// Gives the name of a local array of them.
  std::string addExtents(const std::vector<int64_t> &extents, const std::string &stem,
                         std::string_view what) {
    if (extents.empty())
      return "NULL";
    std::vector<std::string> values;
    for (auto [axis, extent] : llvm::enumerate(extents)) {
      std::string name = concat(stem, '_', what, extents.size() == 1 ? "" : concat(axis));
      values.push_back(extent == TILE_DYNAMIC ? declare(", int64_t ", name) : concat(extent));
    }
    std::string list = concat(what, 's', count);
    body += concat("  const int64_t ", list, "[] = {", llvm::join(values, ", "), "};\n");
    return list;
  }

  std::string describeCode() const {
    std::string text;
    for (auto [number, kernel] : llvm::enumerate(function.kernels)) {
      text += function.kernels.size() == 1 ? "// It has code for:\n"
                                           : concat("// Kernel ", number, " has code for:\n");
      for (const ::tile::StoredVariant &variant : kernel.variants) {
        text += "//   " + variant.target;
        if (!variant.ptx.empty())
          text += concat(variant.cubin.empty() ? ", as PTX" : ", as a cubin and PTX", ", assuming ",
                         variant.facts ? concat(std::popcount(variant.facts), " of its facts")
                                       : "nothing");
        else if (variant.facts)
          text += ", assuming that no written array overlaps another";
        text += '\n';
      }
    }
    return text;
  }

  const StoredFunction &function;
  size_t count = 0;
  std::set<std::string> taken;
  std::string comment, parameters, body;
};

} // namespace

std::string mlir::tilec::describeType(const Parameter &parameter) {
  std::string text = ::tile::getDTypeInfo(parameter.dtype).name;
  if (parameter.isArray)
    text += parameter.isPointer ? "*" : ::tile::formatExtents(parameter.sizes);
  return parameter.strides.empty() ? text
                                   : text + " strides " + ::tile::formatExtents(parameter.strides);
}

std::string mlir::tilec::getArtifactSymbol(std::string_view name) {
  return toIdentifier(name, "kernels") + "_get_artifact";
}

std::string mlir::tilec::emitHeader(std::string_view name,
                                    const ::tile::ArtifactContents &contents) {
  std::string prefix = toIdentifier(name, "kernels"), artifact = getArtifactSymbol(name);
  std::string launchers;
  std::set<std::string> taken;
  for (const StoredFunction &function : contents.functions) {
    std::string wanted = toWords(concat(prefix, "_launch_", function.name));
    launchers += Launcher(function).str(claim(taken, wanted), artifact);
  }
  return llvm::formatv(
      R"(// Generated by {0}. Link the object file or shared library that came with it, and
// libTileDeploy.so.
//
// `device` is where the arrays are: TILE_DEVICE_HOST, or the ordinal of a GPU. `stream` is a
// CUstream, or null. Sizes and strides count elements, and a pointer's size counts those from its
// first to its last. A launcher returns null, or an error for tileErrorDestroy.

#ifndef TILE_GENERATED_{1}_H
#define TILE_GENERATED_{1}_H

#include "tile-c/Artifact.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {{
#endif

TileLinkedArtifact *{2}(void);
{3}
#ifdef __cplusplus
}
#endif

#endif
)",
      contents.producer, prefix, artifact, launchers);
}
