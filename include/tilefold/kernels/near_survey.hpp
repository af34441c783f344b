// Tells whether the data defeats a tree, from a sample of the pairs of leaves.
#pragma once

#include "near_pairs.hpp"

namespace tilefold::detail {

/// Each of some warps takes a leaf of targets, and votes once for each sampled leaf of sources that
/// it wants.
struct survey {
  static constexpr unsigned most_warps = 256, samples = 4 * warp_lanes;
  unsigned warps;
  unsigned most_of_one;  // past so many, a warp would hold up all the others, and so has a veto

  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned leaf_of(unsigned warp, const gpu_tree& tree) const {
    return static_cast<unsigned>(index_t{warp} * tree.target_leaves() / warps);
  }
  /// The tiles that a warp takes while its bars are open. Under a `where` that seldom holds, they
  /// take long to close.
  TILEFOLD_DEVICE TILEFOLD_INLINE static unsigned most_tiles(const gpu_tree& tree) {
    return 8 + tree.nodes_in(0) / 64;
  }
  template <class Space>
  TILEFOLD_DEVICE TILEFOLD_INLINE void vote(unsigned warp, const gpu_tree& tree,
                                            const tree_search<Space>& search) const {
    unsigned wanted = 0;
    TILEFOLD_ROLLED
    for (unsigned sample = lane_in_warp(); sample < samples; sample += warp_lanes) {
      // The half keeps the samples off the warps' own leaves.
      const float among_all =
          static_cast<float>(sample * most_warps + (__brev(warp) >> 24U)) + 0.5F;
      wanted += search.count_wanted(among_all / (samples * most_warps));
    }
    unsigned votes = wanted;
    if constexpr (Space::order != 0) {
      // The samples came from the leaves on one side, and a direct visit takes half of all pairs.
      const unsigned leaf = leaf_of(warp, tree);
      const index_t on_side = Space::order > 0 ? tree.nodes_in(0) - leaf : leaf + 1;
      votes = static_cast<unsigned>(ceil_div(2 * on_side * wanted, index_t{tree.nodes_in(0)}));
      wanted = votes / 2;
    }
    if (lane_in_warp() == 0 && votes > 0)
      atomicAdd(static_cast<unsigned*>(tree.counters),
                wanted > most_of_one ? warps * samples : votes);
  }
};

template <class Space>
struct survey_kernel {
  static constexpr const char* header = "near_survey.hpp";
  static constexpr const char* name = "survey";
  static constexpr int most_threads = near_threads;
  Space space;
  gpu_tree tree;
  double tolerance;
  survey poll;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const auto warp = warp_in_grid();
    if (warp >= poll.warps) return;
    const unsigned leaf = poll.leaf_of(warp, tree);
    typename tree_search<Space>::stack ranks;
    if constexpr (Space::aim == goal::fixed) {
      __shared__ source_queue unused;
      tree_search<Space> search(space, tree, unused, ranks);
      search.start(leaf);
      poll.vote(warp, tree, search);
    } else {
      typename near_reducer<Space, fold_of<Job>>::storage totals;
      leaf_fold<Space, Job> own(space, tree, job, ranks, totals);
      own.start(leaf, share_for<Space>(tolerance));
      for (unsigned tiles = 0; tiles < (own.search.is_open() ? survey::most_tiles(tree) : 2);
           ++tiles) {
        if (!own.add_tile()) return;
      }
      poll.vote(warp, tree, own.search);
    }
  }
};

}  // namespace tilefold::detail
