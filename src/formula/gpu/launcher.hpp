// The engine's launchers.
#pragma once

#include "kernels.hpp"

namespace tilefold::detail::engine {

using formula_launcher = basic_launcher<formula_kernels>;
using plain_launcher = basic_launcher<plain_kernels>;

// The two steps of tilefold/gpu/cub.hpp, as cub.cu compiles them.
index_t cub_sort(const stream_launcher&, cudaStream_t stream, view<char> work, sort_key*& keys,
                 sort_key*& spare, int count, range bits);
index_t cub_running_sums(const formula_kernels&, cudaStream_t stream, view<char> work,
                         index_t* counts, index_t size);

}  // namespace tilefold::detail::engine
