#include "tile/Target/HostCode.h"

#include "KernelText.h"
#include "ParsedModule.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/FormatVariadic.h"

#include <gmock/gmock.h>
#include <numeric>

using namespace tile;
using testing::HasSubstr;

static llvm::Expected<std::unique_ptr<HostCode>> compile(const std::string &text,
                                                         const HostOptions &options = {},
                                                         llvm::ArrayRef<HostSymbol> imports = {}) {
  ParsedModule module(text);
  if (llvm::Error error = optimizeForHost(*module, options))
    return error;
  return HostCode::compile(*module, options, imports);
}

/// Runs `body`, which makes `%z` of `%x`.
template <typename Result, typename Operand>
static Result evaluate(const HostOptions &options, const char *operandType, Operand operand,
                       const char *body, const char *resultType) {
  std::string text =
      llvm::formatv("define void @f(ptr %in, ptr %out) {{\n"
                    "%x = load {0}, ptr %in\n{1}\nstore {2} %z, ptr %out\nret void }",
                    operandType, body, resultType);
  std::unique_ptr<HostCode> code = cantFail(compile(text, options));
  Result result{};
  reinterpret_cast<void (*)(Operand *, Result *)>(cantFail(code->lookup("f")))(&operand, &result);
  return result;
}

/// The baseline CPU has no instruction for f16.
static const HostOptions kEveryWay[] = {
    {}, {.optimize = false}, {.cpu = "x86-64"}, {.optimize = false, .cpu = "x86-64"}};

TEST(HostCode, RoundsToNarrowFloatsOnAnyCPU) {
  for (const HostOptions &options : kEveryWay) {
    EXPECT_EQ(
        evaluate<uint16_t>(options, "float", 1 + 0x3p-11F, "%z = fptrunc float %x to half", "half"),
        0x3c02);
    // Rounding twice, through f32, would give 1.
    EXPECT_EQ(evaluate<uint16_t>(options, "double", 1 + 0x1p-11 + 0x1p-40,
                                 "%z = fptrunc double %x to half", "half"),
              0x3c01);
    EXPECT_EQ(evaluate<uint16_t>(options, "double", 1 + 0x1p-8 + 0x1p-40,
                                 "%z = fptrunc double %x to bfloat", "bfloat"),
              0x3f81);
    EXPECT_EQ(evaluate<uint16_t>(options, "float", 0x1p-133F, "%z = fptrunc float %x to bfloat",
                                 "bfloat"),
              1);
    EXPECT_EQ(
        evaluate<double>(options, "half", uint16_t{1}, "%z = fpext half %x to double", "double"),
        0x1p-24);
  }
}

/// Adds the product of a matrix of 7 x 2 and one of 2 x 85, which lie one after another.
static const char *const kProduct = R"(
  declare void @tile.math.product(ptr, ptr, i64, i64, i64, i64, i64, ptr, ptr, i64, i64, i64, i64, i64,
                                  ptr, ptr, i64, i64, i64, i64, i64)
  define void @f(ptr %a, ptr %c) {
    %b = getelementptr float, ptr %a, i64 14
    call void @tile.math.product(ptr %a, ptr %a, i64 0, i64 7, i64 2, i64 2, i64 1,
                                 ptr %b, ptr %b, i64 0, i64 2, i64 85, i64 85, i64 1,
                                 ptr %c, ptr %c, i64 0, i64 7, i64 85, i64 85, i64 1)
    ret void
  })";

TEST(HostCode, MultipliesMatricesOnAnyCPU) {
  std::vector<float> operands(14 + 170), expected(595, 1);
  std::iota(operands.begin(), operands.end(), -20.0F);
  for (size_t at = 0; at < expected.size(); ++at)
    for (size_t k = 0; k < 2; ++k)
      expected[at] += operands[(at / 85 * 2) + k] * operands[14 + (k * 85) + (at % 85)];
  for (const HostOptions &options : kEveryWay) {
    std::unique_ptr<HostCode> code = cantFail(compile(kProduct, options));
    std::vector<float> sums(expected.size(), 1);
    reinterpret_cast<void (*)(float *, float *)>(cantFail(code->lookup("f")))(operands.data(),
                                                                              sums.data());
    EXPECT_EQ(sums, expected);
  }
}

TEST(HostCode, UsesAllOfAVX512) {
  ParsedModule module(kProduct + std::string(R"(
    define void @negate(ptr %p) {
      br label %loop
    loop:
      %i = phi i64 [0, %0], [%next, %loop]
      %at = getelementptr double, ptr %p, i64 %i
      %x = load double, ptr %at
      %y = fneg double %x
      store double %y, ptr %at
      %next = add i64 %i, 1
      %more = icmp ult i64 %next, 4096
      br i1 %more, label %loop, label %end
    end:
      ret void
    })"));
  cantFail(optimizeForHost(*module, {.cpu = "skylake-avx512"}));
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  EXPECT_THAT(text, HasSubstr("@llvm.fma.v16f32"));
  EXPECT_THAT(text, HasSubstr("fneg <8 x double>"));
}

TEST(HostCode, RoundsAfterEachOperation) {
  for (const HostOptions &options : kEveryWay) {
    EXPECT_EQ(evaluate<float>(options, "float", 1 + 0x1p-12F,
                              "%p = fmul float %x, %x\n%z = fsub float %p, 1.0", "float"),
              0x1p-11F);
    // 2048 + 1 is a tie that goes back to 2048, twice.
    EXPECT_EQ(evaluate<uint16_t>(options, "half", uint16_t{0x6800},
                                 "%s = fadd half %x, 1.0\n%z = fadd half %s, 1.0", "half"),
              0x6800);
    EXPECT_EQ(evaluate<uint16_t>(options, "bfloat", uint16_t{0x4380},
                                 "%s = fadd bfloat %x, 1.0\n%z = fadd bfloat %s, 1.0", "bfloat"),
              0x4380);
  }
}

TEST(HostCode, NeedsNoLibraryForAnyDType) {
  for (const HostOptions &options : kEveryWay)
    for (int lanes : {1, 4}) {
      ParsedModule module(makeEveryOperation(lanes));
      for (llvm::Function &function : *module)
        function.setCallingConv(llvm::CallingConv::C);
      ASSERT_EQ(toString(optimizeForHost(*module, options)), "");
      EXPECT_EQ(toString(HostCode::compile(*module, options).takeError()), "") << options.cpu;
    }
}

TEST(HostCode, VectorizesAParallelLoopWithNoOverlapTest) {
  ParsedModule module(R"(
    define void @f(ptr %a, ptr %b, i64 %n) {
    entry:
      br label %loop
    loop:
      %i = phi i64 [0, %entry], [%next, %loop]
      %from = getelementptr float, ptr %a, i64 %i
      %to = getelementptr float, ptr %b, i64 %i
      %x = load float, ptr %from, !llvm.access.group !0
      %y = fmul float %x, %x
      store float %y, ptr %to, !llvm.access.group !0
      %next = add i64 %i, 1
      %more = icmp slt i64 %next, %n
      br i1 %more, label %loop, label %end, !llvm.loop !1
    end:
      ret void
    }
    !0 = distinct !{}
    !1 = distinct !{!1, !{!"llvm.loop.parallel_accesses", !0}})");
  ASSERT_EQ(toString(optimizeForHost(*module, {.cpu = "haswell"})), "");
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  EXPECT_THAT(text, AllOf(HasSubstr("fmul <8 x float>"), Not(HasSubstr("memcheck"))));
}

/// Copies the elements below `n` of a tile of 1024, and then doubles a tile of floats.
static std::string optimizeMaskedCopy(const char *type, const char *cpu) {
  ParsedModule module(llvm::formatv(R"(
    define void @f(ptr noalias %a, ptr noalias %b, ptr noalias %floats, i32 %n) {{
      br label %loop
    loop:
      %i = phi i32 [0, %0], [%next, %latch]
      %inside = icmp slt i32 %i, %n
      br i1 %inside, label %copy, label %latch
    copy:
      %from = getelementptr {0}, ptr %a, i32 %i
      %to = getelementptr {0}, ptr %b, i32 %i
      %x = load {0}, ptr %from
      store {0} %x, ptr %to
      br label %latch
    latch:
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, 1024
      br i1 %more, label %loop, label %other
    other:
      %j = phi i32 [0, %latch], [%later, %other]
      %at = getelementptr float, ptr %floats, i32 %j
      %y = load float, ptr %at
      %z = fadd float %y, %y
      store float %z, ptr %at
      %later = add i32 %j, 1
      %again = icmp ult i32 %later, 1024
      br i1 %again, label %other, label %end
    end:
      ret void
    })",
                                    type)
                          .str());
  cantFail(optimizeForHost(*module, {.cpu = cpu}));
  EXPECT_FALSE(llvm::verifyModule(*module, &llvm::errs()));
  std::string text;
  llvm::raw_string_ostream(text) << *(*module).getFunction("f")
                                 << (*module).getFunction("f")->getAttributes().getAsString(
                                        llvm::AttributeList::FunctionIndex);
  return text;
}

TEST(HostCode, MasksElementsOfEveryWidth) {
  using testing::ContainsRegex;
  for (auto [type, avx2, avx512] :
       {std::tuple("i8", "<32 x i8>", "v64i8"), std::tuple("half", "<16 x half>", "v32f16"),
        std::tuple("bfloat", "<16 x i16>", "v32i16")}) {
    // AVX2 tests the mask itself. The other loop is still vectorized, and no feature is left over.
    EXPECT_THAT(
        optimizeMaskedCopy(type, "x86-64-v3"),
        AllOf(ContainsRegex(
                  llvm::formatv("store {0} %[0-9a-z.]+, ptr %[0-9a-z.]+, align 1", avx2).str()),
              HasSubstr("fadd <8 x float>"), Not(HasSubstr("llvm.masked")),
              Not(HasSubstr("extractelement")), Not(HasSubstr("avx512"))));
    EXPECT_THAT(optimizeMaskedCopy(type, "x86-64-v4"),
                HasSubstr(std::string("@llvm.masked.store.") + avx512));
  }
  EXPECT_THAT(optimizeMaskedCopy("float", "x86-64-v3"), HasSubstr("@llvm.masked.store.v8f32"));
  EXPECT_THAT(optimizeMaskedCopy("float", "x86-64-v4"), HasSubstr("@llvm.masked.store.v16f32"));
}

static int32_t getSeven() { return 7; }

TEST(HostCode, SeesOnlyItsImports) {
  std::string text = "declare i32 @getpid()\n"
                     "define i32 @f() { %x = call i32 @getpid() ret i32 %x }";
  EXPECT_THAT(toString(compile(text).takeError()), HasSubstr("getpid"));
  std::unique_ptr<HostCode> code = cantFail(compile(text, {}, HostSymbol::of("getpid", &getSeven)));
  EXPECT_EQ(reinterpret_cast<int32_t (*)()>(cantFail(code->lookup("f")))(), 7);
  EXPECT_EQ(toString(code->lookup("g").takeError()), "there is no function 'g'");
}

TEST(HostCode, RefusesWhatItCannotCompile) {
  EXPECT_EQ(
      toString(
          compile("define void @f() { call void @llvm.nvvm.membar.gl() ret void }").takeError()),
      "'llvm.nvvm.membar.gl' is not supported on the CPU");
  EXPECT_EQ(toString(compile("", {.cpu = "z80"}).takeError()), "unknown CPU 'z80'");
}
