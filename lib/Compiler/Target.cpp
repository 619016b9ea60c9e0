#include "tile/Compiler/Target.h"

#include <cstdlib>

using namespace mlir::tilec;
using ::tile::concat;
using ::tile::Result;
using ::tile::Status;

static std::string_view getEnvironment(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

Result<Target> Target::parse(std::string_view name) {
  if (name == "cpu")
    return Target{Kind::CPU};
  if (name == "cuda")
    return Target{Kind::CUDA};
  if (!name.starts_with("sim:") && !name.starts_with("cuda:"))
    return Status(TILE_ERROR_OPTION,
                  concat("unknown target '", name,
                         "'; expected cpu, cuda, or sim:ARCH or cuda:ARCH, such as sim:sm_90a"));
  std::string_view archName = name.substr(name.find(':') + 1);
  const ::tile::Architecture *arch = ::tile::findArchitecture(archName);
  if (!arch)
    return Status(TILE_ERROR_OPTION, ::tile::describeUnknownArchitecture(archName));
  return Target{name.starts_with("sim:") ? Kind::Simulator : Kind::CUDA, arch};
}

Result<Target> Target::getDefault() {
  std::string_view name = getEnvironment("TILEC_TARGET");
  if (name.empty())
    return Target{Kind::CPU};
  Result<Target> target = parse(name);
  if (target.failed())
    return target.takeStatus().withNote("the target comes from TILEC_TARGET");
  return target;
}

std::string Target::str() const {
  if (kind == Kind::CPU)
    return "cpu";
  return concat(kind == Kind::CUDA ? "cuda" : "sim", arch ? concat(':', arch->name) : "");
}

Result<std::string> mlir::tilec::resolveSchedule(std::string_view name) {
  std::string_view schedule = name.empty() ? getEnvironment("TILEC_SCHEDULE") : name;
  if (schedule.empty() || schedule == "auto" || schedule == "exact")
    return std::string(schedule.empty() ? "auto" : schedule);
  return Status(TILE_ERROR_OPTION,
                concat("unknown schedule '", schedule, name.empty() ? "' in TILEC_SCHEDULE" : "'",
                       "; expected auto or exact"));
}
