// How each array protocol spells tilec's dtypes. Any other dtype is `TILE_DTYPE_OTHER`.

#ifndef TILE_PYTHON_DTYPES_H
#define TILE_PYTHON_DTYPES_H

#include "DLPack.h"
#include "tile-c/Arguments.h"

#include <string_view>

namespace tile::python {

/// The float that is only an exponent. Kernels take an array of it as one of bytes.
constexpr const char *kCodedName = "float8_e8m0fnu";
bool isCodedDType(nanobind::dlpack::dtype dtype);

TileDType dtypeFromDLPack(nanobind::dlpack::dtype dtype);

/// From the buffer protocol, whose formats are those of Python's `struct`.
TileDType dtypeFromFormat(std::string_view format, size_t itemSize);

TileDType dtypeFromName(std::string_view name);

/// From a `numpy.dtype`, which CuPy uses too.
TileDType dtypeFromNumPy(nanobind::handle dtype);

} // namespace tile::python

#endif
