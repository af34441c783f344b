// The kernels that fold a matrix product's pairs, list them, and write them as a table.
#pragma once

#include "../block/load.hpp"
#include "../block/product_tiles.hpp"
#include "../core/table_job.hpp"
#include "all_pairs.hpp"
#include "pair_list.hpp"

namespace tilefold::detail {

/// What all kernels of products hold. A block has a thread for each of its targets.
template <class Products, int Warps, bool OnTensorCores>
struct product_kernel {
  static constexpr int most_threads = Warps * warp_lanes;
  static constexpr bool on_tensor_cores = OnTensorCores;
  product_inputs<Products> inputs;
  all_pairs_domain domain;
};

/// A long state leaves its registers to the product.
template <class State>
TILEFOLD_DEVICE TILEFOLD_INLINE State& out_of_the_way(State& own) {
  return sizeof own > 32 ? *kept_in_memory(&own) : own;
}

/// Adds the terms of this thread's row.
template <class Job, class Tiles>
TILEFOLD_DEVICE TILEFOLD_INLINE void add_row(const Job& job, const Tiles& tiles,
                                             job_state<Job>& state) {
  const int row = thread_in_block();
  const auto target = tiles.target(row);
  const auto add = [&]<int Count>(int k) {
    decltype(job.template term<on_device>(target, tiles.known(row, k))) terms[Count];
    repeat<Count>(
        [&](int n) { terms[n] = job.template term<on_device>(target, tiles.known(row, k + n)); });
    add_terms(job.fold, state, terms, tiles.first + k);
  };
  constexpr int batch = sizeof(value_of<fold_of<Job>>) > 16 || keeping_fold<fold_of<Job>> ? 1 : 8;
  int k = 0;
  TILEFOLD_ROLLED
  for (; k + batch <= tiles.count; k += batch) add.template operator()<batch>(k);
  TILEFOLD_ROLLED
  for (; batch > 1 && k < tiles.count; ++k) add.template operator()<1>(k);
}

/// For a `pairs_job` whose function takes a target and a `known_source`.
template <class Products, int Warps, bool OnTensorCores>
struct product_fold_kernel : product_kernel<Products, Warps, OnTensorCores> {
  static constexpr const char* header = "products.hpp";
  static constexpr const char* name = OnTensorCores ? "tensor products" : "products";

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    constexpr int run_tiles = 4;
    const auto share = this->domain.share_of_block(job, this->most_threads);
    product_tiles<Products, Warps, OnTensorCores> tiles(this->inputs, share);
    accumulator<fold_of<Job>> storage;
    auto& totals = out_of_the_way(storage);
    totals.start(job.fold);
    for (int taken = 1; tiles.next(); ++taken) {
      tiles.settle();
      add_row(job, tiles, totals.run);
      if (taken % run_tiles == 0) totals.end_run(job.fold);
    }
    totals.end_run(job.fold);
    if (share.has_target(thread_in_block()))
      share.deliver(job, thread_in_block(), totals.result(job.fold));
  }
};

/// For a `pair_list_job`, whose sources are one part. Where the data has changed since the count, a
/// row is cut short or ends in -1.
template <class Products, int Warps, bool OnTensorCores>
struct product_list_kernel : product_kernel<Products, Warps, OnTensorCores> {
  static constexpr const char* header = "products.hpp";
  static constexpr const char* name =
      OnTensorCores ? "list of tensor products" : "list of products";

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const auto share = this->domain.share_of_block(job, this->most_threads);
    product_tiles<Products, Warps, OnTensorCores> tiles(this->inputs, share);
    const int row = thread_in_block();
    const auto passes = [&](int k) { return job.passes(tiles.target(row), tiles.known(row, k)); };
    range room = share.has_target(row) ? job.row(share.target(row)) : range{0, 0};
    while (tiles.next()) {
      tiles.settle();
      tiles.for_each_source(tiles.sources_where(passes), [&](int k) {
        if (room.begin < room.end) job.listed[room.begin++] = tiles.first + k;
      });
    }
    while (room.begin < room.end) job.listed[room.begin++] = -1;
  }
};

/// The two sides of a job that has no fold.
template <class Targets, class Sources>
struct pair_sides {
  Targets targets;
  Sources sources;
};

/// For a `table_job` of scalars. Lanes take neighbouring columns.
template <class Products, int Warps, bool OnTensorCores>
struct product_table_kernel : product_kernel<Products, Warps, OnTensorCores> {
  static constexpr const char* header = "products.hpp";
  static constexpr const char* name =
      OnTensorCores ? "table of tensor products" : "table of products";

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const pair_sides<const decltype(job.rows)&, const decltype(job.columns)&> sides{job.rows,
                                                                                    job.columns};
    const auto share = this->domain.share_of_block(sides, this->most_threads);
    product_tiles<Products, Warps, OnTensorCores> tiles(this->inputs, share);
    const int top = thread_in_block() & -warp_lanes;
    while (tiles.next()) {
      tiles.settle();
      TILEFOLD_TWICE
      for (int row = top; row < top + warp_lanes && share.has_target(row); ++row) {
        repeat<decltype(tiles)::columns / warp_lanes>([&](int n) {
          const int k = n * warp_lanes + lane_in_warp();
          if (k < tiles.count)
            job.output(share.target(row), tiles.first + k) =
                job.f(tiles.target(row), tiles.known(row, k));
        });
      }
    }
  }
};

}  // namespace tilefold::detail
