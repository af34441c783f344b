// The kernel that folds a term of each index, for a later pass of the same sequence.
#pragma once

#include "../block/batches.hpp"
#include "../block/group_reduce.hpp"

namespace tilefold::detail {

/// Each block leaves the fold of its share of `term(k)`, for k below `count`.
template <class Fold>
struct fold_each_kernel {
  static constexpr const char* header = "fold_each.hpp";
  static constexpr const char* name = "fold";
  static constexpr int most_threads = 256;
  index_t count;
  batch_ptr<state_of<Fold>> of_blocks;

  template <class Term>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Term& term) const {
    const Fold fold;
    state_of<Fold> own = fold.identity();
    for (index_t k = block::thread_in_grid(); k < count; k += index_t{gridDim.x} * most_threads)
      own = fold.merge(own, term(k));
    own = block::group_reduce<most_threads>(own, fold);
    if (thread_in_block() == 0) of_blocks[blockIdx.x] = own;
  }
};

template <class T>
struct stored_terms {
  batch_ptr<const T> terms;
  TILEFOLD_DEVICE T operator()(index_t k) const { return terms[k]; }
};

}  // namespace tilefold::detail
