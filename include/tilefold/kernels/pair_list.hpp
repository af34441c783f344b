// The kernel that lists the pairs which pass a condition, once each row's have been counted.
#pragma once

#include "segment_blocks.hpp"

namespace tilefold::detail {

/// Row i of `listed` gets each j for which `passes(targets[i], sources[j])`, in rising order.
template <class Targets, class Sources, class Condition>
struct pair_list_job {
  using target_type = element_of<Targets>;
  using source_type = element_of<Sources>;
  Targets targets;
  Sources sources;
  Condition passes;
  const index_t* starts;  // of each row in `listed`, and then the end of the last
  index_t* listed;

  TILEFOLD_DEVICE TILEFOLD_INLINE range row(index_t i) const { return {starts[i], starts[i + 1]}; }
};

/// A warp takes a few targets, and its lanes take neighbouring sources. A vote then gives each pair
/// its place, so the stores are neighbours too.
template <class Blocks>
struct pair_list_kernel {
  static constexpr const char* header = "pair_list.hpp";
  static constexpr const char* name = "pair list";
  static constexpr int most_threads = 128;
  static constexpr int unit_targets = 4;
  Blocks blocks;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    constexpr int together = bytes_of<typename Job::target_type> <= 64 ? unit_targets : 1;
    const index_t number = block::thread_in_grid() / warp_lanes;
    if (number >= blocks.units(unit_targets)) return;
    TILEFOLD_ROLLED
    for (block_unit left = blocks.unit_at(number, unit_targets);
         left.targets.begin < left.targets.end; left.targets.begin += together)
      list_first<together>(job, left);
  }

 private:
  /// Where the data has changed since the count, a row is cut short or ends in -1.
  template <int Targets, class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void list_first(const Job& job, const block_unit& unit) const {
    const index_t top = unit.targets.begin;
    const index_t last = unit.targets.end - 1;
    typename Job::target_type targets[Targets];
    range room[Targets];
    repeat<Targets>([&](int t) {
      targets[t] = job.targets[lesser(top + t, last)];
      room[t] = top + t <= last ? job.row(top + t) : range{0, 0};
    });
    const unsigned lanes_below = (1U << lane_in_warp()) - 1;
    const range within = partners(job.targets, {top, top + Targets}, {0, job.sources.size()});
    blocks.for_each_run(unit, within, [&](range run) {
      TILEFOLD_ROLLED
      for (index_t first = run.begin; first < run.end; first += warp_lanes) {
        const index_t j = first + lane_in_warp();
        const typename Job::source_type source = job.sources[lesser(j, run.end - 1)];
        repeat<Targets>([&](int t) {
          const bool passes = job.passes(targets[t], source) && j < run.end;
          const unsigned passing = lanes_where(passes);
          if (passing == 0) return;
          const index_t place = room[t].begin + __popc(passing & lanes_below);
          if (passes && place < room[t].end) job.listed[place] = j;
          room[t].begin += __popc(passing);
        });
      }
    });
    repeat<Targets>([&](int t) {
      for (index_t place = room[t].begin + lane_in_warp(); place < room[t].end; place += warp_lanes)
        job.listed[place] = -1;
    });
  }
};

}  // namespace tilefold::detail
