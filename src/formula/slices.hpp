// Cuts a long call into slices, between which its caller can end it. The shape alone fixes them,
// so the bits repeat.
#pragma once

#include "caller.hpp"
#include "request.hpp"

namespace tilefold::detail::engine {

/// The instructions in a slice: 70 ms of an H100, and about a second of the slowest cards.
inline constexpr double gpu_slice_cost = 0x1p41;
/// How many times as long float64 is taken to be, between the 2 of an H100 and the 64 of others.
inline constexpr int float64_cost = 8;

/// The share of a slice's budget that one item takes.
inline double budgets_of_item(const request& job) {
  const bool is_wide = std::ranges::any_of(job.nodes.needed_by(job.roots()), [&](id n) {
    return job.nodes[n].type == kind::float64 && job.nodes[n].indices() != 0;
  });
  return job.item_cost() * (is_wide ? float64_cost / 2 : 1) / gpu_slice_cost;
}

/// The caller, for step `number` of `count` that a call takes.
inline caller for_step(const caller& from, index_t number, index_t count) {
  caller part = from;
  part.watch = [&from, number, count](double done) {
    from.watch((static_cast<double>(number) + done) / static_cast<double>(count));
  };
  return part;
}

struct slices {
  index_t count, each;

  /// `count` items go in multiples of `unit`, to `budgets_each` of a slice's budget for each.
  slices(const caller* from, index_t items, double budgets_each, index_t unit)
      : count(items), each(items) {
    if (from == nullptr || static_cast<double>(items) * budgets_each <= from->patience) return;
    const auto fitting = static_cast<index_t>(from->patience / budgets_each);
    each = round_up(ceil_div(count, ceil_div(count, greater(fitting, unit))), unit);
  }
  bool are_several() const { return each < count; }

  /// Gives the first slice's plan. `run(range)` must block.
  template <class Run>
  plan for_each(const caller& from, const Run& run) const {
    const plan chosen = run(range{0, each});
    for (index_t first = each; first < count; first += each) {
      from.watch(static_cast<double>(first) / static_cast<double>(count));
      run(range{first, lesser(first + each, count)});
    }
    return chosen;
  }
};

}  // namespace tilefold::detail::engine
