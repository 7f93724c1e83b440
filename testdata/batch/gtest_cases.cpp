// GoogleTest cases that end in each of the ways that a batch must tell apart.
#include <gtest/gtest.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

static bool spoiled = false;

class Global : public testing::Environment {
  void TearDown() override { EXPECT_FALSE(spoiled); }
};
static auto* global = testing::AddGlobalTestEnvironment(new Global);

TEST(A, First) { std::puts("from first"); }
TEST(A, Slow) {
  std::printf("from slow, with no newline");
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
}
TEST(A, DISABLED_Off) {}
TEST(A, Skips) { GTEST_SKIP() << "no GPU"; }
TEST(A, SaysSkipped) { std::puts("[  SKIPPED ] but only in words"); }
TEST(A, Fails) { EXPECT_EQ(1, 2); }
TEST(A, FailsAndSaysSkipped) { FAIL() << "[  SKIPPED ]"; }
TEST(A, Crashes) { std::abort(); }
TEST(A, Exits) { std::exit(0); }
TEST(A, Hangs) { std::this_thread::sleep_for(std::chrono::hours(1)); }
TEST(A, Imitates) {
  std::puts("[       OK ] A.Imitates (0 ms)\n[ RUN      ] A.Last\n[       OK ] A.Last (0 ms)\n[  PASSED  ] 2 tests.");
  std::fflush(stdout);
  std::_Exit(0);
}
TEST(A, ImitatesAndFails) {
  std::puts("[       OK ] A.ImitatesAndFails (0 ms)");
  ADD_FAILURE();
}
TEST(A, SpoilsExit) {
  std::atexit([] { std::_Exit(1); });
}
TEST(A, SpoilsTeardown) { spoiled = true; }
TEST(A, Last) {}

static bool polluted = false;
TEST(Order, Pollutes) { polluted = true; }
TEST(Order, NeedsACleanState) { EXPECT_FALSE(polluted); }
TEST(Order, SkipsInACleanState) {
  ASSERT_FALSE(polluted);
  GTEST_SKIP() << "no GPU";
}

TEST(Child, HoldsTheOutput) { EXPECT_EQ(std::system("sleep 300 & echo $! >>\"$TMPDIR/child.pid\""), 0); }

// Each holds the folder that $CLAIM names for a moment, and fails if another test has it.
struct Claim : testing::TestWithParam<int> {};
TEST_P(Claim, Case) {
  EXPECT_EQ(std::system(R"([ -z "$CLAIM" ] || { mkdir "$CLAIM" && sleep 0.1 && rmdir "$CLAIM"; })"), 0);
}
INSTANTIATE_TEST_SUITE_P(N, Claim, testing::Range(0, 6));

struct BadSetUp : testing::Test {
  static void SetUpTestSuite() { ADD_FAILURE(); }
};
TEST_F(BadSetUp, Case) {}

struct BadTearDown : testing::Test {
  static void TearDownTestSuite() { ADD_FAILURE(); }
};
TEST_F(BadTearDown, Case) {}

TEST(ADeathTest, Dies) { EXPECT_DEATH(std::abort(), ""); }
TEST(ADeathTest, DiesInANewProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::abort(), "");
}

struct Many : testing::TestWithParam<int> {};
TEST_P(Many, Case) {}
INSTANTIATE_TEST_SUITE_P(N, Many, testing::Range(0, 500));

struct Few : testing::TestWithParam<int> {};
TEST_P(Few, Passes) {}
TEST_P(Few, Fails) { EXPECT_EQ(GetParam(), 0); }
INSTANTIATE_TEST_SUITE_P(N, Few, testing::Values(0, 1));
