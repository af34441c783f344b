// The definition of `reduce_near`: a visit to all pairs.
#pragma once

#include "../core/near_job.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

/// The host, with each fold as folds.hpp defines it.
struct on_reference : on_host {};

template <class Pairs, class Found>
void store(const found_sources<Pairs, on_reference>& output, index_t i, const Found& found) {
  const auto each_value = [&](auto take) { output.for_each_value(i, get<1>(found), take); };
  store(output.job.output, i, defined::result(output.job.fold, each_value));
}

template <class Pairs, int Nearest>
void run_reference(const near_job<Pairs, Nearest>& job) {
  run_reference(as_pairs<on_reference>(job));
}

}  // namespace tilefold::detail
