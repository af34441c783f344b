// The sorted points of a call that takes a tree, with the sources' boxes and values. All threads
// read them.
#pragma once

#include <cstring>
#include <tilefold/cpu/box_tree.hpp>

#include "near_pairs.hpp"

namespace tilefold::detail::engine {

/// Allocates a stage of `walk_targets` lanes, and gives it what depends on no index.
inline stage with_constants(const graph& nodes, stage made) {
  std::vector<id> constants = made.given();
  std::erase_if(constants, [&](id n) { return nodes[n].indices() != 0; });
  const stage once = computed_once(nodes, constants);
  check_tile_bytes(made.bytes());
  made.allocate(walk_targets);
  const strip all{0, 0, walk_targets, 0};
  for (const id n : constants) made.spread(n, once[n], {&all, 1});
  return made;
}

/// Calls `f(first)` with a typed pointer to the lanes of a real.
template <class F>
void with_reals(const lanes& values, kind type, const F& f) {
  type == kind::float32 ? f(values.of<float>()) : f(values.of<double>());
}

/// What a box of one point holds for a measure.
template <class T, class Real>
T measured(Real value) {
  return greater(lowest<T>(), static_cast<T>(value));  // which leaves NaN out
}

/// Some of each source's scalars, of one size. A leaf's lie together, a step for each.
template <class Bits>
struct source_planes {
  std::vector<std::pair<id, int>> scalars =
      {};  // nodes and components; `no_node` is the index, as an int
  step_array<Bits> steps{0};

  Bits* of_leaf(index_t leaf) const {
    return steps.data() + leaf * std::ssize(scalars) * simd_step;
  }
};

template <class T>
class near_points {
 public:
  /// `inner` is a stage that will take the pairs.
  near_points(const typed_call& job, const pruning& planned, range rows, range columns,
              const stage& inner, const cpu_options& options)
      : near(updated(planned, job)),
        first_row(static_cast<int>(rows.begin)),
        first_column(static_cast<int>(columns.begin)),
        sources(sorted(index_j, columns, options)),
        places(boxes_around(sources, near.metric_axes, options)),
        measures(sources.leaves(), static_cast<int>(near.boxes[index_j].size())) {
    if (!near.shares_points || rows != columns) targets_ = sorted(index_i, rows, options);
    for (const id n : inner.given()) {
      for (int c = 0;
           n != index_j && near.nodes[n].indices() == on_j && c < near.nodes[n].components(); ++c)
        (lane_bytes(near.nodes[n].type) == 4 ? narrow.scalars : wide.scalars).emplace_back(n, c);
    }
    if (needs_indices(job) || std::ranges::count(inner.given(), index_j) > 0)
      narrow.scalars.emplace_back(no_node, 0);
    take_values(options);
    const stage once = computed_once(near.nodes, near.periods);
    for (const id n : std::span(near.periods).first(near.metric_axes)) {
      T period = 0;
      if (n != no_node)
        with_reals(once[n], near.nodes[n].type, [&](auto* own) { period = static_cast<T>(*own); });
      periods.push_back(period > 0 ? period : highest<T>());
    }
  }

  const sorted_points<T>& targets() const { return targets_ ? *targets_ : sources; }

  /// A stage for these nodes of one index, and for the measures of its boxes.
  stage stage_of(id index, std::vector<id> roots) const {
    for (const id n : near.boxes[index]) roots.push_back(box_bounds::measure_of(near.nodes[n]));
    return with_constants(near.nodes, {near.nodes, std::move(roots), index, on_index(index)});
  }
  /// Runs such a stage on some of the sorted targets. Where a scatter takes each pair once, a
  /// point's place in the order stands for its index, on both sides.
  void run_targets(stage& values, index_t first, int count) const {
    values.run_at(targets().order() + first, first_row, count);
    if (near.is_symmetric && std::ranges::count(values.computed(), index_i) > 0)
      std::iota(values[index_i].of<index_t>(), values[index_i].of<index_t>() + count, first);
  }

  const pruning near;
  const int first_row, first_column;
  const sorted_points<T> sources;
  const box_tree<T> places;  // along the metric's axes,
  std::vector<T> periods;    // each of which has one of these
  box_tree<T> measures;      // of the sources, as `near.boxes` lists them
  source_planes<unsigned> narrow;
  source_planes<unsigned long> wide;

 private:
  static pruning updated(pruning planned, const typed_call& job) {
    planned.update(job);
    return planned;
  }

  /// Calls `f(stage, first, count)` for runs of so many points.
  template <class MakeStage, class F>
  static void for_each_run(index_t points, const cpu_options& options, const MakeStage& make_stage,
                           const F& f) {
    constexpr index_t task_points = index_t{16} * walk_targets;
    const index_t tasks = ceil_div(points, task_points);
    const int threads = threads_for(tasks, options.threads);
    std::vector<stage> stages;
    stages.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) stages.push_back(make_stage());
    run_tasks(tasks, threads, [&](index_t task) {
      const index_t end = lesser((task + 1) * task_points, points);
      for (index_t first = task * task_points; first < end; first += walk_targets)
        f(stages[thread_number(threads)], first,
          static_cast<int>(lesser<index_t>(end - first, walk_targets)));
    });
  }

  sorted_points<T> sorted(id index, range all, const cpu_options& options) const {
    sorted_points<T> points(all.size(), near.axes());
    const std::vector<id>& roots = near.places[index];
    for_each_run(
        all.size(), options,
        [&] { return with_constants(near.nodes, {near.nodes, roots, index, on_index(index)}); },
        [&](stage& own, index_t first, int count) {
          const strip run{0, all.begin + first, count, 0};
          own.run({&run, 1});
          for (int axis = 0; axis < near.axes(); ++axis) {
            with_reals(own[roots[axis]], near.nodes[roots[axis]].type,
                       [&](auto* from) { std::copy_n(from, count, points.places(axis) + first); });
          }
        });
    points.sort(options);
    return points;
  }

  void take_values(const cpu_options& options) {
    std::vector<id> roots;
    const auto allocate = [&]<class Bits>(source_planes<Bits>& planes) {
      for (const auto& scalar : planes.scalars) roots.push_back(scalar.first);
      planes.steps = step_array<Bits>(sources.leaves() * std::ssize(planes.scalars) * simd_step);
    };
    allocate(narrow);
    allocate(wide);
    for_each_run(
        sources.count(), options, [&] { return stage_of(index_j, roots); },
        [&](stage& values, index_t first, int count) {
          if (options.is_abandoned()) return;
          values.run_at(sources.order() + first, first_column, count);
          widely_vectorised([&] {
            for (int lane = 0; lane < count; lane += leaf_points) {
              copy_leaf(values, lane, (first + lane) / leaf_points, narrow);
              copy_leaf(values, lane, (first + lane) / leaf_points, wide);
              measure_leaf(values, lane, (first + lane) / leaf_points, count - lane);
            }
          });
        });
    measures.join();
  }

  template <class Bits>
  void copy_leaf(const stage& values, int lane, index_t leaf, source_planes<Bits>& planes) const {
    Bits* to = planes.of_leaf(leaf);
    for (const auto& [n, c] : planes.scalars) {
      if (n != no_node) {
        std::memcpy(to, values[n].template of<Bits>(c) + lane, sizeof(Bits) * simd_step);
      } else if (near.is_symmetric) {
        std::iota(to, to + simd_step, leaf * leaf_points);
      } else {
        std::copy_n(sources.order() + leaf * leaf_points, simd_step, to);
      }
      to += simd_step;
    }
  }

  void measure_leaf(const stage& values, int lane, index_t leaf, int count) {
    for (int number = 0; const id given : near.boxes[index_j]) {
      const node& box = near.nodes[given];
      with_reals(values[box_bounds::measure_of(box)], box.type, [&](auto* own) {
        measures.set(leaf, number++, [&](int k) {
          const T value = measured<T>(own[lane + k]);
          return k < count ? value : lowest<T>();
        });
      });
    }
  }

  std::optional<sorted_points<T>> targets_;
};

}  // namespace tilefold::detail::engine
