// Takes a block's targets through its sources, a tile at a time, and leaves each pair's sums in
// shared memory. A thread owns a row, and runs the rest of the formula on that.
#pragma once

#include "exact_products.hpp"
#include "pair_tiles.hpp"
#include "tensor_products.hpp"

namespace tilefold::detail {

/// core/product_shape.hpp says what products are. Earlier passes have filled the scratch.
template <class Products>
struct product_inputs {
  static constexpr const char* header = "product_tiles.hpp";
  Products products;
  batch_ptr<void> targets, sources;
  index_t target_count, source_count;
  packed_vectors packed_targets = {}, packed_sources = {};
};

/// What a sum can be, given its estimate. Both are NaN where there is none.
struct sum_bounds {
  float low, high;
};

template <class Products, int Warps, bool OnTensorCores>
class product_tiles {
 public:
  static constexpr product_shape shape = Products::shape;
  static constexpr product_layout layout{shape, Warps, OnTensorCores};
  static constexpr int columns = layout.columns;
  using real_type = choose<shape.scalar_bytes == 4, float, double>;
  using target_type = typename Products::target_type;
  using source_type = typename Products::source_type;
  using mask = unsigned long long;
  static_assert(sizeof(target_type) == shape.target_bytes &&
                sizeof(source_type) == shape.source_bytes &&
                sizeof(row_of_sums<real_type>) == layout.pitch);

  /// The whole block must call this, and every other function that is not const. A share that was
  /// clipped to a triangle gets back a few sources, which pair with none of its targets.
  TILEFOLD_DEVICE TILEFOLD_INLINE product_tiles(const product_inputs<Products>& inputs,
                                                const pair_rectangle& share)
      : inputs_(inputs), next_(share.sources.begin / columns * columns), end_(share.sources.end) {
    const int row = thread_in_block();
    targets()[row] = inputs.targets.template as<target_type>()[share.target(row)];
    if (share.sources.begin >= end_) next_ = end_;
    if constexpr (OnTensorCores) {
      sizes()[row] = inputs.packed_targets.sizes[share.targets.begin + row];
      tensors_.start(inputs.packed_targets.slabs, share.targets.begin, inputs.packed_sources.slabs,
                     next_, next_ < end_ ? end_ : 0);
    }
    __syncthreads();
  }

  /// Goes on to the next tile, if there is one. Its sums are estimates if they come from tensor
  /// cores. Past its `count`, it repeats its last source.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool next() {
    if (next_ >= end_) return false;
    first = next_;
    count = static_cast<int>(lesser<index_t>(end_ - first, columns));
    next_ += columns;
    for_each_cell(columns, [&](int k) {
      sources()[k] = inputs_.sources.template as<source_type>()[first + lesser(k, count - 1)];
      if constexpr (OnTensorCores)
        sizes()[layout.rows + k] = inputs_.packed_sources.sizes[first + k];
    });
    if constexpr (OnTensorCores) {
      has_nan_ = tensors_.multiply(warp_rows(0), sizes(), sizes() + layout.rows);
    } else {
      compute_exactly();
    }
    return true;
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE void compute_exactly() {
    const auto compute = [&]<int N>(sum_number<N>) {
      multiply_exactly<N, Warps>(inputs_.products, targets(), sources(), at<void>(layout.operands),
                                 warp_rows(N));
    };
    if constexpr (shape.sums > 0) compute(sum_number<0>{});
    if constexpr (shape.sums > 1) compute(sum_number<1>{});
  }

  /// Replaces each estimate that will not do: one that is NaN, or that might lie on the wrong side
  /// of a threshold, which products with `has_thresholds` tell by `is_doubtful(target, source,
  /// bounds)`. One pair takes as long as dozens in a tile do, so many have the whole tile redone.
  TILEFOLD_DEVICE TILEFOLD_INLINE void settle() {
    if constexpr (OnTensorCores) {
      const int row = thread_in_block();
      mask doubtful = 0;
      if (Products::has_thresholds || any_lane(has_nan_)) {
        doubtful = sources_where([&](int k) {
          return scalar::isnan(sums(row).at[k]) ||
                 inputs_.products.is_doubtful(target(row), source(k), bounds(k));
        });
      }
      const int own = __popcll(doubtful);
      constexpr int most_in_row = 4, most_rows_with_several = 8;
      const bool has_few = count_lanes(own > 1) <= most_rows_with_several && own <= most_in_row;
      if (__syncthreads_and(has_few) == 0) return compute_exactly();
      for_each_source(doubtful, [&](int k) {
        sums(row).at[k] = inputs_.products.exact_sum(target(row), source(k));
      });
      __syncwarp();
    }
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE static const target_type& target(int row) {
    return targets()[row];
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static const source_type& source(int k) { return sources()[k]; }
  TILEFOLD_DEVICE TILEFOLD_INLINE static row_of_sums<real_type>& sums(int row, int n = 0) {
    return at<row_of_sums<real_type>>(0)[n * layout.rows + row];
  }
  /// For a row of this warp.
  TILEFOLD_DEVICE TILEFOLD_INLINE static auto known(int row, int k) {
    typename Products::known_source own{source(k), {}};
    repeat<shape.sums>([&](int n) { own.sums[n] = sums(row, n).at[k]; });
    return own;
  }
  /// For this thread's row.
  TILEFOLD_DEVICE TILEFOLD_INLINE static sum_bounds bounds(int k) {
    constexpr float share = error_share(shape);
    const float own = share * sizes()[thread_in_block()].size;
    const float other = sizes()[layout.rows + k].size;
    const float error = shape.has_squares ? own + share * other : own * other;
    const float estimate = sums(thread_in_block()).at[k];
    return {estimate - error, estimate + error};
  }
  /// Free for the kernel's own use, from one barrier after a tile's sums until the next tile.
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE static T* spare() {
    return at<T>(layout.operands);
  }

  /// A bit for each of the tile's sources.
  template <class Passes>
  TILEFOLD_DEVICE TILEFOLD_INLINE mask sources_where(Passes passes) const {
    constexpr int together = 16;
    mask all = 0;
    TILEFOLD_ROLLED
    for (int left = 0; left < columns; left += together) {
      unsigned some = 0;
      repeat<together>([&](int n) { some |= passes(left + n) ? 1U << n : 0U; });
      all |= mask{some} << left;
    }
    return all & ~mask{0} >> (64 - count);
  }
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE static void for_each_source(mask some, F f) {
    TILEFOLD_ROLLED
    for (; some != 0; some &= some - 1) f(__ffsll(static_cast<long long>(some)) - 1);
  }

  index_t first = 0;  // the tile's sources
  int count = 0;

 private:
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE static T* at(int offset) {
    return reinterpret_cast<T*>(dynamic_shared<char>() + offset);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static target_type* targets() {
    return at<target_type>(layout.targets);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static source_type* sources() {
    return at<source_type>(layout.sources);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static vector_size* sizes() {
    return at<vector_size>(layout.sizes);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static row_of_sums<real_type>* warp_rows(int n) {
    return &sums(thread_in_block() & -warp_lanes, n);
  }

  const product_inputs<Products>& inputs_;
  index_t next_, end_;
  choose<OnTensorCores, tensor_products<Products>, bool> tensors_ = {};
  bool has_nan_ = false;
};

}  // namespace tilefold::detail
