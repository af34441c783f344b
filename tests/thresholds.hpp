// Finds a planner's thresholds by asking it, so that tests cross them on any device.
#pragma once

#include <set>

#include "harness.hpp"

/// Calls `check(n)` on both sides of each point in [low, high] where `choice(n)` changes, and
/// returns the choices. A choice that comes back after another may be missed.
template <class Choice, class Check>
auto cross_thresholds(index_t low, index_t high, const Choice& choice, const Check& check) {
  std::set seen{choice(low)};
  while (choice(low) != choice(high)) {
    index_t above = high;
    for (const auto start = choice(low); above - low > 1;) {
      const index_t middle = std::midpoint(low, above);
      (choice(middle) == start ? low : above) = middle;
    }
    SCOPED_TRACE(testing::Message() << "the threshold between " << low << " and " << above);
    check(low);
    check(above);
    seen.insert(choice(low = above));
  }
  return seen;
}

struct mixed {
  TILEFOLD_HOST_DEVICE std::int32_t operator()(std::int32_t a, std::int32_t b) const {
    return a ^ b;
  }
};

/// Integer rows and pairs over one pool of memory, in which one lost element changes the sum.
class integer_shapes {
 public:
  explicit integer_shapes(index_t capacity) : pool_(random_array<std::int32_t>(capacity, 1)) {}

  /// Rows overlap in memory, so that any number of them fit.
  auto rows(index_t count, index_t columns) const {
    EXPECT_LE(4 * count + columns, std::ssize(pool_));
    return tf::matrix(pool_.data(), count, columns, 4);
  }
  auto transposed(index_t count, index_t columns) const {
    return tf::transpose(rows(columns, count));
  }
  tf::view<const std::int32_t> items(index_t count) const {
    EXPECT_LE(count, std::ssize(pool_));
    return {pool_.data(), count};
  }

  template <class Rows>
  static tf::plan plan(const Rows& rows) {
    std::vector<std::int32_t> out(rows.rows());
    return tf::reduce_rows(tf::plan_only{executor}, rows, out);
  }
  tf::plan plan(index_t targets, index_t sources) const {
    std::vector<std::int32_t> out(targets);
    return tf::reduce_pairs(tf::plan_only{executor}, items(targets), items(sources), out, mixed{});
  }

  /// Crosses the thresholds of `field(plan)` for the rows `shape(n)`.
  template <class Shape, class Field>
  static auto cross_rows(index_t low, index_t high, const Shape& shape, const Field& field) {
    return cross_thresholds(
        low, high, [&](index_t n) { return field(plan(shape(n))); },
        [&](index_t n) {
          EXPECT_EQ(field(check_rows<std::int32_t>(shape(n))), field(plan(shape(n))));
        });
  }
  /// The same for the numbers of targets and sources `shape(n)`.
  template <class Shape, class Field>
  auto cross_pairs(index_t low, index_t high, const Shape& shape, const Field& field) const {
    const auto choice = [&](index_t n) { return field(plan(shape(n).first, shape(n).second)); };
    return cross_thresholds(low, high, choice, [&](index_t n) {
      EXPECT_EQ(
          field(check_pairs<std::int32_t>(items(shape(n).first), items(shape(n).second), mixed{})),
          choice(n));
    });
  }

 private:
  array<std::int32_t> pool_;
};

inline std::string kernel_of(const tf::plan& plan) { return plan.kernel; }
inline bool is_split(const tf::plan& plan) { return plan.split > 1; }
