// NVRTC compiles every kernel from the library's headers alone, with no GPU and no other header.
// NVRTC_ARCH names a compute capability other than 75.
#include <gtest/gtest.h>
#include <nvrtc.h>

#include <cstdlib>
#include <string>

namespace {

constexpr const char* source = R"(
#include "tilefold/block/relay.hpp"
#include "tilefold/core/fft_steps.hpp"
#include "tilefold/core/ranking.hpp"
#include "tilefold/core/recurrence.hpp"
#include "tilefold/kernels/all_pairs.hpp"
#include "tilefold/kernels/best_few.hpp"
#include "tilefold/kernels/best_many.hpp"
#include "tilefold/kernels/each.hpp"
#include "tilefold/kernels/entry.hpp"
#include "tilefold/kernels/exact_bins.hpp"
#include "tilefold/kernels/fourier_short.hpp"
#include "tilefold/kernels/nufft_interpolate.hpp"
#include "tilefold/kernels/nufft_spread.hpp"
#include "tilefold/kernels/pairs.hpp"
#include "tilefold/kernels/ragged.hpp"
#include "tilefold/kernels/scan_across.hpp"
#include "tilefold/kernels/scan_tiles.hpp"
#include "tilefold/kernels/segments.hpp"
#include "tilefold/kernels/sorted_bins.hpp"
#include "tilefold/kernels/table.hpp"
using namespace tilefold;
using namespace tilefold::detail;

struct total {
  template <class... T>
  float operator()(T... x) const { return (float(x) + ...); }
};
using floats = view<const float>;
using doubles = view<const double>;
using rows = rows_job<matrix_view<const float>, view<float>, total, sum<float>>;
using pairs = pairs_job<floats, floats, view<float>, total, sum<float>>;
using nearest = pairs_job<floats, floats, view<tuple<vec<float, 3>, vec<index_t, 3>>>, total, smallest<float, 3>>;
using counts = scatter_job<paired<floats, floats>, total, even_rule, box<index_t>, index_t>;
using weights = scatter_job<floats, total, edges_rule<doubles>, weight<total>, float>;
using pulses = scatter_job<floats, total, window_rule, total, float>;
using fourier = fourier_job<floats, even_axis, even_axis, complex<float>>;
using widest = fourier_job<view<const complex<double>>, stored_axis, even_axis, complex<double>>;
using scan = scan_job<matrix_view<const float>, matrix_view<float>, total, sum<float>>;
using grid = table_job<floats, floats, float, total>;

__global__ void wide_ranges(double* x, vec<float, 8>* p, index_t* n, even_rule even, edges_rule<doubles> given) {
  x[0] = prod<double>{}.finish(prod<double>{}.add({1, 0}, x[0], 0)) + dist(p[0], p[1]) + dist(n[0], 1);
  const bool present = true;
  even.place(register_slots<1>{}, n, &present, n + 1);
  given.place(register_slots<1>{}, n, &present, n + 2);
}

__global__ void pass_on(float* x) {
  __shared__ block::relay<float>::storage storage;
  x[threadIdx.x] = block::relay<float>(storage)(x[threadIdx.x], 0);
}
)";

TEST(Nvrtc, CompilesTheKernels) {
  nvrtcProgram program = nullptr;
  ASSERT_EQ(nvrtcCreateProgram(&program, source, "kernels.cu", 0, nullptr, nullptr), NVRTC_SUCCESS);
  for (const std::string arguments :
       {"along_kernel, rows",
        "pairs_kernel<all_pairs_domain, 4, false>, pairs",
        "count_kernel<tiled_walk>, counts",
        "best_few_kernel<all_pairs_domain>, nearest",
        "best_many_kernel, best_many_job<matrix_view<const float>, total, float>",
        "each_kernel, merge_lists<double>",
        "segments_kernel, pairs",
        "cached_count_kernel<flat_walk<4>>, counts",
        "exact_kernel<flat_walk<4>>, weights",
        "each_kernel, sum_boxes<box_output<float, box<float>>>",
        "private_kernel<flat_walk<8>, lanes_apart::by_copies>, weights",
        "private_kernel<flat_walk<8>, lanes_apart::by_shuffles>, weights",
        "private_kernel<single_walk, lanes_apart::by_rotation>, pulses",
        "each_kernel, make_keys<pulses>",
        "sorted_kernel, pulses",
        "collect_kernel, collect_job<sink<float>, bucket_slots<float>>",
        "even_times_kernel, fourier",
        "even_frequencies_kernel<1>, widest",
        "each_kernel, read_spectrum<fourier>",
        "spread_kernel<3, 16>, spread_job<double, 3>",
        "interpolation_kernel<16>, interpolation_job<double, 3>",
        "scan_tiles_kernel<even_cut>, scan",
        "scan_across_kernel, scan",
        "table_kernel<4>, grid"}) {
    nvrtcAddNameExpression(program, ("kernel_entry<" + arguments + ">").c_str());
  }
  const char* const given = std::getenv("NVRTC_ARCH");
  const std::string target = std::string("-arch=sm_") + (given != nullptr ? given : "75");
  const char* options[] = {"-std=c++20", "-default-device", target.c_str(), "-I" TILEFOLD_INCLUDE};
  const nvrtcResult result = nvrtcCompileProgram(program, std::size(options), options);
  std::size_t bytes = 0;
  nvrtcGetProgramLogSize(program, &bytes);
  std::string log(bytes, '\0');
  nvrtcGetProgramLog(program, log.data());
  EXPECT_EQ(result, NVRTC_SUCCESS) << log;
  nvrtcDestroyProgram(&program);
}

}  // namespace
