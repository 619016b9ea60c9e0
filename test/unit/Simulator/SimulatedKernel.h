#ifndef TILE_TEST_UNIT_SIMULATOR_SIMULATEDKERNEL_H
#define TILE_TEST_UNIT_SIMULATOR_SIMULATEDKERNEL_H

#include "../Target/ParsedModule.h"
#include "tile/Simulator/Simulator.h"
#include "tile/Target/PTX.h"

#include <array>

/// A kernel written in LLVM IR, with two arrays of i32, `%a` and `%b`, which lie side by side in
/// `memory`. Its body may use `%tid` and `%block`, and `!dbg !7` for line 7 of kernel.py.
struct SimulatedKernel {
  static constexpr int64_t kLength = 1024;

  /// Runs it, and returns the error or an empty string.
  std::string run(const std::string &body, std::array<int64_t, 3> threads,
                  std::array<int64_t, 3> grid = {1, 1, 1}) {
    ParsedModule module(declarations + R"(
      define ptx_kernel void @k(ptr %a, ptr %b) "nvvm.maxntid"="512,2" )" +
                        attributes + R"( !dbg !3 {
      entry:
        %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
      )" + body + R"(
        ret void
      }
      !llvm.module.flags = !{!0}
      !llvm.dbg.cu = !{!1}
      !0 = !{i32 2, !"Debug Info Version", i32 3}
      !1 = distinct !DICompileUnit(language: DW_LANG_C, file: !2, emissionKind: LineTablesOnly)
      !2 = !DIFile(filename: "kernel.py", directory: "")
      !3 = distinct !DISubprogram(name: "k", file: !2, line: 1, unit: !1, spFlags: DISPFlagDefinition)
      !7 = !DILocation(line: 7, column: 5, scope: !3)
      !8 = !DILocation(line: 8, column: 5, scope: !3))");
    if (llvm::Error error = tile::optimizeForGPU(*module, *tile::findArchitecture("sm_90a")))
      return toString(std::move(error));
    auto simulated = tile::SimulatedModule::compile(*module);
    if (!simulated)
      return toString(simulated.takeError());
    std::array<void *, 2> params = {&arrays[0].data, &arrays[1].data};
    return toString((*simulated)->launch("k", {grid, threads, params.data(), arrays, sharedBytes}));
  }

  std::string declarations;
  /// More of the kernel's.
  std::string attributes;
  int64_t sharedBytes = 0;
  alignas(16) std::array<int32_t, 2 * kLength> memory = {};
  int32_t *a = memory.data();
  int32_t *b = a + kLength;
  std::array<tile::SimulatedArray, 2> arrays = {{{"a", 0, a, 4, {kLength}, {1}}, //
                                                 {"b", 1, b, 4, {kLength}, {1}}}};
};

#endif
