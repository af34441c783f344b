// The emulator catches the faults that it is there for, and the library survives a failing device.
#include "../harness.hpp"

namespace {

using Emulator = executor_test;

/// Each thread reads what the thread `distance` above it wrote.
void rotate(int* out, unsigned distance, void (*barrier)()) {
  __shared__ int slots[64];
  slots[threadIdx.x] = out[threadIdx.x];
  barrier();
  out[threadIdx.x] = slots[threadIdx.x ^ distance];
}

int rotated_first(int seed, unsigned distance, void (*barrier)()) {
  array<int> values(64);
  std::iota(values.begin(), values.end(), seed);
  tf::launch<64>(tf::gpu{}, 1, rotate, values.data(), distance, barrier);
  return values[0] - seed;
}

void no_barrier() {}
void shuffle() { __shfl_sync(~0U, 0, 0); }

TEST_F(Emulator, RunsKernelsWithTheirBarriers) {
  EXPECT_EQ(rotated_first(100, 32, __syncthreads), 32);
  EXPECT_EQ(rotated_first(200, 1, __syncwarp), 1);
}

#ifdef EMULATOR_TSAN
void expect_race(unsigned distance, void (*barrier)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::exit(rotated_first(300, distance, barrier) * 0), "data race");
}
TEST_F(Emulator, ReportsAMissingBlockBarrier) { expect_race(32, no_barrier); }
TEST_F(Emulator, ReportsAMissingWarpBarrier) { expect_race(1, no_barrier); }
TEST_F(Emulator, ReportsAWarpBarrierWhereTheBlockNeedsOne) { expect_race(32, __syncwarp); }
TEST_F(Emulator, ReportsAShuffleTakenForABarrier) { expect_race(1, shuffle); }
#else
TEST_F(Emulator, GivesAWrongAnswerForAMissingBarrier) {
  EXPECT_NE(rotated_first(300, 32, no_barrier), 32);
}
#endif

void half_waits(void (*barrier)()) {
  if (threadIdx.x % 2 == 0) barrier();
}
void halves_wait_apart() { threadIdx.x % 2 == 0 ? __syncthreads() : __syncwarp(); }

TEST_F(Emulator, ReportsADeadlockAndRecovers) {
  expect_error<tf::gpu_error>([] { tf::launch(tf::gpu{}, 64, half_waits, __syncthreads); },
                              "deadlock");
  expect_error<tf::gpu_error>([] { tf::launch(tf::gpu{}, 64, half_waits, shuffle); }, "deadlock");
  expect_error<tf::gpu_error>([] { tf::launch(tf::gpu{}, 64, halves_wait_apart); }, "deadlock");
  EXPECT_EQ(rotated_first(400, 32, __syncthreads), 32);
}

TEST_F(Emulator, AFailedAllocationLeavesEverythingIntact) {
  const array<float> x(100000, 1);
  array<float> y(1, -1);
  const auto call = [&] { tf::reduce_rows(executor, tf::matrix(x, 1, 100000), y); };
  emulator::memory_is_full = true;
  expect_error<tf::out_of_memory>(call, "out of memory for [0-9]+ bytes");
  emulator::memory_is_full = false;
  EXPECT_EQ(y[0], -1);
  call();
  EXPECT_EQ(y[0], 100000);
}

TEST_F(Emulator, AMissingGpuIsNamed) {
  array<float> x(4), y(1);
  emulator::unplugged = true;
  EXPECT_FALSE(tf::has_gpu());
  expect_error<tf::gpu_error>([&] { tf::reduce_rows(executor, tf::matrix(x, 1, 4), y); },
                              "no usable GPU.*no CUDA-capable device");
  emulator::unplugged = false;
}

}  // namespace
