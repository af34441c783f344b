// Words in shared memory that say themselves when they are ready, and so need no barrier.
#pragma once

#include "simt.hpp"

namespace tilefold::detail {

/// A value in the low half and its tag in the high half, which are written and read as one.
using tagged_word = unsigned long long;

struct alignas(16) tagged_pair {
  tagged_word words[2];
};

TILEFOLD_DEVICE TILEFOLD_INLINE tagged_word tagged(unsigned value, unsigned tag) {
  return bit_cast<tagged_word>(vec<unsigned, 2>{value, tag});
}

/// A volatile store would do, but compute-sanitizer would take it for a race.
TILEFOLD_DEVICE TILEFOLD_INLINE void post(tagged_word* to, tagged_word word) {
#ifdef TILEFOLD_EMULATOR
  __atomic_store_n(to, word, __ATOMIC_RELAXED);
  emulator::wake_pollers();
#else
  atomicExch(to, word);
#endif
}

/// The pair's values, once every lane of the warp has read both with this tag. Lanes of one load
/// can see different words, since half a warp is served at a time. So they vote, on an address that
/// the compiler must not know to be the same for all.
TILEFOLD_DEVICE TILEFOLD_INLINE vec<unsigned, 2> poll(const tagged_pair* from, unsigned tag) {
  for (;;) {
    tagged_pair seen{};
#ifdef TILEFOLD_EMULATOR
    for (int k = 0; k < 2; ++k) {
      while ((seen.words[k] = __atomic_load_n(&from->words[k], __ATOMIC_RELAXED)) >> 32U != tag)
        emulator::wait_as_poller();
    }
#else
    asm volatile("ld.volatile.shared.v2.b64 {%0, %1}, [%2];"
                 : "=l"(seen.words[0]), "=l"(seen.words[1])
                 : "r"(shared_address(from))
                 : "memory");
#endif
    const auto halves = bit_cast<vec<unsigned, 4>>(seen);
    if (!any_lane(((halves[1] ^ tag) | (halves[3] ^ tag)) != 0)) return {halves[0], halves[2]};
  }
}

}  // namespace tilefold::detail
