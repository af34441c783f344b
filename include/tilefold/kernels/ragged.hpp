// The kernels for ragged rows. Their work is even whatever the lengths, which the host never sees.
//
// The values are cut into aligned chunks of one batch, and a piece is one row's share of one chunk.
// Row r starts at piece r + offsets[r] / chunk, so an empty row has a piece too, and there are at
// most rows + values / chunk. A warp takes a run of pieces, one a lane in each round.
#pragma once

#include "rows.hpp"

namespace tilefold::detail {

/// A row that starts in one warp's run and ends in a later one's.
struct open_row {
  index_t row;  // -1 for none
  index_t last_warp;
};

/// Warp w leaves `heads[w]`, its share of a row that started before its run, and `tails[w]`, its
/// share of `open_rows[w]`.
struct ragged_seams {
  index_t warps;
  open_row* open_rows;
  void* heads;
  void* tails;
};

struct ragged_kernel {
  static constexpr const char* name = "ragged";
  static constexpr int most_threads = row_threads;
  int rounds;
  ragged_seams seams;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    using state_type = job_state<Job>;
    const index_t warp = block::thread_in_grid() / warp_lanes;
    if (warp >= seams.warps) return;
    const int lane = lane_in_warp();
    const index_t run = index_t{rounds} * warp_lanes;
    const index_t inherited = last_row_before(job, warp * run);
    index_t previous = inherited;  // the row of the piece before this round
    state_type carry = job.fold.identity();
    open_row open{-1, 0};

    TILEFOLD_ROLLED
    for (int round = 0; round < rounds; ++round) {
      const index_t first = warp * run + index_t{round} * warp_lanes;
      const index_t ahead = first_piece(job, previous + 1 + lane) - first;
      const unsigned starts = or_of_lanes(ahead >= 0 && ahead < warp_lanes ? 1U << ahead : 0U) &
                              (whole_warp >> (warp_lanes - 1 - lane));  // up to this lane
      const index_t i = previous + __popc(starts);
      const bool in_row = i >= 0 && i < job.input.rows();

      state_type state = job.fold.identity();
      if (in_row) state = fold_piece(job, i, first + lane - i);
      state = scan_within_rows(job.fold, state, starts);
      if (starts == 0) state = job.fold.merge(carry, state);

      const index_t last_piece = first_piece(job, i + 1) - 1;
      const bool ends_row = first + lane == last_piece;
      const bool ends_run = round == rounds - 1 && lane == warp_lanes - 1;
      if (in_row && (ends_row || ends_run)) {
        if (i == inherited) {
          static_cast<partial<state_type>*>(seams.heads)[warp] = {state};
        } else if (ends_row) {
          job.finish(i, state);
        } else if (warp + 1 < seams.warps) {
          static_cast<partial<state_type>*>(seams.tails)[warp] = {state};
          open = {i, lesser(last_piece / run, seams.warps - 1)};
        }
      }
      carry = from_lane(state, warp_lanes - 1);
      previous = from_lane(i, warp_lanes - 1);
    }
    if (lane == warp_lanes - 1 && seams.warps > 1) seams.open_rows[warp] = open;
  }

 private:
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE static index_t first_piece(const Job& job, index_t i) {
    if (i > job.input.rows()) return highest<index_t>();
    return i + static_cast<index_t>(static_cast<unsigned_like<index_t>>(row_begin(job.input, i)) /
                                    row_batch<Job>::elements);
  }

  /// The last row that starts before `piece`, or -1. The warp probes 32 rows at each step.
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE static index_t last_row_before(const Job& job, index_t piece) {
    index_t row = -1;
    for (index_t unknown = job.input.rows() + 1; unknown > 0;) {
      const index_t gap = ceil_div(unknown, warp_lanes);
      row += gap * count_lanes(first_piece(job, row + gap * (lane_in_warp() + 1)) < piece);
      unknown = gap - 1;
    }
    return row;
  }

  /// Loads the whole chunk, which keeps the loads wide, and folds what belongs to row `i`.
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE static job_state<Job> fold_piece(const Job& job, index_t i,
                                                                   index_t chunk) {
    using shape = row_batch<Job>;
    const index_t first = clamp<index_t>(chunk, 0, job.input.columns() / shape::elements) * shape::elements;
    const range columns = columns_of(job.input, i);
    const auto begin = static_cast<int>(clamp<index_t>(columns.begin - first, 0, shape::elements));
    const auto end = static_cast<int>(clamp<index_t>(columns.end - first, 0, shape::elements));
    const auto row = job.input.row(i);
    const auto element = load(
        row, batch_at<shape::packs, shape::pack>(first, shape::pack, job.input.columns(), true));
    job_state<Job> state = job.fold.identity();
    repeat<shape::elements>([&](int slot) {
      if (slot < begin || slot >= end) return;
      add_term(job.fold, state, job.template term<on_device>(element(slot)), first + slot);
    });
    return state;
  }

  /// Gives each lane the state of its row's lanes up to itself.
  template <class Fold>
  TILEFOLD_DEVICE TILEFOLD_INLINE static state_of<Fold> scan_within_rows(const Fold& fold,
                                                                         state_of<Fold> state,
                                                                         unsigned starts) {
    const int lanes_below = lane_in_warp() - (31 - __clz(static_cast<int>(starts | 1U)));
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      const auto other = from_lane_below(state, distance);
      if (distance <= lanes_below) state = fold.merge(other, state);
    }
    return state;
  }
};

/// Finishes the open rows, a warp for each. Its job is the merge of one row that holds the heads.
struct seams_kernel {
  static constexpr int most_threads = row_threads;
  ragged_seams seams;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    constexpr int elements = row_batch<Job>::elements;
    const index_t warp = block::thread_in_grid() / warp_lanes;
    if (warp >= seams.warps) return;
    const open_row open = seams.open_rows[warp];
    if (open.row < 0) return;
    const job_state<Job> later = block::group_reduce<warp_lanes>(
        fold_share<elements, 1>(job, 0, {warp + 1 + lane_in_warp(), open.last_warp + 1}, warp_lanes,
                                index_t{warp_lanes} * elements, false),
        job.fold);
    if (lane_in_warp() != 0) return;
    const auto* tails = static_cast<const partial<job_state<Job>>*>(seams.tails);
    job.finish(open.row, job.fold.merge(tails[warp].state, later));
  }
};

}  // namespace tilefold::detail
