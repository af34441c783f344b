// A checked call of `scatter_windows` or `histogram`. A histogram is a scatter of width 1: its rule
// is its edges, and its pulse a weight or a box of 1.
#pragma once

#include "binning.hpp"
#include "sequences.hpp"
#include "sink.hpp"

namespace tilefold {

/// A pulse that is `value` for every item and bin. Windows are then counted, not filled.
template <class T>
struct box {
  T value;
};
template <class T>
box(T) -> box<T>;

namespace detail {

template <class Pulse>
inline constexpr bool is_box = false;
template <class T>
inline constexpr bool is_box<box<T>> = true;

/// A pulse of one bin, which does not ask which.
template <class F>
struct weight {
  F f;
};
template <class Pulse>
inline constexpr bool is_weight = false;
template <class F>
inline constexpr bool is_weight<weight<F>> = true;

template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE const T& height_of(const box<T>& pulse) {
  return pulse.value;
}

template <class T, class Box, class Values = view<T>>
struct box_output {
  sink<T, Values> output;
  Box pulse;

  /// Stores `count` boxes. None is 0, even of an infinite box.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void put(index_t bin, index_t count) const {
    using product = choose<real<scalar_of<T>>, double, unsigned long long>;
    const T& value = height_of(pulse);
    repeat<components_of<T>>([&](int c) {
      const product all = static_cast<product>(count) * component(value, c);
      output.put(bin, c, count == 0 ? 0 : static_cast<total_of<T>>(all));
    });
  }
};

template <class Items, class Locate, class Rule, class Pulse, class T, class Values = view<T>>
struct scatter_job {
  using items_type = Items;
  using item_type = element_of<Items>;
  using pulse_type = Pulse;
  using value_type = T;
  Items items;
  Locate locate;
  Rule rule;
  Pulse pulse;
  sink<T, Values> output;
  static constexpr bool is_histogram = !same<Rule, window_rule>;
  static constexpr bool has_edges = requires(Rule given) { given.edges; };

  /// At least 1, and at most the number of bins.
  TILEFOLD_HOST_DEVICE index_t width() const {
    if constexpr (is_histogram) {
      return 1;
    } else {
      return greater<index_t>(lesser(rule.width, rule.bins), 1);
    }
  }
  /// First bins run from 1 - width to bins - 1.
  TILEFOLD_HOST_DEVICE index_t first_bins() const { return rule.bins + width() - 1; }

  /// An `Item` may be of a type that stands for an `item_type`.
  template <class Side, class Item = item_type>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto key(const Item& item) const {
    auto given = call<any_number, Side>(locate, item);
    return maybe<plain<decltype(value_in(given))>>(value_in(given), is_present(given));
  }

  /// What `item` adds to `bin`, which lies in its window and in the output.
  template <class Side, class Item = item_type>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto term(const Item& item,
                                                 [[maybe_unused]] index_t bin) const {
    if constexpr (is_box<Pulse>) {
      return height_of(pulse);
    } else if constexpr (is_weight<Pulse>) {
      return value_or(call<T, Side>(pulse.f, item), T{});
    } else {
      return value_or(call<T, Side>(pulse, item, bin), T{});
    }
  }

  TILEFOLD_HOST_DEVICE box_output<T, Pulse, Values> boxes() const { return {output, pulse}; }

  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    items.visit(visitor);
    if constexpr (has_edges) rule.edges.visit(visitor);
  }
};

}  // namespace detail
}  // namespace tilefold
