// `reduce_near` on the CPU. A tree finds a few sources more than each target needs, and the job's
// own terms then decide. One thread folds all of a target's, in the order of the tree.
#pragma once

#include "point_tree.hpp"
#include "reduce.hpp"
#include "tree_costs.hpp"

namespace tilefold::detail {

/// One thread's folds, of a job that `as_pairs` made.
template <class Job, int Nearest>
class alignas(64) near_folder {
  using metric = decltype(Job::f.metric);
  using T = typename metric::T;
  using place = typename metric::place;
  using target = typename Job::target_type;
  using source = typename Job::source_type;
  static constexpr int length = pair_window<Job>::length;
  static constexpr bool merges = !ignores_indices<fold_of<Job>>;
  /// Sources are gathered one by one, which takes far longer than a cheap term.
  static constexpr int pair_cost = 100 + 8 * bytes_of<source> + 2 * metric::least_cost +
                                   (merges ? 100 + 8 * bytes_of<job_state<Job>> : 0);

 public:
  using tree = point_tree<metric, source>;

  /// Of a target in a direct visit, where each of the nearest displaces a few others on its way.
  static double direct_cost(index_t sources) {
    return static_cast<double>(sources) * metric::least_cost + 2 * Nearest * pair_cost;
  }

  near_folder(const Job& job, const tree& points)
      : job_(job), tree_(points), search_(points.search(greater(Nearest, 1))) {}

  /// Finishes some neighbours among the sorted targets. Returns what they cost, as tree_costs.hpp
  /// counts.
  double take(range all) {
    const double before = cost();
    const T reach = tree_.reach_of(tree_.metric.square_radius);
    const auto blocks = Nearest == 0 ? blocks_near(all, reach) : std::span<masked_step>{};
    for (index_t at = all.begin; at < all.end; ++at) {
      const index_t i = tree_.targets().indices[at];
      const target own = job_.targets[i];
      totals_of<Job> totals;
      totals.start(job_.fold);
      if constexpr (Nearest == 0) {
        add(own, search_.screen(place_at(at).components, blocks, -1, reach), totals);
      } else {
        add_nearest(own, at, totals);
      }
      vectorised([&] { job_.finish(i, totals.result(job_.fold)); });
    }
    return cost() - before;
  }

 private:
  /// So far.
  double cost() const {
    constexpr int step_cost = (8 + 4 * metric::axes) * bytes_of<T> / 4 * simd_step;
    return static_cast<double>(search_.steps()) * step_cost +
           static_cast<double>(pairs_) * pair_cost;
  }

  place place_at(index_t at) const {
    place own;
    repeat<metric::axes>([&](int c) { own[c] = tree_.targets().sorted.places(c)[at]; });
    return own;
  }
  std::span<masked_step> blocks_near(range targets, T reach) {
    place low = place_at(targets.begin);
    place high = low;
    for (index_t at = targets.begin + 1; at < targets.end; ++at) {
      const place own = place_at(at);
      for (int c = 0; c < metric::axes; ++c) {
        low[c] = lesser(low[c], own[c]);
        high[c] = greater(high[c], own[c]);
      }
    }
    return search_.blocks_near(low.components, high.components, reach,
                               {0, tree_.sources.sorted.leaves()}, keep_all{});
  }
  struct keep_all {
    void operator()(int, std::span<masked_step>) const {}
  };

  /// Far outside a periodic cell, rounding can make sources the nearest that the search put behind.
  void add_nearest(const target& own, index_t at, totals_of<Job>& totals) {
    const place from = place_at(at);
    T within = 0;
    add(own, search_.nearest(from.components, within), totals);
    const T reach = tree_.reach_of(totals.run.values[Nearest - 1]);
    if (reach <= within) return;
    add(own, search_.screen(from.components, blocks_near({at, at + 1}, reach), within, reach),
        totals);
  }

  __attribute__((noinline)) void add(const target& given, std::span<const masked_step> found,
                                     totals_of<Job>& totals) {
    vectorised([&] {
      const Job job = job_;  // copies, which no store to a tile can change
      const target own = given;
      const source* const elements = tree_.elements.get();
      tile<source, length> sources;
      tile<decltype(simd_term(job, own, *elements)), length> terms;
      int positions[length];
      for (auto next = found.begin(); next != found.end();) {
        int count = 0;
        for (; next != found.end() && count + leaf_points <= length; ++next) {
          for (lane_mask lanes = next->lanes; lanes != 0; lanes &= lanes - 1, ++count) {
            positions[count] = next->number * leaf_points + std::countr_zero(lanes);
            sources.write(count, elements[positions[count]]);
          }
        }
        pad(sources, count);
        simd_for(count, [&](int k) { terms.write(k, simd_term(job, own, sources.read(k))); });
        if constexpr (merges) {
          for (int k = 0; k < count; ++k)
            merge_term(job.fold, totals.run, terms.read(k), tree_.sources.indices[positions[k]]);
        } else {
          add_tile(job.fold, totals.run, terms, 0, count, 0);
        }
        totals.end_run(job.fold);
        pairs_ += count;
      }
    });
  }

  const Job& job_;
  const tree& tree_;
  near_search<T> search_;
  index_t pairs_ = 0;
};

/// Whether a sample of the targets costs less through the tree than in a direct visit.
template <class Folder>
bool beats_direct(std::vector<Folder>& folders, index_t targets, double direct_cost) {
  const index_t samples = clamp<index_t>(targets / 256, lesser<index_t>(targets, 16), 256);
  const int threads = threads_for(samples, static_cast<int>(folders.size()));
  std::vector<double> costs(samples);
  run_tasks(samples, threads, [&](index_t sample) {
    const index_t at = (2 * sample + 1) * targets / (2 * samples);
    costs[sample] = folders[thread_number(threads)].take({at, at + 1});
  });
  return std::accumulate(costs.begin(), costs.end(), 0.0) <
         direct_cost * static_cast<double>(samples);
}

/// False if the data defeats the tree. The output then holds only some of the results.
template <int Nearest, class Job>
bool fold_through_tree(const Job& job, const plan& chosen, const cpu_options& options) {
  using folder = near_folder<Job, Nearest>;
  const auto targets = positions_in(job.targets);
  const std::vector<int> finite_targets = finite_among(targets);
  const std::vector<int> finite_sources =
      shares_points(job) ? finite_targets : finite_among(positions_in(job.sources));
  if (finite_targets.empty() || finite_sources.empty()) return false;

  const typename folder::tree tree(job, finite_targets, finite_sources, options);
  std::vector<folder> folders;
  folders.reserve(chosen.threads);
  for (int thread = 0; thread < chosen.threads; ++thread) folders.emplace_back(job, tree);
  const index_t count = std::ssize(finite_targets);
  if (!beats_direct(folders, count, folder::direct_cost(job.sources.size()))) return false;

  run_tasks(chosen.grid, chosen.threads, [&](index_t task) {
    const index_t end = lesser((task + 1) * chosen.rows_per_thread, count);
    for (index_t at = task * chosen.rows_per_thread; at < end; at += leaf_points)
      folders[thread_number(chosen.threads)].take({at, lesser(at + leaf_points, end)});
  });
  const auto finish_if_left_out = [&](index_t i) {
    if (!is_finite_point(targets[i])) job.finish(i, job.fold.identity());
  };
  if (std::ssize(finite_targets) < targets.size())
    run_each(options, finish_if_left_out, targets.size());
  return true;
}

template <class Pairs, int Nearest>
plan run_on_cpu(const near_job<Pairs, Nearest>& given, const cpu_options& options) {
  const auto job = as_pairs<on_host>(given);
  using Job = plain<decltype(job)>;
  using metric = decltype(job.f.metric);
  const auto direct = [&] { return run_on_cpu(job, options); };
  if constexpr (bytes_of<typename Job::source_type> > most_cpu_tree_bytes) {
    return because("a source has too many values for a tree", direct());
  } else {
    const index_t targets = job.targets.size();
    const index_t sources = job.sources.size();
    using folder = near_folder<Job, Nearest>;
    const auto columns = static_cast<double>(sources);
    // Among so few sources, a search has little to skip.
    if (sources <= index_t{4} * greater(Nearest, leaf_points) ||
        !repays_cpu_tree(static_cast<double>(targets), columns, metric::axes, metric::least_cost,
                         folder::direct_cost(sources) / columns))
      return because("there are too few pairs to repay a tree", direct());
    if (greater(targets, sources) > highest<int>() - leaf_points)
      return because("a tree sorts up to 2^31 points", direct());

    constexpr int task_targets = 8 * leaf_points;
    const index_t tasks = ceil_div(targets, task_targets);
    const int threads = threads_for(tasks, options.threads);
    const plan chosen{.executor = "cpu",
                      .kernel = "tree",
                      .rows_per_thread = task_targets,
                      .tile = leaf_points,
                      .grid = tasks,
                      .threads = threads,
                      .scratch_bytes = folder::tree::bytes_for(targets, sources, threads)};
    if (options.dry || fold_through_tree<Nearest>(job, chosen, options)) return chosen;
    return because("the data defeats a tree", direct());
  }
}

}  // namespace tilefold::detail
