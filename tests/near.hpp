// What the tests of near pairs share.
#pragma once

#include <tilefold/near.hpp>

#include "harness.hpp"

/// Its last axis is open.
inline constexpr point near_box{2, 1.5F, infinity};

/// Points on a fine lattice, so that many distances tie. A third lie outside the cell, some
/// coincide, and a few of the first are far away or not finite.
inline array<point> hard_points(index_t count, unsigned seed) {
  array<point> points = random_array<point>(count, seed);
  for (index_t k = 0; k < count; ++k) {
    points[k] = tf::round(points[k] * 32.0F) / 32.0F;
    if (k % 3 == 0) points[k][0] += static_cast<float>(k % 50);
  }
  std::fill_n(&points[100], 40, points[0]);
  points[1][1] = not_a_number;
  points[2][0] = infinity;
  points[3][2] = -infinity;
  points[4][2] = 1e30F;
  points[5][2] = 1e6F;
  return points;
}

/// Counts its values and sums their indices. The count is spoilt if a state's indices ever fall.
struct index_tally {
  using value_type = float;
  struct state_type {
    index_t count, total, last;
  };
  TILEFOLD_HOST_DEVICE state_type identity() const { return {0, 0, -1}; }
  TILEFOLD_HOST_DEVICE state_type add(state_type state, float, index_t j) const {
    return {state.count + (j > state.last ? 1 : 1000000), state.total + j, j};
  }
  TILEFOLD_HOST_DEVICE state_type merge(state_type a, state_type b) const {
    return {a.count + b.count, a.total + b.total, a.last > b.last ? a.last : b.last};
  }
  TILEFOLD_HOST_DEVICE tf::vec<index_t, 2> finish(state_type state) const {
    return {state.count, state.total};
  }
};
using tally = tf::vec<index_t, 2>;

/// Every pair, but for sources with a low weight.
struct heavy_source {
  TILEFOLD_HOST_DEVICE tf::maybe<float> operator()(point, point, float weight) const {
    return {weight, weight > -0.9F};
  }
};
