#include "Plans.h"

#include <random>

namespace tile {
namespace {

using testing::HasSubstr;

constexpr std::string_view kText = R"plan(plan 1 "f\22\0A" at "\C3\A9.py":1:2 in "f"
$0 = "a" float16[?, 4] at "k.py":2:3
$1 = "b\0A\C3\A9" uint8[?] strides [?] written
$2 = "" bfloat16
$3 = "n" int32
$4 = "z" bool[]
$5 = "p" float32* written
%0 = size $0 1
%1 = stride $1 0
%2 = address $1
%3 = scalar $3
%4 = const -9223372036854775808
%5 = ceildiv %0 %3 at "helper.py":4:5 at "k.py":6:7
%6 = zext %5 32
%7 = select %3 %1 %2
%8 = disjoint $0 $5
require %6 "{} and {}"(%0, %1) at "k.py":8:9
fact %7 "aligned"
launch "k"($0, %5, $1, $2) grid (%5, %0, %0) limits [2147483647, 65535, 65535] threads 128 overlaps
launch "empty\0A"() grid (%0, %0, %0) threads 1 shared 4096 at "k.py":9:1
end
)plan";

TEST(PlanText, RoundTrips) {
  Result<Plan> plan = parsePlan(kText);
  ASSERT_EQ(describe(plan), "ok");
  EXPECT_EQ(plan->signature.name, "f\"\n");
  EXPECT_EQ(printPlan(*plan), kText);
}

TEST(PlanText, RefusesAnotherVersion) {
  EXPECT_THAT(describe(parsePlan(R"(plan 2 "f" end)")),
              HasSubstr("its version is 2, but this runtime reads 1"));
}

TEST(PlanText, RefusesWhatCouldNotBeEvaluated) {
  auto parse = [](std::string_view line) {
    return describe(parsePlan(concat("plan 1 \"f\"\n$0 = \"a\" int8[?]\n", line, " end")));
  };
  EXPECT_EQ(parse("%0 = add %0 %0"),
            "plan:3: error: cannot read the launch plan: number 0 is not defined\n");
  EXPECT_THAT(parse("%0 = size $1 0"), HasSubstr("number 1 is not defined"));
  EXPECT_THAT(parse("%0 = disjoint $0 $1"), HasSubstr("number 1 is not defined"));
  EXPECT_THAT(parse(R"($1 = "n" int8 %0 = disjoint $0 $1)"), HasSubstr("'disjoint' cannot take"));
  EXPECT_THAT(parse("%0 = size $0 1"), HasSubstr("'size' cannot take"));
  EXPECT_THAT(parse("%0 = scalar $0"), HasSubstr("'scalar' cannot take"));
  EXPECT_THAT(parse("%0 = const 1 %1 = sext %0 0"), HasSubstr("'sext' cannot take"));
  EXPECT_THAT(parse("%0 = pow"), HasSubstr("expected an operation"));
  EXPECT_THAT(parse(R"($1 = "b" int8[?] strides [1, 1])"), HasSubstr("a stride for each size"));
}

TEST(PlanText, AMapOfPatches) {
  auto parse = [](std::string_view patches) {
    return parsePlan(concat(R"(plan 1 "f" $0 = "a" int8[?] %0 = const 16 %1 = const -1
        launch "k"($0) grid (%0, %0, %0) threads 1
        map $0 extents (%0, %0, %0, %0) strides (%0, %0, %0) box [16, 8, 1, 1] swizzle 0 patches )",
                            patches, " end"));
  };
  Result<Plan> plan = parse("(%1, %1, %0, %1) steps [1, 2]");
  ASSERT_EQ(describe(plan), "ok");
  EXPECT_TRUE(*parsePlan(printPlan(*plan)) == *plan);
  EXPECT_THAT(describeLaunches(*plan), HasSubstr("im2col corners (-1, -1, 16, -1), steps [1, 2]"));
  EXPECT_THAT(describe(parse("(%1, %1) steps [1, 2]")), HasSubstr("4 corners"));
  EXPECT_THAT(describe(parse("(%1, %1, %1, %1) steps [1, 9]")), HasSubstr("2 steps of 1 to 8"));
}

TEST(PlanText, RefusesEveryTruncation) {
  for (size_t size = 0; size + 1 < kText.size(); ++size)
    EXPECT_TRUE(parsePlan(kText.substr(0, size)).failed()) << size;
}

TEST(PlanText, DamagedTextIsRefusedOrRoundTrips) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text(kText);
    text[random() % text.size()] = kText[random() % text.size()];
    if (Result<Plan> plan = parsePlan(text); !plan.failed())
      ASSERT_TRUE(*parsePlan(printPlan(*plan)) == *plan) << text;
  }
}

TEST(PlanText, ADescriptionIsCommentsOfPlainASCII) {
  std::string text = describeLaunches(*parsePlan(kText));
  EXPECT_THAT(text, HasSubstr("grid     (ceildiv(a.size[1], n), a.size[1], a.size[1])"));
  EXPECT_THAT(text, HasSubstr(R"(params 8-12  "b\0A\C3\A9": uint8[?], strides [?], written)"));
  EXPECT_THAT(text, testing::MatchesRegex("(//[ -~]*\n)+"));
}

TEST(PlanText, ADescriptionOfSharedValuesStaysShort) {
  std::string code = "%0 = const 3\n";
  for (int id = 1; id <= 100; ++id)
    code += concat('%', id, " = mul %", id - 1, " %", id - 1, '\n');
  Plan plan = makePlan(code + R"(launch "k"() grid (%100, %0, %0) threads 1)");
  EXPECT_LT(describeLaunches(plan).size(), 10'000U);
}

} // namespace
} // namespace tile
