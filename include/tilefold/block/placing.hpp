// Runs the rules of core/binning.hpp on a thread's batch of items.
#pragma once

#include "../core/scatter_job.hpp"
#include "simt.hpp"

namespace tilefold::detail {

template <int N>
struct register_slots {
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void together(F f) const {
    repeat<N>(f);
  }
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void in_turn(F f) const {
    repeat<N>(f);
  }
  /// NaN if any is.
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto greatest(F f) const {
    auto found = f(0);
    repeat<N - 1>([&](int slot) { found = scalar::maximum(found, f(slot + 1)); });
    return found;
  }
  template <class Bin, class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void where_negative(const Bin* firsts, F f) const {
    Bin signs = 0;
    repeat<N>([&](int slot) { signs |= firsts[slot]; });
    if (signs >= 0) return;
    repeat<N>([&](int slot) {
      if (firsts[slot] < 0) f(slot);
    });
  }
};

/// The first bin of each item of a batch, or the number of bins where `has(slot)` is false.
template <class Job, class Rule, class Item, int N, class Has, class Bin>
TILEFOLD_DEVICE TILEFOLD_INLINE void find_first_bins(const Job& job, const Rule& rule,
                                                     const Item (&batch)[N], Has has,
                                                     Bin (&firsts)[N]) {
  decltype(job.template key<on_device>(batch[0]).value) keys[N];
  bool present[N];
  repeat<N>([&](int slot) {
    const auto key = job.template key<on_device>(batch[slot]);
    keys[slot] = key.value;
    present[slot] = key.present && has(slot);
  });
  if constexpr (same<Rule, window_rule> && same<Bin, int> && real<plain<decltype(keys[0])>>) {
    // Most windows start inside the output, which takes no 64-bit integers to see.
    bool inside = rule.width > 0;
    repeat<N>([&](int slot) {
      inside &= keys[slot] >= 0 && keys[slot] < static_cast<float>(static_cast<int>(rule.bins));
    });
    if (inside) {
      return repeat<N>([&](int slot) {
        firsts[slot] = present[slot] ? static_cast<int>(keys[slot]) : static_cast<int>(rule.bins);
      });
    }
  }
  rule.place(register_slots<N>{}, keys, present, firsts);
}

/// Given edges as a search tree in shared memory, where they fit. Node n has the children 2n + 1
/// and 2n + 2, so the nodes that a warp reads together are neighbours, in different banks.
template <class Edges, class Edge>
struct edge_tree {
  edges_rule<Edges> rule;
  const char* nodes;
  int leaves;  // a power of two; 0 where the edges do not fit
  Edge low, high;

  template <class Slots, class Key>
  TILEFOLD_DEVICE TILEFOLD_INLINE void place(Slots slots, const Key* keys, const bool* present,
                                             int* firsts) const {
    if (leaves == 0) return rule.place(slots, keys, present, firsts);
    const auto bins = static_cast<int>(rule.bins);
    const auto value = [&](int s) { return static_cast<Edge>(keys[s]); };
    constexpr int bytes = bytes_of<Edge>;  // a node's offset in bytes saves an instruction a step
    slots.together([&](int s) { firsts[s] = 0; });
    TILEFOLD_ROLLED
    for (int level = 1; level < leaves; level *= 2) {
      slots.together([&](int s) {
        const Edge node = *reinterpret_cast<const Edge*>(nodes + firsts[s]);
        firsts[s] = 2 * firsts[s] + (node <= value(s) ? 2 * bytes : bytes);
      });
    }
    slots.together([&](int s) {
      const bool inside = present[s] && value(s) >= low && value(s) <= high;
      firsts[s] =
          inside ? lesser(static_cast<int>(static_cast<unsigned>(firsts[s]) / bytes) + 1 - leaves,
                          bins - 1)
                 : bins;
    });
    rule.settle_ties(slots, keys, firsts);
  }
};

/// A job's rule as a block should use it, taking up to `Bytes` of shared memory for given edges.
/// The whole block must call this.
template <int Bytes, class Job>
TILEFOLD_DEVICE TILEFOLD_INLINE decltype(auto) rule_for_block(const Job& job) {
  if constexpr (Job::has_edges) {
    using edges = decltype(job.rule.edges);
    using edge =
        compared_as<decltype(job.template key<on_device>(job.items[0]).value), element_of<edges>>;
    constexpr int most = Bytes / bytes_of<edge>;
    __shared__ edge nodes[most];
    const index_t bins = job.rule.bins;
    const auto at = [&](index_t k) { return static_cast<edge>(job.rule.edges[lesser(k, bins)]); };
    const int leaves = bins <= most ? power_of_two_above(bins, most) : 0;
    for_each_cell(leaves - 1, [&](int k) {
      const int level = 31 - __clz(k + 1);
      nodes[k] = at((2 * (k + 1 - (1 << level)) + 1) * (leaves >> (level + 1)));
    });
    return edge_tree<edges, edge>{job.rule, kept_in_register(reinterpret_cast<const char*>(nodes)),
                                  leaves, at(0), at(bins)};
  } else {
    return (job.rule);  // a copy would go to local memory
  }
}

}  // namespace tilefold::detail
