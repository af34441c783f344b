// A tile of estimates from tensor cores, and the bound on their error.
//
// Each vector is moved by a centre if the sum is a squared distance, scaled by a power of two to a
// length near 2^13, and packed as float16. A *split* adds a second plane, with what the first one
// left of each number, times 2^11.
#pragma once

#include "../core/product_shape.hpp"
#include "../core/scalar_math.hpp"
#include "batches.hpp"
#include "tensor_cores.hpp"
#include "warp_sums.hpp"

namespace tilefold::detail {

inline constexpr float low_plane_scale = 0x1p11F;

struct alignas(8) vector_size {
  /// What a packed number stands for. It is NaN for a vector that float16 cannot hold, and so is
  /// every estimate that has the vector.
  float unit;
  float size;  // its length, or for a squared distance its squares
};

/// One side's vectors, filled up to whole tiles with copies of the last. The slabs of 64 vectors
/// lie together, each chunk of components after the last, and in that each plane.
struct packed_vectors {
  batch_ptr<eight_halves> slabs = {};
  batch_ptr<vector_size> sizes = {};
};

inline constexpr int slab_words = slab_bytes / sizeof(eight_halves);

/// Where a vector lies in its slab, so that lanes load neighbouring words and end as `warp_sums`.
TILEFOLD_DEVICE TILEFOLD_INLINE int place_in_slab(int number, bool is_target) {
  if (is_target) return (number & 32) + (number & 3) * 8 + (number & 31) / 4;
  return (number & 48) + (number & 2) * 4 + (number & 12) / 2 + (number & 1);
}

/// Tensor cores add this many chunks in one chain. They truncate, so their errors do not cancel.
inline constexpr int chained_chunks = 8;

/// An estimate lies within this share of the two sizes' product, or for a squared distance of their
/// sum, from what a visit to the pair computes.
TILEFOLD_HOST_DEVICE constexpr float error_share(const product_shape& shape) {
  // Each factor is off by 2^-11 at most. A split leaves 2^-22, and drops the low planes' product.
  const float of_packing = shape.tensors == tensor_use::split ? 0x1p-20F : 0x1p-10F;
  // An instruction adds 16 products to a sum, in one group or two. It cuts each of a group's
  // addends to 24 bits of the largest, or more, and then cuts their total.
  const auto instructions = lesser<index_t>(ceil_div(shape.width, 16), 2 * chained_chunks);
  const float of_truncation = static_cast<float>(instructions) * 20 * 0x1p-23F;
  // In ulps of 2^-24, at 4096 components: the visit itself 262, the sizes 134, and all else 40.
  constexpr float of_float32 = 0x1p-15F;
  return of_packing + of_truncation + of_float32;
}

/// Takes 128 targets through their sources' slabs, which it fetches some way ahead.
template <class Products>
class tensor_products {
  static constexpr product_shape shape = Products::shape;
  static constexpr product_layout layout{shape, 4, true};
  static constexpr int planes = layout.planes, chunks = layout.chunks, stages = layout.stages;
  static constexpr int chunk_words = planes * slab_words;

 public:
  /// The whole block must call this. `first` and `end` are those of the sources.
  TILEFOLD_DEVICE TILEFOLD_INLINE void start(const eight_halves* targets, index_t top,
                                             const eight_halves* sources, index_t first,
                                             index_t end) {
    targets_ = targets + top / slab_vectors * chunks * chunk_words;
    next_ = sources + first / slab_vectors * chunks * chunk_words;
    end_ = sources + ceil_div(end, slab_vectors) * chunks * chunk_words;
    if (next_ >= end_) return;  // a block must not end with copies on their way
    if constexpr (layout.targets_stay) repeat<chunks>([&](int c) { fetch_targets(c, c); });
    repeat<stages - 1>([&](int stage) { fetch(stage); });
  }

  /// Computes the next tile into the warp's `rows`. A split gives NaN where a squared distance has
  /// cancelled. Returns whether this lane has stored any NaN. The whole block must call this.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool multiply(row_of_sums<float>* rows,
                                                const vector_size* of_targets,
                                                const vector_size* of_sources) {
    warp_sums<float> sums;
    TILEFOLD_ROLLED
    for (int first = 0; first < chunks; first += chained_chunks) {
      if (first > 0) sums.store(rows);
      add_chain(sums, first, lesser(first + chained_chunks, int{chunks}));
      if (first > 0) sums.add(rows);
    }
    bool has_nan = false;
    sums.for_each([&](float& sum, int r, int quarter, int k) {
      const vector_size one = of_targets[(thread_in_block() & ~3) + r];
      const vector_size other = of_sources[sums.column(quarter) + k];
      if constexpr (shape.has_squares) {
        const float squares = one.size + other.size;
        sum = scalar::fma(sum * other.unit, -2 * one.unit, squares);
        if (planes == 2 && sum < squares / 8) sum = bit_cast<float>(0x7fffffffU);
      } else {
        sum = sum * other.unit * one.unit;
      }
      has_nan |= scalar::isnan(sum);
    });
    sums.store(rows);
    __syncwarp();
    return has_nan;
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE static eight_halves* source_slabs(int stage) {
    return reinterpret_cast<eight_halves*>(dynamic_shared<char>() + layout.slabs) +
           stage * chunk_words;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static eight_halves* target_slabs(int place, int half) {
    return source_slabs(stages + 2 * place + half);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static void copy_chunk(eight_halves* to,
                                                         const eight_halves* from) {
    repeat<chunk_words / layout.rows>([&](int n) {
      const int word = n * layout.rows + thread_in_block();
      start_copy(to + word, from + word);
    });
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void fetch_targets(int place, int chunk) const {
    repeat<2>([&](int half) {
      copy_chunk(target_slabs(place, half), targets_ + (half * chunks + chunk) * chunk_words);
    });
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void fetch(int stage) {
    if (next_ < end_) {
      copy_chunk(source_slabs(stage), next_);
      if constexpr (!layout.targets_stay) fetch_targets(stage, next_chunk_);
      next_ += chunk_words;
      next_chunk_ = next_chunk_ + 1 == chunks ? 0 : next_chunk_ + 1;
    }
    end_copies();
  }

  /// The products with a low plane have their own sums, so that no large one cuts them short.
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_chain(warp_sums<float>& sums, int first, int end) {
    warp_sums<float> low_sums;
    sums.clear();
    low_sums.clear();
    TILEFOLD_ROLLED
    for (int chunk = first; chunk < end; ++chunk) {
      wait_for_copies<stages - 2>();
      __syncthreads();
      fetch(stage_ == 0 ? stages - 1 : stage_ - 1);
      const int warp = thread_in_block() / warp_lanes;
      add_chunk(sums, low_sums,
                target_slabs(layout.targets_stay ? chunk : stage_, warp / 2) +
                    (warp % 2 * slab_words / 2 + lane_in_warp()),
                source_slabs(stage_) + lane_in_warp());
      stage_ = stage_ + 1 == stages ? 0 : stage_ + 1;
    }
    if constexpr (planes == 2) {
      sums.for_each([&](float& sum, int r, int quarter, int k) {
        sum = scalar::fma(low_sums.own[r][quarter].at[k], 1 / low_plane_scale, sum);
      });
    }
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE static void add_chunk(warp_sums<float>& sums,
                                                        warp_sums<float>& low_sums,
                                                        const eight_halves* x,
                                                        const eight_halves* y) {
    eight_halves rows[planes][4];
    repeat<4 * planes>(
        [&](int n) { rows[n / 4][n % 4] = x[n / 4 * slab_words + n % 4 * warp_lanes]; });
    repeat<8>([&](int eighth) {
      eight_halves columns[planes];
      repeat<planes>(
          [&](int plane) { columns[plane] = y[plane * slab_words + eighth * warp_lanes]; });
      const auto add = [&](warp_sums<float>& to, int of_rows, int of_columns) {
        repeat<4>([&](int n) {
          const int r = n % 2 * 2;
          multiply_add(to.own[r][eighth / 2].at + eighth % 2 * 2,
                       to.own[r + 1][eighth / 2].at + eighth % 2 * 2, rows[of_rows][r],
                       rows[of_rows][r + 1], columns[of_columns], n / 2);
        });
      };
      if constexpr (planes == 2) add(low_sums, 1, 0);
      add(sums, 0, 0);
      if constexpr (planes == 2) add(low_sums, 0, 1);
    });
  }

  const eight_halves *targets_ = nullptr, *next_ = nullptr, *end_ = nullptr;
  int next_chunk_ = 0, stage_ = 0;
};

}  // namespace tilefold::detail
