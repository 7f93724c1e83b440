// CASES cases that each sleep for MILLISECONDS.
#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <thread>

struct Sleeps : testing::Test {
  void TestBody() override { std::this_thread::sleep_for(std::chrono::milliseconds(MILLISECONDS)); }
};

int main(int argc, char** argv) {
  for (int i = 0; i < CASES; i++) {
    std::string suite = "Suite" + std::to_string(i / 100), name = "Case" + std::to_string(i);
    testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          []() -> testing::Test* { return new Sleeps; });
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
