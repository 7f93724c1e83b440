// A GoogleTest program that is registered whole. MAIN says what its main does.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <string>

// Each of these runs the script ./case with its own number.
struct Script : testing::TestWithParam<int> {};
TEST_P(Script, Runs) { EXPECT_EQ(std::system(("./case " + std::to_string(GetParam())).c_str()), 0); }

int scripts() {
  int count = 2;
  if (std::ifstream file{"count"}) file >> count;
  return count;
}
INSTANTIATE_TEST_SUITE_P(N, Script, testing::Range(0, scripts()));

template <class T> struct Typed : testing::Test {};
using Types = testing::Types<int, char>;
TYPED_TEST_SUITE(Typed, Types);
TYPED_TEST(Typed, Case) {}

int main(int argc, char** argv) {
  std::string mode = std::getenv("MAIN") ? std::getenv("MAIN") : "";
  if (mode == "deaf") argc = 1;
  testing::InitGoogleTest(&argc, argv);
  auto& unit = *testing::UnitTest::GetInstance();
  if (mode == "filters") GTEST_FLAG_SET(filter, "N/*");
  if (mode == "silent") delete unit.listeners().Release(unit.listeners().default_result_printer());
  int status = RUN_ALL_TESTS();
  if (mode == "careless") return 0;
  return mode == "fails-after-two" && unit.successful_test_count() > 1 && !GTEST_FLAG_GET(list_tests) ? 1 : status;
}
