// Bounds on a lowered formula, over a box of the values of i and one of the values of j.
//
// A *measure* is a real that depends on one index. A *box* holds the greatest value that each
// measure has among some points, NaN left out. So the two ends of a coordinate are two measures, of
// which one is negated. The bounds read a box through `given` nodes.
#pragma once

#include <optional>

#include "intervals.hpp"

namespace tilefold::detail::engine {

/// A vector that is wider than this has one interval for all of its components.
inline constexpr int most_axes = 12;

/// A value of i and one of j that the formula subtracts or compares.
struct separation {
  std::array<id, 2> places;  // of i and of j: reals, which are wrapped if there is a period
  id period = no_node;
  id slack =
      no_node;  // how far rounding can move the difference from that of the places, if at all
  id least = no_node;  // the bound below its size; none if the two are compared
  id witness;          // bounds that need this node depend on the separation
};

/// A scalar of the graph that is at least the sum of the squares of some separations, or else is
/// the one itself.
struct metric {
  id at;
  int component;
  std::vector<int> separations;
  id least;  // its bound
};

class box_bounds : public interval_arithmetic {
 public:
  /// For the pairs whose places are at least `distance` apart by that metric.
  struct assumption {
    metric by;
    id distance;
  };
  explicit box_bounds(graph& into, std::optional<assumption> assumed = {})
      : interval_arithmetic(into), assumed_(std::move(assumed)) {}

  interval of(id n, int component = 0) { return scalar_of(n, component).range; }

  /// The measure whose greatest value a `given` node stands for.
  static id measure_of(const node& given) { return given.operands[0]; }

  std::vector<separation> separations;
  std::vector<metric> metrics;

 private:
  struct scalar {
    interval range;
    id held = no_node;              // the real of one index that it is
    int separation = -1;            // that it is, but for its sign
    std::vector<int> squares = {};  // the separations whose squares it sums
  };

  /// A real that differs from another by a whole number of periods.
  struct image {
    id of;
    id period = no_node;  // which stands for 1
    id offset = no_node;  // that is added on the way, and taken off again
  };

  const scalar& scalar_of(id n, int c);
  scalar computed(id n, int c);
  scalar of_one_index(id n, int c);
  interval of_table(const node& read);
  scalar difference(const scalar& x, const scalar& y, kind type);
  scalar square(const scalar& x);
  scalar total(const scalar& x, const scalar& y);
  scalar over_components(const node& step);
  scalar elementwise(const node& step, int c);
  std::optional<image> as_image(const node& step) const;
  scalar periodic(const scalar& x, id period, interval range, id offset = no_node);
  interval in_cell(const node& image);
  std::optional<scalar> squares_in_cell(id image);
  id cell_of(const node& image) const;
  void assume_apart(scalar& own);
  std::optional<separation> separation_of(const scalar& x, const scalar& y) const;
  interval box_of(id value, id may_be_nan);
  id greatest(id measure);

  std::optional<assumption> assumed_;
  std::map<std::pair<id, int>, scalar> known_;
  std::map<id, id> sizes_;  // for each held real, a bound on the size of the vector that it is in
};

}  // namespace tilefold::detail::engine
