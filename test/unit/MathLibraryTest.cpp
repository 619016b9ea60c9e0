#include "tile/Target/MathLibrary.h"
#include "tile/Runtime/HostImage.h"
#include "tile/Target/HostCode.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

#include <bit>
#include <cfenv>
#include <cmath>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <limits>
#include <random>
#include <regex>

using namespace tile;

namespace {

/// The first x86-64, which has neither FMA nor rounding instructions.
const HostOptions kOldHost = {.cpu = "x86-64"};

std::unique_ptr<llvm::Module> parse(const std::string &text, llvm::LLVMContext &context) {
  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, error, context);
  EXPECT_TRUE(module) << error.getMessage().str();
  return module;
}

/// $T stands for the type, and $S for its suffix.
template <typename T>
std::string fillInType(std::string text) {
  text = std::regex_replace(text, std::regex("\\$T"), sizeof(T) == 4 ? "float" : "double");
  return std::regex_replace(text, std::regex("\\$S"), sizeof(T) == 4 ? "f32" : "f64");
}

/// A function of %a, %b and %c that makes one call.
template <typename T>
class Compiled {
public:
  Compiled(const std::string &declaration, const std::string &arguments,
           const HostOptions &options) {
    std::string name = declaration.substr(0, declaration.find('('));
    std::string text = "declare $T @" + declaration + "\ndefine $T @f($T %a, $T %b, $T %c) {\n" +
                       "%r = call $T @" + name + "(" + arguments + ")\nret $T %r\n}";
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module = parse(fillInType<T>(text), context);
    check(optimizeForHost(*module, options));
    code = check(HostCode::compile(*module, options));
    function = reinterpret_cast<T (*)(T, T, T)>(check(code->lookup("f")));
  }

  T operator()(T a, T b = 0, T c = 0) const { return function(a, b, c); }

private:
  llvm::ExitOnError check;
  std::unique_ptr<HostCode> code;
  T (*function)(T, T, T);
};

template <typename T>
class OldHost : public testing::Test {
protected:
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

  /// Any bits, a special value, or a short number, which makes ties likely.
  T draw() {
    using Limits = std::numeric_limits<T>;
    const T special[] = {0, 1, Limits::infinity(), Limits::max(), Limits::denorm_min(), T(0.5)};
    T sign = random() % 2 ? 1 : -1;
    switch (random() % 8) {
    case 0:
      return sign * special[random() % std::size(special)];
    case 1:
    case 2:
    case 3:
      return std::bit_cast<T>(static_cast<Bits>(random()));
    default:
      return sign * std::ldexp(T(random() >> (random() % 64)), -static_cast<int>(random() % 64));
    }
  }

  static bool same(T x, T y) {
    return std::bit_cast<Bits>(x) == std::bit_cast<Bits>(y) || (std::isnan(x) && std::isnan(y));
  }

  std::mt19937_64 random{1}; // NOLINT(bugprone-random-generator-seed): runs must repeat
};

using FloatTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(OldHost, FloatTypes);

TYPED_TEST(OldHost, FusesMultiplyAndAdd) {
  Compiled<TypeParam> fma("llvm.fma.$S($T, $T, $T)", "$T %a, $T %b, $T %c", kOldHost);
  for (int i = 0; i < 300000; ++i) {
    TypeParam a = this->draw();
    TypeParam b = this->draw();
    TypeParam c = i % 3 == 0 ? -a * b : this->draw();
    ASSERT_TRUE(this->same(fma(a, b, c), std::fma(a, b, c)))
        << std::hexfloat << a << " " << b << " " << c;
  }
}

TYPED_TEST(OldHost, Rounds) {
  using T = TypeParam;
  const std::pair<std::string, T (*)(T)> functions[] = {
      {"floor", [](T x) { return std::floor(x); }},
      {"ceil", [](T x) { return std::ceil(x); }},
      {"trunc", [](T x) { return std::trunc(x); }},
      {"roundeven", [](T x) { return std::rint(x); }}};
  for (const auto &[name, expected] : functions) {
    Compiled<T> found("llvm." + name + ".$S($T)", "$T %a", kOldHost);
    for (int i = 0; i < 20000; ++i) {
      T x = this->draw();
      ASSERT_TRUE(this->same(found(x), expected(x))) << name << " " << std::hexfloat << x;
    }
  }
}

TYPED_TEST(OldHost, GivesTheBitsOfThisHost) {
  for (std::string name : {"exp", "log", "tan", "erfc"}) {
    Compiled<TypeParam> old("tile.math." + name + ".$S($T)", "$T %a", kOldHost);
    Compiled<TypeParam> native("tile.math." + name + ".$S($T)", "$T %a", {});
    for (int i = 0; i < 20000; ++i) {
      TypeParam x = this->draw();
      ASSERT_TRUE(this->same(old(x), native(x))) << name << " " << std::hexfloat << x;
    }
  }
}

/// Two loops that set each `a[i]` to a function of it, or of it and `b[i]`. LLVM would inline any
/// function that has only one use.
template <typename T>
class Loops {
public:
  Loops(const std::string &name, const HostOptions &options) {
    bool isBinary = name == "powf" || name == "atan2";
    std::string callee = "$T @tile.math." + name + ".$S";
    std::string text = "declare " + callee + (isBinary ? "($T, $T)" : "($T)");
    for (const char *function : {"f", "g"})
      text += concat("define void @", function, R"((ptr noalias %a, ptr %b, i64 %n) {
          br label %loop
        loop:
          %i = phi i64 [0, %0], [%next, %loop]
          %p = getelementptr $T, ptr %a, i64 %i
          %q = getelementptr $T, ptr %b, i64 %i
          %x = load $T, ptr %p
          %y = load $T, ptr %q
          %r = call )",
                     callee, isBinary ? "($T %x, $T %y)" : "($T %x)", R"(
          store $T %r, ptr %p
          %next = add i64 %i, 1
          %more = icmp ult i64 %next, %n
          br i1 %more, label %loop, label %end
        end:
          ret void
        })");
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module = parse(fillInType<T>(text), context);
    cantFail(optimizeForHost(*module, options));
    EXPECT_FALSE(llvm::verifyModule(*module, &llvm::errs()));
    llvm::raw_string_ostream(optimized) << *module->getFunction("f");
    code = cantFail(HostCode::compile(*module, options));
  }

  std::vector<T> operator()(std::vector<T> a, const std::vector<T> &b) const {
    auto *run = reinterpret_cast<void (*)(T *, const T *, size_t)>(cantFail(code->lookup("f")));
    run(a.data(), b.data(), a.size());
    return a;
  }

  std::string optimized;

private:
  std::unique_ptr<HostCode> code;
};

bool runsHere(std::string_view level) { return llvm::is_contained(getSupportedCPULevels(), level); }

template <typename T>
class VectorHost : public OldHost<T> {};
TYPED_TEST_SUITE(VectorHost, FloatTypes);

TYPED_TEST(VectorHost, FillsItsVectorsAndGivesTheBitsOfScalarCode) {
  using T = TypeParam;
  // Huge angles are in some lanes of most vectors, then in none, then in all.
  std::vector<T> a, b;
  for (int i = 0; i < 20011; ++i) {
    T ordinary = T(i - 18500) / 64;
    a.push_back(i < 18000 ? this->draw() : i < 19000 ? ordinary : ordinary * T(1e20));
    b.push_back(i % 3 == 0 ? T(i % 17 - 8) / 2 : this->draw());
  }
  for (std::string name : {"acos",  "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt",
                           "cos",   "cosh",  "erf",  "erfc",  "exp",  "exp2",  "expm1", "log",
                           "log10", "log1p", "log2", "powf",  "sin",  "sinh",  "tan",   "tanh"}) {
    std::vector<T> expected = Loops<T>(name, {.optimize = false})(a, b);
    for (auto [level, bytes] : {std::pair("x86-64-v3", 32), std::pair("x86-64-v4", 64)}) {
      Loops<T> loops(name, {.cpu = level});
      EXPECT_TRUE(
          llvm::StringRef(loops.optimized).contains(concat("@llvm.fma.v", bytes / sizeof(T))))
          << name << " on " << level;
      if (!runsHere(level))
        continue;
      std::vector<T> found = loops(a, b);
      for (size_t i = 0; i < a.size(); ++i)
        ASSERT_TRUE(this->same(found[i], expected[i]))
            << name << " on " << level << ": " << std::hexfloat << a[i] << " " << b[i];
    }
  }
}

TYPED_TEST(VectorHost, DoesNotUnderflowForTheMaskedElementsOfASoftmax) {
  using T = TypeParam;
  if (!runsHere("x86-64-v3"))
    GTEST_SKIP() << "needs AVX2";
  std::vector<T> masked(67, -std::numeric_limits<T>::infinity());
  for (const char *name : {"exp", "exp2"}) {
    Loops<T> loops(name, {.cpu = "x86-64-v3"});
    std::feclearexcept(FE_UNDERFLOW);
    EXPECT_THAT(loops(masked, masked), testing::Each(0));
    EXPECT_FALSE(std::fetestexcept(FE_UNDERFLOW)) << name;
  }
}

TEST(MathLibrary, LinksOnlyWhatIsDeclaredAndExportsNothing) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = parse(R"(
      declare float @tile.math.sin.f32.(float)
      define float @f(float %x) {
        %y = call float @tile.math.sin.f32.(float %x)
        ret float %y
      })",
                                               context);
  ASSERT_EQ(toString(optimizeForHost(*module, {.optimize = false, .cpu = "haswell"})), "");
  for (const llvm::GlobalValue &value : module->global_values()) {
    llvm::StringRef name = value.getName();
    EXPECT_TRUE(value.hasLocalLinkage() || name == "f" || name.starts_with("llvm.")) << name.str();
    EXPECT_TRUE(!name.starts_with(kMathSymbolPrefix) || name == "tile.math.sin.f32") << name.str();
  }
}

TEST(MathLibrary, SharesAFunctionThatHasManyCalls) {
  for (std::string name : {"sin", "erfc"}) {
    std::string callee = "float @tile.math." + name + ".f32";
    std::string text = concat("declare ", callee, "(float)\ndefine float @f(float %x0) {\n");
    for (int i = 0; i < 300; ++i)
      text += concat("%x", i + 1, " = call ", callee, "(float %x", i, ")\n");
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module = parse(text + "ret float %x300\n}", context);
    cantFail(optimizeForHost(*module, {.cpu = "x86-64-v3"}));
    EXPECT_LT(module->getInstructionCount(), 1000U) << name;
  }
}

TEST(MathLibrary, RejectsAnUnknownNameOrType) {
  for (const char *text :
       {"declare float @tile.math.gamma.f32(float)", "declare double @tile.math.exp.f32(float)"}) {
    llvm::LLVMContext context;
    EXPECT_THAT(toString(optimizeForHost(*parse(text, context))),
                testing::HasSubstr("the math library has no function 'tile.math."));
  }
}

} // namespace
