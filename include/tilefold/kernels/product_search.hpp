// An exact search on tensor cores. Estimates only rule pairs out, and the few that are left are
// computed as a visit to all pairs does.
//
// Its products have `ranks(target, source, bounds)`: the least and the greatest rank that a pair
// can have, as core/goals.hpp defines one. The least is NaN if the pair is surely absent, and the
// greatest is infinity or NaN unless it is surely present.
#pragma once

#include "products.hpp"

namespace tilefold::detail {

/// The sources that may be among a target's best.
template <int Kept>
struct candidates {
  static constexpr int capacity = Kept + 8;
  float greatest[Kept];  // the best few bounds from above, in order
  float least[capacity];
  unsigned sources[capacity];
  int count;

  TILEFOLD_DEVICE TILEFOLD_INLINE void start() {
    repeat<Kept>([&](int k) { greatest[k] = highest<float>(); });
    count = 0;
  }
  /// Takes a bound that is below the bar, and returns the new bar.
  TILEFOLD_DEVICE TILEFOLD_INLINE float lower_bar(float rank) {
    int k = Kept - 1;
    TILEFOLD_ROLLED
    for (; k > 0 && greatest[k - 1] > rank; --k) greatest[k] = greatest[k - 1];
    greatest[k] = rank;
    return greatest[Kept - 1];
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void add(float rank, unsigned source) {
    least[count] = rank;
    sources[count++] = source;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void drop_above(float bar) {
    const int before = count;
    count = 0;
    TILEFOLD_ROLLED
    for (int k = 0; k < before; ++k) {
      if (least[k] <= bar) add(least[k], sources[k]);
    }
  }
};

/// For a `pairs_job` whose fold picks, with fewer than 2^32 sources.
template <class Products>
struct product_search_kernel : product_kernel<Products, product_warps, true> {
  static constexpr const char* header = "product_search.hpp";
  static constexpr const char* name = "tensor search";

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const auto share = this->domain.share_of_block(job, this->most_threads);
    product_tiles<Products, product_warps, true> tiles(this->inputs, share);
    const auto target = tiles.target(thread_in_block());
    job_state<Job> storage = job.fold.identity();
    job_state<Job>& state = out_of_the_way(storage);
    candidates<Products::shape.kept> list;
    auto& waiting = *kept_in_memory(&list);
    waiting.start();
    float bar = highest<float>();

    // Where the bounds leave too many, the tile is computed whole. The longer that goes on, the
    // more tiles are spared the bounds.
    int crowded = 0, spared = 0;
    while (tiles.next()) {
      if (spared > 0) {
        --spared;
      } else if (screen(tiles, target, waiting, bar)) {
        crowded = 0;
        continue;
      } else {
        spared = crowded++;
      }
      tiles.compute_exactly();
      add_row(job, tiles, state);
    }

    if (!share.has_target(thread_in_block())) return;
    waiting.drop_above(bar);
    TILEFOLD_ROLLED
    for (int k = 0; k < waiting.count; ++k) {
      const index_t j = waiting.sources[k];
      const auto source = this->inputs.sources.template as<typename Products::source_type>()[j];
      const typename Products::known_source known{
          source, {this->inputs.products.exact_sum(target, source)}};
      merge_term(job.fold, state, job.template term<on_device>(target, known), j);
    }
    share.deliver(job, thread_in_block(), state);
  }

 private:
  /// Lists the tile's candidates, unless some thread of the block lacks the room for its own.
  template <class Tiles, class Target, class List>
  TILEFOLD_DEVICE TILEFOLD_INLINE bool screen(const Tiles& tiles, const Target& target,
                                              List& waiting, float& bar) const {
    const auto ranks = [&](int k) {
      return this->inputs.products.ranks(target, tiles.source(k), tiles.bounds(k));
    };
    auto passing = tiles.sources_where([&](int k) { return ranks(k)[0] <= bar; });
    tiles.for_each_source(passing, [&](int k) {
      if (const float most = ranks(k)[1]; most < bar) bar = waiting.lower_bar(most);
    });
    tiles.for_each_source(passing, [&](int k) {
      if (ranks(k)[0] > bar) passing &= ~(1ULL << k);
    });
    const auto has_room = [&] {
      return passing == 0 || waiting.count + __popcll(passing) <= List::capacity;
    };
    if (!has_room()) waiting.drop_above(bar);
    if (__syncthreads_and(has_room()) == 0) return false;
    tiles.for_each_source(
        passing, [&](int k) { waiting.add(ranks(k)[0], static_cast<unsigned>(tiles.first + k)); });
    return true;
  }
};

}  // namespace tilefold::detail
