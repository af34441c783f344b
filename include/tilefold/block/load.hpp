// Loads a batch of a sequence into one thread's registers. Every load is issued before the first
// use, which is what keeps the memory system busy. Which thread gets an element never depends on an
// address: alignment only chooses between wide and narrow loads.
#pragma once

#include "../core/tables.hpp"
#include "simt.hpp"

namespace tilefold::detail {

/// How to read packs that are whole and aligned.
enum class access : unsigned char {
  single,    // an element at a time
  wide,      // 16 bytes at a time
  streamed,  // and first to leave the cache: on an H100, 1% faster unless the output is large too
};

/// `Packs` runs of `Pack` neighbouring elements. A slot is a place in that order.
template <int Packs, int Pack>
struct batch {
  static constexpr int slots = Packs * Pack;
  index_t first;
  int step;   // from one pack to the next; a multiple of Pack
  int count;  // of slots before the sequence's end
  access loads;

  TILEFOLD_DEVICE batch whole() const { return {first, step, slots, loads}; }
  TILEFOLD_DEVICE bool has(int slot) const { return slot < count; }
  TILEFOLD_DEVICE index_t index(int slot) const {
    return first + (slot / Pack * step + slot % Pack);
  }
};

/// The batch that starts at `first`, which is at most `end`.
template <int Packs, int Pack>
TILEFOLD_DEVICE TILEFOLD_INLINE batch<Packs, Pack> batch_at(index_t first, int step, index_t end,
                                                            access loads) {
  int count = Packs * Pack;
  if (end - first < (Packs - 1) * step + Pack) {
    count = 0;
    repeat<Packs>(
        [&](int p) { count += clamp(static_cast<int>(end - first) - p * step, 0, Pack); });
  }
  return {first, step, count, loads};
}

/// Hides where a value came from. The compiler would otherwise work out every slot's offset ahead
/// of a loop, and hold them all in registers, for a path that most calls never take.
TILEFOLD_DEVICE TILEFOLD_INLINE index_t opaque(index_t value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+l"(value));
#endif
  return value;
}

/// The same for a thread's own variable, which then takes no registers.
template <class T>
TILEFOLD_DEVICE TILEFOLD_INLINE T* kept_in_memory(T* own) {
  return detail::bit_cast<T*>(opaque(detail::bit_cast<index_t>(own)));
}

// Each `load` returns a function from a slot to its element. Only that runs a user's map, so no
// user's code sees a slot past the end.

template <class Sequence, class Batch>
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const Sequence& items, const Batch& wanted) {
  return [&items, wanted](int slot) -> decltype(auto) { return items[wanted.index(slot)]; };
}

/// The host may read an element's bytes only through memcpy.
TILEFOLD_DEVICE TILEFOLD_INLINE uint4 load_cached(const uint4* word) {
#ifdef __CUDA_ARCH__
  return *word;
#else
  return __ldcs(word);
#endif
}

/// Copies `Count` elements from a 16-byte boundary.
template <int Count, bool Streamed, class T>
TILEFOLD_DEVICE TILEFOLD_INLINE void load_pack(const T* from, T* to) {
  uint4 words[sizeof(T) * Count / 16];
  repeat<bytes_of<T> * Count / 16>([&](int w) {
    const uint4* word = reinterpret_cast<const uint4*>(from) + w;
    words[w] = Streamed ? __ldcs(word) : load_cached(word);
  });
  memcpy(static_cast<void*>(to), words, sizeof words);
}

template <class T, int Packs, int Pack>
  requires(sizeof(T) <= 256)  // a larger element is read where it lies
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const view<T>& items, const batch<Packs, Pack>& wanted) {
  vec<plain<T>, Packs * Pack> values;
  const auto load_singly = [&](index_t stride) {
    const plain<T>* next = items.data() + wanted.first * stride;
    const index_t to_next_pack = (wanted.step - Pack + 1) * stride;
    repeat<Packs * Pack>([&](int slot) {
      if (wanted.has(slot)) values[slot] = *next;
      next += slot % Pack == Pack - 1 ? to_next_pack : stride;
    });
  };
  if constexpr (sizeof(T) * Pack % 16 != 0) {
    load_singly(items.stride());
  } else if (items.stride() != 1) {
    load_singly(opaque(items.stride()));
  } else if (const plain<T>* start = items.data() + wanted.first; wanted.loads == access::single ||
                                                                  wanted.count % Pack != 0 ||
                                                                  !detail::starts_pack(start)) {
    load_singly(1);
  } else {
    // Joining 32-bit halves after a choice of load would make each load wait for the last.
    constexpr bool can_stream = alignof(T) <= 4;
    repeat<Packs>([&](int p) {
      if (!wanted.has(p * Pack)) return;
      if (can_stream && wanted.loads == access::streamed) {
        load_pack<Pack, true>(start + p * wanted.step, &values[p * Pack]);
      } else {
        load_pack<Pack, false>(start + p * wanted.step, &values[p * Pack]);
      }
    });
  }
  return [values](int slot) -> const plain<T>& { return values[slot]; };
}

template <class T, class Source, class F, class Batch>
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const mapped<T, Source, F>& items, const Batch& wanted) {
  return [&items, source = load(items.source, wanted)](int slot) {
    return items.template apply<on_device>(source(slot));
  };
}

template <class Source, class Batch>
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const shifted<Source>& items, Batch wanted) {
  wanted.first += items.first;
  return load(items.source, wanted);
}

template <int... I, class... S, class Batch>
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const zipped_at<positions<I...>, S...>& items,
                                          const Batch& wanted) {
  const tuple<decltype(load(get<I>(items.parts), wanted))...> parts{
      {load(get<I>(items.parts), wanted)}...};
  return [parts](int slot) { return tuple<element_of<S>...>{{get<I>(parts)(slot)}...}; };
}

/// `items[k]`, 16 bytes at a time where it can be. Lanes that each read a long element word by word
/// would queue at one bank of the cache.
template <class Sequence>
TILEFOLD_DEVICE TILEFOLD_INLINE element_of<Sequence> load_one(const Sequence& items, index_t k) {
  return load(items, batch<1, 1>{k, 1, 1, access::wide})(0);
}

}  // namespace tilefold::detail
