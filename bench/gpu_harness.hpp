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

/// Floats, or vecs of them, uniform in [0, scale).
template <class T>
on_gpu<T> random_on_gpu(index_t count, std::uint64_t seed, float scale = 1) {
  on_gpu<T> values(count);
  const thrust::device_ptr<float> scalars(reinterpret_cast<float*>(raw(values)));
  thrust::tabulate(scalars, scalars + count * sizeof(T) / sizeof(float),
                   [=] __device__(index_t i) { return scale * uniform{seed}(i); });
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

struct checked_time {
  double us = 0, error = 0;
};

/// One line of the table. A time of 0 was not measured.
struct result {
  std::string id, workload;
  checked_time ours = {};
  double ceiling = 0, usual = 0, cub = 0;
  tf::plan plan = {};
};

class report {
 public:
  /// Runs the workloads whose id starts with `only`.
  report(std::string only, bool csv) : only_(std::move(only)), csv_(csv) {
    std::puts(csv ? "id,workload,ours,ceiling,usual,cub,ratio,error,plan"
                  : "id  workload                    ours µs  ceiling µs    usual µs      CUB µs"
                    "  ours/ceiling    error  plan");
  }

  bool wants(const std::string& id) const { return id.starts_with(only_); }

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

  void add(const result& line) const {
    const auto cell = [](double time) {
      return time == 0 ? "-" : text_of(std::round(time * 10) / 10);
    };
    std::printf(csv_ ? "%s,%s,%.1f,%.1f,%s,%s,%.2f,%.1e,\"%s\"\n"
                     : "%-3s %-24s %10.1f  %10.1f  %10s  %10s  %12.2f  %7.1e  %s\n",
                line.id.c_str(), line.workload.c_str(), line.ours.us, line.ceiling,
                cell(line.usual).c_str(), cell(line.cub).c_str(), line.ours.us / line.ceiling,
                line.ours.error, text_of(line.plan).c_str());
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
  bool csv_;
};

void bench_rows(const report& table);
void bench_pairs(const report& table);
