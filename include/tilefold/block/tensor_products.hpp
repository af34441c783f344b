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

/// An estimate lies within this share of the two sizes' product, or for a squared distance of their
/// sum, from what a visit to the pair computes.
TILEFOLD_HOST_DEVICE constexpr float error_share(const product_shape& shape) {
  const bool is_split = shape.tensors == tensor_use::split;
  const auto chunks = static_cast<float>(ceil_div(shape.width, slab_components));
  // Each factor is off by 2^-11 at most. A split leaves 2^-22, and drops the low planes' product.
  const float of_packing = is_split ? 0x1p-20F : 0x1p-10F;
  // An instruction adds 16 products to a sum, in one group or two. It cuts each of a group's
  // addends to 24 bits of the largest, or more, and then cuts their total. A chunk takes two. Of a
  // split, only the four for the low planes join one chain, and those are 2^-10 of the rest.
  const float chained = is_split ? 2 + 4 * chunks * 0x1p-10F : 2 * chunks;
  const float of_truncation = chained * 20 * 0x1p-23F;
  // In ulps. The visit itself counts twice, as a squared distance may be twice the sizes' sum.
  const float of_visit = 2 * (summed_run + chunks / 2 + 4);
  const float of_sizes = chunks + 6, of_adding = chunks, of_the_rest = 40;
  return of_packing + of_truncation + (of_visit + of_sizes + of_adding + of_the_rest) * 0x1p-24F;
}

/// Takes 128 targets through their sources' slabs, which it fetches some way ahead.
template <class Products>
class tensor_products {
  static constexpr product_shape shape = Products::shape;
  static constexpr product_layout layout{shape, product_warps, true};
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
    add_chunks(sums);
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
           index_t{stage} * chunk_words;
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
      copy_chunk(target_slabs(place, half),
                 targets_ + index_t{half * chunks + chunk} * chunk_words);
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
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_chunks(warp_sums<float>& sums) {
    warp_sums<float> low_sums;
    sums.clear();
    low_sums.clear();
    TILEFOLD_ROLLED
    for (int chunk = 0; chunk < chunks; ++chunk) {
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
      repeat<2>([&](int pair) {
        const int r = 2 * pair;
        const auto add = [&](float* upper, float* lower, int of_rows, int of_columns) {
          repeat<2>([&](int half) {
            multiply_add(upper, lower, rows[of_rows][r], rows[of_rows][r + 1], columns[of_columns],
                         half);
          });
        };
        const auto place = [&](warp_sums<float>& all, int row) {
          return &all.own[row][eighth / 2].at[eighth % 2 == 0 ? 0 : 2];
        };
        if constexpr (planes == 1) {
          add(place(sums, r), place(sums, r + 1), 0, 0);
        } else {
          // Tensor cores truncate, which would bias a long chain. So the general cores add to it.
          float own[2][2] = {};
          add(own[0], own[1], 0, 0);
          add(place(low_sums, r), place(low_sums, r + 1), 1, 0);
          add(place(low_sums, r), place(low_sums, r + 1), 0, 1);
          repeat<4>([&](int n) { place(sums, r + n / 2)[n % 2] += own[n / 2][n % 2]; });
        }
      });
    });
  }

  const eight_halves *targets_ = nullptr, *next_ = nullptr, *end_ = nullptr;
  int next_chunk_ = 0, stage_ = 0;
};

}  // namespace tilefold::detail
