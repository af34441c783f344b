// Sums a number for each pair, times a vector for each column. Rows have a lane each, so this is a
// matrix product.
#pragma once

#include "lanes.hpp"

namespace tilefold::detail::engine {

/// A tile whose columns each take `rows` lanes.
struct weighted_tile {
  int rows, columns, components;
  lanes numbers;
  const flag* present;  // null where every pair is
  lanes vectors;        // with a lane for each column
  lanes origins;        // if there are any, a lane for each row, to take from each vector
  bool negates;
};

/// The running sums of some rows, with a lane each.
template <class T>
struct weighted_sums {
  T* totals;
  index_t plane;  // from a component to the next
  /// Of a softmax, whose scores the tile's numbers then are: see `softmax_mean`.
  T *shifts = nullptr, *weights = nullptr;
};

/// For float and double.
template <class T>
void add_weighted_columns(const weighted_tile& tile, const weighted_sums<T>& to);

}  // namespace tilefold::detail::engine
