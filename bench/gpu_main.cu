// gpu_bench [--csv] [--alone] [ID]: times the workloads whose id starts with ID. With --alone, it
// leaves out the usual kernels, some of which take seconds.
#include <iostream>
#include <span>

#include "gpu_harness.hpp"

int main(int argc, char** argv) try {
  if (!tf::has_gpu()) {
    std::cerr << "GPU benchmarks skipped: this machine has no GPU\n";
    return 0;
  }
  bool csv = false;
  bool alone = false;
  std::string only;
  for (const std::string argument : std::span(argv + 1, argc - 1)) {
    if (argument == "--csv") {
      csv = true;
    } else if (argument == "--alone") {
      alone = true;
    } else {
      only = argument;
    }
  }
  cudaDeviceProp device{};
  cudaGetDeviceProperties(&device, 0);
  std::cerr << device.name << '\n';
  const report table(only, csv, alone);
  bench_rows(table);
  bench_pairs(table);
  bench_near(table);
  bench_windows(table);
  bench_fourier(table);
  bench_tables(table);
  bench_scans(table);
  bench_relay(table);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
