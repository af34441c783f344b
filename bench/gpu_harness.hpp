// Times GPU work, checks what it wrote, and prints the table.
#pragma once

#include <thrust/device_vector.h>
#include <thrust/tabulate.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "workloads.hpp"

template <class T>
using on_gpu = thrust::device_vector<T>;

template <class T>
T* raw(on_gpu<T>& values) {
  return values.data().get();
}

template <class T>
std::vector<T> to_host(const on_gpu<T>& values) {
  std::vector<T> copy(values.size());
  thrust::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

/// Floats, or vecs of them, uniform in [low, low + scale).
template <class T>
on_gpu<T> random_on_gpu(index_t count, std::uint64_t seed, float scale = 1, float low = 0) {
  on_gpu<T> values(count);
  const thrust::device_ptr<float> scalars(reinterpret_cast<float*>(raw(values)));
  thrust::tabulate(scalars, scalars + count * sizeof(T) / sizeof(float),
                   [=] __device__(index_t i) { return low + scale * uniform{seed}(i); });
  return values;
}

/// The median, over 9 batches of at least 3 ms, of the microseconds that `run(call)` takes; over 3
/// where one call takes more than 5 ms.
inline double time_us(const std::function<void(int)>& run) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  int call = 0;
  const auto batch = [&](int calls) {
    run(call++);  // keeps the GPU busy while the first timed call is queued
    cudaEventRecord(start);
    for (int k = 0; k < calls; ++k) run(call++);
    cudaEventRecord(stop);
    tf::detail::check_cuda(cudaEventSynchronize(stop), "a benchmark failed");
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, stop);
    return 1000.0 * milliseconds / calls;
  };
  const double first_us = batch(1);
  const int calls = 1 + static_cast<int>(3000 / first_us);
  std::vector<double> times(first_us > 5000 ? 3 : 9);
  for (double& time : times) time = batch(calls);
  cudaEventDestroy(start);
  cudaEventDestroy(stop);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// ceilings.cu
double instructions_per_us();
/// The time that it takes to read `bytes`, a multiple of 16 KB, from memory.
double read_us(index_t bytes);
/// The same to write them, and to copy them: the faster of a kernel and the runtime's own call.
double write_us(index_t bytes);
double copy_us(index_t bytes);

/// Of an input, used in turn, so that none is still in the L2 cache.
inline constexpr int copies = 4;

/// About `wanted` items, evenly spread: few enough for the reference.
template <class T>
tf::view<T> sample(T* items, index_t count, index_t wanted = 64) {
  const index_t stride = count / wanted + 1;
  return {items, (count + stride - 1) / stride, stride};
}

inline std::string size_name(index_t rows, index_t columns) {
  return std::to_string(rows) + " x " + std::to_string(columns);
}

struct checked_time {
  double us = 0, error = 0;
};

/// One line of the table. A time of 0 was not measured.
struct result {
  std::string id, workload;
  checked_time ours = {};
  double ceiling = 0, usual = 0, peer = 0;
  double by_warps = 0;  // atomics with a warp for each item
  tf::plan plan = {};
};

class report {
 public:
  /// Runs the workloads whose id starts with `only`; if `alone`, with no other kernel beside ours.
  report(std::string only, bool csv, bool alone)
      : only_(std::move(only)), csv_(csv), alone_(alone) {
    std::puts(csv ? "id,workload,ours,ceiling,usual,peer,by_warps,ratio,error,plan"
                  : "id  workload                    ours µs  ceiling µs    usual µs     peer µs "
                    "by warps µs"
                    "  ours/ceiling    error  plan");
  }

  bool wants(const std::string& id) const { return id.starts_with(only_); }
  bool alone() const { return alone_; }

  /// Fills `output` with garbage, times `run`, and throws unless `check()` then passes.
  template <class T, class Check>
  static checked_time time_checked(on_gpu<T>& output, const std::function<void(int)>& run,
                                   const Check& check) {
    cudaMemset(raw(output), 0xff, output.size() * sizeof(T));
    const double time = time_us(run);
    const tf::comparison found = check();
    if (!found) throw std::runtime_error("a timed output is wrong: " + text_of(found));
    return {time, found.error};
  }

  /// The same for a kernel that is not ours.
  template <class T, class Check>
  double time_other(on_gpu<T>& output, const std::function<void(int)>& run,
                    const Check& check) const {
    return alone_ ? 0 : time_checked(output, run, check).us;
  }

  void add(const result& line) const {
    const auto cell = [](double time) {
      return time == 0 ? "-" : text_of(std::round(time * 10) / 10);
    };
    std::printf(csv_ ? "%s,%s,%.1f,%.1f,%s,%s,%s,%.2f,%.1e,\"%s\"\n"
                     : "%-3s %-24s %10.1f  %10.1f  %10s  %10s  %10s  %12.2f  %7.1e  %s\n",
                line.id.c_str(), line.workload.c_str(), line.ours.us, line.ceiling,
                cell(line.usual).c_str(), cell(line.peer).c_str(), cell(line.by_warps).c_str(),
                line.ours.us / line.ceiling, line.ours.error, text_of(line.plan).c_str());
    std::fflush(stdout);
  }

 private:
  template <class T>
  static std::string text_of(const T& value) {
    std::ostringstream text;
    text << value;
    return text.str();
  }

  std::string only_;
  bool csv_, alone_;
};

void bench_rows(const report& table);
void bench_pairs(const report& table);
void bench_near(const report& table);
void bench_windows(const report& table);
void bench_fourier(const report& table);
void bench_tables(const report& table);
void bench_scans(const report& table);
void bench_relay(const report& table);
