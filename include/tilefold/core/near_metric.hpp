// Which points are near each other. Every executor and every schedule asks the same function, and
// its roundings are spelt out, so all of them give the same answer.
#pragma once

#include "periodic.hpp"
#include "sequences.hpp"

namespace tilefold::detail {

/// An element's position is the element itself, or the first member of its zip.
template <class Element>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto position_of(const Element& element) {
  if constexpr (is_tuple<Element>) {
    return position_of(get<0>(element));
  } else {
    return element;
  }
}
/// The same for a sequence.
template <class Items>
auto positions_in(const Items& items) {
  return items;
}
template <class Positions, class... S>
auto positions_in(const zipped_at<Positions, S...>& items) {
  return positions_in(get<0>(items.parts));
}

template <class Point>
concept a_position = real<scalar_of<Point>> && components_of<Point> <= 8;

template <a_position Point>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool is_finite_point(const Point& point) {
  bool holds = true;
  repeat<components_of<Point>>([&](int c) { holds &= scalar::isfinite(component(point, c)); });
  return holds;
}

template <a_position Point, bool IsPeriodic>
struct near_metric {
  using T = scalar_of<Point>;
  static constexpr int axes = components_of<Point>;
  static constexpr bool is_periodic = IsPeriodic;
  using place = vec<T, axes>;
  /// In instructions, of a pair with the cheapest callable.
  static constexpr int least_cost = (IsPeriodic ? 5 : 2) * axes + 3;

  T square_radius;
  periodic_axis<T> along[axes];

  /// To the nearest image.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T square(const Point& a, const Point& b) const {
    place apart;
    repeat<axes>([&](int c) {
      apart[c] = component(a, c) - component(b, c);
      if constexpr (IsPeriodic) apart[c] = along[c].wrap(apart[c]);
    });
    return square_of(apart);
  }
  /// False of NaN and infinity, so a point that is not finite is near nothing.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool is_near(T square) const {
    return square < square_radius;
  }
  /// It never falls as a component grows in size.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static T square_of(const place& apart) {
    T total = apart[0] * apart[0];
    repeat<axes - 1>([&](int c) { total = scalar::fma(apart[c + 1], apart[c + 1], total); });
    return total;
  }

  // A tree sorts *places*. Distances between them differ from the above by rounding.

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool wraps(int c) const {
    return IsPeriodic && along[c].period > 0;
  }
  /// The image of a finite point that lies within half a period of 0.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE place place_of(const Point& point) const {
    place own;
    repeat<axes>([&](int c) {
      const T x = component(point, c);
      const T half = along[c].period / 2;
      own[c] = wraps(c) ? greater(-half, lesser(half, along[c].wrap(x))) : x;
    });
    return own;
  }
  /// The size of its largest periodic coordinate.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T extent_of(const Point& point) const {
    T most = 0;
    repeat<axes>(
        [&](int c) { most = wraps(c) ? greater(most, scalar::abs(component(point, c))) : most; });
    return most;
  }
  /// More than wrapping can move a distance along an axis, for points with that sum of extents.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T slack(int c, T extents) const {
    constexpr auto share = static_cast<T>(same<T, float> ? 0x1p-20 : 0x1p-49);
    return wraps(c) ? (extents + along[c].period) * share : 0;
  }
  /// The same along all axes.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T slack(T extents) const {
    T total = 0;
    if constexpr (IsPeriodic) repeat<axes>([&](int c) { total += slack(c, extents); });
    return total;
  }
  /// The square of a shorter distance may have lost digits to underflow.
  static constexpr auto least_distance = static_cast<T>(same<T, float> ? 0x1p-50 : 0x1p-480);
};

}  // namespace tilefold::detail
