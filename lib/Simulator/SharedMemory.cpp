#include "SharedMemory.h"

#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace tile::sim {

SharedMemory::SharedMemory(const Program &program, const Kernel &kernel, uint64_t bytes)
    : program(program), kernel(kernel), writers(bytes) {
  if (bytes > 0)
    storage.reset(static_cast<uint8_t *>(::operator new(bytes, std::align_val_t(kSpan))));
}

void SharedMemory::reset() {
  std::fill_n(storage.get(), writers.size(), kPoisonByte);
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

uint64_t SharedMemory::findOffset(const SharedBuffer &buffer, uintptr_t address) const {
  uint64_t offset = address - getBase();
  return (buffer.stride == 0 ? offset : offset % buffer.stride) - buffer.offset;
}

bool SharedMemory::isInOneBuffer(uintptr_t address, uint64_t bytes) const {
  return kernel.buffers.empty() || llvm::any_of(kernel.buffers, [&](const SharedBuffer &buffer) {
           uint64_t offset = findOffset(buffer, address);
           return offset < buffer.bytes && bytes <= buffer.bytes - offset;
         });
}

static std::string getName(const SharedBuffer &buffer) {
  return buffer.label.empty() ? "an unnamed shared buffer"
                              : "the shared buffer '" + buffer.label + "'";
}

std::string SharedMemory::nameBuffer(uint16_t buffer) const {
  return getName(program.buffers[buffer]);
}

std::string SharedMemory::describe(const Access &access, int64_t thread, uintptr_t address) const {
  // Where buffers take turns at the storage, there is no telling which is meant.
  std::string places;
  if (!access.buffer && address - getBase() < writers.size())
    for (const SharedBuffer &buffer : kernel.buffers)
      if (uint64_t offset = findOffset(buffer, address); offset < buffer.bytes)
        places += formatv("{0}byte {1} of {2} of {3} bytes", places.empty() ? "" : " or ", offset,
                          getName(buffer), buffer.bytes);
  if (!places.empty())
    return places;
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
