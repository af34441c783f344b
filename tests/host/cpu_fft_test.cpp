// What the CPU's FFT library does to the process around it.
#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <tilefold/fourier.hpp>

#include "../scatters.hpp"

namespace {

TEST(Cpu, AnFftWithNoMemoryThrows) {
  const pid_t child = fork();
  if (child == 0) {
    constexpr index_t prime = 10000019;
    const std::vector<double> x(prime);
    std::vector<double> y(prime);
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t bytes = pages * getpagesize() + 16 * prime;  // room for the spectrum, but no plan
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
    try {
      tf::fourier_sum(tf::cpu{}, x, y);
    } catch (const std::bad_alloc&) {
      _exit(0);
    }
    _exit(1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

#ifdef TILEFOLD_FFTW
TEST(Cpu, FftwsWisdomNeitherChangesTheBitsNorIsLost) {
  using number = tf::vec<float, 2>;
  constexpr int n = 1200;
  const auto x = random_array<number>(n, 5);
  std::vector<number> before(n), after(n), spare(n);
  tf::fourier_sum(executor, x, before);
  const auto own_plan = [&](unsigned flags) {
    return fftwf_plan_dft_1d(n, reinterpret_cast<fftwf_complex*>(spare.data()),
                             reinterpret_cast<fftwf_complex*>(after.data()), FFTW_FORWARD, flags);
  };
  fftwf_destroy_plan(own_plan(FFTW_MEASURE));
  for (index_t length = 2; length < 40; ++length) {  // which pushes the plan out of the cache
    tf::fourier_sum(executor, std::span(x).first(length), std::span(spare).first(length));
  }
  tf::fourier_sum(executor, x, after);
  EXPECT_EQ(after, before);
  fftwf_plan remembered = own_plan(FFTW_MEASURE | FFTW_WISDOM_ONLY);
  ASSERT_NE(remembered, nullptr);
  fftwf_destroy_plan(remembered);
}
#endif

}  // namespace
