// The kernels for histograms and boxes. They count the windows that start at each bin. Counts are
// integers, so atomics give the same result in any order.
#pragma once

#include "../block/batches.hpp"
#include "../block/count_cache.hpp"
#include "../block/placing.hpp"
#include "../block/walks.hpp"

namespace tilefold::detail {

inline constexpr int count_threads = 512;
/// Shared memory for given edges.
inline constexpr int count_edge_bytes = 16384;

/// Each block counts in shared memory, with one more counter for the items that add nothing.
template <class Walk>
struct count_kernel {
  static constexpr const char* header = "counts.hpp";
  static constexpr const char* name = "counts";
  static constexpr int most_threads = count_threads;
  static constexpr int fewest_blocks = 2;
  static constexpr int run = 1 << 21;  // so that a block's 32-bit counters cannot overflow
  Walk walk;
  batch_view<index_t> totals;  // from the first bin 1 - width on

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const int size = static_cast<int>(totals.size());
    auto* counts = dynamic_shared<unsigned>();
    unsigned* of_bin = kept_in_register(counts + (job.width() - 1));
    for_each_cell(size + 1, [&](int k) { counts[k] = 0; });
    const auto flush = [&] {
      for_each_cell(size, [&](int k) {
        if (counts[k] != 0) add_count(totals[k], counts[k]);
        counts[k] = 0;
      });
    };
    const auto& rule = rule_for_block<count_edge_bytes>(job);
    const auto count = [&]<class Item, int N>(const Item(&batch)[N], const auto& has) {
      int firsts[N];
      find_first_bins(job, rule, batch, has, firsts);
      repeat<N>([&](int slot) { atomicAdd(of_bin + firsts[slot], 1U); });
    };
    walk(job.items, run, count, flush);
    flush();
  }
};

/// For more bins than shared memory holds.
template <class Walk>
struct cached_count_kernel {
  static constexpr const char* header = "counts.hpp";
  static constexpr const char* name = "cached counts";
  static constexpr int most_threads = count_threads;
  using cache = count_cache<unsigned>;
  Walk walk;
  batch_view<index_t> totals;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    __shared__ cache crowded;
    const auto count = [&]<class Item, int N>(const Item(&batch)[N], const auto& has) {
      index_t firsts[N];
      find_first_bins(job, job.rule, batch, has, firsts);
      repeat<N>([&](int slot) {
        if (firsts[slot] != job.rule.bins) crowded.add(totals, firsts[slot] + job.width() - 1, 1);
      });
    };
    crowded.start();
    walk(job.items, cache::run, count, [&] { crowded.flush(totals); });
    crowded.flush(totals);
  }
};

/// A bin holds one box for each window that starts in the `width` bins up to it.
template <class Boxes>
struct sum_boxes {
  static constexpr const char* header = "counts.hpp";
  Boxes output;
  batch_ptr<const index_t> counts;
  index_t width;
  bool running;  // whether `counts` holds running sums

  TILEFOLD_DEVICE void operator()(index_t bin) const {
    index_t count = 0;
    if (running) {
      const bool is_first = bin == 0 && batch_number() == 0;  // the sums run through all batches
      count = counts[bin + width - 1] - (is_first ? 0 : counts[bin - 1]);
    } else {
      for (index_t k = 0; k < width; ++k) count += counts[bin + k];
    }
    output.put(bin, count);
  }
};

}  // namespace tilefold::detail
