// doctest cases that end in each of the ways that a batch must tell apart.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

TEST_CASE("first") { std::puts("from first"); }
TEST_CASE("slow") {
  std::puts("from slow");
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
}
TEST_CASE("odd, [name] <&>") { CHECK(true); }
TEST_CASE("operator*") { CHECK(true); }
TEST_CASE("subcases") {
  SUBCASE("one") { CHECK(true); }
  SUBCASE("two") { MESSAGE("in two"); }
}
TEST_CASE("twin" * doctest::test_suite("good")) { CHECK(true); }
TEST_CASE("twin" * doctest::test_suite("bad")) { CHECK(false); }
TEST_CASE("off" * doctest::skip()) { CHECK(false); }
TEST_CASE("may fail" * doctest::may_fail()) { CHECK(1 == 2); }
TEST_CASE("should fail" * doctest::should_fail()) { CHECK(true); }
TEST_CASE("fails") { CHECK(1 == 2); }
TEST_CASE("crashes") { std::abort(); }
TEST_CASE("exits") { std::_Exit(0); }
TEST_CASE("hangs") { std::this_thread::sleep_for(std::chrono::hours(1)); }
TEST_CASE("spoils the exit") {
  std::atexit([] { std::_Exit(1); });
}
TEST_CASE("last") { CHECK(true); }
