// Launches the kernels of a call whose arrays are on the GPU.
#pragma once

#include "source.hpp"

namespace tilefold::detail::engine {

struct launch_options {
  CUstream_st* stream;
  view<char> scratch;  // or empty, for the pool's
  bool dry = false;
  /// See `device_facts`.
  index_t most_partial_bytes = highest<index_t>();
  /// See `backend::options`.
  std::optional<double> tentative_share = {};
  bool compiles = false;
};

/// The plan must have its source.
plan launch(const typed_call& job, const execution_plan& chosen, const launch_options& options);
/// Runs a step on the totals of a reduction's rows, or a scan's.
void launch(const typed_call& job, const carry& step, CUstream_st* stream);
/// Each input must have its type.
plan launch(const fourier_call& sum, const launch_options& options);

}  // namespace tilefold::detail::engine
