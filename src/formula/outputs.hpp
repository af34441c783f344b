// Matches a call's results with the arrays that take them.
#pragma once

#include "request.hpp"

namespace tilefold::detail::engine {

/// What a call gives. Its shape has the batches if `has_batch`, then i or the bins if `has_rows`,
/// then j if `has_columns`, then the axis of one result's scalars, if there is one.
struct wanted_output {
  type dtype;
  std::vector<index_t> shape;
  bool has_rows, has_columns;
  bool has_batch = false;
};

/// Where an output lies that a call only imagines. It is never read.
inline constexpr index_t imagined_address = 256;

/// `dry` lets `to` be empty.
std::vector<result> bind_outputs(const formula::output& to, std::span<const wanted_output> wanted,
                                 bool dry);

/// Throws if an output overlaps another array, but for a scan in place.
void check_overlaps(const request& job);

}  // namespace tilefold::detail::engine
