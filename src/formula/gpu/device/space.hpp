// A formula's space, as tilefold/block/gpu_tree.hpp defines one. See parts.hpp for what a Code is.
#pragma once

#include "parts.hpp"
#include "tilefold/block/gpu_tree.hpp"

namespace tilefold::detail::engine {

/// The Code's `space` has the types and constants, and each function with the arguments first.
template <class Code>
struct space_of : Code::space {
  static constexpr const char* header = "space.hpp";
  using own = typename Code::space;
  arguments given;

  TILEFOLD_FORWARD(own, place_of_target)
  TILEFOLD_FORWARD(own, place_of_source)
  TILEFOLD_FORWARD(own, box_of_target)
  TILEFOLD_FORWARD(own, box_of_source)
  TILEFOLD_FORWARD(own, stored)
  TILEFOLD_FORWARD(own, restored)
  TILEFOLD_FORWARD(own, renumbered)
  TILEFOLD_FORWARD(own, shared)
  TILEFOLD_FORWARD(own, axis)
  TILEFOLD_FORWARD(own, rank)
  TILEFOLD_FORWARD(own, rank_beyond)
  TILEFOLD_FORWARD(Code, are_ordinary)
  TILEFOLD_FORWARD(Code, turns)
};

}  // namespace tilefold::detail::engine
