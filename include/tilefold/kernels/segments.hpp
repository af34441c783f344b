// Windows into more bins than shared memory holds. Windows are cut into pieces, and a stable sort
// brings together the pieces that start in one segment of the output. A block then fills private
// bins for one segment, plus the length of a piece.
#pragma once

#include "windows.hpp"

namespace tilefold::detail {

/// A piece's position, above its number in the batch.
using piece_key = unsigned long long;

/// A position is a bin plus `piece - 1`, so that none is negative.
struct segmenting {
  int piece;       // bins in a piece; at most a segment
  index_t pieces;  // in a window
  int segment_bits, number_bits;
  index_t segments;
  int run;  // the most pieces that a block takes
  /// Whether a key holds its item in place of its number, or for a histogram the weight. That takes
  /// 4 bytes, and saves loads from all over the input.
  bool carries;

  TILEFOLD_HOST_DEVICE int slot_bins() const { return (1 << segment_bits) + piece; }
  TILEFOLD_HOST_DEVICE index_t segment_of(piece_key key) const {
    return static_cast<index_t>(key >> (number_bits + segment_bits));
  }
};

/// The pieces of one batch. `starts[s]` is the first sorted key of segment s.
struct piece_batch {
  segmenting cut;
  index_t first, count;
  piece_key* keys;
  int* starts;

  TILEFOLD_DEVICE index_t item_of(index_t number) const {
    return cut.pieces == 1 ? first + number : (first + number) / cut.pieces;
  }
  /// From the start of the piece's window.
  TILEFOLD_DEVICE index_t offset_of(index_t number) const {
    return (first + number - item_of(number) * cut.pieces) * cut.piece;
  }
};

template <class Job>
using carried_by_key = choose<Job::is_histogram, typename Job::value_type, typename Job::item_type>;

/// A piece that adds nothing goes after the last segment.
template <class Job>
struct make_keys {
  piece_batch batch;
  Job job;

  TILEFOLD_DEVICE void operator()(index_t number) const {
    const typename Job::item_type item[] = {job.items[batch.item_of(number)]};
    index_t window[1];
    find_first_bins(job, job.rule, item, every_slot{}, window);
    const index_t start = window[0] + batch.offset_of(number);
    const index_t position = start + batch.cut.piece - 1;
    const bool adds = start < job.rule.bins && position >= 0;
    const piece_key place = adds ? position : batch.cut.segments << batch.cut.segment_bits;
    batch.keys[number] = place << batch.cut.number_bits | low_bits(number, item[0], adds);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE piece_key low_bits(index_t number,
                                                     const typename Job::item_type& item,
                                                     bool adds) const {
    if constexpr (sizeof(carried_by_key<Job>) == 4) {
      if (batch.cut.carries) {
        if constexpr (Job::is_histogram) {
          return adds ? detail::bit_cast<unsigned>(job.template term<on_device>(item, 0)) : 0;
        } else {
          return detail::bit_cast<unsigned>(item);
        }
      }
    }
    return number;
  }
};

struct find_starts {
  piece_batch batch;

  TILEFOLD_DEVICE void operator()(index_t segment) const {
    batch.starts[segment] = last_that_holds(0, static_cast<int>(batch.count) + 1, [&](int k) {
      return batch.cut.segment_of(batch.keys[k - 1]) < segment;
    });
  }
};

/// Whether one warp's private bins for a segment fit in shared memory. If not, a block is one warp,
/// and works in its slot.
TILEFOLD_HOST_DEVICE constexpr bool segments_in_shared(int value_bytes) {
  return value_bytes <= 512;
}

/// The sorted keys are cut at each segment's start and each multiple of `run`. Block s takes the
/// first stretch of segment s, and block `segments + r` the one from `r * run`, if it is no first.
struct segment_kernel {
  static constexpr const char* name = "sorted";
  static constexpr int most_threads = window_threads;
  static constexpr int fewest_blocks = 4;
  piece_batch batch;
  void* slots;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    using value = typename Job::value_type;
    const segmenting& cut = batch.cut;
    const bool is_first = blockIdx.x < cut.segments;
    const int begin =
        is_first ? batch.starts[blockIdx.x] : static_cast<int>(blockIdx.x - cut.segments) * cut.run;
    const index_t segment = is_first ? blockIdx.x : cut.segment_of(batch.keys[begin]);
    if (segment == cut.segments || (!is_first && begin == batch.starts[segment])) return;
    const int end = lesser(batch.starts[segment + 1], (begin / cut.run + 1) * cut.run);
    if (begin == end) return;

    const int bins = cut.slot_bins();
    auto* slot =
        static_cast<scalar_of<value>*>(slots) + index_t{blockIdx.x} * bins * components_of<value>;
    constexpr bool in_shared = segments_in_shared(bytes_of<value>);
    warp_bins<value, in_shared> own(in_shared ? dynamic_shared<scalar_of<value>>() : slot, bins);
    const index_t origin = (segment << cut.segment_bits) - (cut.piece - 1);
    for (int first = begin; first < end; first += block_threads()) {
      const int k = first + thread_in_block();
      const piece_key key = batch.keys[lesser(k, end - 1)];
      const auto number = static_cast<index_t>(key & ((1ULL << cut.number_bits) - 1));
      const index_t start = static_cast<index_t>(key >> cut.number_bits) - (cut.piece - 1);
      const index_t length =
          cut.pieces == 1 ? cut.piece
                          : lesser<index_t>(cut.piece, job.width() - batch.offset_of(number));
      const carried_by_key<Job> held = held_by(job, number);
      const lane_window window =
          k < end ? clipped(start, length, job.rule.bins, origin) : lane_window{0, 0};
      if constexpr (Job::is_histogram) {
        const int bin[] = {k < end ? window.begin : bins};
        own.add_each(bin, [&](int) { return held; });
      } else {
        const auto pulse = [&](int bin) {
          return job.template term<on_device>(held, origin + bin);
        };
        if (job.width() <= short_width(same<scalar_of<value>, double>)) {
          own.add_short({window}, cut.piece, [&](int, int bin) { return pulse(bin); });
        } else {
          own.add_long(window, pulse);
        }
      }
    }
    own.flush([&](int bin, const value& total) {
      repeat<components_of<value>>([&](int c) { slot[c * bins + bin] = component(total, c); });
    });
  }

 private:
  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE carried_by_key<Job> held_by(const Job& job,
                                                              index_t number) const {
    if constexpr (sizeof(carried_by_key<Job>) == 4) {
      if (batch.cut.carries)
        return detail::bit_cast<carried_by_key<Job>>(static_cast<unsigned>(number));
    }
    const typename Job::item_type item = job.items[batch.item_of(number)];
    if constexpr (Job::is_histogram) {
      return job.template term<on_device>(item, 0);
    } else {
      return item;
    }
  }
};

/// A crowded segment has thousands of runs, too many for a bin's thread to add alone. So where one
/// segment holds a whole gang of runs, their slots are first added into the gang's first.
inline constexpr int gang_runs = 32;

template <class T>
struct merge_gangs {
  scalar_of<T>* totals;
  piece_batch batch;

  TILEFOLD_DEVICE void operator()(index_t k) const {
    const segmenting& cut = batch.cut;
    const index_t cells = index_t{cut.slot_bins()} * components_of<T>;
    const index_t first = k / cells * gang_runs;
    const index_t segment = cut.segment_of(batch.keys[(first + gang_runs - 1) * cut.run]);
    if (segment == cut.segments || batch.starts[segment] >= first * cut.run) return;
    scalar_of<T>* column = totals + (cut.segments + first) * cells + k % cells;
    *column = static_cast<scalar_of<T>>(share_of_column(column, cells, {0, gang_runs}));
  }
};

/// What `segment_kernel` and `merge_gangs` leave. A bin lies in the slots of its segment and of the
/// one before, and takes one lane.
template <class T>
struct segment_slots {
  const scalar_of<T>* totals;
  piece_batch batch;

  TILEFOLD_DEVICE total_of<T> share(index_t bin, int c, int, int) const {
    const segmenting& cut = batch.cut;
    const index_t position = bin + cut.piece - 1;
    const index_t stride = index_t{cut.slot_bins()} * components_of<T>;
    total_of<T> total = 0;
    for (index_t segment = bin >> cut.segment_bits; segment <= position >> cut.segment_bits;
         ++segment) {
      const int begin = batch.starts[segment];
      const int end = batch.starts[segment + 1];
      if (begin == end) continue;
      const scalar_of<T>* cells =
          totals + (index_t{c} * cut.slot_bins() + position - (segment << cut.segment_bits));
      const auto add = [&](total_of<T> part) { total = added(total, part); };
      add(cells[segment * stride]);
      const range runs{begin / cut.run + 1, (end - 1) / cut.run + 1};
      if (runs.begin == runs.end) continue;
      const index_t from = lesser(round_up(runs.begin, gang_runs), runs.end);
      const index_t to = greater(runs.end / gang_runs * gang_runs, from);
      cells += cut.segments * stride;
      add(share_of_column(cells, stride, {runs.begin, from}));
      add(share_of_column(cells, stride, {from, to}, gang_runs));
      add(share_of_column(cells, stride, {to, runs.end}));
    }
    return total;
  }
};

}  // namespace tilefold::detail
