#include "DTypes.h"

#include <vector>

using Code = nanobind::dlpack::dtype_code;

namespace tile::python {
namespace {

struct Spelling {
  Code code;
  size_t bits;
  TileDType dtype;
};

constexpr Spelling spellings[] = {
    {Code::Float, 16, TILE_DTYPE_FLOAT16},
    {Code::Float, 32, TILE_DTYPE_FLOAT32},
    {Code::Bfloat, 16, TILE_DTYPE_BFLOAT16},
    {Code::Float, 64, TILE_DTYPE_FLOAT64},
    {Code::Int, 8, TILE_DTYPE_INT8},
    {Code::Int, 16, TILE_DTYPE_INT16},
    {Code::Int, 32, TILE_DTYPE_INT32},
    {Code::Int, 64, TILE_DTYPE_INT64},
    {Code::UInt, 8, TILE_DTYPE_UINT8},
    {Code::UInt, 16, TILE_DTYPE_UINT16},
    {Code::UInt, 32, TILE_DTYPE_UINT32},
    {Code::UInt, 64, TILE_DTYPE_UINT64},
    {Code::Bool, 8, TILE_DTYPE_BOOL},
    {Code::Float8_E4M3FN, 8, TILE_DTYPE_FLOAT8_E4M3FN},
    {Code::Float8_E5M2, 8, TILE_DTYPE_FLOAT8_E5M2},
};

TileDType find(Code code, size_t bits) {
  for (const Spelling &spelling : spellings)
    if (spelling.code == code && spelling.bits == bits)
      return spelling.dtype;
  return TILE_DTYPE_OTHER;
}

} // namespace

bool isCodedDType(nanobind::dlpack::dtype dtype) {
  return dtype.lanes == 1 && dtype.bits == 8 && Code(dtype.code) == Code::Float8_E8M0FNU;
}

TileDType dtypeFromDLPack(nanobind::dlpack::dtype dtype) {
  return dtype.lanes == 1 ? find(Code(dtype.code), dtype.bits) : TILE_DTYPE_OTHER;
}

TileDType dtypeFromFormat(std::string_view format, size_t itemSize) {
  // Each of these prefixes means little-endian here.
  if (format.find_first_of("@=<") == 0)
    format.remove_prefix(1);
  auto isAnyOf = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != std::string_view::npos;
  };
  size_t bits = 8 * itemSize;
  if (isAnyOf("efd"))
    return find(Code::Float, bits);
  if (isAnyOf("bhilqn"))
    return find(Code::Int, bits);
  if (isAnyOf("BHILQN"))
    return find(Code::UInt, bits);
  return isAnyOf("?") ? find(Code::Bool, bits) : TILE_DTYPE_OTHER;
}

TileDType dtypeFromName(std::string_view name) {
  for (const Spelling &spelling : spellings)
    if (name == tileDTypeGetName(spelling.dtype))
      return spelling.dtype;
  return TILE_DTYPE_OTHER;
}

TileDType dtypeFromNumPy(nanobind::handle dtype) {
  // The usual dtypes exist once. The GIL guards the list, which keeps them alive.
  static auto &known = *new std::vector<std::pair<PyObject *, TileDType>>;
  for (auto [object, found] : known)
    if (object == dtype.ptr())
      return found;
  TileDType found = dtypeFromName(nanobind::str(dtype).c_str());
  if (known.size() < 2 * std::size(spellings))
    known.emplace_back(dtype.inc_ref().ptr(), found);
  return found;
}

} // namespace tile::python
