#include "Arguments.h"

#include "DTypes.h"
#include "tile-c/Device.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace tile::python {
namespace {

/// Enough for most kernels, so that the lists are allocated once.
constexpr size_t kUsualCount = 16;

bool isNumber(nb::handle value) { return PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr()); }

/// A view of a storage that was freed, or never had memory, has its offset for an address.
bool lacksStorage(nb::handle tensor, const TileArray &array) {
  // Few real addresses are this low, so most launches need not ask.
  constexpr uintptr_t kLargestOffset = uintptr_t{1} << 40;
  static const nb::handle offset = intern("storage_offset");
  auto address = reinterpret_cast<uintptr_t>(array.data);
  return address < kLargestOffset && std::count(array.sizes, array.sizes + array.rank, 0) == 0 &&
         address == nb::cast<uintptr_t>(tensor.attr(offset)()) * tileDTypeGetSize(array.dtype);
}

/// The first line of an exception's message. PyTorch's go on with a C++ stack.
std::string summarize(const nb::python_error &error) {
  std::string text = nb::str(error.value()).c_str();
  return text.substr(0, text.find('\n'));
}

} // namespace

Arguments::Arguments(Use use, std::optional<void *> stream)
    : use(use), followsArrays(use == Use::Launch && !stream), stream(stream) {
  arguments.reserve(kUsualCount);
  origins.reserve(kUsualCount);
}

Arguments::~Arguments() {
  for (Py_buffer &buffer : buffers)
    PyBuffer_Release(&buffer);
}

bool Arguments::blame(const auto &body) {
  try {
    return body();
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_Exception))
      throw;
    reject("cannot be read as an array: " + summarize(error));
  } catch (const nb::cast_error &) {
    reject("has a malformed array interface");
  }
}

Arguments::Arguments(const nb::tuple &values, Use use, std::optional<void *> stream)
    : Arguments(use, stream) {
  forEach(values, [&](nb::handle value) {
    auto addIndex = [&] {
      return PyIndex_Check(value.ptr()) &&
             add(temporaries.emplace_back(own(PyNumber_Index(value.ptr()))));
    };
    if (!add(value) && !blame(addIndex))
      reject(std::string("is of type ") + nb::inst_name(value).c_str() +
             ", which is neither an array nor a number");
  });
  finish();
}

bool Arguments::mayBeArray(nb::handle value) {
  if (isNumber(value) || value.is_type())
    return false;
  Protocols protocols = getProtocols(value);
  return protocols.exchange || protocols.isBuffer || nb::hasattr(value, "__dlpack__") ||
         nb::hasattr(value, "__cuda_array_interface__") ||
         nb::hasattr(value, "__array_interface__");
}

bool Arguments::add(nb::handle value) {
  position = arguments.size();
  arguments.emplace_back();
  origins.push_back({value});
  if (blame([&] { return read(value); }))
    return true;
  arguments.pop_back();
  origins.pop_back();
  return false;
}

void Arguments::finish() {
  for (position = 0; position < origins.size(); ++position)
    if (origins[position].isWaiting)
      blame([&] {
        readCapsule(origins[position].value);
        return true;
      });
}

bool Arguments::read(nb::handle value) {
  if (PyLong_CheckExact(value.ptr()) || PyFloat_CheckExact(value.ptr())) {
    readNumber(value);
    return true;
  }
  Protocols protocols = getProtocols(value);
  if (protocols.exchange && readExchange(value, protocols))
    return true;
  if (protocols.isCuPy)
    readCuPy(value);
  else if (isNumber(value))
    readNumber(value);
  else if (value.is_type())
    return false;
  else if (!protocols.isBuffer || !readBuffer(value)) {
    nb::object found = getProtocolsModule().attr("read")(value);
    if (isNumber(found))
      readNumber(found);
    else if (!found.is_none())
      readView(found);
    else
      return origins[position].isWaiting = nb::hasattr(value, "__dlpack__");
  }
  return true;
}

void Arguments::readNumber(nb::handle value) {
  TileArgument &argument = arguments[position];
  origins[position].isBool = PyBool_Check(value.ptr());
  if (!PyLong_Check(value.ptr())) {
    argument.kind = TILE_ARGUMENT_FLOAT;
    argument.floatValue = PyFloat_AsDouble(value.ptr());
    return;
  }
  int overflow = 0;
  argument.kind = TILE_ARGUMENT_INT;
  argument.intValue = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (!overflow)
    return;
  argument.kind = TILE_ARGUMENT_UINT;
  argument.uintValue = PyLong_AsUnsignedLongLong(value.ptr());
  if (PyErr_Occurred()) {
    PyErr_Clear();
    reject("is an integer that does not fit in 64 bits");
  }
}

bool Arguments::readExchange(nb::handle value, const Protocols &protocols) {
  // DLPack has no word for a pending negation, and PyTorch exports such a tensor all the same.
  static const nb::handle isNegated = intern("is_neg");
  if (protocols.isTorch && value.attr(isNegated)().is(Py_True))
    return false;
  const dlpack::ExchangeAPI &api = *protocols.exchange;
  dlpack::Tensor tensor;
  if (api.borrow(value.ptr(), &tensor) != 0) {
    if (!protocols.isTorch)
      throw nb::python_error();
    PyErr_Clear();
    return false;
  }
  setTensor(tensor, /*isReadOnly=*/false);
  if (protocols.isTorch && lacksStorage(value, arguments[position].array))
    return false;

  if (!needsStream(&api))
    return true;
  void *current = nullptr;
  if (api.currentStream(tensor.device.device_type, tensor.device.device_id, &current) != 0)
    throw nb::python_error();
  followStream(current);
  return true;
}

void Arguments::readCuPy(nb::handle value) {
  // Its `__cuda_array_interface__` builds a dict, and takes ten times as long.
  static const nb::handle data = intern("data"), ptr = intern("ptr"), device = intern("device_id"),
                          shape = intern("shape"), strides = intern("strides"),
                          dtype = intern("dtype");
  auto readIntegers = [&](nb::handle name) {
    auto tuple = nb::cast<nb::tuple>(nb::getattr(value, name));
    std::pmr::vector<int64_t> integers(&arena);
    integers.reserve(tuple.size());
    forEach(tuple, [&](nb::handle integer) { integers.push_back(nb::cast<int64_t>(integer)); });
    return integers;
  };
  nb::object memory = nb::getattr(value, data);
  std::pmr::vector<int64_t> sizes = readIntegers(shape), byteStrides = readIntegers(strides);
  if (sizes.size() != byteStrides.size())
    throw nb::cast_error();
  TileArray array{.data = reinterpret_cast<void *>(nb::cast<uintptr_t>(nb::getattr(memory, ptr))),
                  .sizes = sizes.data(),
                  .strides = byteStrides.data(),
                  .rank = int32_t(sizes.size()),
                  .dtype = dtypeFromNumPy(nb::getattr(value, dtype)),
                  .device = nb::cast<int32_t>(nb::getattr(memory, device))};
  setArray(array, int64_t(tileDTypeGetSize(array.dtype)));
  if (needsStream(data.ptr()))
    followStream(getCuPyStream(array.device));
}

bool Arguments::readBuffer(nb::handle value) {
  Py_buffer &buffer = buffers.emplace_front();
  if (PyObject_GetBuffer(value.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    // NumPy refuses the dtypes that have no format, bfloat16 among them.
    buffers.pop_front();
    PyErr_Clear();
    return false;
  }
  setArray({.data = buffer.buf,
            .sizes = buffer.shape,
            .strides = buffer.strides,
            .rank = buffer.ndim,
            .dtype = dtypeFromFormat(buffer.format ? buffer.format : "B", buffer.itemsize),
            .device = TILE_DEVICE_HOST,
            .flags = buffer.readonly ? TILE_ARRAY_READ_ONLY : 0},
           buffer.itemsize);
  return true;
}

void Arguments::readView(nb::handle view) {
  auto *data = reinterpret_cast<void *>(nb::cast<uintptr_t>(view.attr("address")));
  auto sizes = nb::cast<std::vector<int64_t>>(view.attr("shape"));
  auto strides = nb::cast<std::optional<std::vector<int64_t>>>(view.attr("byte_strides"));
  if (strides && strides->size() != sizes.size())
    throw nb::cast_error();
  std::string name = nb::str(view.attr("dtype")).c_str();
  bool isCoded = origins[position].isCoded = name == kCodedName;
  TileDType dtype = isCoded ? TILE_DTYPE_UINT8 : dtypeFromName(name);

  int32_t device = 0;
  if (auto named = nb::cast<std::optional<int32_t>>(view.attr("device"))) {
    device = *named;
  } else if (data) {
    std::unique_ptr<TileError, decltype(&tileErrorDestroy)> error(
        tileCudaGetPointerDevice(data, &device), tileErrorDestroy);
    if (error)
      reject(std::string("is not in a GPU's memory: ") +
             tileDiagnosticGetMessage(tileErrorGetDiagnostic(error.get(), 0)));
  }

  setArray({.data = data,
            .sizes = sizes.data(),
            .strides = strides ? strides->data() : nullptr,
            .rank = int32_t(sizes.size()),
            .dtype = dtype,
            .device = device,
            .flags = nb::cast<bool>(view.attr("is_read_only")) ? TILE_ARRAY_READ_ONLY : 0},
           tileDTypeGetSize(dtype));
  if (auto handle = nb::cast<std::optional<uintptr_t>>(view.attr("stream")))
    followStream(reinterpret_cast<void *>(*handle));
}

void Arguments::readCapsule(nb::handle value) {
  std::optional<uintptr_t> consumer;
  if (use == Use::Launch)
    consumer = reinterpret_cast<uintptr_t>(getStream());
  // The capsule is never marked as used, so dropping it releases the tensor.
  PyObject *capsule =
      temporaries.emplace_back(getProtocolsModule().attr("export_dlpack")(value, consumer)).ptr();

  if (PyCapsule_IsValid(capsule, "dltensor")) {
    setTensor(*static_cast<dlpack::Tensor *>(PyCapsule_GetPointer(capsule, "dltensor")), false);
    return;
  }
  const auto *versioned =
      static_cast<dlpack::VersionedTensor *>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (!versioned)
    throw nb::python_error();
  if (versioned->version.major != dlpack::majorVersion)
    reject("has DLPack version " + std::to_string(versioned->version.major) + ", not 1");
  // Writes to a copy would be lost.
  setTensor(versioned->tensor, versioned->flags & (dlpack::readOnlyFlag | dlpack::copiedFlag));
}

void Arguments::setTensor(const dlpack::Tensor &tensor, bool isReadOnly) {
  int32_t type = tensor.device.device_type;
  bool isHost = type == dlpack::CPU || type == dlpack::CUDAHost;
  if (!isHost && type != dlpack::CUDA && type != dlpack::CUDAManaged)
    reject("is neither in host memory nor on a CUDA device; its DLPack device type is " +
           std::to_string(type));
  bool isCoded = origins[position].isCoded = isCodedDType(tensor.dtype);
  setArray({.data = static_cast<char *>(tensor.data) + tensor.byte_offset,
            .sizes = tensor.shape,
            .strides = tensor.strides,
            .rank = tensor.ndim,
            .dtype = isCoded ? TILE_DTYPE_UINT8 : dtypeFromDLPack(tensor.dtype),
            .device = isHost ? TILE_DEVICE_HOST : tensor.device.device_id,
            .flags = isReadOnly ? TILE_ARRAY_READ_ONLY : 0},
           /*strideUnit=*/1);
}

void Arguments::setArray(TileArray array, int64_t strideUnit) {
  int64_t *sizes = std::pmr::polymorphic_allocator<int64_t>(&arena).allocate(2 * array.rank + 1);
  int64_t *strides = std::copy_n(array.sizes, array.rank, sizes);
  bool isEmpty = std::find(sizes, strides, 0) != strides;

  // Unsigned, so that sizes which no memory could hold wrap; the launch rejects them.
  uint64_t denseStride = 1;
  for (int32_t axis = array.rank - 1; axis >= 0; --axis) {
    if (!array.strides || array.dtype == TILE_DTYPE_OTHER) {
      strides[axis] = int64_t(denseStride);
      denseStride *= sizes[axis];
      continue;
    }
    int64_t stride = array.strides[axis];
    if (strideUnit != 1) {
      if (stride % strideUnit != 0 && sizes[axis] > 1 && !isEmpty)
        reject("has a stride of " + std::to_string(stride) + " bytes on axis " +
               std::to_string(axis) + ", which is not a whole number of " +
               tileDTypeGetName(array.dtype) + " elements");
      stride /= strideUnit;
    }
    strides[axis] = stride;
  }
  array.sizes = sizes;
  array.strides = strides;
  arguments[position].kind = TILE_ARGUMENT_ARRAY;
  arguments[position].array = array;
}

bool Arguments::needsStream(const void *framework) {
  std::pair question(framework, arguments[position].array.device);
  return followsArrays && question.second != TILE_DEVICE_HOST &&
         std::exchange(asked, question) != question;
}

void Arguments::followStream(void *arrayStream) {
  if (!followsArrays)
    return;
  // Null and CU_STREAM_LEGACY name the same stream.
  if (arrayStream == reinterpret_cast<void *>(1))
    arrayStream = nullptr;
  // Arrays on two devices have two streams, but the launch has the better message for that.
  auto isOnThisDevice = [&](const TileArgument &other) {
    return other.kind != TILE_ARGUMENT_ARRAY ||
           other.array.device == arguments[position].array.device;
  };
  if (!stream)
    stream = arrayStream;
  else if (*stream != arrayStream && std::ranges::all_of(arguments, isOnThisDevice))
    reject("is ordered by another CUDA stream than the arrays before it; make one stream current "
           "in both frameworks, or order them yourself and pass stream=");
}

void Arguments::reject(std::string reason) const { throw BadArgument{position, std::move(reason)}; }

} // namespace tile::python
