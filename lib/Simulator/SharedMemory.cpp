#include "SharedMemory.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

using llvm::formatv;

namespace tile::sim {

SharedMemory::SharedMemory(const Program &program, uint64_t bytes)
    : program(program), pages(llvm::divideCeil(bytes, sizeof(Page))), writers(bytes) {}

void SharedMemory::reset() {
  for (Page &page : pages)
    page.bytes.fill(kPoisonByte);
  llvm::fill(writers, kNoWriter);
}

SharedMemory::Window SharedMemory::getWindow(const Access &access, int64_t thread) const {
  uint64_t size = writers.size();
  if (!access.buffer)
    return {getBase(), size};
  const SharedBuffer &buffer = program.buffers[*access.buffer];
  uint64_t offset = std::min(buffer.offset + (thread / buffer.threads * buffer.stride), size);
  return {getBase() + offset, std::min(buffer.bytes, size - offset)};
}

std::string SharedMemory::nameBuffer(uint16_t buffer) const {
  const std::string &label = program.buffers[buffer].label;
  return label.empty() ? "an unnamed shared buffer" : "the shared buffer '" + label + "'";
}

std::string SharedMemory::describe(const Access &access, int64_t thread, uintptr_t address) const {
  Window window = getWindow(access, thread);
  return formatv("byte {0} of {1} of {2} bytes", static_cast<int64_t>(address - window.begin),
                 access.buffer ? nameBuffer(*access.buffer) : "a shared memory", window.bytes);
}

void SharedMemory::noteWrite(const Access &access, uintptr_t address) {
  // With no barrier in between, LLVM drops a store of what the storage already holds for another
  // buffer. Only a group of one thread has none.
  bool isKnown = access.buffer && program.buffers[*access.buffer].threads > 1;
  std::fill_n(&writers[address - getBase()], access.bytes,
              isKnown ? *access.buffer : kUnknownWriter);
}

std::optional<uintptr_t> SharedMemory::findUninitialized(const Access &access,
                                                         uintptr_t address) const {
  for (uintptr_t byte = address; byte < address + access.bytes; ++byte) {
    uint16_t writer = writers[byte - getBase()];
    if (writer != access.buffer.value_or(kUnknownWriter) && writer != kUnknownWriter &&
        (writer == kNoWriter || access.buffer))
      return byte;
  }
  return std::nullopt;
}

std::string SharedMemory::explainUninitialized(uintptr_t address) const {
  uint16_t writer = writers[address - getBase()];
  if (writer == kNoWriter)
    return "nothing has written it";
  return "it holds what was written to " + nameBuffer(writer) + ", which has the same storage";
}

} // namespace tile::sim
