// What the tests across ranks share. Every rank makes the whole input, and takes its own slice.
#pragma once

#include <tilefold/fourier.hpp>
#include <tilefold/mpi.hpp>
#include <tilefold/scatter.hpp>

#include "../harness.hpp"

#ifdef TILEFOLD_EMULATOR
using local_executors = testing::Types<tf::cpu, tf::gpu>;
#else
using local_executors = testing::Types<tf::detail::plain<decltype(executor)> >;
#endif

template <class Local>
class Ranks : public executor_test {
 protected:
  Ranks() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  void SetUp() override {
    executor_test::SetUp();
#ifdef TILEFOLD_KERNELS
    if (!IsSkipped()) tf::pick_gpu(MPI_COMM_WORLD);
#endif
  }

  /// The shares are uneven, and of three or four ranks one has none.
  tf::detail::range share(index_t count) const {
    const std::vector<int> tenths[] = {{0, 10}, {0, 3, 10}, {0, 0, 7, 10}, {0, 1, 6, 6, 10}};
    return {count * tenths[size - 1][rank] / 10, count * tenths[size - 1][rank + 1] / 10};
  }
  template <class Items>
  auto own(Items& all) const {
    const auto [begin, end] = share(std::ssize(all));
    return tf::view(all.data() + begin, end - begin);
  }
  template <class Actual, class Expected>
  static void expect_near(const Actual& actual, const Expected& expected) {
    finish();
    const tf::comparison found = tf::compare(actual, expected, {.absolute = 1e-4});
    EXPECT_TRUE(found) << found;
  }

  int rank = 0, size = 1;
  const tf::distributed<Local> on{MPI_COMM_WORLD, Local{}};
};
TYPED_TEST_SUITE(Ranks, local_executors);
