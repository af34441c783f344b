// The kernel that folds the pairs which a tree of boxes cannot rule out. A lane takes a target.
//
// Beside what block/gpu_tree.hpp lists, its space says whether the fold `records_indices`, the
// `cost` of a term in instructions, and the real `term_scalar` whose rounding a sum has.
#pragma once

#include "../block/group_reduce.hpp"
#include "../block/plain_tiles.hpp"
#include "../block/screen.hpp"
#include "near_reducers.hpp"

namespace tilefold::detail {

inline constexpr int near_threads = 128;

template <class Space>
TILEFOLD_DEVICE TILEFOLD_INLINE double share_for(double tolerance) {
  return first_share(Space::aim, tolerance, rounding_share<typename Space::term_scalar>);
}

/// One warp's fold of a leaf of targets.
template <class Space, class Job>
class leaf_fold {
  using T = typename Space::scalar;
  using cell = source_cell<Space>;
  using reducer = near_reducer<Space, fold_of<Job>>;
  static constexpr bool has_bars = Space::aim != goal::fixed;
  static constexpr bool may_screen = !has_bars && Space::metric_axes > 0 && Space::cost >= 16;
  /// Terms that are computed together.
  static constexpr int batch =
      power_of_two_below(lesser(256 / Space::cost, 64 / bytes_of<value_of<fold_of<Job>>>), 8);

 public:
  struct shared_storage {
    source_queue queue;
    union {
      shared_array<cell, warp_lanes> cells;
      choose<may_screen, typename screen<Space>::storage, char> screened;
    };
  };
  tree_search<Space> search;

  TILEFOLD_DEVICE TILEFOLD_INLINE leaf_fold(const Space& space, const gpu_tree& tree,
                                            const Job& job,
                                            typename tree_search<Space>::stack& ranks,
                                            typename reducer::storage& totals)
      : search(space, tree, storage().queue, ranks),
        space_(space),
        tree_(tree),
        job_(job),
        totals_(totals) {}

  /// A sum may lose `share` of its size to the pairs that are skipped.
  TILEFOLD_DEVICE TILEFOLD_INLINE void start(unsigned leaf, double share) {
    search.start(leaf);
    target_ = job_.targets[search.target_index];
    tiles_ = 0;
    reducer_.start(job_.fold, totals_);
    share_of_term_ = share / skipped_terms();
  }

  /// False if there was none left.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool add_tile() {
    const int count = search.next_tile();
    if (count == 0) return false;
    const cell mine = fetched(tree_.cell<Space>(search.position(lane_in_warp())));
    cells_[lane_in_warp()] = mine;
    __syncwarp();
    const auto add = [&]<int Batch>(const auto& target) {
      reducer_.template add_tile<Batch>(job_.fold, cells_, count,
                                        [&](const cell own) { return term_of(target, own); });
    };
    if constexpr (Space::has_plain_pairs) {
      const auto source = space_.restored(mine.value, mine.index);
      if (tiles_ == 0) plain_.start(space_, target_, source);
      if (!plain_.take(space_, target_, source,
                       [&](const auto& target) { add.template operator()<batch>(target); }))
        add.template operator()<1>(target_);
    } else {
      add.template operator()<batch>(target_);
    }
    // A sum grows most at its start.
    ++tiles_;
    if constexpr (has_bars) {
      if (Space::aim != goal::sum || (tiles_ & (tiles_ - 1)) == 0 || tiles_ == 3)
        search.lower_bar(reducer_.template bar<T>(job_.fold, share_of_term_));
    }
    return true;
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE job_state<Job> whole() {
    if constexpr (may_screen) {
      if (screen<Space>::suits(space_, search, Space::cost)) return screened();
    }
    while (add_tile()) {
    }
    return reducer_.result(job_.fold);
  }

  /// Whether the results of the leaf are within `tolerance` of their norm, in each component, even
  /// if every source was skipped at the bar. Only results near 0 can fail, as where sums cancel.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool keeps(double tolerance, const job_state<Job>& state) const {
    bool holds = true;
    repeat<components_of<decltype(job_.fold.finish(state))>>([&](int c) {
      const lossy_result own = search.has_target()
                                   ? loss_in(state, c, search.own_bar(), skipped_terms())
                                   : lossy_result{};
      const double unit = greatest_of_lanes(own.loss);
      holds &=
          reduce_in_warp(warp_lanes, own.spare(tolerance, unit), sum<double>{}) >= 0 || unit == 0;
    });
    return holds;
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE static shared_storage& storage() {
    __shared__ shared_array<shared_storage, near_threads / warp_lanes> of_warps;
    return of_warps.data()[thread_in_block() / warp_lanes];
  }
  /// At the bar, and with the search's leeway.
  TILEFOLD_DEVICE TILEFOLD_INLINE double skipped_terms() const { return 2.0 * tree_.sources; }
  template <class Target>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto term_of(const Target& target, const cell& own) const {
    const auto term = job_.template term<on_device>(target, space_.restored(own.value, own.index));
    if constexpr (Space::has_segments) {
      return maybe<value_of<fold_of<Job>>>(value_in(term),
                                           is_present(term) && search.meets(own.index));
    } else {
      return term;
    }
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE job_state<Job> screened() {
    screen<Space> hits(space_, search, storage().screened);
    while (hits.fill()) {
      TILEFOLD_ROLLED
      while (hits.has_more()) {
        const cell own = fetched(tree_.cell<Space>(hits.next()));
        reducer_.add(job_.fold, term_of(target_, own), own.index);
      }
      reducer_.count(job_.fold, screen<Space>::storage::tiles * warp_lanes);
    }
    return reducer_.result(job_.fold);
  }

  const Space& space_;
  const gpu_tree& tree_;
  const Job& job_;
  typename reducer::storage& totals_;
  typename Job::target_type target_;
  plain_tiles<Space, typename Job::target_type> plain_;
  reducer reducer_;
  cell* cells_ = kept_in_register(storage().cells.data());
  unsigned tiles_;
  double share_of_term_;
};

template <class Space>
struct near_kernel {
  static constexpr const char* header = "near_pairs.hpp";
  static constexpr const char* name = "near";
  static constexpr int most_threads = near_threads;
  Space space;
  gpu_tree tree;
  double tolerance;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const auto leaf = warp_in_grid();
    if (leaf >= tree.target_leaves()) return;
    typename tree_search<Space>::stack ranks;
    typename near_reducer<Space, fold_of<Job>>::storage totals;
    leaf_fold<Space, Job> own(space, tree, job, ranks, totals);
    constexpr double rounding = rounding_share<typename Space::term_scalar>;
    double share = share_for<Space>(tolerance);
    for (;; share = rounding) {
      own.start(leaf, share);
      const job_state<Job> state = own.whole();
      if constexpr (takes_tolerance(Space::aim)) {
        if (share > rounding && !own.keeps(tolerance, state)) continue;
      }
      if (own.search.has_target()) job.finish(own.search.target_index, state);
      return;
    }
  }
};

}  // namespace tilefold::detail
