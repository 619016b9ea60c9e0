#include "Records.h"
#include "tile-c/Artifact.h"
#include "tile/Runtime/ArtifactFormat.h"
#include "tile/Runtime/PlanText.h"

#include <algorithm>
#include <cstring>

#include <elf.h>

namespace tile {
namespace {

template <typename... Parts>
Status refuse(const Parts &...parts) {
  return {TILE_ERROR_ARTIFACT, concat(parts...)};
}

std::optional<std::string_view> slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    return std::nullopt;
  return bytes.substr(offset, size);
}

/// Takes a value off the front of `bytes`, if there are enough.
template <typename T>
bool take(std::string_view &bytes, T &value) {
  if (bytes.size() < sizeof(value))
    return false;
  bytes.copy(reinterpret_cast<char *>(&value), sizeof(value));
  bytes.remove_prefix(sizeof(value));
  return true;
}

/// The file is read and not loaded, since the system's loader crashes on a damaged one.
Result<std::string_view> findSection(std::string_view file) {
  auto damaged = [] { return refuse("the artifact's ELF file is truncated or damaged"); };
  Elf64_Ehdr header = {};
  if (std::string_view rest = file; !take(rest, header) || header.e_shstrndx >= header.e_shnum)
    return damaged();
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  auto table = slice(file, header.e_shoff, sections.size() * sizeof(Elf64_Shdr));
  if (!table)
    return damaged();
  std::memcpy(sections.data(), table->data(), table->size());
  auto read = [&](const Elf64_Shdr &section) {
    return slice(file, section.sh_offset, section.sh_size);
  };
  std::optional<std::string_view> names = read(sections[header.e_shstrndx]);
  if (!names)
    return damaged();
  std::string wanted = concat(kArtifactSection, '\0');
  for (const Elf64_Shdr &section : sections)
    if (slice(*names, section.sh_name, wanted.size()) == wanted)
      return read(section) ? Result(*read(section)) : damaged();
  return refuse("this ELF file holds no artifact: it has no section ", kArtifactSection);
}

/// Gives the records.
Result<std::string_view> checkHeader(std::string_view bytes) {
  if (!artifact::kMagic.starts_with(bytes.substr(0, artifact::kMagic.size())))
    return refuse("this is not an artifact of tilec");
  artifact::Header header = {};
  if (!take(bytes, header))
    return refuse("the artifact is truncated: it has only ", bytes.size(), " bytes");
  if (header.version > kArtifactVersion)
    return refuse("the artifact needs a newer runtime: its format has version ", header.version,
                  ", and this runtime reads up to ", kArtifactVersion);
  if (header.size != bytes.size())
    return refuse("the artifact is ",
                  header.size > bytes.size() ? "truncated" : "damaged, or one of several",
                  ": its contents should have ", header.size, " bytes, but have ", bytes.size());
  if (header.version == 0 || header.checksum != artifact::computeChecksum(bytes))
    return refuse("the artifact is damaged: it has changed since it was built");
  return bytes;
}

bool isKnownTarget(std::string_view target) {
  return artifact::parseComputeCapability(target) ||
         std::ranges::find(kCPULevels, target) != kCPULevels.end();
}

/// Reads records whose checksum was right, so what it does not know comes from a newer tilec.
class Decoder {
public:
  Result<ArtifactContents> decode(std::string_view bytes) {
    ArtifactContents contents;
    forEachRecord(bytes, [&](std::string_view tag, std::string_view payload) {
      if (tag == "tool")
        contents.producer = payload;
      else if (tag == "FUNC")
        contents.functions.push_back(readFunction(payload));
      else
        skip(tag);
    });
    if (status.failed())
      return std::move(status).withNote("it was built by " + quote(contents.producer));
    return contents;
  }

private:
  StoredFunction readFunction(std::string_view bytes) {
    StoredFunction function;
    forEachRecord(bytes, [&](std::string_view tag, std::string_view payload) {
      if (tag == "NAME")
        function.name = payload;
      else if (tag == "KERN")
        function.kernels.push_back(readKernel(payload));
      else
        skip(tag);
    });
    require(!function.kernels.empty(), "a function has no kernel");
    return function;
  }

  StoredKernel readKernel(std::string_view bytes) {
    StoredKernel kernel;
    forEachRecord(bytes, [&](std::string_view tag, std::string_view payload) {
      if (tag == "SLCT")
        kernel.selector = readPlan(payload);
      else if (tag == "PROB")
        kernel.problems.push_back(readProblem(payload));
      else if (tag == "VARI")
        kernel.variants.push_back(readVariant(payload));
      else
        skip(tag);
    });
    for (const StoredVariant &variant : kernel.variants)
      require(!isKnownTarget(variant.target) ||
                  takeSameArguments(kernel.selector.signature, variant.plan.signature),
              "a variant takes other arguments than its kernel");
    return kernel;
  }

  StoredVariant readVariant(std::string_view bytes) {
    StoredVariant variant;
    forEachRecord(bytes, [&](std::string_view tag, std::string_view payload) {
      if (tag == "TRGT")
        variant.target = payload;
    });
    require(!variant.target.empty(), "a variant has no target");
    // A new kind of target comes with records and plans of its own. Errors still list its name.
    if (!isKnownTarget(variant.target))
      return variant;

    HostImage &host = variant.host;
    forEachRecord(bytes, [&](std::string_view tag, std::string_view payload) {
      if (tag == "FACT")
        require(take(payload, variant.facts), "a variant's facts are cut short");
      else if (tag == "PLAN")
        variant.plan = readPlan(payload);
      else if (tag == "PTXT")
        variant.ptx = payload;
      else if (tag == "CUBN")
        variant.cubin = payload;
      else if (tag == "CODE")
        host.code = payload;
      else if (tag == "DATA")
        host.data = payload;
      else if (tag == "ADDR")
        host.addresses.push_back(readSymbol(payload));
      else if (tag == "SYMB")
        host.exports.push_back(readSymbol(payload));
      else if (tag != "TRGT")
        skip(tag);
    });
    size_t end = HostImage::roundToPages(host.code.size()) + host.data.size();
    for (const HostImage::Symbol &address : host.addresses)
      require(address.offset < end && end - address.offset >= sizeof(void *),
              "an address is outside its code");
    for (const HostImage::Symbol &symbol : host.exports)
      require(symbol.offset < end, "a symbol is outside its code");
    return variant;
  }

  Plan readPlan(std::string_view text) {
    Result<Plan> plan = parsePlan(text);
    if (plan.failed())
      fail("needs a newer runtime", plan.getError().messages.front().text);
    return std::move(*plan);
  }

  static Problem readProblem(std::string_view bytes) {
    Problem problem;
    for (int64_t number = 0; take(bytes, number);)
      problem.push_back(number);
    return problem;
  }

  HostImage::Symbol readSymbol(std::string_view bytes) {
    HostImage::Symbol symbol;
    require(take(bytes, symbol.offset), "a symbol is cut short");
    symbol.name = bytes;
    return symbol;
  }

  template <typename Read>
  void forEachRecord(std::string_view bytes, const Read &read) {
    while (!bytes.empty() && !status.failed()) {
      std::array<char, artifact::kTagBytes> tag = {};
      uint64_t size = 0;
      if (!take(bytes, tag) || !take(bytes, size) || size > bytes.size())
        return require(false, "a record is cut short");
      read({tag.data(), tag.size()}, bytes.substr(0, size));
      bytes.remove_prefix(size);
    }
  }

  /// A tag that starts with a small letter marks what a runtime can do without.
  void skip(std::string_view tag) {
    if (tag.front() < 'a' || tag.front() > 'z')
      fail("needs a newer runtime", "it has a record " + quote(tag));
  }

  void require(bool condition, std::string_view flaw) {
    if (!condition)
      fail("is damaged", flaw);
  }

  void fail(std::string_view verdict, std::string_view cause) {
    if (!status.failed())
      status = refuse("the artifact ", verdict, ": ", cause);
  }

  Status status;
};

} // namespace

Result<ArtifactContents> decodeArtifact(std::string_view bytes) {
  Result<std::string_view> artifact = bytes.starts_with(ELFMAG) ? findSection(bytes) : bytes;
  if (artifact.failed())
    return artifact.takeStatus();
  Result<std::string_view> records = checkHeader(*artifact);
  if (records.failed())
    return records.takeStatus();
  return Decoder().decode(*records);
}

bool takeSameArguments(const Signature &left, const Signature &right) {
  auto isSame = [](const Parameter &a, const Parameter &b) {
    return a.dtype == b.dtype && a.isArray == b.isArray && a.isPointer == b.isPointer &&
           a.sizes.size() == b.sizes.size();
  };
  return std::ranges::equal(left.parameters, right.parameters, isSame);
}

} // namespace tile
