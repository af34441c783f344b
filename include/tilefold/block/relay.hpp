// Hands a value from each warp to the next.
#pragma once

#include "tagged.hpp"

namespace tilefold {
namespace detail {

/// Passes `Words` words, an odd number. Each warp has a ring of cells, and in each step waits for
/// one to hold that step's tag throughout. The warp below writes its words. The warp above writes
/// the receipt, which says that it has read the cell that this warp fills next.
template <int Words>
class word_relay {
  using cell = vec<tagged_pair, (Words + 1) / 2>;
  static constexpr int depth = 8;
  /// Steps from the writing of a receipt to the wait for it, and so how far a warp can run ahead.
  static constexpr int lead = depth - 2;
  /// Tags count in bytes, so that a tag's low bits are its cell's place in a ring.
  static constexpr unsigned step = sizeof(cell);

 public:
  struct storage {
    cell rings[warp_lanes][depth];
    /// For lanes with nothing to say: a branch around their post costs 16% of a short step on an
    /// H100.
    tagged_word unread[warp_lanes + depth * (Words + 1)];
  };

  TILEFOLD_DEVICE TILEFOLD_INLINE explicit word_relay(storage& shared) {
    const int warp = thread_in_block() / warp_lanes;
    const int lane = lane_in_warp();
    // The last lane posts up, and the first down. Where no warp is there, it plays that one's part.
    const bool upward = lane == warp_lanes - 1;
    const bool speaks = upward || lane == 0;
    const unsigned other = warp + (upward ? 1 : -1);
    const bool is_there = other < blockDim.x / warp_lanes;
    const bool sends = speaks && upward == is_there;
    cell& first = shared.rings[is_there ? other : warp][0];
    tagged_word* const to = !speaks ? shared.unread + lane
                            : sends ? first[0].words
                                    : receipt_of(first);
    // A shuffle from the lane itself keeps a value in a register, and hides that lanes share it.
    own_ = kept_in_register(shared.rings[warp], lane);
    to_ = kept_in_register(to, lane);
    lead_ = from_lane(sends ? 0 : lead * step, lane);
    has_lower_ = from_lane(warp > 0, lane);

    __syncthreads();  // an earlier relay may still use this storage
    if (lane < depth) {
      own_[lane] = {};
      if (lane <= lead) *receipt_of(own_[lane]) = tagged(0, lane * step);
    }
    __syncthreads();
  }
  word_relay(const word_relay&) = delete;
  word_relay& operator=(const word_relay&) = delete;
  ~word_relay() = default;

  /// Warp 0 keeps what it has in `got`.
  TILEFOLD_DEVICE TILEFOLD_INLINE void pass(const vec<unsigned, Words>& given,
                                            vec<unsigned, Words>& got) {
    const unsigned tag = tag_ + lead_;
    repeat<Words>(
        [&](int w) { post(place_of(tag, to_) + (lead_ == 0 ? w : 0), tagged(given[w], tag)); });
    repeat<cell::size()>([&](int pair) {
      const vec<unsigned, 2> values = poll(&(*place_of(tag_, own_))[pair], tag_);
      if (!has_lower_) return;
      got[2 * pair] = values[0];
      if (2 * pair + 1 < Words) got[2 * pair + 1] = values[1];
    });
    tag_ += step;
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE static tagged_word* receipt_of(cell& own) {
    return &own[Words / 2].words[1];
  }
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE static T* place_of(unsigned tag, T* in_first_cell) {
    return reinterpret_cast<T*>(reinterpret_cast<char*>(in_first_cell) +
                                (tag & (depth - 1) * step));
  }

  cell* own_;
  tagged_word* to_;
  unsigned tag_ = step, lead_;
  bool has_lower_;
};

}  // namespace detail

namespace block {

/// Made from a `__shared__ relay<T>::storage`, by the whole block. Then `relay(value, first)` gives
/// every lane of warp w the `value` that the last lane of warp w - 1 passed in the same call, and
/// warp 0 `first`. Every thread must make every call, but a warp waits only for its neighbours.
template <class T>
class relay {
  static_assert(__is_trivially_copyable(T), "tilefold: the value must be trivially copyable");
  static constexpr int bytes = detail::bytes_of<T>;
  /// A value passes in pieces, which bounds the shared memory.
  static constexpr int words = bytes <= 4 ? 1 : 3;

 public:
  using storage = typename detail::word_relay<words>::storage;

  TILEFOLD_DEVICE TILEFOLD_INLINE explicit relay(storage& shared) : words_(shared) {}

  TILEFOLD_DEVICE TILEFOLD_INLINE T operator()(const T& value, T first) {
    constexpr int size = detail::lesser(bytes, 4 * words);
    for (int done = 0; done < bytes; done += size) {
      const int start = detail::lesser(done, bytes - size);
      vec<unsigned, words> given{}, got{};
      memcpy(&given, reinterpret_cast<const char*>(&value) + start, size);
      memcpy(&got, reinterpret_cast<const char*>(&first) + start, size);
      words_.pass(given, got);
      memcpy(reinterpret_cast<char*>(&first) + start, &got, size);
    }
    return first;
  }

 private:
  detail::word_relay<words> words_;
};

}  // namespace block
}  // namespace tilefold
