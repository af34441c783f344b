// Makes the same GPU call as main.cpp, so that the two would clash if they shared a symbol.
#include <iostream>
#include <tilefold/tilefold.hpp>
#include <vector>

namespace tf = tilefold;

void try_gpu_from_cuda() try {  // NOLINT(misc-use-internal-linkage): main.cpp calls it
  const std::vector<float> x;
  std::vector<float> y;
  tf::reduce_rows(tf::gpu{}, tf::matrix(x, 0, 4), y);
  tf::reduce_rows(tf::gpu{}, tf::matrix(x, 0, 4), y, [] __device__(float v) { return v * v; });
  std::cout << "from CUDA: ran\n";
} catch (const tf::gpu_error& error) {
  std::cout << "from CUDA: " << error.what() << '\n';
}
