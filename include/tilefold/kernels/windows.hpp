// The kernels for pulses and weights. Each block fills private bins and leaves their totals in a
// slot of scratch; then each bin collects its totals, in the order of the slots.
#pragma once

#include "../block/batches.hpp"
#include "../block/group_reduce.hpp"
#include "../block/placing.hpp"
#include "../block/walks.hpp"
#include "../block/warp_bins.hpp"
#include "../core/folds.hpp"

namespace tilefold::detail {

inline constexpr int window_threads = 256;
/// Shared memory for given edges.
inline constexpr int weight_edge_bytes = 2048;
/// The most terms that a private bin takes before it is flushed.
inline constexpr int longest_chain = 512;

/// How the lanes of a warp keep out of each other's bins.
enum class lanes_apart : unsigned char {
  by_copies,    // each bin has several, side by side; lanes with the same one take turns
  by_shuffles,  // `add_each` and `add_short`
  by_rotation,  // `add_long`
};

/// What a warp holds for so many bins, with `2^copy_bits` copies of each.
template <class Count>
TILEFOLD_HOST_DEVICE constexpr Count private_cells(Count bins, int copy_bits) {
  return copy_bits == 0 ? bins : ((bins << copy_bits) + warp_lanes - 1) & -warp_lanes;
}

/// For bins that shared memory holds at least once for each warp.
template <class Walk, lanes_apart Way>
struct private_kernel {
  static constexpr const char* header = "windows.hpp";
  static constexpr bool has_copies = Way == lanes_apart::by_copies;
  static constexpr const char* name = has_copies                        ? "private, few"
                                      : Way == lanes_apart::by_shuffles ? "private, short"
                                                                        : "private, long";
  static constexpr int most_threads = window_threads;
  static constexpr int fewest_blocks = 2;  // shared memory holds few, so registers are plenty
  Walk walk;
  int run;
  int copy_bits;  // 0 unless it has copies
  /// Of totals, with a plane for each component. Null where one block flushes once, to the output.
  batch_ptr<void> slots;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    using value = typename Job::value_type;
    const int bins = static_cast<int>(job.rule.bins);
    [[maybe_unused]] const int width = static_cast<int>(job.width());
    const int bits = has_copies ? copy_bits : 0;  // which the compiler then knows
    warp_bins<value> own(dynamic_shared<scalar_of<value>>(), private_cells(bins, bits));
    auto* slot = slots.as<total_of<value>>() + index_t{blockIdx.x} * bins * components_of<value>;
    bool fresh = true;
    const auto flush = [&] {
      own.flush([&](int cell, value subtotal) {
        const int bin = cell >> bits;
        if constexpr (has_copies) {
          subtotal = reduce_in_warp(1 << bits, subtotal, sum<value>{});
          if (cell != bin << bits || bin >= bins) return;
        }
        repeat<components_of<value>>([&](int c) {
          const total_of<value> part = component(subtotal, c);
          if (!slots) return job.output.put(bin, c, part);
          total_of<value>& total = slot[c * bins + bin];
          if (fresh) {
            total = part;
          } else {
            add_without_waiting(total, part);
          }
        });
      });
      fresh = false;
    };
    const auto& rule = rule_for_block<weight_edge_bytes>(job);
    const auto add = [&]<class Item, int N>(const Item(&batch)[N], const auto& has) {
      int firsts[N];
      find_first_bins(job, rule, batch, has, firsts);
      const auto term = [&](int k, int bin) { return job.template term<on_device>(batch[k], bin); };
      if constexpr (has_copies) {
        const int copy = lane_in_warp() & ((1 << bits) - 1);
        TILEFOLD_ROLLED
        for (int step = 0; step < width; ++step) {
          int cells[N];
          repeat<N>([&](int k) {
            const int bin = firsts[k] + step;
            cells[k] = bin >= 0 && bin < bins ? (bin << bits) + copy : highest<int>();
          });
          own.add_in_turns(cells, lane_in_warp() >> bits, warp_lanes >> bits,
                           [&](int k) { return term(k, firsts[k] + step); });
        }
      } else if constexpr (Job::is_histogram) {
        own.add_each(firsts, [&](int k) { return term(k, firsts[k]); });
      } else if constexpr (Way == lanes_apart::by_shuffles) {
        lane_window windows[N];
        repeat<N>([&](int k) { windows[k] = clipped(firsts[k], width, bins); });
        own.add_short(windows, width, term);
      } else {
        repeat<N>([&](int k) {
          own.add_long(clipped(firsts[k], width, bins), [&](int bin) { return term(k, bin); });
        });
      }
    };
    walk(job.items, run, add, flush);
    flush();
  }

 private:
  /// One thread makes every add to a total, so their order is fixed. An atomic is used only because
  /// it does not wait for a load.
  template <class Total>
  TILEFOLD_DEVICE TILEFOLD_INLINE static void add_without_waiting(Total& total, Total part) {
    using type = choose<real<Total>, double, unsigned long long>;
    if (part != 0) atomicAdd(reinterpret_cast<type*>(&total), static_cast<type>(part));
  }
};

/// The sum of `cells[row * stride]` over every `step`th of `rows`.
template <class Scalar>
TILEFOLD_DEVICE TILEFOLD_INLINE total_of<Scalar> share_of_column(const Scalar* cells,
                                                                 index_t stride, range rows,
                                                                 int step = 1) {
  constexpr int together = 8;
  total_of<Scalar> total = 0;
  for (index_t row = rows.begin; row < rows.end; row += index_t{together} * step) {
    Scalar loaded[together];
    repeat<together>([&](int k) {
      const index_t at = row + index_t{k} * step;
      loaded[k] = at < rows.end ? cells[at * stride] : 0;
    });
    repeat<together>([&](int k) { total = added<total_of<Scalar>>(total, loaded[k]); });
  }
  return total;
}

/// What `private_kernel` leaves.
template <class T>
struct whole_slots {
  batch_ptr<void> totals;
  index_t count, bins;

  TILEFOLD_DEVICE total_of<T> share(index_t bin, int c, int lane, int lanes) const {
    return share_of_column(totals.as<total_of<T>>() + c * bins + bin, bins * components_of<T>,
                           {lane, count}, lanes);
  }
};

/// Where items come in several rounds, totals wait in `carried` until the last.
template <class Sink, class Slots>
struct collect_job {
  Sink output;
  Slots slots;
  batch_ptr<void> carried = {};
  bool first = true, last = true;
};

/// `lanes` threads add up the slots of each component of a bin.
struct collect_kernel {
  static constexpr const char* header = "windows.hpp";
  static constexpr const char* name = "collect";
  static constexpr int most_threads = window_threads;
  int lane_bits;

  template <class Sink, class Slots>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const collect_job<Sink, Slots>& job) const {
    using T = typename Sink::value_type;
    const int lanes = 1 << lane_bits;
    const int lane = thread_in_block() & (lanes - 1);
    const index_t cell = block::thread_in_grid() >> lane_bits;
    const index_t bin = cell / components_of<T>;
    const auto c = static_cast<int>(cell % components_of<T>);
    const bool inside = bin < job.output.size();
    total_of<T> total = inside ? job.slots.share(bin, c, lane, lanes) : 0;
    total = reduce_group<most_threads>(lanes, total, sum<total_of<T>>{});
    if (!inside || lane != 0) return;
    total_of<T>* const carried = job.carried.template as<total_of<T>>();
    if (!job.first) total = added(total, carried[cell]);
    if (job.last) {
      job.output.put(bin, c, total);
    } else {
      carried[cell] = total;
    }
  }
};

}  // namespace tilefold::detail
