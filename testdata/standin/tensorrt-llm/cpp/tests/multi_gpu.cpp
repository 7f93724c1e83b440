// A real GoogleTest and MPI program, for every multi-GPU binary. The rank in BROKEN_RANK fails.
#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdlib>
#include <fstream>
#include <string>

static int rank;

static void expectFourRanks() {
  int one = 1, total = 0;
  MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(total, 4);
  const char* broken = std::getenv("BROKEN_RANK");
  EXPECT_FALSE(broken && std::atoi(broken) == rank) << "broken on rank " << rank;
}

TEST(LlamaExecutorTest, TensorParallel) { expectFourRanks(); }
TEST(T5MultiGPUTest, Forward) { expectFourRanks(); }

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::string call = "rank " + std::to_string(rank) + ":";
  for (int i = 0; i < argc; i++) call += std::string(" ") + argv[i];
  std::ofstream("calls.log", std::ios::app) << call + "\n";

  testing::InitGoogleTest(&argc, argv);
  int status = RUN_ALL_TESTS();
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
