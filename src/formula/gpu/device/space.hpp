// A formula's space, as tilefold/block/box_tree.hpp defines one. See parts.hpp for what a Code is.
#pragma once

#include "parts.hpp"
#include "tilefold/block/box_tree.hpp"

namespace tilefold::detail::engine {

/// The Code's `space` has the types and constants, and each function with the arguments first.
template <class Code>
struct space_of : Code::space {
  static constexpr const char* header = "space.hpp";
  using own = typename Code::space;
  arguments given;

#define TILEFOLD_FORWARD(name)                                        \
  template <class... T>                                               \
  TILEFOLD_DEVICE TILEFOLD_INLINE auto name(const T&... rest) const { \
    return own::name(given, rest...);                                 \
  }
  TILEFOLD_FORWARD(place_of_target)
  TILEFOLD_FORWARD(place_of_source)
  TILEFOLD_FORWARD(box_of_target)
  TILEFOLD_FORWARD(box_of_source)
  TILEFOLD_FORWARD(stored)
  TILEFOLD_FORWARD(restored)
  TILEFOLD_FORWARD(renumbered)
  TILEFOLD_FORWARD(shared)
  TILEFOLD_FORWARD(axis)
  TILEFOLD_FORWARD(rank)
  TILEFOLD_FORWARD(rank_beyond)
#undef TILEFOLD_FORWARD
};

}  // namespace tilefold::detail::engine
