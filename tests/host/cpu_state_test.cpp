// What a CPU call finds in its process: floating-point modes, and memory that it cannot have.
#include <sys/mman.h>

#include <cfenv>
#include <thread>
#include <tilefold/fourier.hpp>

#include "../scatters.hpp"

namespace {

using tf::detail::float_mode;

/// Rounds upwards, flushes subnormals and, where the processor can, traps.
void set_strange_mode() {
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_OVERFLOW | FE_INVALID);
  float_mode mode = float_mode::current();
#if defined(__x86_64__)
  mode.sse |= 0x8040U;
#elif defined(__aarch64__)
  mode.fpcr |= 1U << 24U;
#endif
  mode.set();
}

TEST(Cpu, TheFloatingPointModeChangesNoBit) {
  const std::vector<double> far(1 << 20, -38.0 * 38 / 2);
  const auto x = random_array<double>(300000, 1);
  std::vector<double> tenths(11);
  for (int k = 0; k <= 10; ++k) tenths[k] = k / 10.0;
  const auto all_results = [&] {
    std::vector<double> y(16 + 16 + 1 + 75);
    const auto part = [&](int first, int count) { return tf::view(&y[first], count); };
    const auto exponential = [](double v) { return tf::exp(v); };
    tf::reduce_rows(tf::cpu{2}, tf::matrix(far, 16, 1 << 16), part(0, 16), exponential);
    tf::reduce_rows(tf::cpu{2}, tf::matrix(x, 16, 18750), part(16, 16), exponential);
    tf::reduce_rows(tf::reference{}, tf::matrix(x, 1, 300000), part(32, 1), exponential);
    tf::fourier_sum(tf::cpu{2}, tf::view(x.data(), 75), part(33, 75));
    return std::pair(y, histogram_of(std::as_const(tenths), 10, tf::even_edges(0, 1)));
  };
  decltype(all_results()) found;
  std::jthread([&] {  // a new thread, whose workers then start in its mode
    set_strange_mode();
    const float_mode strange = float_mode::current();
    found = all_results();
    EXPECT_TRUE(float_mode::current() == strange);
  })
      .join();
  EXPECT_EQ(found, all_results());
  EXPECT_GT(found.first[0], 0);
}

TEST(Cpu, WorkersThatStartedInAnotherModeChangeNoBit) {
  const std::vector<double> subnormals(1 << 22, 0x1p-1070);
  std::jthread([&] {
    set_strange_mode();
    int workers = 0;
#pragma omp parallel num_threads(2) reduction(+ : workers)
    workers += 1;
    float_mode{}.set();
    std::vector<double> sums(64);
    tf::reduce_rows(tf::cpu{workers}, tf::matrix(subnormals, 64, 1 << 16), sums);
    EXPECT_THAT(sums, testing::Each(0x1p-1054));
  }).join();
}

/// To the host, a GPU's memory is such a range of addresses.
TEST(Cpu, MemoryThatTheHostCannotReadIsRefused) {
  void* const page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto rows = tf::matrix(static_cast<const double*>(page) + 1, 1, 4);
  std::vector<double> y(1);
  expect_error([&] { tf::reduce_rows(tf::cpu{}, rows, y); }, "the host cannot read input");
  expect_error([&] { tf::reduce_rows(tf::reference{}, rows, y); }, "the host cannot read input");
  munmap(page, 4096);
}

}  // namespace
