// Tells whether the data defeats a tree, from a sample of the pairs of leaves.
#pragma once

#include "near_pairs.hpp"

namespace tilefold::detail {

/// Each warp takes a leaf of targets, and votes once for each sampled leaf of sources that it
/// wants.
template <class Space>
struct survey_kernel {
  static constexpr const char* header = "near_survey.hpp";
  static constexpr const char* name = "survey";
  static constexpr int most_threads = near_threads;
  static constexpr unsigned most_warps = 256, samples = 4 * warp_lanes;
  Space space;
  gpu_tree tree;
  double tolerance;
  unsigned warps;
  unsigned most_of_one;  // past so many, a warp would hold up all the others, and so has a veto

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const auto warp = warp_in_grid();
    if (warp >= warps) return;
    const auto leaf = static_cast<unsigned>(index_t{warp} * tree.target_leaves() / warps);
    typename tree_search<Space>::stack ranks;
    if constexpr (Space::aim == goal::fixed) {
      __shared__ source_queue unused;
      tree_search<Space> search(space, tree, unused, ranks);
      search.start(leaf);
      vote(warp, search);
    } else {
      typename near_reducer<Space, fold_of<Job>>::storage totals;
      leaf_fold<Space, Job> own(space, tree, job, ranks, totals);
      own.start(leaf, share_for<Space>(tolerance));
      // Under a `where` that seldom holds, bars take longer to close.
      const unsigned most_tiles = 8 + tree.nodes_in(0) / 64;
      for (unsigned tiles = 0; tiles < (own.search.is_open() ? most_tiles : 2); ++tiles) {
        if (!own.add_tile()) return;
      }
      vote(warp, own.search);
    }
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE void vote(unsigned warp, const tree_search<Space>& search) const {
    unsigned wanted = 0;
    TILEFOLD_ROLLED
    for (unsigned sample = lane_in_warp(); sample < samples; sample += warp_lanes) {
      const unsigned among_all = sample * most_warps + (__brev(warp) >> 24U);
      wanted += search.count_wanted(static_cast<float>(among_all) / (samples * most_warps));
    }
    if (lane_in_warp() == 0 && wanted > 0)
      atomicAdd(static_cast<unsigned*>(tree.counters),
                wanted > most_of_one ? warps * samples : wanted);
  }
};

}  // namespace tilefold::detail
