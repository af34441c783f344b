// Prints a sum, the threads that it took, and what tf::gpu does in each kind of file.
#include <iostream>
#include <tilefold/tilefold.hpp>
#include <vector>

namespace tf = tilefold;

void try_gpu_from_cuda();

int main() try {
  const std::vector<float> x(1 << 20, 0.5F);
  std::vector<float> y(1);
  const auto rows = tf::matrix(x, 1, 1 << 20);
  const tf::plan plan = tf::reduce_rows(tf::cpu{2}, rows, y, [](float v) { return tf::sinpi(v); });
  std::cout << static_cast<int>(y[0]) << " on " << plan.threads << " threads\n";
#ifdef WITH_CUDA
  try_gpu_from_cuda();
#endif
  tf::reduce_rows(tf::gpu{}, rows, y);
  return 1;
} catch (const std::exception& error) {
  std::cout << "from C++: " << error.what() << '\n';
}
