// The launch sequences of matrix products over pairs: see core/product_shape.hpp.
#pragma once

#include "../kernels/packing.hpp"
#include "../kernels/product_search.hpp"
#include "../kernels/weighted_vectors.hpp"
#include "reduce.hpp"

namespace tilefold::detail {

/// Fills the scratch of `product_inputs`.
template <class Launcher, class Products, class Targets, class Sources>
product_inputs<Products> prepare_products(Launcher& launcher, const Products& products,
                                          const product_shape& shape, const Targets& targets,
                                          const Sources& sources, bool on_tensor_cores) {
  product_inputs<Products> inputs{products,
                                  take_scratch<void>(launcher, targets.size(), shape.target_bytes),
                                  take_scratch<void>(launcher, sources.size(), shape.source_bytes),
                                  targets.size(), sources.size()};
  run_each(launcher, store_items<Targets>{targets, inputs.targets}, targets.size());
  run_each(launcher, store_items<Sources>{sources, inputs.sources}, sources.size());
  if (!on_tensor_cores) return inputs;

  const product_layout layout(shape, product_warps, true);
  const auto take_packed = [&](index_t count) {
    return packed_vectors{
        take_scratch<eight_halves>(
            launcher, count / slab_vectors * layout.chunks * layout.planes * slab_words),
        take_scratch<vector_size>(launcher, count)};
  };
  const index_t packed_targets = round_up(targets.size(), layout.rows);
  const index_t packed_sources = round_up(sources.size(), layout.columns);
  inputs.packed_targets = take_packed(packed_targets);
  inputs.packed_sources = take_packed(packed_sources);
  const index_t centred = shape.has_squares ? shape.width : 0;
  const batch_ptr<float> centre = take_scratch<float>(launcher, centred);
  run_each(launcher, find_centre<Products>{inputs, centre}, centred * warp_lanes);
  run_each(launcher, pack_vectors<Products>{inputs, centre, packed_targets},
           (packed_targets + packed_sources) * warp_lanes);
  return inputs;
}

/// Calls `start.operator()<Warps, OnTensorCores>()`, for the largest tile that suits the call and
/// fits the device.
template <class Start>
plan with_product_tile(const product_shape& shape, index_t targets, const device_facts& device,
                       const Start& start) {
  const auto fits = [&](bool on_tensor_cores) {
    return product_layout(shape, product_warps, on_tensor_cores).bytes <=
           device.shared_bytes_per_block;
  };
  if (shape.tensors != tensor_use::none && fits(true))
    return start.template operator()<product_warps, true>();
  return targets > warp_lanes && fits(false) ? start.template operator()<product_warps, false>()
                                             : start.template operator()<1, false>();
}

/// Sets a kernel's inputs and its domain, but for where its states go. Its sources are cut into
/// parts until the blocks make so many `waves`. Returns the plan.
template <class Launcher, class Sides, class Kernel, class Job>
plan plan_products(Launcher& launcher, const product_shape& shape, const Sides& sides,
                   Kernel& kernel, const Job& job, int waves, index_t most_parts) {
  const product_layout layout(shape, Kernel::most_threads / warp_lanes, Kernel::on_tensor_cores);
  kernel.inputs = prepare_products(launcher, kernel.inputs.products, shape, sides.targets,
                                   sides.sources, Kernel::on_tensor_cores);
  plan chosen{.tile = layout.columns, .threads = layout.rows, .shared_bytes = layout.bytes};
  const index_t target_blocks = ceil_div(sides.targets.size(), layout.rows);
  const index_t wave = wave_of(launcher, kernel, job, chosen) / layout.rows;
  // Each part of a search ends by computing its own best one at a time.
  const index_t fewest_tiles = index_t{shape.tensors == tensor_use::screen ? 32 : 2} * shape.kept;
  const index_t tiles = ceil_div(sides.sources.size(), layout.columns);
  const index_t parts =
      clamp<index_t>(lesser(waves * wave / target_blocks, tiles / fewest_tiles), 1, most_parts);
  const index_t part_tiles = ceil_div(tiles, parts);
  kernel.domain = {checked_grid(target_blocks), part_tiles * layout.columns, {}};
  chosen.split = ceil_div(tiles, part_tiles);
  chosen.grid = target_blocks * chosen.split;
  return chosen;
}

/// So many that the last one is a small share of the time.
inline constexpr int product_waves = 8;

/// For a `pairs_job`.
template <class Launcher, class Products, class Job>
plan fold_products(Launcher& launcher, const Products& products, product_shape shape,
                   const Job& job) {
  const index_t targets = job.targets.size();
  const auto run = [&](auto kernel) {
    kernel.inputs.products = products;
    const plan chosen = plan_products(launcher, shape, job, kernel, job, product_waves,
                                      most_parts_of(launcher, job));
    kernel.domain.to =
        take_destination(launcher, job, targets, static_cast<int>(chosen.split), true);
    return run_and_merge(launcher, kernel, job, targets, kernel.domain.to, chosen);
  };
  return with_product_tile(shape, targets, launcher.device(), [&]<int Warps, bool OnTensorCores> {
    if (!OnTensorCores) shape.tensors = tensor_use::none;
    return shape.tensors == tensor_use::screen
               ? run(product_search_kernel<Products>{})
               : run(product_fold_kernel<Products, Warps, OnTensorCores>{});
  });
}

/// Starts a kernel that needs no pass after it.
template <class Launcher, class Kernel, class Job>
plan run_products(Launcher& launcher, const Kernel& kernel, const Job& job, plan chosen) {
  const int shared_bytes = chosen.shared_bytes;
  launcher.describe(chosen, kernel, job);
  launcher.run(kernel, job, chosen.grid, chosen.threads, shared_bytes);
  return chosen;
}

/// For a `table_job`.
template <class Launcher, class Products, class Job>
plan tabulate_products(Launcher& launcher, const Products& products, const product_shape& shape,
                       const Job& job) {
  const pair_sides<decltype(job.rows), decltype(job.columns)> sides{job.rows, job.columns};
  const auto run = [&]<int Warps, bool OnTensorCores> {
    product_table_kernel<Products, Warps, OnTensorCores> kernel{};
    kernel.inputs.products = products;
    const plan chosen =
        plan_products(launcher, shape, sides, kernel, job, product_waves, highest<int>());
    return run_products(launcher, kernel, job, chosen);
  };
  return with_product_tile(shape, job.rows.size(), launcher.device(), run);
}

/// For a `pair_list_job`.
template <class Launcher, class Products, class Job>
plan list_products(Launcher& launcher, const Products& products, const product_shape& shape,
                   const Job& job) {
  const auto run = [&]<int Warps, bool OnTensorCores> {
    product_list_kernel<Products, Warps, OnTensorCores> kernel{};
    kernel.inputs.products = products;
    const plan chosen = plan_products(launcher, shape, job, kernel, job, 1, 1);
    return run_products(launcher, kernel, job, chosen);
  };
  return with_product_tile(shape, job.targets.size(), launcher.device(), run);
}

/// For a job of `pair_sides`. Its parts only just fill the device, since each leaves long totals.
template <class Launcher, class Products, class Job>
plan weigh_vectors(Launcher& launcher, const Products& products, const product_shape& shape,
                   const Job& job, const vector_output& to, bool is_softmax) {
  const index_t targets = job.targets.size();
  return with_product_tile(shape, targets, launcher.device(), [&]<int Warps, bool OnTensorCores> {
    weighted_vectors_kernel<Products, Warps, OnTensorCores> kernel{};
    kernel.inputs.products = products;
    vector_totals& totals = kernel.totals = {{}, shape.vector_width, 1};
    const index_t part_scalars = targets * totals.row_size();
    const index_t most_parts = launcher.device().most_partial_bytes / launcher.device().batches /
                               (part_scalars * bytes_of<double>);
    plan chosen =
        plan_products(launcher, shape, job, kernel, job, 1, greater<index_t>(most_parts, 1));
    totals.parts = static_cast<int>(chosen.split);
    totals.scalars = take_scratch<double>(launcher, totals.parts * part_scalars);
    chosen = run_products(launcher, kernel, job, chosen);
    const index_t results = targets * shape.vector_width;
    shape.scalar_bytes == 4
        ? run_each(launcher, finish_vectors<float>{totals, to, is_softmax}, results)
        : run_each(launcher, finish_vectors<double>{totals, to, is_softmax}, results);
    return chosen;
  });
}

}  // namespace tilefold::detail
