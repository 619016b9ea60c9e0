#include "Inspect.h"
#include "tile/Runtime/Assembler.h"
#include "tile/Runtime/CudaModule.h"

#include <algorithm>
#include <set>

using namespace mlir::tilec;
using ::tile::concat;
using ::tile::KernelResources;
using ::tile::Launch;
using ::tile::Result;
using Lines = std::vector<std::string>;

/// A line that repeats is left out, and so is a section with no lines.
static std::string formatSection(std::string_view heading, const Lines &lines,
                                 size_t mostLines = 32) {
  std::string text = lines.empty() ? "" : concat('\n', heading, '\n');
  std::set<std::string_view> seen;
  for (const std::string &line : lines)
    if (seen.insert(line).second && seen.size() <= mostLines)
      text += concat("  ", line, '\n');
  return seen.size() > mostLines ? concat(text, "  and ", seen.size() - mostLines, " more\n")
                                 : text;
}

static std::string locate(const ::tile::CallChain &origin, const std::string &text) {
  std::string callers, place;
  for (const ::tile::Place &link : origin) {
    if (place.empty())
      place = concat(link.file, ':', link.line, ": ");
    else
      callers += concat(" (called from ", link.file, ':', link.line, ')');
  }
  return place + text + callers;
}

static Lines describeShared(const BlockBuffers &block) {
  if (block.shared.empty())
    return {};
  Lines lines = {
      concat(block.kernel, ": ", block.sharedBytes, " bytes in all",
             block.merged > 1 ? concat(", for each of ", block.merged, " merged blocks") : "")};
  for (const SharedBuffer &buffer : block.shared) {
    Lines sharers;
    for (const SharedBuffer &other : block.shared)
      if (&other != &buffer && other.offset < buffer.offset + buffer.bytes &&
          buffer.offset < other.offset + other.bytes)
        sharers.push_back(other.origin.empty()
                              ? other.name
                              : concat(other.name, " (line ", other.origin.front().line, ')'));
    lines.push_back(
        locate(buffer.origin,
               concat(buffer.name, ": ", buffer.type, " in ", buffer.bytes, " bytes at offset ",
                      buffer.offset,
                      buffer.swizzle.empty() ? "" : concat(", swizzle<", buffer.swizzle, '>'),
                      sharers.empty() ? "" : "; shares storage with " + listNames(sharers))));
  }
  return lines;
}

static Lines describeFacts(const Trace &trace, std::optional<::tile::FactBits> holding) {
  Lines lines;
  for (size_t index = 0; index < trace.facts.size(); ++index) {
    bool holds = holding && *holding & ::tile::getFactBit(index);
    const char *answer = holds ? "yes: " : "no:  ";
    lines.push_back((holding ? answer : "tested in the kernel: ") + trace.facts[index].description);
  }
  return lines;
}

static std::string describe(const KernelResources &resources) {
  std::string registers = concat(resources.registers, " registers a thread, ");
  if (!resources.spills) // The driver does not tell spills from the rest of the stack.
    return concat(registers,
                  resources.localBytes ? concat("at most ", resources.localBytes, " bytes spilled")
                                       : "no spills",
                  " (from the driver)");
  auto [stores, loads] = *resources.spills;
  return concat(registers,
                stores || loads ? concat("spills that store ", stores, " bytes and load ", loads)
                                : "no spills",
                resources.localBytes ? concat(", ", resources.localBytes, " bytes of stack") : "",
                " (from ptxas)");
}

static Lines describeResources(const Trace &trace, const ::tile::Architecture &arch,
                               const ::tile::CudaDevice *device) {
  // The figures are those of the assembler that a launch would use.
  std::optional<::tile::Assembled> assembled;
  if (!device || ::tile::isAssemblerChosen())
    if (Result<::tile::Assembled> made = ::tile::assemble(trace.ptx, arch.name); !made.failed())
      assembled = std::move(*made);
  ::tile::CudaModule module(trace.plan, trace.ptx, std::string(arch.name), arch.computeCapability);
  auto findResources = [&](size_t index) -> std::string {
    if (assembled)
      if (auto found = assembled->findResources(trace.plan.launches[index].symbol))
        return describe(*found);
    if (!device)
      return concat("registers and spills are unknown, for want of a GPU or a ptxas that takes ",
                    arch.name);
    Result<KernelResources> found = module.getResources(*device, index);
    return found.failed() ? "registers and spills are unknown: " + found.getError().messages[0].text
                          : describe(*found);
  };

  Lines lines;
  for (size_t index = 0; index < trace.plan.launches.size(); ++index) {
    const Launch &launch = trace.plan.launches[index];
    lines.push_back(concat(launch.symbol, ": ", launch.threads, " threads and ", launch.sharedBytes,
                           " bytes of shared memory a block"));
    lines.push_back(concat(launch.symbol, ": ", findResources(index)));
  }
  return lines;
}

std::string mlir::tilec::explain(const Trace &trace, const ProgramSource &source,
                                 VariantChoice choice, const ::tile::CudaDevice *device) {
  Lines schedule, accesses, shared, fragments, others, missed;
  for (const BlockBuffers &block : trace.buffers) {
    std::ranges::move(describeShared(block), std::back_inserter(shared));
    for (const Fragment &fragment : block.fragments)
      fragments.push_back(
          locate(fragment.origin, concat(describe(fragment), ": ", fragment.digits)));
  }
  for (const Decision &decision : trace.decisions) {
    Lines &section = decision.isMissed              ? missed
                     : decision.topic == "schedule" ? schedule
                     : decision.topic == "access"   ? accesses
                     : decision.topic == "swizzle"  ? shared
                                                    : others;
    section.push_back(locate(decision.origin, decision.text));
  }

  const ::tile::Architecture *arch = choice.target.arch;
  if (!arch)
    schedule.emplace_back("blocks run as written on a thread pool, and LLVM chooses the access "
                          "widths; name an architecture to see a GPU's code");
  return concat(
      trace.plan.signature.name, " for ", choice.target.str(),
      arch ? concat(", with the ", source.options.schedule, " schedule\n") : "\n",
      formatSection("Facts about the arguments", describeFacts(trace, choice.facts), SIZE_MAX),
      formatSection("Schedule", schedule), formatSection("Wide accesses", accesses),
      formatSection("Fragments", fragments), formatSection("Shared memory", shared),
      formatSection("Other choices", others), formatSection("Fast paths not taken", missed),
      arch ? formatSection("Resources", describeResources(trace, *arch, device)) : "");
}
