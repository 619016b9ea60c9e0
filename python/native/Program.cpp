#include "Program.h"

#include "Arguments.h"
#include "Calls.h"
#include "Observer.h"
#include "Protocols.h"
#include "tile-c/Device.h"
#include "tile-c/Program.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <memory>

namespace tile::python {
namespace {

using OptionalText = std::optional<std::string>;

const char *textOrNull(const OptionalText &text) { return text ? text->c_str() : nullptr; }

nb::object toPython(const int64_t *sizes, int32_t rank) {
  nb::list list;
  for (int32_t axis = 0; axis < rank; ++axis)
    list.append(sizes[axis] == TILE_DYNAMIC ? nb::none() : nb::cast(sizes[axis]));
  return nb::tuple(list);
}

class Program {
public:
  Program(const nb::bytes &source, const nb::bytes &sourceName, const OptionalText &entry,
          const std::vector<std::string> &params, const OptionalText &target,
          const OptionalText &schedule, bool optimizeCpu, nb::callable errorMaker)
      : makeError(std::move(errorMaker)) {
    std::vector<const char *> bindings;
    bindings.reserve(params.size());
    for (const std::string &param : params)
      bindings.push_back(param.c_str());
    TileCompileOptions options{.structSize = sizeof(options),
                               .sourceName = sourceName.c_str(),
                               .entry = textOrNull(entry),
                               .params = bindings.data(),
                               .paramCount = bindings.size(),
                               .target = textOrNull(target),
                               .schedule = textOrNull(schedule),
                               .disableCpuOptimizations = !optimizeCpu};
    std::string_view text(source.c_str(), source.size());
    TileProgram *created = nullptr;
    callWithoutGIL(makeError,
                   [&] { return tileProgramCreate(text.data(), text.size(), &options, &created); });
    program.reset(created);
  }

  const TileProgram *getHandle() const { return program.get(); }

  nb::object getName() const { return decode(tileProgramGetName(program.get())); }

  size_t getVariantCount() const { return tileProgramGetVariantCount(program.get()); }

  nb::list getSignature() const {
    nb::list signature;
    for (size_t i = 0; i < tileProgramGetArgumentCount(program.get()); ++i) {
      const TileArgumentInfo &info = *tileProgramGetArgumentInfo(program.get(), i);
      bool isArray = info.rank >= 0;
      signature.append(
          nb::make_tuple(decode(info.name), tileDTypeGetName(info.dtype),
                         isArray ? toPython(info.sizes, info.rank) : nb::none(),
                         isArray && info.strides ? toPython(info.strides, info.rank) : nb::none(),
                         info.isWritten != 0));
    }
    return signature;
  }

  void launch(const nb::tuple &values, std::optional<void *> stream) const {
    Arguments arguments = read(values, Arguments::Use::Launch, stream);
    launch(arguments.get(), arguments.getStream());
  }

  void launch(std::span<const TileArgument> arguments, void *stream) const {
    TileLaunchOptions options{.structSize = sizeof(options), .stream = stream};
    callWithoutGIL(makeError, [&] {
      return tileProgramLaunch(program.get(), arguments.data(), arguments.size(), &options);
    });
  }

  void prepare(const nb::tuple &values, const OptionalText &target) const {
    Arguments arguments = read(values, Arguments::Use::Inspect, std::nullopt);
    TileLaunchOptions options{.structSize = sizeof(options), .target = textOrNull(target)};
    callWithoutGIL(makeError, [&] {
      return tileProgramPrepare(program.get(), arguments.get().data(), arguments.get().size(),
                                &options);
    });
  }

  std::vector<double> time(const nb::tuple &values, const OptionalText &target, nb::handle stream,
                           size_t runs) const {
    Arguments arguments = read(values, Arguments::Use::Launch, readStream(stream));
    TileLaunchOptions options{.structSize = sizeof(options),
                              .stream = arguments.getStream(),
                              .target = textOrNull(target)};
    std::vector<double> microseconds(runs);
    callWithoutGIL(makeError, [&] {
      return tileProgramTime(program.get(), arguments.get().data(), arguments.get().size(),
                             &options, microseconds.data(), runs);
    });
    return microseconds;
  }

  bool isCaptured(const nb::tuple &values, nb::handle stream) const {
    Arguments arguments = read(values, Arguments::Use::Launch, readStream(stream));
    int32_t isCapturing = 0;
    for (const TileArgument &argument : arguments.get())
      if (argument.kind == TILE_ARGUMENT_ARRAY && argument.array.device != TILE_DEVICE_HOST) {
        callWithoutGIL(makeError, [&] {
          return tileCudaStreamIsCapturing(argument.array.device, arguments.getStream(),
                                           &isCapturing);
        });
        break;
      }
    return isCapturing != 0;
  }

  nb::bytes emit(TileFormat format, const OptionalText &target, const nb::tuple &values,
                 const OptionalText &stage) const {
    Arguments arguments = read(values, Arguments::Use::Inspect, std::nullopt);
    TileEmitOptions options{.structSize = sizeof(options),
                            .target = textOrNull(target),
                            .arguments = arguments.get().empty() ? nullptr : arguments.get().data(),
                            .argumentCount = arguments.get().size(),
                            .stage = textOrNull(stage)};
    TileBuffer *output = nullptr;
    callWithoutGIL(makeError,
                   [&] { return tileProgramEmit(program.get(), format, &options, &output); });
    std::unique_ptr<TileBuffer, Destroy<tileBufferDestroy>> owner(output);
    return nb::bytes(tileBufferGetData(output), tileBufferGetSize(output));
  }

private:
  Arguments read(const nb::tuple &values, Arguments::Use use, std::optional<void *> stream) const {
    try {
      return {values, use, stream};
    } catch (const BadArgument &bad) {
      const TileArgumentInfo *info = tileProgramGetArgumentInfo(program.get(), bad.position);
      raiseError(makeError, bad, info ? info->name : nullptr);
    }
  }

  nb::callable makeError;
  std::unique_ptr<TileProgram, Destroy<tileProgramDestroy>> program;
};

std::optional<void *> readKeywords(PyObject *keywords) {
  std::optional<void *> stream;
  if (!keywords)
    return stream;
  for (auto [key, value] : nb::borrow<nb::dict>(keywords)) {
    if (PyUnicode_CompareWithASCIIString(key.ptr(), "stream") != 0)
      nb::raise_type_error("a kernel takes its arguments by position, but got the keyword %s",
                           nb::repr(key).c_str());
    stream = readStream(value);
  }
  return stream;
}

/// The type's own call slot, which spares each launch a method lookup and overload resolution.
PyObject *call(PyObject *self, PyObject *values, PyObject *keywords) {
  return guardCall([&] {
    if (!nb::inst_ready(self))
      nb::raise_type_error("a kernel comes from tilec.compile");
    auto arguments = nb::borrow<nb::tuple>(values);
    if (!isObserved() || askObserver(self, arguments))
      nb::inst_ptr<Program>(self)->launch(arguments, readKeywords(keywords));
    return nb::none();
  });
}

} // namespace

bool isProgram(nb::handle value) { return nb::isinstance<Program>(value) && nb::inst_ready(value); }

const TileProgram *getHandle(nb::handle program) {
  return nb::inst_ptr<Program>(program)->getHandle();
}

void launchProgram(nb::handle program, std::span<const TileArgument> arguments, void *stream) {
  nb::inst_ptr<Program>(program)->launch(arguments, stream);
}

void bindProgram(nb::module_ &module) {
  nb::enum_<TileFormat>(module, "Format")
      .value("PTX", TILE_FORMAT_PTX)
      .value("LLVM_IR", TILE_FORMAT_LLVM_IR)
      .value("CUBIN", TILE_FORMAT_CUBIN)
      .value("PLAN", TILE_FORMAT_PLAN)
      .value("STAGES", TILE_FORMAT_STAGES)
      .value("IR", TILE_FORMAT_IR)
      .value("EXPLANATION", TILE_FORMAT_EXPLANATION)
      .value("LAYOUTS", TILE_FORMAT_LAYOUTS);

  using namespace nb::literals;
  static const PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void *>(call)}, {0, nullptr}};
  nb::class_<Program>(module, "Program", nb::type_slots(slots))
      .def(nb::init<nb::bytes, nb::bytes, OptionalText, std::vector<std::string>, OptionalText,
                    OptionalText, bool, nb::callable>(),
           "source"_a, "source_name"_a, "entry"_a.none(), "params"_a, "target"_a.none(),
           "schedule"_a.none(), "optimize_cpu"_a, "make_error"_a)
      .def_prop_ro("name", &Program::getName, "The entry's name.")
      .def_prop_ro("variant_count", &Program::getVariantCount, "The variants compiled so far.")
      .def("_signature", &Program::getSignature)
      .def("_prepare", &Program::prepare, "arguments"_a, "target"_a.none())
      .def("_time", &Program::time, "arguments"_a, "target"_a.none(), "stream"_a.none(), "runs"_a)
      .def("_is_captured", &Program::isCaptured, "arguments"_a, "stream"_a.none())
      .def("_emit", &Program::emit, "format"_a, "target"_a.none(), "arguments"_a, "stage"_a.none());
}

} // namespace tile::python
