// What a tree costs on the CPU, in instructions on one pair of a direct visit. Each takes about
// 0.016 ns.
#pragma once

#include "tile.hpp"

namespace tilefold::detail {

/// Of a source, since a tree keeps a sorted copy.
inline constexpr int most_cpu_tree_bytes = 2048;

/// Data may defeat a tree, so to build and survey one must take a small share of a direct visit. A
/// pair costs `direct_cost` in that visit, and its term `term_cost`.
inline bool repays_cpu_tree(double rows, double columns, int axes, double term_cost,
                            double direct_cost) {
  // A tree takes 0.1 ms to start, and 22 ns for each point in 3-D. At worst, a group of the survey
  // takes 4 times as long as in a direct visit.
  constexpr double start_cost = 6e6, point_cost = 800, axis_cost = 200;
  constexpr double surveyed_rows = 4 * simd_step, most_share = 0.22;
  return start_cost + (rows + columns) * (point_cost + axes * axis_cost) +
             surveyed_rows * columns * term_cost <
         most_share * rows * columns * direct_cost;
}

}  // namespace tilefold::detail
