// Writes a few neighbouring results from one thread's registers.
#pragma once

#include "load.hpp"

namespace tilefold::detail {

/// Whether a run that starts at `output[first]` can be stored 16 bytes at a time.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE bool takes_packs(const view<T>& output, index_t first) {
  return output.stride() == 1 && detail::starts_pack(output.data() + first);
}
template <int... I, class... S>
TILEFOLD_DEVICE TILEFOLD_INLINE bool takes_packs(const zipped_at<positions<I...>, S...>& output,
                                                 index_t first) {
  return (takes_packs(get<I>(output.parts), first) && ...);
}

/// Stores `results` in runs of `Pack`, which start `step` apart from `output[first]` on. `step` is
/// a multiple of `Pack`. Streaming stores made long scans 4% faster on an H100.
template <int Pack, class T, class Result, int Count>
TILEFOLD_DEVICE TILEFOLD_INLINE void store_packs(const view<T>& output, index_t first,
                                                 const vec<Result, Count>& results, int step = 0) {
  if constexpr (sizeof(T) * Pack % 16 == 0 && sizeof(T) <= 256) {
    T* const start = output.data() + first;
    if (takes_packs(output, first)) {
      repeat<Count / Pack>([&](int p) {
        vec<T, Pack> values;
        repeat<Pack>([&](int k) { values[k] = convert<T>(results[p * Pack + k]); });
        const auto words = detail::bit_cast<vec<uint4, bytes_of<T> * Pack / 16>>(values);
        auto* const place = reinterpret_cast<uint4*>(start + p * step);
        repeat<words.size()>([&](int w) { __stcs(place + w, words[w]); });
      });
      return;
    }
  }
  repeat<Count>(
      [&](int slot) { store(output, first + (slot / Pack * step + slot % Pack), results[slot]); });
}

template <int I, class Results, int Count>
TILEFOLD_DEVICE TILEFOLD_INLINE auto members_at(const vec<Results, Count>& results) {
  vec<plain<decltype(get<I>(results[0]))>, Count> found;
  repeat<Count>([&](int slot) { found[slot] = get<I>(results[slot]); });
  return found;
}

template <int Pack, int... I, class... S, class Results, int Count>
TILEFOLD_DEVICE TILEFOLD_INLINE void store_packs(const zipped_at<positions<I...>, S...>& output,
                                                 index_t first, const vec<Results, Count>& results,
                                                 int step = 0) {
  (store_packs<Pack>(get<I>(output.parts), first, members_at<I>(results), step), ...);
}

/// The elements that lie before `place` in its 32-byte sector. The cache must read each sector that
/// a store fills only in part, so a warp that writes a run starts that much earlier.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE int lead_in_sector(const T* place) {
  return static_cast<int>(detail::bit_cast<unsigned_like<index_t>>(place) % 32 / sizeof(T));
}

TILEFOLD_DEVICE TILEFOLD_INLINE void store_word(char* place, unsigned word) {
#ifdef __CUDA_ARCH__
  __stcs(reinterpret_cast<unsigned*>(place), word);
#else
  memcpy(place, &word, sizeof word);
#endif
}

/// A warp stores `Count` neighbouring words, each `word(k)`. Its steps start on sector boundaries;
/// the lanes that would be early in the first one take the run's end.
template <int Count, class Word>
TILEFOLD_DEVICE TILEFOLD_INLINE void store_run(char* start, Word word) {
  constexpr int steps = (Count + warp_lanes - 1) / warp_lanes;
  const int lead = lane_in_warp() - lead_in_sector(start) / 4;
  TILEFOLD_UNROLL
  for (int step = 0; step < steps; ++step) {
    const int k = lead + (step == 0 && lead < 0 ? steps : step) * warp_lanes;
    const bool is_inner = step > 0 && step < steps - 1;
    if (is_inner || k < Count) store_word(start + index_t{4} * k, word(k));
  }
}

/// Stores each lane's `value` at its `place`, if it `stores`. The words of a long value pass
/// through shared memory, so that neighbouring lanes store neighbouring words and fill whole
/// sectors. The whole warp must call this, in a block of at most `Warps`.
template <int Warps, class T>
TILEFOLD_DEVICE TILEFOLD_INLINE void store_by_warp(bool stores, T* place, const T& value) {
  if constexpr (sizeof(T) == alignof(T) || alignof(T) < 4 || sizeof(T) > 512) {
    if (stores) *place = value;
  } else {
    constexpr int words = bytes_of<T> / 4;
    constexpr int pitch = words | 1;
    constexpr int owners = power_of_two_below(1056 / pitch, warp_lanes);  // in each round
    __shared__ unsigned all_words[Warps][owners * pitch];
    __shared__ char* all_places[Warps][owners];
    auto& staged = all_words[thread_in_block() / warp_lanes];
    auto& places = all_places[thread_in_block() / warp_lanes];
    const int lane = lane_in_warp();
    const auto own = detail::bit_cast<vec<unsigned, words>>(value);
    T* const first = detail::bit_cast<T*>(from_lane(detail::bit_cast<index_t>(place), 0));
    const bool is_run = !any_lane(!stores || place - first != lane);
    TILEFOLD_ROLLED
    for (int round = 0; round < warp_lanes / owners; ++round) {
      if (lane / owners == round) {
        places[lane % owners] = stores ? reinterpret_cast<char*>(place) : nullptr;
        TILEFOLD_UNROLL
        for (int w = 0; w < words; ++w) staged[lane % owners * pitch + w] = own[w];
      }
      __syncwarp();
      const auto word = [&](unsigned k) { return staged[k + k / words * (pitch - words)]; };
      if (is_run) {
        store_run<owners * words>(reinterpret_cast<char*>(first + index_t{round} * owners), word);
      } else {
        for (int k = lane - lead_in_sector(places[0]) / 4; k < owners * words; k += warp_lanes) {
          const auto at = static_cast<unsigned>(greater(k, 0));
          const unsigned found = word(at);
          if (char* const to = places[at / words]; to != nullptr && k >= 0)
            store_word(to + index_t{4} * (at % words), found);
        }
      }
      __syncwarp();
    }
  }
}

}  // namespace tilefold::detail
