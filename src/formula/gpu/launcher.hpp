// The launcher of formulas.
#pragma once

#include "kernels.hpp"

namespace tilefold::detail::engine {

using formula_launcher = basic_launcher<formula_kernels>;

// The two steps of tilefold/gpu/cub.hpp, as cub.cu compiles them.
index_t cub_sort(const formula_kernels&, cudaStream_t stream, view<char> work, sort_key*& keys,
                 sort_key*& spare, int count, range bits);
index_t cub_running_sums(const formula_kernels&, cudaStream_t stream, view<char> work,
                         index_t* counts, index_t size);

}  // namespace tilefold::detail::engine
