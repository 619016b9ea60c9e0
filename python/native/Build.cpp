#include "Build.h"

#include "Calls.h"
#include "Program.h"
#include "tile-c/Build.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace tile::python {
namespace {

class Build {
public:
  Build(const std::string &name, const std::vector<std::string> &targets) {
    std::vector<const char *> names;
    names.reserve(targets.size());
    for (const std::string &target : targets)
      names.push_back(target.c_str());
    TileBuild *created = nullptr;
    callWithoutGIL(makeError, [&] {
      return tileBuildCreate(name.c_str(), names.data(), names.size(), &created);
    });
    build.reset(created);
  }

  void add(const std::string &name, nb::handle kernel, const nb::tuple &example,
           const std::string &prologue, size_t computedCount) {
    if (!isProgram(kernel))
      throw nb::type_error("a kernel comes from tilec.compile");
    const TileProgram *program = getHandle(kernel);
    try {
      Arguments arguments(example, Arguments::Use::Inspect);
      TileExportOptions options{.structSize = sizeof(options),
                                .name = name.c_str(),
                                .arguments =
                                    arguments.get().empty() ? nullptr : arguments.get().data(),
                                .argumentCount = arguments.get().size(),
                                .prologue = prologue.c_str(),
                                .computedCount = computedCount};
      callWithoutGIL(makeError, [&] { return tileBuildAdd(build.get(), program, &options); });
    } catch (const BadArgument &bad) {
      const TileArgumentInfo *info = tileProgramGetArgumentInfo(program, bad.position);
      raiseError(makeError, bad, info ? info->name : nullptr);
    }
  }

  nb::bytes emit(TileBuildFormat format) const {
    TileBuffer *output = nullptr;
    callWithoutGIL(makeError, [&] { return tileBuildEmit(build.get(), format, &output); });
    std::unique_ptr<TileBuffer, Destroy<tileBufferDestroy>> owner(output);
    return nb::bytes(tileBufferGetData(output), tileBufferGetSize(output));
  }

private:
  nb::object makeError = getErrorMaker();
  std::unique_ptr<TileBuild, Destroy<tileBuildDestroy>> build;
};

} // namespace

void bindBuild(nb::module_ &module) {
  nb::enum_<TileBuildFormat>(module, "BuildFormat")
      .value("ARTIFACT", TILE_BUILD_ARTIFACT)
      .value("OBJECT", TILE_BUILD_OBJECT)
      .value("SHARED_LIBRARY", TILE_BUILD_SHARED_LIBRARY)
      .value("HEADER", TILE_BUILD_HEADER);
  nb::class_<Build>(module, "Build")
      .def(nb::init<std::string, std::vector<std::string>>())
      .def("add", &Build::add)
      .def("emit", &Build::emit);
}

} // namespace tile::python
