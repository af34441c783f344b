// A formula's products, as tilefold/core/product_shape.hpp defines them. See parts.hpp for what a
// Code is.
#pragma once

#include "parts.hpp"
#include "tilefold/block/product_tiles.hpp"

namespace tilefold::detail::engine {

/// The Code's `products` has the types and constants, and each function with the arguments first.
template <class Code>
struct products_of : Code::products {
  static constexpr const char* header = "products_of.hpp";
  using own = typename Code::products;
  arguments given;

  TILEFOLD_FORWARD(own, part)
  TILEFOLD_FORWARD(own, added)
  TILEFOLD_FORWARD(own, exact_sum)
  TILEFOLD_FORWARD(own, is_doubtful)
  TILEFOLD_FORWARD(own, ranks)
  TILEFOLD_FORWARD(own, weight)
  TILEFOLD_FORWARD(own, vector)
  TILEFOLD_FORWARD(own, origin)
};

}  // namespace tilefold::detail::engine
