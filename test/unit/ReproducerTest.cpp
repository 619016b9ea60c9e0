#include "tile/Compiler/Reproducer.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <gmock/gmock.h>
#include <sstream>
#include <thread>

using mlir::tilec::Reproducer;
using testing::HasSubstr;

namespace {

class ReproducerDeathTest : public testing::Test {
protected:
  ReproducerDeathTest() {
    std::filesystem::create_directory(folder);
    setenv("TMPDIR", folder.c_str(), /*replace=*/1);
  }
  ~ReproducerDeathTest() override {
    std::filesystem::remove_all(folder);
    setenv("TMPDIR", folder.parent_path().c_str(), /*replace=*/1);
  }

  std::string readAll() const {
    std::stringstream text;
    for (const auto &file : std::filesystem::directory_iterator(folder))
      text << std::ifstream(file.path()).rdbuf();
    return text.str();
  }

  std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("tilec-test-" + std::to_string(getpid()));
};

void exitWith7(int) { _exit(7); }

} // namespace

TEST_F(ReproducerDeathTest, ACrashLeavesTheSourceAndThePipeline) {
  auto crash = [] {
    Reproducer reproducer("the source", "a \"quoted\" pass");
    abort();
  };
  EXPECT_EXIT(crash(), testing::KilledBySignal(SIGABRT), "tile-opt --run-reproducer on /");
  EXPECT_THAT(readAll(), testing::StartsWith("the source\n{-#"));
  EXPECT_THAT(readAll(), HasSubstr(R"(pipeline: "a \22quoted\22 pass")"));
}

TEST_F(ReproducerDeathTest, AnotherThreadsCrashGoesToTheProgramsOwnHandler) {
  auto crash = [] {
    (void)signal(SIGILL, exitWith7);
    Reproducer reproducer("the source", "");
    std::thread([] { (void)raise(SIGILL); }).join();
  };
  EXPECT_EXIT(crash(), testing::ExitedWithCode(7), "");
  EXPECT_EQ(readAll(), "");
}

TEST(Reproducer, LeavesTheHandlersAsItFoundThem) {
  auto before = signal(SIGILL, exitWith7);
  {
    Reproducer outer("", "");
    Reproducer inner("", "");
  }
  EXPECT_EQ(signal(SIGILL, before), exitWith7);
}
