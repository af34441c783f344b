// Run with no GPU in sight.
#include "../harness.hpp"

namespace {

TEST(CudaAbsent, TheErrorSaysSo) {
  if (tf::has_gpu()) GTEST_SKIP() << "skipped: this machine has a GPU";
  std::vector<float> x(4), y(1);
  expect_error<tf::gpu_error>([&] { tf::reduce_rows(executor, tf::matrix(x, 1, 4), y); },
                              "no usable GPU");
}

}  // namespace
