// The launch sequences of histograms and windows.
#pragma once

#include "primitives.hpp"
#include "scatter_planners.hpp"

namespace tilefold::detail {

template <class Items>
concept has_own_walk = requires(Items items) { items.walk; };

/// Calls `start(kernel, chosen)` with `kernel_for(walk)` and a grid of one wave or less, for the
/// walk that suits the items: `Flat`, or for all pairs a tiled one, unless items take long anyway.
/// Near pairs have their own.
template <class Flat, class Launcher, class Job, class KernelFor, class Start>
plan with_walk(Launcher& launcher, const Job& job, plan chosen, int run, KernelFor kernel_for,
               Start start) {
  const job_sizes sizes = launcher.sizes(job);
  const auto blocks_in_wave = [&](const auto& walk) {
    return wave_of(launcher, kernel_for(walk), job, chosen) / chosen.threads;
  };
  if constexpr (has_own_walk<typename Job::items_type>) {
    chosen.tile = warp_lanes;
    chosen.split = chosen.grid =
        lesser(ceil_div(job.items.outer.size(), chosen.threads), blocks_in_wave(job.items.walk));
    return start(kernel_for(job.items.walk), chosen);
  } else if constexpr (!same<Flat, single_walk> && tiled_walk::tile(sizes_of<Job>()) > 0) {
    if (tiled_walk::tile(sizes) > 0 && job.items.inner.size() >= fewest_tiled &&
        job.items.size() > 0) {
      const index_t wave = blocks_in_wave(tiled_walk{});
      const tiled_walk walk = plan_tiled_walk(
          {job.items.outer.size(), job.items.inner.size(), tiled_walk::slots(sizes), run},
          chosen.threads, wave);
      chosen.rows_per_thread = tiled_walk::slots(sizes);
      chosen.tile = walk.rows;
      chosen.split = chosen.grid = lesser(walk.units, wave);
      return start(kernel_for(walk), chosen);
    }
  }
  chosen.rows_per_thread = Flat::slots(sizes);
  const index_t units =
      ceil_div(job.items.size(), index_t{chosen.threads} * chosen.rows_per_thread);
  chosen.split = chosen.grid = units <= 1 ? 1 : lesser(units, blocks_in_wave(Flat{}));
  return start(kernel_for(Flat{}), chosen);
}

/// Counts into the output where that is all there is to do, and else into scratch.
template <class Launcher, class Job, class Kernel>
plan count_and_sum(Launcher& launcher, const Job& job, Kernel kernel, plan chosen) {
  const index_t size = job.first_bins();
  const int shared_bytes = chosen.shared_bytes;
  launcher.describe(chosen, kernel, job);
  if constexpr (Job::is_histogram) {
    kernel.totals = job.output.values;
    if (!job.output.adds) run_each(launcher, clear_words<index_t>{kernel.totals}, size);
    launcher.run(kernel, job, chosen.grid, chosen.threads, shared_bytes);
  } else {
    const batch_ptr<index_t> counts = take_zeros<index_t>(launcher, size);
    kernel.totals = {counts, size};
    launcher.run(kernel, job, chosen.grid, chosen.threads, shared_bytes);
    constexpr index_t few_reads = 1 << 21;  // take less time than a scan's two kernels
    const index_t reads = few_reads / launcher.device().batches;
    const bool running = job.width() > greater<index_t>(4, lesser<index_t>(reads / size, 128));
    if (running) make_running_sums(launcher, counts, size);
    run_each(launcher, sum_boxes<decltype(job.boxes())>{job.boxes(), counts, job.width(), running},
             job.rule.bins);
  }
  return chosen;
}

template <class Launcher, class Job>
plan run_counts(Launcher& launcher, const Job& job) {
  const auto start = [&](const auto& kernel, const plan& chosen) {
    return count_and_sum(launcher, job, kernel, chosen);
  };
  const index_t bytes = (job.first_bins() + 1) * bytes_of<unsigned>;
  if (bytes <= room_for_bins(launcher.device(), Job::has_edges ? count_edge_bytes : 0)) {
    return with_walk<flat_walk<16>>(
        launcher, job, {.threads = count_threads, .shared_bytes = static_cast<int>(bytes)},
        count_kernel<tiled_walk>::run,
        []<class Walk>(const Walk& walk) { return count_kernel<Walk>{walk, {}}; }, start);
  }
  return with_walk<flat_walk<4>>(
      launcher, job, {.threads = count_threads, .reason = "the counts outgrow shared memory"},
      cached_count_kernel<tiled_walk>::cache::run,
      []<class Walk>(const Walk& walk) { return cached_count_kernel<Walk>{walk, {}}; }, start);
}

/// Scratch for so many `total_of`s, which have 8 bytes whatever the terms are.
template <class Launcher>
batch_ptr<void> take_totals(Launcher& launcher, index_t count) {
  return take_scratch<double>(launcher, count);
}

template <class Launcher, class Job>
void collect(Launcher& launcher, index_t cells, index_t slots, const Job& job) {
  const collect_kernel kernel = plan_collect(cells, slots, launcher.device());
  const index_t threads = cells << kernel.lane_bits;
  launcher.run(kernel, job, ceil_div(threads, window_threads), window_threads);
}

template <lanes_apart Way, class Launcher, class Job>
plan run_private(Launcher& launcher, const Job& job, const private_plan& layout) {
  const int copy_bits = layout.copy_bits;
  constexpr bool is_long = Way == lanes_apart::by_rotation;
  using value = typename Job::value_type;
  const index_t bins = job.rule.bins;
  const job_sizes sizes = launcher.sizes(job);
  const int shared_bytes =
      layout.warps * private_cells(static_cast<int>(bins), copy_bits) * sizes.value_bytes;
  const int chain_of_item =
      Way == lanes_apart::by_shuffles ? static_cast<int>(job.width()) : warp_lanes >> copy_bits;
  const int run = longest_chain / chain_of_item;
  return with_walk<choose<is_long, single_walk, flat_walk<Job::is_histogram ? 8 : 4>>>(
      launcher, job, {.threads = layout.warps * warp_lanes, .shared_bytes = shared_bytes}, run,
      [&]<class Walk>(const Walk& walk) {
        return private_kernel<Walk, Way>{walk, run, copy_bits, nullptr};
      },
      [&](auto kernel, plan chosen) {
        launcher.describe(chosen, kernel, job);
        const bool takes_one_round = chosen.tile == 0 && job.items.size() <= chosen.threads;
        if (!takes_one_round)
          kernel.slots = take_totals(launcher, chosen.grid * bins * sizes.components);
        launcher.run(kernel, job, chosen.grid, chosen.threads, shared_bytes);
        if (takes_one_round) return chosen;
        collect(launcher, bins * sizes.components, chosen.grid,
                collect_job<decltype(job.output), whole_slots<value>>{
                    job.output, {kernel.slots, chosen.grid, bins}});
        return chosen;
      });
}

template <class Launcher, class Job>
plan run_exact(Launcher& launcher, const Job& job, exact_sums sums) {
  return with_walk<flat_walk<4>>(
      launcher, job, {.threads = count_threads, .reason = "the bins outgrow shared memory"},
      exact_kernel<tiled_walk>::cache::run,
      []<class Walk>(const Walk& walk) { return exact_kernel<Walk>{walk, {}}; },
      [&](auto kernel, plan chosen) {
        launcher.describe(chosen, kernel, job);
        sums.words = {take_zeros<index_t>(launcher, sums.word_count()), sums.word_count()};
        kernel.sums = sums;
        launcher.run(kernel, job, chosen.grid, chosen.threads);
        run_each(launcher, round_exact_sums<decltype(job.output)>{job.output, sums}, sums.cells);
        return chosen;
      });
}

template <class Launcher, class Job>
plan run_sorted(Launcher& launcher, const Job& job) {
  using value = typename Job::value_type;
  const index_t bins = job.rule.bins;
  const job_sizes sizes = launcher.sizes(job);
  const bool in_shared = buckets_in_shared(sizes.value_bytes);
  const auto [cut, threads, most, key_bits] =
      plan_sorted({job.items.size(), bins, job.width(), sizes.value_bytes, in_shared,
                   Job::is_histogram ? sizes.value_bytes : sizes.element_bytes},
                  launcher.device());
  const index_t pieces = job.items.size() * cut.pieces;
  const index_t largest = lesser(pieces, most);
  const int shared_bytes =
      in_shared ? threads / warp_lanes * cut.slot_bins() * sizes.value_bytes : 0;
  plan chosen{.tile = 1 << cut.bucket_bits,
              .split = greater<index_t>(ceil_div(pieces, most), 1),
              .grid = cut.buckets + ceil_div(largest, cut.run),
              .threads = threads,
              .shared_bytes = shared_bytes,
              .reason = "the bins outgrow shared memory"};
  launcher.describe(chosen, sorted_kernel{}, job);

  const auto starts = take_scratch<int>(launcher, cut.buckets + 1);
  const auto slots = take_scratch<void>(launcher, chosen.grid * cut.slot_bins(), sizes.value_bytes);
  const auto carried = take_totals(launcher, chosen.split > 1 ? bins * sizes.components : 0);
  // No round takes more scratch than the first.
  for (index_t part = 0; part < (launcher.dry() ? 1 : chosen.split); ++part) {
    const scratch_scope scope(launcher.arena());
    const index_t count = lesser(most, pieces - part * most);
    sort_round round{
        cut, part * most, count, {take_scratch<sort_key>(launcher, count), key_bits}, starts};
    run_each(launcher, make_keys<Job>{round, job}, count);
    round.keys = sort_keys(launcher, round.keys, count, cut.number_bits + cut.bucket_bits);
    run_each(launcher, find_starts{round}, cut.buckets + 1);
    const index_t runs = ceil_div(count, cut.run);
    launcher.run(sorted_kernel{round, slots}, job, cut.buckets + runs, threads, shared_bytes);
    run_each(launcher, merge_run_groups<value>{slots, round},
             runs / group_runs * cut.slot_bins() * sizes.components);
    collect(launcher, bins * sizes.components, 1,
            collect_job<decltype(job.output), bucket_slots<value>>{
                job.output, {slots, round}, carried, part == 0, part == chosen.split - 1});
  }
  return chosen;
}

template <class Launcher, class Items, class Locate, class Rule, class Pulse, class T, class Values>
plan run_on_gpu(Launcher& launcher, const scatter_job<Items, Locate, Rule, Pulse, T, Values>& job) {
  if constexpr (is_box<Pulse>) {
    return run_counts(launcher, job);
  } else {
    using enum lanes_apart;
    const auto [privately, exactly] = plan_bins(launcher.sizes(job), job.items.size(),
                                                job.rule.bins, job.width(), launcher.device());
    if constexpr (Launcher::sizes_vary || may_add_exactly(sizes_of<plain<decltype(job)>>())) {
      if (exactly) return run_exact(launcher, job, *exactly);
    }
    // The walk of near pairs serves neither a sort nor long windows.
    if constexpr (!has_own_walk<Items>) {
      if (!privately) return run_sorted(launcher, job);
    }
    const private_plan& layout = privately.value();
    if constexpr (same<Rule, window_rule> && !has_own_walk<Items>) {
      if (layout.way == by_rotation) return run_private<by_rotation>(launcher, job, layout);
    }
    return layout.way == by_copies ? run_private<by_copies>(launcher, job, layout)
                                   : run_private<by_shuffles>(launcher, job, layout);
  }
}

}  // namespace tilefold::detail
