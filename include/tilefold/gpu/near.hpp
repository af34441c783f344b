// The launch sequences that build a tree of boxes, and take a job's pairs through it.
#pragma once

#include <cmath>

#include "../kernels/near_best.hpp"
#include "../kernels/near_list.hpp"
#include "../kernels/near_survey.hpp"
#include "../kernels/near_walk.hpp"
#include "../kernels/tree_building.hpp"
#include "primitives.hpp"

namespace tilefold::detail {

/// What the host knows of a call's space, whose types it may not have.
struct near_shape {
  index_t targets, sources;  // from 1 to 2^31 each
  int scalar_bytes, axes, measures, cell_bytes;
  bool has_metric, has_bars;
  bool shares_points;  // whether targets and sources have the same places
  double tolerance = 0;
  bool is_forced = false;      // whether to take the tree whatever the data is
  segment_list segments = {};  // none, if their count is 0
  /// Of the pairs, past which the direct visit runs. A pair takes up to twice as long in a tree.
  double most_share = 0.5;
  /// Whether the host waits for the survey of its one batch, and gives up where the tree would
  /// lose.
  bool is_tentative = false;
  int targets_of_warp = warp_lanes;
};

/// A key has room for 4096 cells to each point, so that clumps are resolved. CUB sorts eight bits
/// in a pass.
inline key_layout plan_keys(const near_shape& shape, const device_facts& device) {
  constexpr int most_bits_of_axis = 24;
  const auto index_bits = static_cast<int>(
      std::bit_width(static_cast<sort_key>(greater(shape.targets, shape.sources) - 1)));
  const auto segments = static_cast<sort_key>(shape.segments.count);
  const auto segment_bits = static_cast<int>(segments > 0 ? std::bit_width(segments + 1) : 0);
  const int above = batch_bits(device) + (shape.shares_points ? 0 : 1);
  const auto sorted_bits = static_cast<int>(round_up(index_bits + 11 + above, 8));
  const int room = lesser(sorted_bits, 64 - index_bits) - above - segment_bits;
  return {{},
          segment_bits,
          clamp(room, 1, lesser(most_bits_of_axis * shape.axes, 64 - shape.axes)),
          index_bits};
}

template <class Launcher, class Space>
gpu_tree build_tree(Launcher& launcher, const Space& space, const near_shape& shape) {
  const auto aligned_bytes = [&](int scalars) {
    return static_cast<int>(round_up(index_t{scalars} * shape.scalar_bytes, 16));
  };
  const int sides = shape.shares_points ? 1 : 2;
  gpu_tree tree{};
  tree.sources = static_cast<unsigned>(shape.sources);
  tree.targets = static_cast<unsigned>(shape.targets);
  tree.segments = shape.segments;
  tree.counters = take_scratch<unsigned>(launcher, 2);
  const tree_sides points{{tree.sources, tree.targets}};
  key_layout layout = plan_keys(shape, launcher.device());
  layout.maps = take_scratch<void>(launcher, index_t{sides} * shape.axes,
                                   axis_map_scalars * shape.scalar_bytes);
  launcher.run(sample_kernel{points, layout.maps, tree.counters}, space, sides,
               sample_kernel::most_threads);

  const index_t count = shape.sources + (sides - 1) * shape.targets;
  batch_keys keys{take_scratch<sort_key>(launcher, count),
                  layout.index_bits + layout.curve_bits + layout.segment_bits + sides - 1};
  run_each(launcher, make_tree_keys<Space>{space, points, shape.segments, layout, keys}, count);
  keys = sort_keys(launcher, keys, count, layout.index_bits);
  tree.keys = keys.words;
  tree.first_target_key = (sides - 1) * tree.sources;
  tree.index_mask = (1U << layout.index_bits) - 1;

  // A search tests only children, so the root is no leaf.
  for (index_t nodes = shape.sources; tree.levels < 2 || nodes > 1; ++tree.levels) {
    nodes = ceil_div(nodes, warp_lanes);
    tree.level_starts[tree.levels + 1] =
        tree.level_starts[tree.levels] + static_cast<unsigned>(nodes);
  }
  const index_t filled = index_t{tree.nodes_in(0)} * warp_lanes;
  tree.cells = take_scratch<void>(launcher, filled, shape.cell_bytes);
  tree.places =
      take_scratch<void>(launcher, shape.has_metric ? filled : 0, aligned_bytes(shape.axes));
  tree.boxes =
      take_scratch<void>(launcher, tree.level_starts[tree.levels], aligned_bytes(shape.measures));
  run_each(launcher, fill_leaves<Space>{space, tree}, filled);
  for (int level = 1; level < tree.levels; ++level)
    run_each(launcher, fill_level<Space>{tree, level}, index_t{tree.nodes_in(level)} * warp_lanes);
  if (shape.has_bars && !shape.shares_points) {
    tree.homes = take_scratch<unsigned>(launcher, tree.target_leaves());
    run_each(launcher, find_homes<Space>{space, tree, layout, keys}, tree.target_leaves());
  }
  return tree;
}

/// Builds a tree, and launches both `near(tree)` and `direct()`. A survey on the device lets the
/// second run in place of the first where the tree would skip too little.
template <class Launcher, class Space, class Poll, class Near, class Direct>
plan with_surveyed_tree(Launcher& launcher, const Space& space, const near_shape& shape,
                        const Poll& poll, const Near& near, const Direct& direct) {
  const gpu_tree tree = build_tree(launcher, space, shape);
  if (shape.is_forced) return near(tree);

  // A tree must skip more if its warps do not fill the card.
  constexpr index_t busy_warps = 12;  // on a multiprocessor
  const index_t all_warps =
      ceil_div(shape.targets, shape.targets_of_warp) * launcher.device().batches;
  const double filling = static_cast<double>(all_warps) /
                         static_cast<double>(busy_warps * launcher.device().multiprocessors);
  const double most_of_each = survey::samples * lesser(filling, 1.0) * shape.most_share;
  const unsigned warps = lesser(tree.target_leaves(), unsigned{survey::most_warps});
  const auto most = static_cast<unsigned>(std::ceil(most_of_each * warps));
  poll(tree, survey{warps, static_cast<unsigned>(survey::samples * lesser(filling / 2, 1.0)) + 1});
  if (shape.is_tentative) return launcher.read(tree.counters.first()) <= most ? near(tree) : plan{};
  const plan chosen = launcher.behind({tree.counters, 0, most}, [&] { return near(tree); });
  launcher.behind({tree.counters, most + 1, highest<unsigned>()}, direct);
  return chosen;
}

/// The same, where a warp takes a leaf of targets. Only a job that has bars is looked at.
template <class Launcher, class Space, class Job, class Near, class Direct>
plan with_tree(Launcher& launcher, const Space& space, const near_shape& shape, const Job& job,
               const Near& near, const Direct& direct) {
  const auto poll = [&](const gpu_tree& tree, survey own) {
    launcher.run(survey_kernel<Space>{space, tree, shape.tolerance, own}, job,
                 ceil_div(index_t{own.warps} * warp_lanes, near_threads), near_threads);
  };
  return with_surveyed_tree(launcher, space, shape, poll, near, direct);
}

template <class Launcher, class Kernel, class Job>
plan run_on_leaves(Launcher& launcher, const Kernel& kernel, const Job& job) {
  plan chosen{.tile = warp_lanes,
              .grid = ceil_div(kernel.tree.targets, Kernel::most_threads),
              .threads = Kernel::most_threads};
  launcher.describe(chosen, kernel, job);
  launcher.run(kernel, job, chosen.grid, chosen.threads);
  return chosen;
}

/// For a `pairs_job`.
template <class Launcher, class Space, class Job, class Direct>
plan run_near(Launcher& launcher, const Space& space, const near_shape& shape, const Job& job,
              const Direct& direct) {
  const auto near = [&](const gpu_tree& tree) {
    return run_on_leaves(launcher, near_kernel<Space>{space, tree, shape.tolerance}, job);
  };
  return with_tree(launcher, space, shape, job, near, direct);
}

/// For a `pair_list_job`.
template <class Launcher, class Space, class Job, class Direct>
plan run_near_list(Launcher& launcher, const Space& space, near_shape shape, const Job& job,
                   const Direct& direct) {
  shape.most_share /= 8;  // as long rows take long to sort
  const auto near = [&](const gpu_tree& tree) {
    return run_on_leaves(launcher, near_list_kernel<Space>{space, tree}, job);
  };
  return with_tree(launcher, space, shape, unchanged{}, near, direct);
}

/// For a `best_many_job` whose scalars have `scalar_bytes`.
template <class Launcher, class Space, class Job, class Direct>
plan run_near_best(Launcher& launcher, const Space& space, near_shape shape, const Job& job,
                   int scalar_bytes, const list_output& to, const Direct& direct) {
  using kernel = near_best_kernel<Space>;
  shape.most_share = lesser(shape.most_share, 0.125);  // as each source is fetched by its index
  shape.targets_of_warp = 1;
  const int shared_bytes = list_bytes(job.shape.keep, scalar_bytes);
  const auto poll = [&](const gpu_tree& tree, survey own) {
    launcher.run(kernel{space, tree, to, own}, job, own.warps, warp_lanes, shared_bytes);
  };
  const auto near = [&](const gpu_tree& tree) {
    plan chosen{.lanes = warp_lanes,
                .grid = checked_grid(shape.targets * job.shape.components),
                .threads = warp_lanes,
                .shared_bytes = shared_bytes};
    launcher.describe(chosen, kernel{}, job);
    launcher.run(kernel{space, tree, to, {}}, job, chosen.grid, chosen.threads, shared_bytes);
    return chosen;
  };
  return with_surveyed_tree(launcher, space, shape, poll, near, direct);
}

}  // namespace tilefold::detail
