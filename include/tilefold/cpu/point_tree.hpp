// The tree of a job whose points have a `near_metric`. All threads read it.
#pragma once

#include <optional>

#include "../core/near_job.hpp"
#include "near_search.hpp"

namespace tilefold::detail {

/// The indices of the finite points. No other is near anything, so a tree leaves them out.
template <class Points>
std::vector<int> finite_among(const Points& points) {
  std::vector<int> indices;
  indices.reserve(points.size());
  for (int k = 0; k < points.size(); ++k) {
    if (is_finite_point(points[k])) indices.push_back(k);
  }
  return indices;
}

/// Some points, at least one, sorted by their places.
template <real T>
struct placed_points {
  sorted_points<T> sorted;
  std::vector<int> indices;  // in that order
  T extent = 0;              // the greatest

  template <class Metric, class Points>
  placed_points(const Metric& metric, const Points& points, const std::vector<int>& chosen,
                const cpu_options& options)
      : sorted(std::ssize(chosen), Metric::axes), indices(chosen.size()) {
    vectorised([&] {
      for (index_t k = 0; k < sorted.count(); ++k) {
        const auto point = points[chosen[k]];
        const auto place = metric.place_of(point);
        repeat<Metric::axes>([&](int c) { sorted.places(c)[k] = place[c]; });
        extent = greater(extent, metric.extent_of(point));
      }
    });
    sorted.sort(options);
    run_each(options, [&](index_t k) { indices[k] = chosen[sorted.order()[k]]; }, sorted.count());
  }
};

template <class Metric, class Source>
class point_tree {
  using T = typename Metric::T;

 public:
  static index_t bytes_for(index_t targets, index_t sources, int threads) {
    constexpr index_t search_bytes = 32;  // of a thread, for each leaf
    const index_t leaves = ceil_div(sources, leaf_points);
    return sorted_points<T>::bytes_for(targets + sources, Metric::axes) +
           box_tree<T>::bytes_for(leaves, 2 * Metric::axes) + sources * bytes_of<Source> +
           2 * (targets + sources) * bytes_of<int> + threads * leaves * search_bytes;
  }

  /// Neither list of indices may be empty.
  template <class Job>
  point_tree(const Job& job, const std::vector<int>& finite_targets,
             const std::vector<int>& finite_sources, const cpu_options& options)
      : metric(job.f.metric),
        sources(metric, positions_in(job.sources), finite_sources, options),
        boxes(boxes_around(sources.sorted, Metric::axes, options)),
        elements(std::make_unique_for_overwrite<Source[]>(finite_sources.size())) {
    if (!shares_points(job))
      targets_.emplace(metric, positions_in(job.targets), finite_targets, options);
    run_each(
        options, [&](index_t k) { elements[k] = job.sources[sources.indices[k]]; },
        sources.sorted.count());
  }

  const placed_points<T>& targets() const { return targets_ ? *targets_ : sources; }

  /// One thread's search, for so many of the nearest.
  near_search<T> search(int wanted) const {
    std::vector<T> periods(Metric::axes);
    for (int c = 0; c < Metric::axes; ++c)
      periods[c] = metric.wraps(c) ? metric.along[c].period : highest<T>();
    return {sources.sorted, boxes, std::move(periods), wanted};
  }
  /// A search's square that holds every pair up to this square of the metric.
  T reach_of(T square) const {
    const T distance = std::sqrt(square) * static_cast<T>(1 + 2 * distance_margin) +
                       metric.slack(targets().extent + sources.extent) + Metric::least_distance;
    return distance * distance;
  }

  const Metric metric;
  const placed_points<T> sources;
  const box_tree<T> boxes;
  const std::unique_ptr<Source[]> elements;  // of the sources, in their order

 private:
  std::optional<placed_points<T>> targets_;
};

}  // namespace tilefold::detail
