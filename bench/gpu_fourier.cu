// F1 to F3: Fourier sums of random float32 values.
#include <chrono>
#include <tilefold/fourier.hpp>

#include "gpu_harness.hpp"

namespace {

using number = tf::vec<float, 2>;

/// The usual kernel: a thread for each result, and the phase in `Phase`.
template <class Phase>
__global__ void thread_a_result(const float* x, const double* times, int n,
                                const double* frequencies, number* y) {
  __shared__ float values[256];
  __shared__ Phase when[256];
  const auto frequency = static_cast<Phase>(frequencies[tf::block::thread_in_grid()]);
  number total{};
  for (int first = 0; first < n; first += 256) {
    values[threadIdx.x] = x[first + threadIdx.x];
    when[threadIdx.x] = static_cast<Phase>(times[first + threadIdx.x]);
    __syncthreads();
    for (int j = 0; j < 256; ++j) {
      Phase sine = 0;
      Phase cosine = 0;
      sincos(Phase(-2 * M_PI) * frequency * when[j], &sine, &cosine);
      total += values[j] * number{static_cast<float>(cosine), static_cast<float>(sine)};
    }
    __syncthreads();
  }
  y[tf::block::thread_in_grid()] = total;
}

/// What a user of cuFFT adds to get the upper half of a real signal's spectrum.
__global__ void mirror(number* y, int n) {
  const index_t k = n / 2 + 1 + tf::block::thread_in_grid();
  if (k < n) y[k] = {y[n - k][0], -y[n - k][1]};
}

/// An axis on both sides.
struct given_axis {
  std::vector<double> host;
  on_gpu<double> device;

  template <class Point>
  given_axis(index_t count, const Point& point_at) : host(count) {
    for (index_t k = 0; k < count; ++k) host[k] = point_at(k);
    device = host;
  }
};

/// Checks some results against the reference, whose frequency k is `frequency(k)`.
template <class Values, class Times, class Frequency>
auto checker(on_gpu<number>& y, const Values& values, const Times& times, Frequency frequency) {
  const auto picked = sample(raw(y), std::ssize(y), 32);
  std::vector<tf::vec<double, 2>> expected(picked.size());
#pragma omp parallel for
  for (index_t k = 0; k < picked.size(); ++k) {
    tf::fourier_sum(tf::reference{}, values, times, frequency(k * picked.stride()),
                    tf::view(&expected[k], 1));
  }
  return
      [=](double relative = 1e-5) { return tf::compare(picked, expected, {.relative = relative}); };
}

/// The usual kernel takes seconds, so it runs once. Its error is printed, not checked.
template <class Phase, class Check>
double time_usual(const report& table, on_gpu<float>& x, given_axis& times, given_axis& frequencies,
                  on_gpu<number>& y, const Check& check) {
  if (table.alone()) return 0;
  const auto start = std::chrono::steady_clock::now();
  thread_a_result<Phase><<<y.size() / 256, 256>>>(
      raw(x), raw(times.device), static_cast<int>(x.size()), raw(frequencies.device), raw(y));
  tf::detail::check_cuda(cudaDeviceSynchronize(), "a benchmark failed");
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "The next line's usual kernel has the error %.1e.\n", check().error);
  return time.count();
}

template <class Value>
void dft(const report& table, const std::string& name, int n, int results) {
  constexpr bool real = std::is_same_v<Value, float>;
  constexpr int inputs = 16;  // which together outgrow the L2 cache
  auto x = random_on_gpu<Value>(n, 1, 2, -1);
  std::vector<on_gpu<Value>> copies_of_x(inputs, x);
  on_gpu<number> y(results);
  const auto check = checker(y, to_host(x), tf::even(0, 1, n), [&](index_t k) {
    return tf::even(static_cast<double>(k) / n, 1.0 / n, 1);
  });
  result line{.id = "F1", .workload = name};
  line.ours = report::time_checked(
      y, [&](int call) { line.plan = tf::fourier_sum(tf::gpu{}, copies_of_x[call % inputs], y); },
      check);
  cufftHandle plan = 0;
  cufftPlan1d(&plan, n, real ? CUFFT_R2C : CUFFT_C2C, 1);
  auto* to = reinterpret_cast<cufftComplex*>(raw(y));
  const auto by_hand = [&](int call) {
    if constexpr (real) {
      cufftExecR2C(plan, raw(copies_of_x[call % inputs]), to);
      if (results == n) mirror<<<n / 512 + 1, 256>>>(raw(y), n);
    } else {
      auto* from = reinterpret_cast<cufftComplex*>(raw(copies_of_x[call % inputs]));
      cufftExecC2C(plan, from, to, CUFFT_FORWARD);
    }
  };
  line.ceiling = line.peer = report::time_checked(y, by_hand, check).us;
  cufftDestroy(plan);
  if constexpr (real) {
    given_axis times(n, [](index_t j) { return static_cast<double>(j); });
    given_axis frequencies(n, [&](index_t k) { return static_cast<double>(k) / n; });
    if (results == n) line.usual = time_usual<float>(table, x, times, frequencies, y, check);
  }
  table.add(line);
}

/// `instructions` is the fewest that one pair needs.
template <class Times, class Frequencies, class Check>
result direct(const std::string& id, const std::string& name, double instructions, on_gpu<float>& x,
              const Times& times, const Frequencies& frequencies, on_gpu<number>& y,
              const Check& check) {
  const auto pairs = static_cast<double>(x.size() * y.size());
  result line{.id = id, .workload = name, .ceiling = instructions * pairs / instructions_per_us()};
  line.ours = report::time_checked(
      y,
      [&](int) {
        line.plan = tf::fourier_sum(tf::gpu{}, x, times, frequencies, y,
                                    {.method = tf::fourier_method::direct});
      },
      check);
  return line;
}

void one_even_axis(const report& table) {
  constexpr int n = 1 << 20;
  auto x = random_on_gpu<float>(n, 1, 2, -1);
  on_gpu<number> y(n);
  given_axis whole(n, [](index_t j) { return static_cast<double>(j); });
  given_axis given(n, fine_uniform);
  const auto at_given = checker(y, to_host(x), tf::even(0, 1, n),
                                [&](index_t k) { return tf::even(given.host[k], 0, 1); });
  result line = direct("F2", "even times", 1, x, tf::even(0, 1, n), given.device, y, at_given);
  line.usual = time_usual<float>(table, x, whole, given, y, at_given);
  table.add(line);
  const auto at_whole =
      checker(y, to_host(x), given.host, [&](index_t k) { return tf::even(whole.host[k], 0, 1); });
  line = direct("F2", "even frequencies", 2, x, given.device, tf::even(0, 1, n), y, at_whole);
  line.usual = time_usual<float>(table, x, given, whole, y, at_whole);
  table.add(line);
}

void given_axes(const report& table) {
  constexpr int n = 1 << 18;
  constexpr double instructions = 16;  // two special functions, each at an eighth of the rate
  auto x = random_on_gpu<float>(n, 1, 2, -1);
  on_gpu<number> y(n);
  given_axis times(n, [](index_t j) { return 2460000 + 1000 * fine_uniform(j); });
  given_axis frequencies(n, [](index_t k) { return 20 * fine_uniform(n + k); });
  const auto check = checker(y, to_host(x), times.host,
                             [&](index_t k) { return tf::even(frequencies.host[k], 0, 1); });
  result line =
      direct("F3", "given axes", instructions, x, times.device, frequencies.device, y, check);
  line.usual = time_usual<double>(table, x, times, frequencies, y, check);
  table.add(line);
}

}  // namespace

void bench_fourier(const report& table) {
  constexpr int n = 1 << 20;
  if (table.wants("F1")) {
    dft<float>(table, "real to half", n, n / 2 + 1);
    dft<float>(table, "real to whole", n, n);
    dft<number>(table, "complex", n, n);
    dft<number>(table, "complex prime", n - 3, n - 3);
  }
  if (table.wants("F2")) one_even_axis(table);
  if (table.wants("F3")) given_axes(table);
}
