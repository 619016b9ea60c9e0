// `tilec._deploy`, a second extension, which links libTileDeploy.so in place of the compiler.
// tilec/_deploy.pyi has its types.

#include "Calls.h"
#include "Output.h"
#include "tile-c/Artifact.h"

namespace tile::python {
namespace {

class Artifact {
public:
  explicit Artifact(const nb::bytes &path) {
    const char *name = path.c_str();
    TileArtifact *opened = nullptr;
    callWithoutGIL(makeError, [&] { return tileArtifactOpen(name, &opened); });
    artifact.reset(opened);
  }

  nb::list describe() const {
    nb::list functions;
    while (const TileFunction *function =
               tileArtifactGetFunction(artifact.get(), functions.size())) {
      nb::list names;
      while (const char *name = tileFunctionGetArgumentName(function, names.size()))
        names.append(decode(name));
      functions.append(nb::make_tuple(decode(tileFunctionGetName(function)), nb::tuple(names)));
    }
    return functions;
  }

  void prepare(int32_t device) const {
    callWithoutGIL(makeError, [&] { return tileArtifactPrepare(artifact.get(), device); });
  }

  void launch(size_t index, const nb::tuple &values, nb::handle stream) const {
    const TileFunction *function = tileArtifactGetFunction(artifact.get(), index);
    if (!function)
      throw nb::index_error();
    try {
      Arguments arguments(values, Arguments::Use::Launch, readStream(stream));
      callWithoutGIL(makeError, [&] {
        return tileFunctionLaunch(function, arguments.get().data(), arguments.get().size(),
                                  TILE_DEVICE_HOST, arguments.getStream());
      });
    } catch (const BadArgument &bad) {
      raiseError(makeError, bad, tileFunctionGetArgumentName(function, bad.position));
    }
  }

private:
  nb::object makeError = getErrorMaker();
  std::unique_ptr<TileArtifact, Destroy<tileArtifactDestroy>> artifact;
};

void bindArtifact(nb::module_ &module) {
  using namespace nb::literals;
  nb::class_<Artifact>(module, "Artifact")
      .def(nb::init<nb::bytes>(), "path"_a)
      .def("describe", &Artifact::describe)
      .def("prepare", &Artifact::prepare, "device"_a)
      .def("launch", &Artifact::launch, "index"_a, "arguments"_a, "stream"_a.none());
}

} // namespace
} // namespace tile::python

NB_MODULE(_deploy, module) {
  nanobind::set_leak_warnings(false);
  tile::python::printToPython();
  tile::python::bindArtifact(module);
}
