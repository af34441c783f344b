// A sorted list of many best values, in a block's shared memory. Values that beat its last place
// wait in a queue. A full queue is sorted and merged into the list, which raises the bar.
#pragma once

#include "../core/ranked_lists.hpp"
#include "bitonic.hpp"

namespace tilefold::detail {

/// The cells of a list, and of its queue.
TILEFOLD_HOST_DEVICE constexpr int list_cells(int keep) {
  return power_of_two_above(greater(keep, int{warp_lanes}), 1 << 20);
}
/// The dynamic shared memory that a `block_list` takes.
constexpr int list_bytes(int keep, int scalar_bytes) {
  return 2 * list_cells(keep) * 2 * scalar_bytes;
}
/// Offsets stay below this, since each has its value's sign as one more bit.
inline constexpr index_t list_offsets = (index_t{1} << 31) - 1;

/// Gives a tie to the lowest offset, so the order of the queue changes no result. The whole block
/// must call each function alike.
template <class T>
class block_list {
  using key = unsigned_like<T>;
  using entry = sort_entry<key>;

 public:
  TILEFOLD_DEVICE TILEFOLD_INLINE explicit block_list(const list_shape& shape)
      : shape_(shape), cells_(list_cells(shape.keep)) {
    for (int k = thread_in_block(); k < 2 * cells_; k += block_threads())
      list()[k] = entry::vacant();
    start_queue(entry::vacant());
  }

  /// Offers the values whose bits are set in `slots`. Value n has the offset `offset_of(n)`.
  template <int N, class OffsetOf>
  TILEFOLD_DEVICE TILEFOLD_INLINE void offer(const T (&values)[N], unsigned slots,
                                             OffsetOf offset_of) {
    TILEFOLD_ROLLED
    for (;; merge()) {
      repeat<N>([&](int n) {
        if ((values[n] < least_) | (values[n] > greatest_)) slots &= ~(1U << n);
      });
      TILEFOLD_ROLLED
      for (; slots != 0; slots &= slots - 1) {
        const int slot = __ffs(static_cast<int>(slots)) - 1;
        T value = values[0];
        // By bits: the compiler would turn `n == slot` into a subscript, which registers lack.
        repeat<N>([&](int n) {
          const T own = values[N - 1 - n];
          value = (slots >> (N - 1 - n) & 1U) != 0 ? own : value;
        });
        if (!settle(value, offset_of(slot))) break;
      }
      if (__syncthreads_and(static_cast<int>(slots == 0)) != 0) return;
    }
  }

  /// Whether the list is full, without what waits in the queue. Only then has it a worst value.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool is_full() const { return !bar_.is_vacant(); }
  TILEFOLD_DEVICE TILEFOLD_INLINE T worst() const { return shape_.value_of<T>(bar_.key); }

  /// Some thread calls `f(place, listed)` for each place. Its index is `first` plus its offset. A
  /// NaN has lost its payload.
  template <class F>
  TILEFOLD_DEVICE TILEFOLD_INLINE void finish(index_t first, F f) {
    if (queued() > 0) merge();
    for (int place = thread_in_block(); place < shape_.keep; place += block_threads()) {
      const entry own = list()[place];
      const T value = shape_.value_of<T>(own.key);
      f(place, own.is_vacant() ? shape_.vacant<T>()
                               : listed<T>{value == 0 && (own.offset & 1U) != 0 ? -value : value,
                                           first + (own.offset >> 1U)});
    }
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE static entry* list() { return dynamic_shared<entry>(); }
  TILEFOLD_DEVICE TILEFOLD_INLINE entry* queue() const { return list() + cells_; }
  /// It counts those that found the queue full too.
  TILEFOLD_DEVICE TILEFOLD_INLINE static int& queued() {
    __shared__ int count;
    return count;
  }

  /// False if the value must wait for room in the queue.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool settle(T value, unsigned offset) {
    const auto sign = static_cast<unsigned>(detail::bit_cast<key>(value) >> (8 * sizeof(T) - 1));
    const entry own{shape_.key_of(value), offset << 1U | sign};
    if (!own.precedes(bar_)) return true;
    const int place = atomicAdd(&queued(), 1);
    if (place < cells_) queue()[place] = own;
    return place < cells_;
  }

  /// The queue is sorted to fall, so the better of each two opposite cells make a bitonic run.
  TILEFOLD_DEVICE TILEFOLD_INLINE void merge() {
    TILEFOLD_ROLLED
    for (int length = 2; length <= cells_; length *= 2)
      sort_bitonic(queue(), cells_, length, false);
    for (int k = thread_in_block(); k < cells_; k += block_threads()) {
      if (queue()[k].precedes(list()[k])) list()[k] = queue()[k];
      queue()[k] = entry::vacant();
    }
    __syncthreads();
    sort_bitonic(list(), cells_, cells_, true);
    start_queue(list()[shape_.keep - 1]);
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE void start_queue(entry bar) {
    bar_ = bar;
    least_ = shape_.takes_greatest ? shape_.value_of<T>(bar.key) : lowest<T>();
    greatest_ = shape_.takes_greatest ? highest<T>() : shape_.value_of<T>(bar.key);
    if (thread_in_block() == 0) queued() = 0;
    __syncthreads();
  }

  list_shape shape_;
  int cells_;
  entry bar_;           // the last place
  T least_, greatest_;  // between which a value may beat that, unless either is NaN
};

}  // namespace tilefold::detail
