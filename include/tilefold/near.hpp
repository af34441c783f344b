// Reductions over near pairs, and all of tilefold.hpp. These have a header of their own because
// their trees take long to compile.
#pragma once

#include <limits>

#include "cpu/reduce_near.hpp"
#include "reference/near.hpp"
#include "tilefold.hpp"  // IWYU pragma: export
#ifdef TILEFOLD_KERNELS
#include "gpu/cub.hpp"
#include "gpu/reduce_near.hpp"
#endif

namespace tilefold {
namespace detail {

struct no_box {};

/// Which sources a target takes. With `Nearest` 0, it takes all within the radius.
template <int Nearest, class Box>
struct near_region {
  static constexpr int nearest = Nearest;
  double radius;
  Box box;
};
template <class Region>
inline constexpr bool is_near_region = false;
template <int Nearest, class Box>
inline constexpr bool is_near_region<near_region<Nearest, Box>> = true;

template <class Box, class Point>
concept box_for = same<Box, no_box> || number<Box> ||
                  (numeric<Box> && components_of<Box> == components_of<Point>);

template <class Given>
using position_type = element_of<decltype(positions_in(as_sequence("", std::declval<Given&>())))>;

/// Each mistake gives one compile error.
template <class Target, class Source, class Region>
constexpr bool check_near_types() {
  constexpr bool has_positions = a_position<Target> && same<Target, Source>;
  static_assert(has_positions,
                "tilefold: a position is the element, or the first member of its zip. Targets and "
                "sources need the same type for it: float, double, or a vec of 1 to 8 of them");
  static_assert(is_near_region<Region>,
                "tilefold: after the output, reduce_near takes tf::radius(r) or tf::nearest<K>()");
  if constexpr (has_positions && is_near_region<Region>) {
    constexpr bool has_box = box_for<decltype(Region::box), Target>;
    static_assert(has_box, "tilefold: a box is a number, or a vec as long as a position");
    return has_box;
  }
  return false;
}

template <class Point, int Nearest, class Box>
auto metric_for(const near_region<Nearest, Box>& region) {
  using T = scalar_of<Point>;
  if (!(region.radius >= 0))
    refuse("reduce_near: the radius must be 0 or more, but is ", region.radius);
  const auto radius = static_cast<T>(region.radius);
  near_metric<Point, !same<Box, no_box>> metric{radius * radius, {}};
  if constexpr (!same<Box, no_box>) {
    for (int c = 0; c < metric.axes; ++c) {
      const auto side = static_cast<T>(component(region.box, c));
      if (!(side >= 0)) refuse("reduce_near: a side of the box must be 0 or more, but is ", side);
      metric.along[c] = periodic_axis<T>(side);
    }
  }
  return metric;
}

template <class Targets, class Sources, class Output, class Near, class F, class Fold>
auto make_near_job(Targets& targets, Sources& sources, Output&& output, const Near& near,
                   const F& f, const Fold& fold) {
  static_assert(!a_fold<F>, "tilefold: the callable comes before the fold");
  auto metric = metric_for<position_type<Targets>>(near);
  auto all = make_pairs_job("reduce_near", targets, sources, std::forward<Output>(output),
                            if_near<decltype(metric), F>{metric, f}, fold);
  return near_job<decltype(all), Near::nearest>{all};
}

}  // namespace detail

/// The sources that lie less than `r` from a target. A periodic `box` is a number or a vec, and a
/// side of 0 or infinity leaves its axis open.
template <class Box = detail::no_box>
auto radius(double r, const Box& box = {}) {
  return detail::near_region<0, Box>{r, box};
}

/// The `K` sources that lie nearest to a target. A tie goes to the lowest index.
template <int K, class Box = detail::no_box>
auto nearest(const Box& box = {}) {
  static_assert(K >= 1 && K <= 64, "tilefold: take between 1 and 64 of the nearest");
  return detail::near_region<detail::clamp(K, 1, 64), Box>{std::numeric_limits<double>::infinity(),
                                                           box};
}

inline namespace TILEFOLD_MODE {

/// As `reduce_pairs`, but over only the sources that `near` names: a `radius`, or the `nearest`.
/// A point's position is its element, or the first member of its zip.
template <detail::of_one_rank Executor, class Targets, class Sources, class Output, class Near,
          class F, class Fold = detail::default_fold>
auto reduce_near(const Executor& executor, Targets&& targets, Sources&& sources, Output&& output,
                 const Near& near, F f, Fold fold = {}) {
  if constexpr (!detail::check_near_types<detail::position_type<Targets>,
                                          detail::position_type<Sources>, Near>()) {
    return plan{};
  } else {
    detail::check_executor<Executor, Targets, Sources, Output>();
    const auto job =
        detail::make_near_job(targets, sources, std::forward<Output>(output), near, f, fold);
    return detail::check_and_execute(executor, "reduce_near", job,
                                     detail::named{"targets", job.targets},
                                     detail::named{"sources", job.sources});
  }
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold
