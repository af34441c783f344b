// Most pairs of a periodic box are nearest as they are, and most lengths are far from overflow. A
// space that `has_plain_pairs` has a shorter term for those, and
//   plain_target                    a type, made from a target, that chooses that term. In any
//   other
//                                   space it is the target's own type
//   are_ordinary(target, source)    whether each of the two allows it, wraps aside
//   turns(target, source)           a vec: each difference that the term wraps, in periods
#pragma once

#include "../core/scalar_math.hpp"
#include "simt.hpp"

namespace tilefold::detail {

/// Whether each lane's target makes a plain pair with every lane's source. The whole warp must call
/// this.
template <class Space, class Target, class Source>
TILEFOLD_DEVICE TILEFOLD_INLINE bool is_plain_tile(const Space& space, const Target& target,
                                                   const Source& source) {
  const Target first_target = from_lane(target, 0);
  const Source first_source = from_lane(source, 0);
  // Any pair's turns are the sum of one of each of these.
  const auto among_targets =
      space.turns(target, first_source) - space.turns(first_target, first_source);
  const auto to_source = space.turns(first_target, source);
  bool holds = space.are_ordinary(target, source);
  repeat<decltype(to_source)::size()>([&](int c) {
    holds &= (scalar::abs(among_targets[c]) < 0.125F) & (scalar::abs(to_source[c]) < 0.37F);
  });
  return !any_lane(!holds);
}

}  // namespace tilefold::detail
