// Hangs or crashes in the way that its argument names.
#include <atomic>
#include <cassert>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <unistd.h>

static std::mutex left, right;
static std::atomic<int> holding;

static void hold_then_take(std::mutex &held, std::mutex &wanted) {
  held.lock();
  for (holding++; holding < 2;) std::this_thread::yield();
  wanted.lock();
}

static void left_first() { hold_then_take(left, right); }
static void right_first() { hold_then_take(right, left); }

static void idle() {
  for (;;) pause();
}

static int read_through(volatile int *pointer) { return *pointer; }

static void check_size(int size) { assert(size == 3); }

static void give_up() { throw std::runtime_error("no such widget"); }

static int descend(int depth) { return depth < 0 ? 0 : descend(depth + 1) + 1; }

// Test frameworks do this, to say which case it was.
static void raise_again(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

int main(int, char **argv) {
  const std::string way = argv[1];
  std::vector<std::thread> threads;
  if (way == "deadlock") {
    threads.emplace_back(left_first);
    threads.emplace_back(right_first);
  }
  while (way == "crowd" && threads.size() < 64) threads.emplace_back(idle);
  while (way == "throng" && threads.size() < 3000) threads.emplace_back(idle);
  if (way == "null-in-thread") threads.emplace_back(read_through, nullptr);
  for (auto &thread : threads) thread.join();

  if (way == "idle") idle();
  if (way == "handled") signal(SIGSEGV, raise_again);
  if (way == "once" && access("crashed", F_OK) != 0 && std::ofstream("crashed")) abort();
  if (way == "null" || way == "handled") return read_through(nullptr);
  if (way == "assert") check_size(4);
  if (way == "throw") give_up();
  if (void (*volatile callback)() = nullptr; way == "null-call") callback();
  if (way == "overflow") return descend(0);
}
