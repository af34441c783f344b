// What a schedule takes from a job's types. Kernels know it as they are compiled, but the host code
// of a formula only as it runs, so whatever both need is a plain function of these numbers.
#pragma once

#include "jobs.hpp"

namespace tilefold::detail {

/// Of the sources that the pairs kernel holds in shared memory.
inline constexpr int most_tile_bytes = 16384;

/// A job leaves those that it has no use for as they start.
struct job_sizes {
  int element_bytes = 0, pack = 1;       // of a row or a sequence of items: see sequences.hpp
  int outer_bytes = 0, inner_bytes = 0;  // of the two elements of a pair
  int value_bytes = 0, components = 1;   // of a term
  int state_bytes = 0, accumulator_bytes = 0;
  bool screens = false;  // whether the fold has `ignores`
  int output_pack = 1;
  bool replayed = false;  // see `replayed_fold`
  int kept = 0;           // the values in the state of a `keeping_fold`
  bool integers = false;  // whether the terms of a table or a scatter are

  bool operator==(const job_sizes&) const = default;
};

template <class Items>
TILEFOLD_HOST_DEVICE constexpr job_sizes sizes_of_items() {
  if constexpr (requires { typename Items::outer_type; }) {
    return {Items::bytes, Items::pack, bytes_of<typename Items::outer_type>,
            bytes_of<typename Items::inner_type>};
  } else {
    return {Items::bytes, Items::pack};
  }
}

template <class Job>
TILEFOLD_HOST_DEVICE constexpr job_sizes sizes_of() {
  job_sizes sizes;
  if constexpr (requires { typename Job::row_type; }) {
    sizes = sizes_of_items<typename Job::row_type>();
  } else if constexpr (requires { typename Job::items_type; }) {
    sizes = sizes_of_items<typename Job::items_type>();
  } else if constexpr (requires { typename Job::target_type; }) {
    sizes.outer_bytes = bytes_of<typename Job::target_type>;
    sizes.inner_bytes = bytes_of<typename Job::source_type>;
  } else if constexpr (requires { typename Job::row_element; }) {
    sizes.outer_bytes = bytes_of<typename Job::row_element>;
    sizes.inner_bytes = bytes_of<typename Job::column_element>;
  }
  if constexpr (requires { typename Job::fold_type; }) {
    sizes.value_bytes = bytes_of<value_of<fold_of<Job>>>;
    sizes.state_bytes = bytes_of<job_state<Job>>;
    sizes.accumulator_bytes = bytes_of<accumulator<fold_of<Job>>>;
    sizes.replayed = replayed_fold<fold_of<Job>>;
    sizes.screens = screening_fold<fold_of<Job>>;
    if constexpr (keeping_fold<fold_of<Job>>) sizes.kept = decltype(job_state<Job>::values)::size();
  } else {
    sizes.value_bytes = bytes_of<typename Job::value_type>;
    sizes.components = components_of<typename Job::value_type>;
    sizes.integers = integer<scalar_of<typename Job::value_type>>;
  }
  if constexpr (table<decltype(Job::output)>)
    sizes.output_pack = row_of<decltype(Job::output)>::pack;
  return sizes;
}

}  // namespace tilefold::detail
