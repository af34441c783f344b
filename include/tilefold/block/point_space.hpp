// The space, as gpu_tree.hpp defines one, of points with a `near_metric`. A pair's rank is its
// square distance.
#pragma once

#include "../core/near_metric.hpp"
#include "gpu_tree.hpp"

namespace tilefold::detail {

/// `Targets` holds only positions. `Sources` holds the job's own elements.
template <class Metric, class Targets, class Sources, goal Aim, bool RecordsIndices>
struct point_space {
  using scalar = typename Metric::T;
  using term_scalar = scalar;
  using place_type = typename Metric::place;
  using stored_type = element_of<Sources>;
  static constexpr goal aim = Aim;
  static constexpr int metric_axes = Metric::axes, order = 0;
  static constexpr bool is_periodic = Metric::is_periodic, records_indices = RecordsIndices;
  static constexpr bool has_segments = false, has_plain_pairs = false;
  /// A callable's cost is unknown. A usual one takes the distance again, and a dozen steps more.
  static constexpr int cost = Aim == goal::fixed ? 2 * Metric::least_cost + 12 : Metric::least_cost;
  /// Minus the place, the place, and in a periodic box the extent.
  using target_box = vec<scalar, 2 * metric_axes + (is_periodic ? 1 : 0)>;
  using source_box = target_box;
  struct shared_type {};

  Metric metric;
  Targets targets;
  Sources sources;

  TILEFOLD_DEVICE TILEFOLD_INLINE place_type place_of_target(index_t i) const {
    return place_of(targets[i]);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE place_type place_of_source(index_t j) const {
    return place_of(position_of(sources[j]));
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE target_box box_of_target(index_t i) const {
    return box_of(targets[i]);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE source_box box_of_source(index_t j) const {
    return box_of(position_of(sources[j]));
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE stored_type stored(index_t j) const { return sources[j]; }
  TILEFOLD_DEVICE TILEFOLD_INLINE stored_type restored(const stored_type& own, unsigned) const {
    return own;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE shared_type shared() const { return {}; }
  TILEFOLD_DEVICE TILEFOLD_INLINE periodic_axis<scalar> axis(shared_type, int c) const {
    return metric.along[c];
  }

  /// Along an open axis it rounds as a pair's square does, and so needs no slack.
  TILEFOLD_DEVICE TILEFOLD_INLINE scalar rank(shared_type, const target_box& from,
                                              const source_box& to) const {
    place_type gaps;
    repeat<metric_axes>([&](int c) {
      const scalar up = -to[c] - from[metric_axes + c];
      const scalar down = -from[c] - to[metric_axes + c];
      scalar gap = greater(up, down);
      if (metric.wraps(c)) {
        const scalar way_round = metric.along[c].period + lesser(up, down);
        gap = lesser(gap, way_round) - metric.slack(c, extents_of(from, to));
      }
      gaps[c] = greater(scalar{0}, gap);
    });
    return rank_of(Metric::square_of(gaps));
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE scalar rank_beyond(shared_type, const target_box& from,
                                                     const source_box& to, float distance) const {
    const scalar apart = (distance - metric.slack(extents_of(from, to))) * scalar{1 - 0x1p-19F};
    return rank_of(apart > Metric::least_distance ? apart * apart : 0);
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE scalar rank_of(scalar square) const {
    return metric.is_near(square) ? square : highest<scalar>();
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static scalar extents_of(const target_box& from,
                                                           const source_box& to) {
    return is_periodic ? from[from.size() - 1] + to[to.size() - 1] : 0;
  }

  // A point that is not finite has the place NaN, and an empty box.
  template <class Point>
  TILEFOLD_DEVICE TILEFOLD_INLINE place_type place_of(const Point& point) const {
    return is_finite_point(point) ? metric.place_of(point)
                                  : filled<place_type>(highest<scalar>() * 0);
  }
  template <class Point>
  TILEFOLD_DEVICE TILEFOLD_INLINE target_box box_of(const Point& point) const {
    const bool is_finite = is_finite_point(point);
    const place_type place = metric.place_of(point);
    target_box box;
    repeat<metric_axes>([&](int c) {
      box[c] = is_finite ? -place[c] : lowest<scalar>();
      box[metric_axes + c] = is_finite ? place[c] : lowest<scalar>();
    });
    if constexpr (is_periodic) box[box.size() - 1] = is_finite ? metric.extent_of(point) : 0;
    return box;
  }
};

}  // namespace tilefold::detail
