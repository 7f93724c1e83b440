// 250 trivial cases, in a suite that takes the name under which the program was started.
#include <gtest/gtest.h>

#include <string>

struct Trivial : testing::Test {
  void TestBody() override { EXPECT_EQ(1 + 1, 2); }
};

int main(int argc, char** argv) {
  std::string suite = argv[0];
  suite.erase(0, suite.rfind('/') + 1);
  for (int i = 0; i < 250; i++) {
    std::string name = "Case" + std::to_string(i);
    testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          []() -> testing::Test* { return new Trivial; });
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
