// What only a real GPU can show of scatters and Fourier sums: graphs, streams and huge sizes.
#include <thrust/complex.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>

#include <thread>
#include <tilefold/fourier.hpp>

#include "../scatters.hpp"
#include "streams.hpp"

namespace {

using Cuda = executor_test;
using testing::ElementsAre;
using complex_float = tf::vec<float, 2>;

TEST_F(Cuda, ScattersAndFftsCanBeCaptured) {
  const own_stream own;
  const tf::gpu on{own.stream};
  constexpr index_t count = 10007;
  array<float> x(count), pulses(many_bins), boxes(many_bins);
  array<complex_float> spectrum(count);
  const captured graph(own.stream, [&] {
    tf::scatter_windows(on, x, pulses, itself{}, 40, ramp{many_bins, 40});
    tf::scatter_windows(on, x, boxes, itself{}, 400, tf::box{1});
    tf::fourier_sum(on, x, spectrum);
  });
  for (index_t length = 2; length < 40; ++length) {  // which pushes its plan out of the cache
    tf::fourier_sum(on, tf::view(x.data(), length), tf::view(spectrum.data(), length));
  }
  finish();
  std::ranges::copy(random_between<float>(count, 0, many_bins, 1), x.begin());
  graph.replay();
  EXPECT_TRUE(
      tf::compare(pulses, windows_of<float>(x, many_bins, itself{}, 40, ramp{many_bins, 40})));
  EXPECT_TRUE(tf::compare(boxes, windows_of<float>(x, many_bins, itself{}, 400, tf::box{1})));
  std::vector<complex_float> expected(count);
  tf::fourier_sum(tf::cpu{}, x, expected);
  EXPECT_LT(tf::compare(spectrum, expected).error, 2e-6);
}

/// One grid is captured, and the data of each replay decides between it and the direct sum.
TEST_F(Cuda, NonUniformFftsCanBeCaptured) {
  const own_stream own;
  constexpr index_t count = 40000;
  const auto values = random_array<complex_float>(count, 1);
  const auto frequencies = random_array<double>(count, 2);
  auto times = random_array<double>(count, 3);
  array<complex_float> sums(count), expected(count);
  const captured graph(own.stream, [&] {
    tf::fourier_sum(tf::gpu{own.stream}, values, times, frequencies, sums, {.tol = 1e-3});
  });
  for (const double stretch : {100, 10000000}) {
    for (double& time : times) time *= stretch;
    graph.replay();
    tf::fourier_sum(tf::gpu{}, values, times, frequencies, expected,
                    {.method = tf::fourier_method::direct});
    finish();
    EXPECT_LT(tf::compare(sums, expected).error, 2e-6);
  }
}

void add_lambda_pulses(const thrust::device_vector<float>& x, thrust::device_vector<double>& y) {
  tf::scatter_windows(
      executor, x, y, [] __device__(float v) { return v - 1; }, 2,
      [] __device__(float v, index_t bin) { return tf::maybe<float>(v, bin != 1); });
  tf::histogram(
      executor, x, tf::add_to(y), tf::even_edges(0, 1), [] __device__(float v) { return v / 4; },
      [] __device__(float) { return 10; });
}

TEST_F(Cuda, ScattersTakeDeviceLambdas) {
  const thrust::device_vector<float> x(std::vector{0.5F, 2.5F});
  thrust::device_vector<double> y(3);
  add_lambda_pulses(x, y);
  EXPECT_TRUE(tf::compare(y, std::vector{10.5, 10.0, 2.5}));
}

TEST_F(Cuda, StreamsShareAnFftPlan) {
  constexpr index_t count = 100003;
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([t] {
      const own_stream own;
      const thrust::device_vector<thrust::complex<float>> x(count, static_cast<float>(t));
      thrust::device_vector<thrust::complex<float>> y(count);
      cudaStreamSynchronize(nullptr);
      for (int run = 0; run < 10; ++run) {
        tf::fourier_sum(tf::gpu{own.stream}, x, y);
        cudaStreamSynchronize(own.stream);
        EXPECT_NEAR(thrust::complex<float>(y[0]).real(), t * count, t);
      }
    });
  }
}

struct place_in_window {
  TILEFOLD_HOST_DEVICE float operator()(index_t first, index_t bin) const {
    return static_cast<float>(bin - first + 1);
  }
};

TEST_F(Cuda, MoreThanFourBillionPairsOrBins) {
  const array<float> zeros(70000);
  EXPECT_THAT(histogram_of(tf::all_pairs(zeros, zeros), 2, tf::even_edges(0, 1), difference{}),
              ElementsAre(index_t{70000} * 70000, 0));

  constexpr index_t bins = (index_t{1} << 32) + 1000;
  const array<index_t> starts{-38, index_t{1} << 31, bins - 5};
  thrust::device_vector<float> y(bins);
  tf::scatter_windows(executor, starts, y, itself{}, 40, place_in_window{});
  EXPECT_EQ(thrust::count(y.begin(), y.end(), 0.0F), bins - 47);
  EXPECT_THAT((std::vector<float>{y[0], y[starts[1] + 39], y[bins - 1]}), ElementsAre(39, 40, 5));
}

}  // namespace
