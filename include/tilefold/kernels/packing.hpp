// The steps that prepare the inputs of a matrix product: see block/product_tiles.hpp.
#pragma once

#include "../block/group_reduce.hpp"
#include "../block/product_tiles.hpp"
#include "../core/folds.hpp"
#include "../core/half_floats.hpp"

namespace tilefold::detail {

/// Computes a sequence into scratch.
template <class Items>
struct store_items {
  static constexpr const char* header = "packing.hpp";
  Items from;
  batch_ptr<void> to;

  TILEFOLD_DEVICE void operator()(index_t k) const { to.as<element_of<Items>>()[k] = from[k]; }
};

/// A warp finds one component of the centre: the median of 32 sources, which no outlier moves.
template <class Products>
struct find_centre {
  static constexpr const char* header = "packing.hpp";
  product_inputs<Products> inputs;
  batch_ptr<float> centre;

  TILEFOLD_DEVICE void operator()(index_t thread) const {
    const auto c = static_cast<int>(thread / warp_lanes);
    const index_t j = inputs.source_count * (2 * lane_in_warp() + 1) / (2 * warp_lanes);
    const auto source = inputs.sources.template as<typename Products::source_type>()[j];
    float own = inputs.products.part(sum_number<0>{}, source, c)[0];
    if (!scalar::isfinite(own)) own = 0;
    int below = 0;
    for (int lane = 0; lane < warp_lanes; ++lane) {
      const float other = from_lane(own, lane);
      below += other < own || (other == own && lane < lane_in_warp()) ? 1 : 0;
    }
    if (below == warp_lanes / 2) centre[c] = own;
  }
};

/// A warp packs one vector, as block/tensor_products.hpp describes. The targets come first.
template <class Products>
struct pack_vectors {
  static constexpr const char* header = "packing.hpp";
  product_inputs<Products> inputs;
  batch_ptr<const float> centre;
  index_t packed_targets;

  TILEFOLD_DEVICE void operator()(index_t thread) const {
    const index_t number = thread / warp_lanes;
    if (number < packed_targets) {
      pack<typename Products::target_type>(inputs.targets, inputs.target_count, number, true);
    } else {
      pack<typename Products::source_type>(inputs.sources, inputs.source_count,
                                           number - packed_targets, false);
    }
  }

 private:
  template <class Point>
  TILEFOLD_DEVICE TILEFOLD_INLINE void pack(batch_ptr<void> points, index_t count, index_t number,
                                            bool is_target) const {
    constexpr product_shape shape = Products::shape;
    constexpr product_layout layout(shape, product_warps, true);
    const Point point = points.as<Point>()[lesser(number, count - 1)];
    const auto component = [&](int chunk) {
      const int c = chunk * slab_components + lane_in_warp();
      if (c >= shape.width) return 0.0F;
      const float own = inputs.products.part(sum_number<0>{}, point, c)[0];
      return shape.has_squares ? own - centre[c] : own;
    };

    float squares = 0;
    float least = highest<float>();  // of the components that are not 0
    TILEFOLD_COPIES(4)
    for (int chunk = 0; chunk < layout.chunks; ++chunk) {
      const float own = component(chunk);
      squares = scalar::fma(own, own, squares);
      if (own != 0) least = lesser(least, scalar::abs(own));
    }
    squares = reduce_in_warp(warp_lanes, squares, sum<float>{});
    least = reduce_in_warp(warp_lanes, least, min<float>{});
    const float length = scalar::exact_sqrt(squares);
    // Where other components meet zeros, a tiny one may be all of an inner product.
    const bool loses_digits = layout.planes == 2 && !shape.has_squares && least < length * 0x1p-30F;
    const bool is_zero = squares == 0 && least == highest<float>();
    const bool fits = squares > 0x1p-60F && squares < 0x1p60F && !loses_digits;
    const float unit = bit_cast<float>(bit_cast<unsigned>(length) & 0x7f800000U) * 0x1p-13F;

    const packed_vectors& to = is_target ? inputs.packed_targets : inputs.packed_sources;
    if (lane_in_warp() == 0) {
      to.sizes[number] = {fits || is_zero ? unit : bit_cast<float>(0x7fffffffU),
                          shape.has_squares ? squares : length};
    }
    constexpr index_t slab_halves = index_t{slab_vectors} * slab_components;
    float16* next = reinterpret_cast<float16*>(static_cast<eight_halves*>(to.slabs)) +
                    (number / slab_vectors * layout.chunks * layout.planes * slab_halves +
                     place_in_slab(static_cast<int>(number % slab_vectors), is_target) *
                         index_t{slab_components} +
                     lane_in_warp());
    const float scale = 1 / unit;
    TILEFOLD_COPIES(4)
    for (int chunk = 0; chunk < layout.chunks; ++chunk, next += layout.planes * slab_halves) {
      const float scaled = fits ? component(chunk) * scale : 0;
      const float16 high = next[0] = float16::nearest(scaled);
      if (layout.planes == 2)
        next[slab_halves] = float16::nearest((scaled - high) * low_plane_scale);
    }
  }
};

}  // namespace tilefold::detail
