// A sum or a softmax of long vectors, as a second matrix product: a tile's weights times its
// sources' vectors.
//
// Its products have `is_softmax`, `has_origins`, and
//   weight(target, known source)  the pair's factor or score, which may be a maybe
//   vector(source, c)
//   origin(target, c)             what is taken from each vector first, if it `has_origins`
#pragma once

#include "products.hpp"

namespace tilefold::detail {

/// Each part of a target's sources leaves a row of totals, and then a softmax's shift and weight.
struct vector_totals {
  batch_ptr<double> scalars;
  int width, parts;

  TILEFOLD_HOST_DEVICE int row_size() const { return width + 2; }
  TILEFOLD_DEVICE TILEFOLD_INLINE double* of(index_t target, int part) const {
    return scalars + (target * parts + part) * row_size();
  }
};

/// For a job of `pair_sides`.
template <class Products, int Warps, bool OnTensorCores>
struct weighted_vectors_kernel : product_kernel<Products, Warps, OnTensorCores> {
  static constexpr const char* header = "weighted_vectors.hpp";
  static constexpr const char* name =
      OnTensorCores ? "tensor products, weighted vectors" : "weighted vectors";
  vector_totals totals;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    using tiles_type = product_tiles<Products, Warps, OnTensorCores>;
    using T = typename tiles_type::real_type;
    const auto share = this->domain.share_of_block(job, this->most_threads);
    tiles_type tiles(this->inputs, share);
    const int top = thread_in_block() & -warp_lanes;
    for (int row = top; row < top + warp_lanes && share.has_target(row); ++row) {
      for (int c = lane_in_warp(); c < totals.width; c += warp_lanes)
        totals.of(share.target(row), share.part)[c] = 0;
    }

    T shift = -largest_finite<T>();
    double weight = 0;
    while (tiles.next()) {
      tiles.settle();
      const bool are_all_present = !any_lane(!weigh(tiles, shift, weight));
      TILEFOLD_ROLLED
      for (int first = 0; first < Products::shape.vector_width; first += tiles.columns) {
        stage_vectors(tiles, first);
        are_all_present ? add_vectors<false>(tiles, share, first)
                        : add_vectors<true>(tiles, share, first);
      }
    }
    if (!share.has_target(thread_in_block())) return;
    double* const rest = totals.of(share.target(thread_in_block()), share.part) + totals.width;
    rest[0] = shift;
    rest[1] = weight;
  }

 private:
  /// Puts the weights of this thread's row in place of its sums. Returns whether all are present.
  template <class Tiles, class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE bool weigh(const Tiles& tiles, T& shift, double& weight) const {
    const int row = thread_in_block();
    const auto target = tiles.target(row);
    auto& own = tiles.sums(row);
    T top = shift;
    own.present = tiles.sources_where([&](int k) {
      const auto term = this->inputs.products.weight(target, tiles.known(row, k));
      own.at[k] = value_or(term, Products::is_softmax ? lowest<T>() : T{});
      if (k < tiles.count) top = greater(top, own.at[k]);
      return is_present(term);
    });
    if constexpr (Products::is_softmax) {
      top = lesser(top, largest_finite<T>());
      T more = 0;
      TILEFOLD_COPIES(4)
      for (int k = 0; k < tiles.count; ++k) more += own.at[k] = scalar::exp(own.at[k] - top);
      own.ratio = scalar::exp(shift - top);
      weight = weight * own.ratio + more;
      shift = top;
    }
    return __popcll(own.present) == tiles.count;
  }

  template <class Tiles>
  TILEFOLD_DEVICE TILEFOLD_INLINE void stage_vectors(const Tiles& tiles, int first) const {
    __syncthreads();
    TILEFOLD_COPIES(8)
    for (int cell = thread_in_block(); cell < tiles.columns * tiles.columns;
         cell += this->most_threads) {
      tiles.template spare<typename Tiles::real_type>()[cell] = this->inputs.products.vector(
          tiles.source(cell / tiles.columns), component(first + cell % tiles.columns));
    }
    __syncthreads();
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static int component(int c) {
    return lesser(c, Products::shape.vector_width - 1);
  }

  /// A pair that is absent adds nothing, even if its vector is NaN. A lane's rows lie 8 apart,
  /// which spreads their weights over the banks.
  template <bool SomeAreAbsent, class Tiles, class Share>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_vectors(const Tiles& tiles, const Share& share,
                                                   int first) const {
    using T = typename Tiles::real_type;
    constexpr int pack = warp_sums<T>::pack;
    const auto row = [](int r) {
      return (thread_in_block() & -warp_lanes) + lane_in_warp() / 4 + 8 * r;
    };
    warp_sums<T> sums, origins;
    sums.clear();
    if constexpr (Products::has_origins) {
      origins.for_each([&](T& own, int r, int quarter, int k) {
        own = this->inputs.products.origin(tiles.target(row(r)),
                                           component(first + sums.column(quarter) + k));
      });
    }
    TILEFOLD_TWICE
    for (int j = 0; j < tiles.count; ++j) {
      const auto* const vector = tiles.template spare<neighbours<T, pack>>() + j * 16;
      sums.for_each([&](T& sum, int r, int quarter, int k) {
        T own = vector[sums.column(quarter) / pack].at[k];
        if constexpr (Products::has_origins) own -= origins.own[r][quarter].at[k];
        if (!SomeAreAbsent || (tiles.sums(row(r)).present >> j & 1U) != 0)
          sum = scalar::fma(tiles.sums(row(r)).at[j], own, sum);
      });
    }
    repeat<4>([&](int r) {
      if (!share.has_target(row(r))) return;
      double* const to = totals.of(share.target(row(r)), share.part) + first;
      const double ratio = Products::is_softmax ? tiles.sums(row(r)).ratio : 1;
      constexpr int count = 4 * pack;
      const auto column = [&](int n) { return sums.column(n / pack) + n % pack; };
      const auto is_inside = [&](int n) {
        return first + column(n) < Products::shape.vector_width;
      };
      double before[count];
      repeat<count>([&](int n) { before[n] = is_inside(n) ? to[column(n)] : 0; });
      repeat<count>([&](int n) {
        if (is_inside(n)) to[column(n)] = before[n] * ratio + sums.own[r][n / pack].at[n % pack];
      });
    });
  }
};

/// Where a call's vectors go. For a piece of a call they are its folds' states, in which a softmax
/// has its shift and its weight before its totals.
struct vector_output {
  batch_ptr<void> first;
  index_t stride;  // in scalars
  bool takes_states;
};

/// Merges the parts of one component of one target.
template <class T>
struct finish_vectors {
  static constexpr const char* header = "weighted_vectors.hpp";
  vector_totals totals;
  vector_output to;
  bool is_softmax;

  TILEFOLD_DEVICE void operator()(index_t k) const {
    const index_t target = k / totals.width;
    const index_t c = k - target * totals.width;
    double shift = lowest<double>();
    for (int part = 0; part < totals.parts; ++part)
      shift = greater(shift, totals.of(target, part)[totals.width]);
    double total = 0;
    double weight = 0;
    for (int part = 0; part < totals.parts; ++part) {
      const double* const own = totals.of(target, part);
      const double ratio = is_softmax ? scalar::exp(own[totals.width] - shift) : 1;
      total += own[c] * ratio;
      weight += own[totals.width + 1] * ratio;
    }
    T* row = to.first.as<T>() + target * to.stride;
    if (is_softmax && to.takes_states) {
      if (c == 0) row[0] = static_cast<T>(shift);
      if (c == 0) row[1] = static_cast<T>(weight);
      row += 2;
    }
    row[c] = static_cast<T>(is_softmax && !to.takes_states ? total / weight : total);
  }
};

}  // namespace tilefold::detail
