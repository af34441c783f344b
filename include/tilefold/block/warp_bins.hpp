// Adds into bins with no atomic sums. Each warp has its own copy of the bins, and its lanes never
// meet in one bin, so the order of every sum is fixed.
#pragma once

#include "../core/sink.hpp"
#include "simt.hpp"

namespace tilefold::detail {

/// The bins [begin, end) that one lane adds to: none if `end <= begin`.
struct lane_window {
  int begin, end;
};

/// The widest window that suits `add_short`. On an H200 it ties with `add_long` at 12 where all
/// windows begin together, and at 24 where they are spread out. Terms in float64 cost more, so the
/// idle steps of `add_long` do too.
TILEFOLD_HOST_DEVICE constexpr int short_width(bool is_double) { return is_double ? 28 : 16; }

/// The whole warp must call each `add`, and the whole block the constructor and `flush`.
template <class T, bool InShared = true>
class warp_bins {
  using scalar = scalar_of<T>;
  static constexpr int components = components_of<T>;

 public:
  /// `memory` holds `count` bins for each warp, with a plane for each component.
  TILEFOLD_DEVICE warp_bins(scalar* memory, int count)
      : all_(memory),
        own_(memory + thread_in_block() / warp_lanes * count * components),
        count_(count) {
    if constexpr (InShared) own_ = kept_in_register(own_);
    __syncthreads();
    for (int k = lane_in_warp(); k < count * components; k += warp_lanes) own_[k] = 0;
    __syncwarp();
  }

  /// Adds `weight(k)` to each `bins[k]` that is below the count. Lanes that share a bin add up
  /// their terms by shuffles, and the lowest one stores them.
  template <int N, class Weight>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_each(const int (&bins)[N], Weight weight) {
    constexpr int together = power_of_two_below(64 / bytes_of<T>, N & -N);
    repeat<N / together>([&](int group) {
      T sums[together];
      peers sharing[together];
      find_peers(bins + group * together, sharing);
      repeat<together>([&](int k) {
        const int slot = group * together + k;
        sums[k] = bins[slot] < count_ ? weight(slot) : T{};
      });
      for_each_round(sharing, [&](int k, int, int next) { add_peer(sums[k], next, next >= 0); });
      repeat<together>([&](int k) {
        if (sharing[k].leads) add_to(bins[group * together + k], sums[k]);
        __syncwarp();
      });
    });
  }

  /// The same for `pulse(k, bin)` in windows of at most `width`, where lanes share the bins if
  /// their windows begin together. That lengthens a bin's chain by at most `width` for each window.
  template <int N, class Pulse>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_short(const lane_window (&windows)[N], int width,
                                                 Pulse pulse) {
    // Terms that are computed together, since their adds must wait for each other.
    constexpr int terms = power_of_two_below(32 / bytes_of<T>, 4);
    constexpr int together = lesser(terms, N & -N);
    constexpr int steps = terms / together;
    repeat<N / together>([&](int group) {
      const lane_window* const own = windows + group * together;
      const auto own_pulse = [&](int k, int bin) { return pulse(group * together + k, bin); };
      int firsts[together];
      bool is_cut = false;
      repeat<together>([&](int k) {
        firsts[k] = own[k].begin < own[k].end ? own[k].begin : count_;
        is_cut |= own[k].end - own[k].begin < width;
      });
      peers sharing[together];
      find_peers(firsts, sharing);
      routes<together> ways{};
      repeat<together>([&](int k) { ways.leads[k] = sharing[k].leads; });
      ways.rounds = for_each_round(
          sharing, [&](int k, int round, int next) { ways.nexts[k] |= (next & 63U) << 6 * round; });
      int step = 0;
      if (!any_lane(is_cut)) {
        TILEFOLD_ROLLED
        for (; step + steps <= width; step += steps)
          add_steps<steps, true>(own, step, ways, own_pulse);
      }
      TILEFOLD_ROLLED
      for (; step < width; ++step) add_steps<1, false>(own, step, ways, own_pulse);
    });
  }

  /// Adds `term(k)` to each `bins[k]` that is below the count, for lanes that never share a bin
  /// within one `turn`.
  template <int N, class Term>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_in_turns(const int (&bins)[N], int turn, int turns,
                                                    Term term) {
    constexpr int together = power_of_two_below(64 / bytes_of<T>, N & -N);
    repeat<N / together>([&](int group) {
      const int* const own = bins + group * together;
      T terms[together];
      repeat<together>(
          [&](int k) { terms[k] = own[k] < count_ ? term(group * together + k) : T{}; });
      TILEFOLD_ROLLED
      for (int now = 0; now < turns; ++now) {
        repeat<together>([&](int k) {
          if (now == turn && own[k] < count_) add_to(own[k], terms[k]);
        });
        __syncwarp();
      }
    });
  }

  /// At step s, lane l takes the bins of its window that are congruent to l + s modulo 32. So lanes
  /// share neither a bin nor a bank, wherever their windows lie, and each keeps its own item. That
  /// takes 32 steps for each 32 bins or fewer, and lengthens a bin's chain by at most 32.
  template <class Pulse>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_long(lane_window window, Pulse pulse) {
    TILEFOLD_ROLLED
    for (; any_lane(window.begin < window.end); window.begin += 2 * warp_lanes) {
      const int left = window.end - window.begin;
      if (!any_lane(left < 2 * warp_lanes)) {
        sweep<2, true>(window, pulse);
      } else if (any_lane(left > warp_lanes)) {
        sweep<2, false>(window, pulse);
      } else {
        sweep<1, false>(window, pulse);
      }
    }
  }

  /// Calls `f(bin, total)` for each bin, always on the same thread, and empties the bins.
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void flush(F f) {
    __syncthreads();
    constexpr int together = power_of_two_below(32 / bytes_of<T>, 8);
    const int stride = block_threads();
    int bin = thread_in_block();
    for (; bin + (together - 1) * stride < count_; bin += together * stride)
      drain<together>(bin, f);
    for (; together > 1 && bin < count_; bin += stride) drain<1>(bin, f);
    __syncthreads();
  }

 private:
  /// Of the lanes that share this lane's bin.
  struct peers {
    int next;  // above this one, or -1
    bool leads;
  };
  /// For each of `bins`, which is `count_` or more where this lane adds nothing.
  template <int N>
  TILEFOLD_DEVICE TILEFOLD_INLINE void find_peers(const int* bins, peers (&sharing)[N]) {
    const unsigned shared = may_be_shared<N>(bins);
    repeat<N>([&](int k) {
      sharing[k] = {-1, bins[k] < count_};
      if ((shared >> k & 1U) == 0) return;
      const unsigned lanes = lanes_sharing(bins[k], bins[k] < count_, count_);
      sharing[k] = {lowest_lane(lanes & ~1U << lane_in_warp()),
                    lowest_lane(lanes) == lane_in_warp()};
    });
  }
  /// A bit for each k, clear where no two lanes have the same `bins[k]`. Among many bins that is
  /// usual, and quick to see: each lane swaps a mark into its bin, and none gets that mark back.
  /// The marks are NaNs, so a sum that is taken for one loses nothing.
  template <int N>
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned may_be_shared(const int* bins) {
    constexpr unsigned first_mark = 0x7ff00001;  // as the high word of either real
    constexpr int fewest_bins = 1024, crowd = 6, calls_in_pause = 32;
    if (!InShared || !real<scalar> || count_ < fewest_bins) return ~0U;
    if (pause_ > 0) {
      --pause_;
      return ~0U;
    }
    const auto word = [&](int k) { return reinterpret_cast<unsigned*>(own_ + bins[k] + 1) - 1; };
    unsigned held[N];
    repeat<N>([&](int k) {
      held[k] = bins[k] < count_ ? atomicExch(word(k), first_mark + k) : first_mark + N;
      __syncwarp();
    });
    unsigned met = 0;
    repeat<N>([&](int k) {
      if (held[k] - first_mark > N) *word(k) = held[k];
      met |= held[k] == first_mark + k ? 1U << k : 0U;
    });
    __syncwarp();
    if (count_lanes((met & 1U) != 0) >= crowd) pause_ = calls_in_pause;  // its swaps would queue
    return or_of_lanes(met);
  }
  /// Calls `f(k, round, next)` in rounds that each double the peers in a sum, where `next` is the
  /// lane whose sum joins this one's, or -1. Returns the number of rounds.
  template <int N, class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE static int for_each_round(const peers (&sharing)[N], F f) {
    int next[N];
    repeat<N>([&](int k) { next[k] = sharing[k].next; });
    const auto any_left = [&] {
      int signs = -1;
      repeat<N>([&](int k) { signs &= next[k]; });
      return any_lane(signs >= 0);
    };
    int round = 0;
    for (; any_left(); ++round) {
      repeat<N>([&](int k) {
        f(k, round, next[k]);
        const int after = from_lane(next[k], next[k]);
        if (next[k] >= 0) next[k] = after;
      });
    }
    return round;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static void add_peer(T& sum, int lane, bool is_there) {
    const T other = from_lane(sum, lane);
    if (is_there) sum = each([](scalar a, scalar b) { return added(a, b); }, sum, other);
  }

  /// Those rounds, noted down for every step of `N` windows.
  template <int N>
  struct routes {
    unsigned nexts[N];  // six bits a round
    bool leads[N];
    int rounds;
  };
  /// `Whole` says that every lane's windows reach that far.
  template <int Steps, bool Whole, int N, class Pulse>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_steps(const lane_window* windows, int step,
                                                 const routes<N>& ways, Pulse pulse) {
    const auto bin = [&](int n) { return windows[n % N].begin + step + n / N; };
    T sums[Steps * N];
    repeat<Steps * N>([&](int n) {
      sums[n] = Whole || bin(n) < windows[n % N].end ? pulse(n % N, bin(n)) : T{};
    });
    TILEFOLD_ROLLED
    for (int round = 0; round < ways.rounds; ++round) {
      repeat<Steps * N>([&](int n) {
        const unsigned next = ways.nexts[n % N] >> 6 * round;
        add_peer(sums[n], static_cast<int>(next), (next & 32U) == 0);
      });
    }
    repeat<Steps * N>([&](int n) {
      if (ways.leads[n % N] && (Whole || bin(n) < count_)) add_to(bin(n), sums[n]);
      __syncwarp();
    });
  }

  /// Flushes `Count` bins, a block's width apart.
  template <int Count, class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void drain(int first, F f) {
    T totals[Count] = {};
    TILEFOLD_ROLLED
    for (int warp = 0; warp < block_threads() / warp_lanes; ++warp) {
      repeat<components>([&](int c) {
        const auto cell = [&](int k) -> scalar& {
          const int place = (warp * components + c) * count_ + first + k * block_threads();
          return all_[place];
        };
        repeat<Count>([&](int k) {
          scalar& total = reinterpret_cast<scalar*>(&totals[k])[c];
          total = added(total, cell(k));
        });
        repeat<Count>([&](int k) { cell(k) = 0; });
      });
    }
    repeat<Count>([&](int k) { f(first + k * block_threads(), totals[k]); });
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE void add_to(int bin, const T& term) {
    repeat<components>([&](int c) {
      scalar& cell = own_[c * count_ + bin];
      cell = added(cell, component(term, c));
    });
  }

  /// Adds the first `32 Rows` bins of each window. `Whole` says that every lane has that many.
  template <int Rows, bool Whole, class Pulse>
  TILEFOLD_DEVICE TILEFOLD_INLINE void sweep(lane_window window, Pulse pulse) {
    // Steps whose terms are computed together, since their adds must wait for each other.
    constexpr int steps = power_of_two_below(32 / bytes_of<T>, 8);
    TILEFOLD_ROLLED
    for (int step = 0; step < warp_lanes; step += steps) {
      int bins[steps];
      repeat<steps>([&](int s) {
        constexpr unsigned top = 27;  // in the top five bits, a turn wraps around by itself
        const unsigned turn = static_cast<unsigned>(lane_in_warp() - window.begin + step) << top;
        bins[s] =
            window.begin + static_cast<int>((turn + (static_cast<unsigned>(s) << top)) >> top);
      });
      T terms[steps][Rows];
      if (Whole || window.begin < window.end) {
        repeat<steps * Rows>([&](int k) {
          const int bin = bins[k / Rows] + k % Rows * warp_lanes;
          terms[k / Rows][k % Rows] = pulse(Whole ? bin : lesser(bin, window.end - 1));
        });
      }
      repeat<steps>([&](int s) {
        repeat<Rows>([&](int row) {
          const int offset = row * warp_lanes;
          if (Whole || bins[s] < window.end - offset) add_to(bins[s] + offset, terms[s][row]);
        });
        __syncwarp();
      });
    }
  }

  scalar* all_;
  scalar* own_;
  int count_;
  int pause_ = 0;
};

/// The part of [first, first + width) that lies in [0, bins), counted from `origin`.
template <class Bin>
TILEFOLD_DEVICE TILEFOLD_INLINE lane_window clipped(Bin first, Bin width, Bin bins,
                                                    Bin origin = 0) {
  return {static_cast<int>(greater<Bin>(first, 0) - origin),
          static_cast<int>(lesser(first + width, bins) - origin)};
}

}  // namespace tilefold::detail
