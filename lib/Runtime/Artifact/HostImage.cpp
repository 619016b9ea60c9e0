#include "tile/Runtime/HostImage.h"

#include "../File.h"
#include "tile-c/Artifact.h"
#include "tile/Runtime/HostImports.h"

#include <algorithm>
#include <cstring>

#include <cpuid.h>
#include <sys/mman.h>

namespace tile {
namespace {

struct Registers {
  unsigned a = 0, b = 0, c = 0, d = 0;
};

Registers askCPU(unsigned leaf) {
  Registers answer;
  __get_cpuid_count(leaf, 0, &answer.a, &answer.b, &answer.c, &answer.d);
  return answer;
}

bool hasAll(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

size_t countSupportedLevels() {
  unsigned basic = askCPU(1).c, extended = askCPU(0x80000001).c, structured = askCPU(7).b;
  if (!hasAll(basic,
              bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) ||
      !hasAll(extended, bit_LAHF_LM))
    return 1;
  // The registers that the operating system saves.
  constexpr unsigned kYMM = 0x06, kZMM = 0xE6;
  Registers saved;
  if (basic & bit_OSXSAVE)
    asm volatile("xgetbv" : "=a"(saved.a), "=d"(saved.d) : "c"(0));
  if (!hasAll(saved.a, kYMM) || !hasAll(basic, bit_AVX | bit_F16C | bit_FMA | bit_MOVBE) ||
      !hasAll(structured, bit_AVX2 | bit_BMI | bit_BMI2) || !hasAll(extended, bit_ABM))
    return 2;
  unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  return hasAll(saved.a, kZMM) && hasAll(structured, avx512) ? 4 : 3;
}

Status refuseMapping() {
  return {TILE_ERROR_DEVICE, "cannot map the code for the CPU: " + describeErrno()};
}

} // namespace

std::span<const std::string_view> getSupportedCPULevels() {
  static const size_t count = countSupportedLevels();
  return std::span(kCPULevels).first(count);
}

const HostImage::Symbol *HostImage::findExport(std::string_view name) const {
  auto found = std::ranges::find(exports, name, &Symbol::name);
  return found == exports.end() ? nullptr : &*found;
}

Result<std::unique_ptr<MappedHostImage>> MappedHostImage::map(const HostImage &image) {
  size_t codeBytes = HostImage::roundToPages(image.code.size());
  size_t bytes = std::max(codeBytes + image.data.size(), HostImage::kPageBytes);
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return refuseMapping();
  auto *base = static_cast<char *>(memory);
  auto mapped = std::make_unique<MappedHostImage>(base, bytes);
  std::ranges::copy(image.code, base);
  std::ranges::copy(image.data, base + codeBytes);

  for (const HostImage::Symbol &address : image.addresses) {
    void *target = address.name.empty() ? base : findHostImport(address.name);
    if (!target)
      return Status(TILE_ERROR_ARTIFACT, concat("the artifact needs a newer runtime: its code for "
                                                "the CPU calls '",
                                                address.name, '\''));
    uintptr_t value = 0;
    std::memcpy(&value, base + address.offset, sizeof(value));
    value += reinterpret_cast<uintptr_t>(target);
    std::memcpy(base + address.offset, &value, sizeof(value));
  }
  if (mprotect(base, codeBytes, PROT_READ | PROT_EXEC) != 0)
    return refuseMapping();
  return mapped;
}

MappedHostImage::~MappedHostImage() { munmap(base, bytes); }

} // namespace tile
