#include "Npy.h"

#include "Files.h"
#include "tile/Runtime/DType.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <cstring>
#include <optional>

using llvm::StringRef;

namespace tile {
namespace {

constexpr llvm::StringLiteral kMagic = "\x93NUMPY";

/// NumPy's own limit.
constexpr size_t kMaxRank = 64;

/// NumPy's name for a dtype, without the byte order.
std::string getTypeCode(TileDType dtype) {
  const DTypeInfo &info = getDTypeInfo(dtype);
  bool isRaw =
      dtype == TILE_DTYPE_BFLOAT16 || dtype == TILE_DTYPE_FLOAT8_E4M3FN; // As ml_dtypes has it.
  char letter = isRaw                                  ? 'V'
                : dtype == TILE_DTYPE_BOOL             ? 'b'
                : info.isFloat()                       ? 'f'
                : info.kind == DTypeInfo::Kind::Signed ? 'i'
                                                       : 'u';
  return concat(letter, info.bytes);
}

TileDType findTypeCode(StringRef code) {
  for (int dtype = TILE_DTYPE_BOOL; dtype <= TILE_DTYPE_FLOAT8_E5M2; ++dtype)
    if (code == getTypeCode(static_cast<TileDType>(dtype)))
      return static_cast<TileDType>(dtype);
  return TILE_DTYPE_OTHER;
}

struct Header {
  StringRef type;
  bool isFortranOrder = false;
  HostArray::Extents shape;
};

/// The header is a Python dict, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}`.
class HeaderParser {
public:
  explicit HeaderParser(StringRef text) : rest(text) {}

  std::optional<Header> parse() {
    std::optional<StringRef> type;
    std::optional<bool> isFortranOrder;
    std::optional<HostArray::Extents> shape;
    if (!accept("{"))
      return std::nullopt;
    while (!accept("}")) {
      std::optional<StringRef> key = parseString();
      bool isValid = key && accept(":") &&
                     (*key == "descr"           ? (type = parseString()).has_value()
                      : *key == "fortran_order" ? (isFortranOrder = parseBool()).has_value()
                                                : *key == "shape" && (shape = parseShape()));
      if (!isValid)
        return std::nullopt;
      accept(",");
    }
    if (!type || !isFortranOrder || !shape)
      return std::nullopt;
    return Header{*type, *isFortranOrder, std::move(*shape)};
  }

private:
  bool accept(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  std::optional<StringRef> parseString() {
    for (StringRef quote : {"'", "\""}) {
      if (accept(quote)) {
        auto [text, after] = rest.split(quote);
        rest = after;
        return text;
      }
    }
    return std::nullopt;
  }

  std::optional<bool> parseBool() {
    if (accept("True"))
      return true;
    return accept("False") ? std::optional(false) : std::nullopt;
  }

  std::optional<HostArray::Extents> parseShape() {
    HostArray::Extents shape;
    if (!accept("("))
      return std::nullopt;
    while (!accept(")")) {
      if (rest.consumeInteger(10, shape.emplace_back()) || shape.back() < 0 ||
          shape.size() > kMaxRank)
        return std::nullopt;
      accept("L"); // Python 2's long integers.
      accept(",");
    }
    return shape;
  }

  StringRef rest;
};

} // namespace

Result<HostArray> parseNpy(StringRef bytes) {
  auto refuse = [](const auto &...parts) {
    return Status(TILE_ERROR_ARGUMENT_VALUE, concat(parts...));
  };
  if (!bytes.consume_front(kMagic) || bytes.size() < 2)
    return refuse("it is not a .npy file");
  int version = static_cast<uint8_t>(bytes[0]);
  if (version < 1 || version > 3)
    return refuse("its .npy version is ", version, ", not 1, 2 or 3");
  size_t lengthBytes = version == 1 ? 2 : 4;
  uint32_t length = 0;
  if (bytes.size() >= 2 + lengthBytes)
    std::memcpy(&length, bytes.data() + 2, lengthBytes);
  if (bytes.size() < 2 + lengthBytes + length)
    return refuse("it ends within its header");
  std::optional<Header> header = HeaderParser(bytes.substr(2 + lengthBytes, length)).parse();
  if (!header)
    return refuse("its header does not describe an array of numbers");
  StringRef elements = bytes.drop_front(2 + lengthBytes + length);

  TileDType dtype = findTypeCode(header->type.ltrim("<>|="));
  if (dtype == TILE_DTYPE_OTHER)
    return refuse("its dtype '", header->type.str(), "' is not supported");
  uint64_t elementBytes = getDTypeInfo(dtype).bytes, needed = elementBytes;
  HostArray::Extents strides;
  for (int64_t size : header->shape) {
    if (header->isFortranOrder)
      strides.push_back(static_cast<int64_t>(needed / elementBytes));
    needed = llvm::SaturatingMultiply<uint64_t>(needed, size);
  }
  if (elements.size() < needed)
    return refuse("it is truncated: ", elements.size(), " bytes are too few for ",
                  getDTypeInfo(dtype).name, formatExtents(header->shape));

  Result<HostArray> array = HostArray::create(dtype, header->shape, strides);
  if (array.failed())
    return array;
  char *data = array->getData();
  std::memcpy(data, elements.data(), needed);
  if (header->type.starts_with(">"))
    for (char *element = data; element < data + needed; element += elementBytes)
      std::reverse(element, element + elementBytes);
  return array;
}

Result<HostArray> readNpy(StringRef path) {
  auto file = readFile(path);
  if (file.failed())
    return file.takeStatus();
  Result<HostArray> array = parseNpy((*file)->getBuffer());
  if (array.failed())
    return Status(TILE_ERROR_ARGUMENT_VALUE, concat("cannot read '", path.str(),
                                                    "': ", array.getError().messages.front().text));
  return array;
}

Status writeNpy(StringRef path, const HostArray &array) {
  Result<HostArray> dense = array.withStrides({});
  if (dense.failed())
    return dense.takeStatus();
  std::string header = concat("{'descr': '<", getTypeCode(array.getDType()),
                              "', 'fortran_order': False, 'shape': (");
  for (int64_t size : array.getSizes())
    header += concat(size, ',');
  header += ")}";
  // The elements start at a multiple of 64 bytes.
  size_t prefixBytes = kMagic.size() + 4;
  header.resize(llvm::alignTo(prefixBytes + header.size() + 1, 64) - prefixBytes, ' ');
  header.back() = '\n';
  std::string versionAndLength = {1, 0, static_cast<char>(header.size() % 256),
                                  static_cast<char>(header.size() / 256)};
  return writeFile(path,
                   {kMagic, versionAndLength, header, {dense->getData(), dense->getByteCount()}});
}

} // namespace tile
