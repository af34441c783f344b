// A tile of sums on the general cores. Each has the order and the roundings of a visit to one pair.
#pragma once

#include "../core/product_shape.hpp"
#include "warp_sums.hpp"

namespace tilefold::detail {

/// Some components of one side's vectors, on their way through shared memory. Neighbouring threads
/// load neighbouring components, and store them so that a thread can then read neighbouring points.
template <class Part, int Points, int Steps, int Threads>
struct staged_parts {
  static constexpr int per_thread = Points * Steps / Threads;
  static_assert(per_thread * Threads == Points * Steps);
  using step = neighbours<Part, Points + 4>;
  step* steps;
  Part loaded[per_thread];

  TILEFOLD_DEVICE TILEFOLD_INLINE static int point(int n) {
    return thread_in_block() / Steps + n * (Threads / Steps);
  }
  template <class PartOf>
  TILEFOLD_DEVICE TILEFOLD_INLINE void load(int first, int width, PartOf part_of) {
    const int c = lesser(first + thread_in_block() % Steps, width - 1);
    repeat<per_thread>([&](int n) { loaded[n] = part_of(point(n), c); });
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE void store() const {
    repeat<per_thread>([&](int n) { steps[thread_in_block() % Steps].at[point(n)] = loaded[n]; });
  }
  template <int Count>
  TILEFOLD_DEVICE TILEFOLD_INLINE neighbours<Part, Count> read(int c, int first) const {
    return reinterpret_cast<const neighbours<Part, Count>&>(steps[c].at[first]);
  }
};

/// Computes sum `N` of the block's targets and sources into the `rows` of each warp. The whole
/// block must call this.
template <int N, int Warps, class Products, class T>
TILEFOLD_DEVICE TILEFOLD_INLINE void multiply_exactly(const Products& products,
                                                      const typename Products::target_type* targets,
                                                      const typename Products::source_type* sources,
                                                      void* staging, row_of_sums<T>* rows) {
  constexpr product_layout layout(Products::shape, Warps, false);
  constexpr sum_number<N> number;
  constexpr int width = Products::width(number), steps = layout.steps, pack = warp_sums<T>::pack;
  using of_targets =
      staged_parts<decltype(products.part(number, *targets, 0)), layout.rows, steps, layout.rows>;
  using of_sources = staged_parts<decltype(products.part(number, *sources, 0)), layout.columns,
                                  steps, layout.rows>;
  of_targets x;
  of_sources y;
  x.steps = static_cast<typename of_targets::step*>(staging);
  y.steps = reinterpret_cast<typename of_sources::step*>(x.steps + steps);
  const auto load = [&](int first) {
    x.load(first, width, [&](int k, int c) { return products.part(number, targets[k], c); });
    y.load(first, width, [&](int k, int c) { return products.part(number, sources[k], c); });
  };

  warp_sums<T> sums;
  sums.clear();
  const auto add_step = [&](int c) {
    const auto own = x.template read<4>(c, thread_in_block() & ~3);
    decltype(y.template read<pack>(c, 0)) other[4];
    repeat<4>(
        [&](int quarter) { other[quarter] = y.template read<pack>(c, sums.column(quarter)); });
    sums.for_each([&](T& sum, int r, int quarter, int k) {
      sum = products.added(number, sum, own.at[r], other[quarter].at[k]);
    });
  };
  load(0);
  TILEFOLD_ROLLED
  for (int first = 0; first < width; first += steps) {
    __syncthreads();
    x.store();
    y.store();
    __syncthreads();
    const int end = lesser(first + steps, width);
    if (end < width) load(end);
    TILEFOLD_TWICE
    for (int c = 0; c < (width % steps == 0 ? steps : end - first); ++c) add_step(c);
    if (end % summed_run != 0 && end < width) continue;
    if (end > summed_run) sums.add(rows);
    sums.store(rows);
    sums.clear();
  }
  __syncwarp();
}

}  // namespace tilefold::detail
