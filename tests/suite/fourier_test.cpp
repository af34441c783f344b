// fourier_sum, against identities and a direct sum in long double.
#include <complex>
#include <numbers>
#include <tilefold/fourier.hpp>

#include "../harness.hpp"

namespace {

using Fourier = executor_test;
using testing::Each;
template <class T>
using number = tf::vec<T, 2>;

template <class Out, class... Inputs>
std::vector<Out> spectrum_of(index_t count, const Inputs&... inputs) {
  return results_of<Out>(count, [&](auto on, auto& out) { tf::fourier_sum(on, inputs..., out); });
}

/// Bounds ‖result - exact‖ / ‖exact‖, and returns the path that ran.
template <class Out, class Values, class Times, class Frequencies>
std::string check_sum(const Values& values, const Times& times, const Frequencies& frequencies,
                      const tf::fourier_options& options = {}) {
  const auto count = static_cast<index_t>(frequencies.size());
  guarded<Out> actual(count);
  const tf::plan plan = tf::fourier_sum(executor, values, times, frequencies, actual, options);
  finish();
  std::vector<decltype(Out{} * 1.0)> exact(count);
  tf::fourier_sum(tf::reference{}, values, times, frequencies, exact);
  constexpr double bound = std::is_same_v<tf::detail::scalar_of<Out>, float> ? 1e-6 : 4e-15;
  // A few results may each cancel by chance, so they are held to the size of the values.
  const double size = std::sqrt(static_cast<double>(values.size()));
  const tf::comparison found =
      tf::compare(actual, exact, {.relative = 0, .absolute = 4 * bound * size});
  EXPECT_TRUE(found && (count < 30 || found.error < bound))
      << values.size() << " x " << count << ": " << found << "\n"
      << plan;
  EXPECT_TRUE(*plan.reason != '\0' || plan.executor == std::string("reference") || count == 0);
  return plan.kernel;
}

void expect_path(const std::string& ran, const std::string& wanted) {
  EXPECT_THAT(ran, testing::MatchesRegex(wanted + "|loop"));  // the reference has one path
}
#ifdef TILEFOLD_KERNELS
constexpr const char* fft = "cuFFT";
#elif defined(TILEFOLD_FFTW)
constexpr const char* fft = "FFTW";
#elif defined(TILEFOLD_KISS_FFT)
constexpr const char* fft = "KISS FFT";
#else
constexpr const char* fft = "even.*|phases";
#endif

constexpr bool on_gpu = std::is_same_v<decltype(executor), const tf::gpu>;

constexpr tf::fourier_options direct{.method = tf::fourier_method::direct};

array<double> uneven(index_t count, double start, double range, unsigned seed) {
  array<double> axis = random_array<double>(count, seed);
  for (double& x : axis) x = start + range * x;
  return axis;
}

template <class Value, class Out>
void check_direct_paths(index_t n, index_t m) {
  const auto values = random_array<Value>(n, 1);
  const auto times = uneven(n, 2460000.5, 900, 2);
  const auto frequencies = uneven(m, 3, 20, 3);
  expect_path(check_sum<Out>(values, times, frequencies, direct), "phases");
  expect_path(check_sum<Out>(values, tf::even(2460000.5, 0.013, n), frequencies, direct),
              (on_gpu ? n >= 4 && m >= 5 : n >= 6) ? "even times" : "phases");
  const bool suits_cpu = n >= (m >= 256 ? 2 : 6) && m >= 5;
  expect_path(check_sum<Out>(values, times, tf::even(-1.7, 0.0071, m), direct),
              (on_gpu ? n >= 4 && m >= 5 : suits_cpu) ? "even frequencies" : "phases");
}

TEST_F(Fourier, DirectSumsOverSizes) {
  for (const auto& [n, m] : {std::pair{1, 1},
                             {3, 128},
                             {4, 5},
                             {6, 300},
                             {17, 4},
                             {65, 5},
                             {18, 69},
                             {127, 127},
                             {128, 9},
                             {128, 8},
                             {255, 35},
                             {256, 383},
                             {511, 18},
                             {512, 384},
                             {20011, 1},
                             {9000, 11},
                             {5000, 130},
                             {16, 1600}}) {
    check_direct_paths<float, number<float>>(n, m);
    check_direct_paths<number<double>, number<double>>(n, m);
  }
}

TEST_F(Fourier, ManyEvenFrequencies) {
  const auto check = []<class T>(T, index_t n, index_t m) {
    expect_path(check_sum<number<T>>(random_array<T>(n, 1), uneven(n, 2460000.5, 900, 2),
                                     tf::even(-1.7, 0.0071, m), direct),
                "even frequencies");
  };
  check(float{}, on_gpu ? 5 : 6, 24577);
  check(double{}, on_gpu ? 4 : 7, 12287);
  check(double{}, 65, 12289);
  if (!emulated) check(float{}, 100, 30000);
}

TEST_F(Fourier, FewEvenTimesAtManyFrequencies) {
  const index_t count = emulated ? 37001 : on_gpu ? 1700001 : 5000;  // a block takes two rounds
  expect_path(check_sum<number<float>>(random_array<float>(7, 1), tf::even(2460000.5, 0.013, 7),
                                       uneven(count, 3, 20, 3)),
              "even times");
}

TEST_F(Fourier, ComplexValuesAndTheRealPartAlone) {
  check_direct_paths<number<float>, float>(600, 40);
  check_direct_paths<number<float>, float>(300, 400);
  check_direct_paths<double, double>(300, 400);
}

template <class Value, class Out>
void check_dft(index_t n) {
  const auto values = random_array<Value>(n, 4);
  const double step = 1 / static_cast<double>(n);
  expect_path(check_sum<Out>(values, tf::even(0, 1, n), tf::even(0, step, n)), fft);
  expect_path(check_sum<Out>(values, tf::even(0, 1, n), tf::even(0, step, n / 2 + 1)), fft);
}

TEST_F(Fourier, DftsOfAnyLength) {
  for (const index_t n : {2, 3, 7, 64, 97, 360, 509}) {
    check_dft<float, number<float>>(n);
    check_dft<number<double>, number<double>>(n);
  }
  check_dft<number<float>, float>(101);
  check_dft<double, double>(100);
}

TEST_F(Fourier, ShiftedPaddedWrappedAndBackwardDfts) {
  const auto values = random_array<float>(151, 5);
  const tf::view odd(&values[1], 150);
  const auto run = [&](const auto& items, double start, double step, index_t count) {
    const auto times = tf::even(52650.25, 0.1, items.size());
    return check_sum<number<float>>(items, times, tf::even(start, step, count));
  };
  expect_path(run(odd, -5, 1 / 15.0, 400), fft);
  expect_path(run(odd, 1, -1 / 15.0, 150), fft);
  expect_path(run(odd, 0, 1 / 60.0, 301), fft);
  expect_path(run(tf::view(&values[150], 50, -3), 0, 0.2, 50), fft);
  expect_path(run(odd, 0.01, 1 / 15.0, 150), "even times");
  expect_path(run(odd, 0, 1.0F / 15, 150), "even times");
  expect_path(run(odd, 0, 1 / 4.0, 100), fft);
  expect_path(run(odd, 0, 2, 100), "even times");
  expect_path(run(odd, 1, 1 / 15.0, 1), on_gpu ? "phases" : "even times");
  expect_path(run(odd, 0, 1e-5, 100), "even times");
  expect_path(run(tf::view(values.data(), 20), 0, 0.0123, 400), "even times");
}

TEST_F(Fourier, APhaseIsNotFormedInFloat32) {
  const index_t n = emulated ? 1 << 15 : 1 << 20;
  array<float> impulse(n);
  impulse.back() = 1;
  array<double> times(n);
  std::iota(times.begin(), times.end(), 0);
  const auto expect_minus_i = [](const std::vector<number<float>>& results) {
    const std::vector exact(results.size(), number<float>{0, -1});
    EXPECT_TRUE(tf::compare(results, exact, {.relative = 0, .absolute = 1e-6}));
  };
  expect_minus_i(spectrum_of<number<float>>(1, impulse, times, array<double>{0.75}));
  expect_minus_i(spectrum_of<number<float>>(9, impulse, tf::even(0, 1, n), array<double>(9, 0.75)));
  const tf::view last(&times[n - 16], 16);
  expect_minus_i(spectrum_of<number<float>>(400, tf::view(&impulse[n - 16], 16), last,
                                            tf::even(0.75, 1, 400)));
}

TEST_F(Fourier, TimesAreNotNarrowed) {
  const array<double> times{2460000.5, 2460000.625};
  const auto sum = spectrum_of<number<float>>(1, array<float>{1, 1}, times, array<float>{4});
  EXPECT_LT(tf::norm(sum[0]), 1e-6);
  const array<index_t> nanoseconds{1700000000000000001, 1700000000000000001 + 512};
  EXPECT_NEAR(spectrum_of<double>(1, array<double>{0, 1}, nanoseconds, array<double>{0x1p-10})[0],
              -std::cos(2 * std::numbers::pi / 1024), 1e-15);
  constexpr auto in_2_to_minus_54 = static_cast<std::uint64_t>(0.3 * 0x1p54);
  const double phase = static_cast<double>(in_2_to_minus_54 * nanoseconds[1] << 10U) * 0x1p-64;
  EXPECT_NEAR(spectrum_of<double>(1, array<double>{0, 1}, nanoseconds, array<double>{0.3})[0],
              std::cos(2 * std::numbers::pi * phase), 1e-13);
}

TEST_F(Fourier, ParsevalShiftAndImpulse) {
  using complex = std::complex<double>;
  constexpr index_t n = 401;
  const auto parts = random_array<double>(2 * n, 6);
  array<complex> x(n), shifted(n), impulse(n), of_x(n), of_shifted(n), of_impulse(n);
  for (index_t j = 0; j < n; ++j) shifted[(j + 5) % n] = x[j] = {parts[2 * j], parts[2 * j + 1]};
  impulse[5] = 1;
  array<double> frequencies(n);
  for (index_t k = 0; k < n; ++k) frequencies[k] = static_cast<double>(k) / n;
  const auto check = [&](const auto&... axes) {
    tf::fourier_sum(executor, x, axes..., of_x);
    tf::fourier_sum(executor, shifted, axes..., of_shifted);
    tf::fourier_sum(executor, impulse, axes..., of_impulse);
    finish();
    double excess = 0;
    for (index_t k = 0; k < n; ++k) {
      const complex turn = std::polar(1.0, -2 * std::numbers::pi * double(5 * k % n) / n);
      EXPECT_LT(std::abs(of_impulse[k] - turn), 1e-14);
      EXPECT_LT(std::abs(of_shifted[k] - of_x[k] * turn), 1e-11);
      excess += std::norm(of_x[k]) / n - std::norm(x[k]);
    }
    EXPECT_NEAR(excess, 0, 1e-10);
  };
  check();
  check(tf::even(0, 1, n), frequencies);
  check(tf::indices(n), tf::even(0, 1.0 / n, n));
  check(tf::indices(n), frequencies);
}

TEST_F(Fourier, ComputedComplexValues) {
  using complex = std::complex<float>;
  const array<complex> x{{1, 2}, {3, 4}};
  array<complex> y(2);
  tf::fourier_sum(executor, tf::map<complex>(x, tf::detail::unchanged{}), y);
  finish();
  EXPECT_TRUE(tf::compare(y, std::vector<complex>{{4, 6}, {-2, -2}}));
}

TEST_F(Fourier, NoSumIsOneLongChain) {
  const index_t n =
      emulated || std::is_same_v<decltype(executor), const tf::reference> ? 1 << 13 : 1 << 20;
  const array<float> tenths(n, 0.1F);
  const array<double> zeros(n);
  const auto total = testing::FloatNear(0.1F * float(n), 5e-6F * 0.1F * float(n));
  EXPECT_THAT(spectrum_of<float>(9, tenths, tf::even(0, 1, n), array<double>(9)), Each(total));
  EXPECT_THAT(spectrum_of<float>(384, tenths, zeros, tf::even(0, 1, 384)), Each(total));
  if (on_gpu && !emulated) {
    EXPECT_THAT(spectrum_of<float>(30000, tenths, zeros, tf::even(0, 1, 30000)), Each(total));
  }
}

TEST_F(Fourier, NaNPropagatesAndNoValuesGiveZero) {
  const array<float> values(400, 1);
  const auto good = uneven(400, 0, 1, 7);
  auto bad = good;
  bad[7] = HUGE_VAL;
  const auto nans = [&](const auto& times, const auto& frequencies) {
    return std::ranges::count_if(spectrum_of<float>(400, values, times, frequencies),
                                 [](float x) { return std::isnan(x); });
  };
  EXPECT_EQ(nans(bad, good), 400);
  EXPECT_EQ(nans(bad, tf::even(0, 0.3, 400)), 400);
  EXPECT_EQ(nans(good, bad), 1);
  EXPECT_EQ(nans(tf::even(0, 0.3, 400), bad), 1);
  EXPECT_THAT(spectrum_of<float>(400, array<float>{}, array<double>{}, tf::even(0, 0.3, 400)),
              Each(0));
  EXPECT_TRUE(spectrum_of<float>(0, array<float>{}).empty());
  EXPECT_THAT(spectrum_of<float>(1, array<float>{5}), Each(5));
}

TEST_F(Fourier, SubRangesAddUpAndTheBitsRepeat) {
  const auto values = random_array<float>(401, 8);
  const auto check = [&](const auto& frequencies) {
    const auto whole = [&](const float* from) {
      return spectrum_of<number<float>>(400, tf::view(from, 400), tf::even(0, 1, 400), frequencies);
    };
    array<number<float>> total(400);
    tf::fourier_sum(executor, tf::view(&values[1], 250), tf::even(0, 1, 250), frequencies, total);
    tf::fourier_sum(executor, tf::view(&values[251], 150), tf::even(250, 1, 150), frequencies,
                    tf::add_to(total));
    finish();
    EXPECT_LT(tf::compare(total, whole(&values[1])).error, 1e-6);
    const array<float> moved(values.begin() + 1, values.end());
    EXPECT_EQ(whole(moved.data()), whole(&values[1]));
  };
  check(tf::even(0, 1 / 400.0, 400));
  check(uneven(400, 0, 1, 9));
}

#ifdef TILEFOLD_EMULATOR
TEST_F(Fourier, AnFftIsPlannedOnce) {
  const array<float> x(33);
  const int before = emulator::fft_plans_made;
  for (int run = 0; run < 3; ++run) spectrum_of<number<float>>(33, x);
  EXPECT_EQ(emulator::fft_plans_made, before + 1);
}
#endif

TEST_F(Fourier, BadArgumentsAreNamed) {
  const array<float> x(8);
  const array<double> axis(5);
  expect_error([&] { spectrum_of<float>(5, x, axis, axis); },
               "times has 5 elements, but values has 8");
  expect_error([&] { spectrum_of<float>(4, x, tf::even(0, 1, 8), axis); },
               "output has 4 elements, but frequencies has 5");
  expect_error([&] { spectrum_of<float>(4, x); }, "the DFT of 8 values has 8, or 5 up to");
  expect_error([] { tf::even(0, 1, -2); }, "even: count must be 0 or more, but is -2");
  expect_error([] { tf::even(0, not_a_number, 2); }, "start is 0 and step is nan");
  array<number<float>> both(8);
  expect_error([&] { tf::fourier_sum(executor, both, both); }, "output .* overlaps values");
}

}  // namespace
