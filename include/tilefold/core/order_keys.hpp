// Ranks values as unsigned integers, so that one comparison settles any two.
#pragma once

#include "folds.hpp"

namespace tilefold::detail {

/// For values of 32 or 64 bits. Keys rise as values get poorer, from 0 for NaN. Both zeros share a
/// key.
template <class T, class Order>
struct order_keys {
  using key = unsigned_like<T>;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static key of(T value) {
    const auto bits = detail::bit_cast<key>(value == 0 ? T{0} : value);
    return scalar::isnan(value) ? 0 : bits ^ magnitude_flip(bits) ^ flip;
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static T value(key given) {
    return detail::bit_cast<T>(given ^ flip ^ magnitude_flip(given ^ flip));
  }
  /// The poorest value that is better, or the same one where no number is.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static T value_before(key given) {
    const T own = value(given);
    const T before = value(given - (value(given - 1) == own ? 2 : 1));
    return Order::behind(own, before) ? before : own;
  }

 private:
  static constexpr key top_bit = ~(~key{0} >> 1U);
  static constexpr key flip =
      (T(-1) < T(1) ? top_bit : 0) ^ (same<Order, ascending<T>> ? 0 : ~key{0});
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static key magnitude_flip(key bits) {
    return real<T> && (bits & top_bit) != 0 ? ~top_bit : 0;
  }
};

}  // namespace tilefold::detail
