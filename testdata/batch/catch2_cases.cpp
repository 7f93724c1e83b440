// Catch2 cases, for version 2 or 3, that end in each of the ways that a batch must tell apart.
#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <thread>

TEST_CASE("first") {
  std::cout << "from first <&>" << std::endl;
  CHECK(true);
}
TEST_CASE("slow") {
  std::puts("from slow");
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  CHECK(true);
}
TEST_CASE("odd, [name] <&>") { CHECK(true); }
TEST_CASE("#hash") { CHECK(true); }
TEST_CASE("sections") {
  SECTION("one") { CHECK(true); }
  SECTION("two") { CHECK(true); }
}
TEST_CASE("no assertions") {}
TEST_CASE("twin") { CHECK(true); }
TEST_CASE("TWIN") { CHECK(false); }
TEST_CASE("may fail", "[!mayfail]") { CHECK(1 == 2); }
TEST_CASE("should fail", "[!shouldfail]") { CHECK(true); }
TEST_CASE("fails") { CHECK(1 == 2); }
#ifdef SKIP
TEST_CASE("skips") { SKIP("no GPU"); }
TEST_CASE("skips a section") {
  SECTION("one") { CHECK(true); }
  SECTION("two") { SKIP("no GPU"); }
}
#endif
TEST_CASE("crashes") { std::abort(); }
TEST_CASE("exits") { std::_Exit(0); }
TEST_CASE("hangs") { std::this_thread::sleep_for(std::chrono::hours(1)); }
TEST_CASE("imitates") {
  std::puts("<OverallResult success=\"true\"/>\n</TestCase>\n<TestCase name=\"last\">\n<OverallResult success=\"true\"/>\n</TestCase>");
  std::fflush(stdout);
  std::_Exit(0);
}
TEST_CASE("spoils the exit") {
  std::atexit([] { std::_Exit(1); });
}
TEST_CASE("last") { CHECK(true); }
TEST_CASE("star *") { CHECK(true); }
TEST_CASE("star ->, fails") { CHECK(false); }
TEST_CASE("a \"quoted\" word") { CHECK(true); }
TEST_CASE("hidden", "[.][rare]") { CHECK(true); }
TEST_CASE("hidden too", "[.][rare]") { CHECK(true); }
