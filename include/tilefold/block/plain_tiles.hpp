// Most pairs of a periodic box are nearest as they are, and most lengths are far from overflow. A
// space that `has_plain_pairs` has shorter terms for those, and
//   ordinary_target               a type, made from a target, whose term takes lengths with no care
//   unwrapped_target              one whose term also leaves out its wraps; it may be the same
//   are_ordinary(target, source)  whether each of the two allows the first, as zeros do
//   turns(target, source)         a vec: each difference that the term wraps, in periods
#pragma once

#include "../core/scalar_math.hpp"
#include "simt.hpp"

namespace tilefold::detail {

/// For a warp whose lanes each have a target, and each have one source of a tile. The whole warp
/// must make every call.
template <class Space, class Target>
class plain_tiles {
 public:
  /// With the sources of any tile.
  template <class Source>
  TILEFOLD_DEVICE TILEFOLD_INLINE void start(const Space& space, const Target& target,
                                             const Source& source) {
    first_ = from_lane(target, 0);
    const Source any = from_lane(source, 0);
    are_ordinary_ = !any_lane(!space.are_ordinary(target, Source{}));
    are_close_ =
        !any_lane(!is_within(space.turns(target, any) - space.turns(first_, any), 0.125F) ||
                  !is_within(space.turns(first_, any), 1024));
  }

  /// Calls `f(target)` with the type that has the shortest term for this tile. False if none will
  /// do.
  template <class Source, class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE bool take(const Space& space, const Target& target,
                                            const Source& source, F f) const {
    if (!are_ordinary_ || any_lane(!space.are_ordinary(Target{}, source))) return false;
    if constexpr (!same<typename Space::ordinary_target, typename Space::unwrapped_target>) {
      // Any pair's turns are those from the first target, and those between two targets.
      if (are_close_ && !any_lane(!is_within(space.turns(first_, source), 0.37F))) {
        f(typename Space::unwrapped_target{{target}});
        return true;
      }
    }
    f(typename Space::ordinary_target{target});
    return true;
  }

 private:
  template <int N>
  TILEFOLD_DEVICE TILEFOLD_INLINE static bool is_within(const vec<float, N>& turns, float most) {
    bool holds = true;
    repeat<N>([&](int c) { holds &= scalar::abs(turns[c]) < most; });
    return holds;
  }

  Target first_;
  bool are_ordinary_, are_close_;
};

}  // namespace tilefold::detail
