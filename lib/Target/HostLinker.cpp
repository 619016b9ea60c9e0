#include "tile/Target/HostLinker.h"

#include "tile/Runtime/HostImports.h"
#include "llvm/Object/ELF.h"

#include <map>

using namespace llvm;

namespace tile {
namespace {

using File = object::ELF64LEFile;

/// The object is LLVM's own output, so reading it cannot fail.
class Linker {
public:
  explicit Linker(StringRef object)
      : file(cantFail(File::create(object))), sections(cantFail(file.sections())) {
    for (const File::Elf_Shdr &section : sections)
      if (section.sh_type == ELF::SHT_SYMTAB) {
        symbols = cantFail(file.symbols(&section));
        names = cantFail(file.getStringTableForSymtab(section));
      }
  }

  Expected<HostImage> link() {
    place(/*writable=*/false);
    forEachRelocation([&](const File::Elf_Rela &relocation, uint64_t) { reserve(relocation); });
    size_t codeBytes = bytes.size(), dataStart = HostImage::roundToPages(codeBytes);
    bytes.resize(dataStart);
    place(/*writable=*/true);

    for (auto [index, stub] : stubs)
      storeAddress(stub + kSlotOffset, index, 0);
    forEachRelocation(
        [&](const File::Elf_Rela &relocation, uint64_t at) { apply(relocation, at); });
    if (!flaw.empty())
      return createStringError("cannot link the kernel: " + flaw);

    for (const File::Elf_Sym &symbol : symbols)
      if (symbol.isExternal() && !symbol.isUndefined())
        image.exports.push_back({locate(symbol), getName(symbol)});
    image.code = bytes.substr(0, codeBytes);
    image.data = bytes.substr(dataStart);
    return std::move(image);
  }

private:
  /// A jump through the 8 bytes that end it. Those also serve as the symbol's entry in the GOT.
  static constexpr std::string_view kStub{"\xFF\x25\2\0\0\0\xCC\xCC\0\0\0\0\0\0\0\0", 16};
  static constexpr uint64_t kSlotOffset = 8;

  void place(bool writable) {
    for (auto [index, section] : enumerate(sections)) {
      // Nothing unwinds through a kernel.
      if (!(section.sh_flags & ELF::SHF_ALLOC) || section.sh_type == ELF::SHT_X86_64_UNWIND ||
          writable != ((section.sh_flags & ELF::SHF_WRITE) != 0))
        continue;
      uint64_t start = starts[index] =
          alignTo(bytes.size(), std::max<uint64_t>(section.sh_addralign, 1));
      bytes.resize(start + section.sh_size);
      if (section.sh_type != ELF::SHT_NOBITS)
        copy(cantFail(file.getSectionContents(section)), &bytes[start]);
    }
  }

  /// `visit` also gets where the relocation applies, once its section has been placed.
  void forEachRelocation(function_ref<void(const File::Elf_Rela &, uint64_t)> visit) {
    for (const File::Elf_Shdr &section : sections)
      if (section.sh_type == ELF::SHT_RELA && starts.contains(section.sh_info))
        for (const File::Elf_Rela &relocation : cantFail(file.relas(section)))
          visit(relocation, starts[section.sh_info] + relocation.r_offset);
  }

  static bool readsSlot(uint32_t type) {
    return type == ELF::R_X86_64_GOTPCREL || type == ELF::R_X86_64_GOTPCRELX ||
           type == ELF::R_X86_64_REX_GOTPCRELX;
  }

  void reserve(const File::Elf_Rela &relocation) {
    uint32_t index = relocation.getSymbol(false);
    if (stubs.contains(index) ||
        !(symbols[index].isUndefined() || readsSlot(relocation.getType(false))))
      return;
    bytes.resize(stubs[index] = alignTo(bytes.size(), kStub.size()));
    bytes += kStub;
  }

  void apply(const File::Elf_Rela &relocation, uint64_t at) {
    uint32_t type = relocation.getType(false), index = relocation.getSymbol(false);
    if (type == ELF::R_X86_64_64)
      return storeAddress(at, index, relocation.r_addend);
    bool needsStub = readsSlot(type) || symbols[index].isUndefined();
    bool isRelative = readsSlot(type) || type == ELF::R_X86_64_PC32 || type == ELF::R_X86_64_PLT32;
    if (!isRelative || (needsStub && !stubs.contains(index))) {
      flaw = "it has a relocation " + file.getRelocationTypeName(type).str();
      return;
    }
    uint64_t target =
        needsStub ? stubs[index] + (readsSlot(type) ? kSlotOffset : 0) : locate(symbols[index]);
    support::endian::write32le(&bytes[at], target + relocation.r_addend - at);
  }

  void storeAddress(uint64_t at, uint32_t index, int64_t addend) {
    const File::Elf_Sym &symbol = symbols[index];
    bool isImport = symbol.isUndefined();
    if (isImport && !findHostImport(getName(symbol)))
      flaw = "the runtime has no function '" + getName(symbol) + "'";
    support::endian::write64le(&bytes[at], (isImport ? 0 : locate(symbol)) + addend);
    image.addresses.push_back({at, isImport ? getName(symbol) : ""});
  }

  uint64_t locate(const File::Elf_Sym &symbol) {
    if (!starts.contains(symbol.st_shndx))
      flaw = "'" + getName(symbol) + "' is in no section that is loaded";
    return starts[symbol.st_shndx] + symbol.st_value;
  }

  std::string getName(const File::Elf_Sym &symbol) const {
    return cantFail(symbol.getName(names)).str();
  }

  File file;
  File::Elf_Shdr_Range sections;
  File::Elf_Sym_Range symbols;
  StringRef names;

  std::string bytes;
  /// Offsets in `bytes`, by the numbers of sections and of symbols.
  std::map<uint32_t, uint64_t> starts, stubs;
  HostImage image;
  std::string flaw;
};

} // namespace

Expected<HostImage> linkHostImage(StringRef object) { return Linker(object).link(); }

} // namespace tile
