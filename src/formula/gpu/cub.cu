// The only kernels that nvcc compiles for the engine. A wheel has them for every generation of GPU.
#include <tilefold/gpu/cub.hpp>

#include "launcher.hpp"

namespace tilefold::detail::engine {

index_t cub_sort(const stream_launcher&, cudaStream_t stream, view<char> work, sort_key*& keys,
                 sort_key*& spare, int count, range bits) {
  return detail::cub_sort(compiled_kernels{}, stream, work, keys, spare, count, bits);
}

index_t cub_running_sums(const formula_kernels&, cudaStream_t stream, view<char> work,
                         index_t* counts, index_t size) {
  return detail::cub_running_sums(compiled_kernels{}, stream, work, counts, size);
}

}  // namespace tilefold::detail::engine
