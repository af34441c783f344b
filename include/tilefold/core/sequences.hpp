// Sequences whose elements are computed on demand. Like a view, each has
//   value_type, size() and operator[];
//   bytes, the registers that one loaded element takes, and pack, the run of elements that its
//     views load best together;
//   visit(visitor), which shows the visitor each view (`memory`) and each callable (`code`) inside.
#pragma once

#include "call.hpp"
#include "view.hpp"

namespace tilefold::detail {

template <class S>
concept sequence = requires { S::pack; };
template <class S>
using element_of = typename S::value_type;

/// 0, 1, ..., count - 1.
struct counting {
  using value_type = index_t;
  static constexpr int bytes = 0;
  static constexpr int pack = 1;
  index_t count;

  TILEFOLD_HOST_DEVICE index_t size() const { return count; }
  TILEFOLD_HOST_DEVICE index_t operator[](index_t i) const { return i; }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor&) const {}
};

template <class T, class Source, class F>
struct mapped {
  using value_type = T;
  static constexpr int bytes = greater(Source::bytes, bytes_of<T>);
  static constexpr int pack = Source::pack;
  Source source;
  F f;

  TILEFOLD_HOST_DEVICE index_t size() const { return source.size(); }
  TILEFOLD_HOST_DEVICE T operator[](index_t i) const {
#ifndef __CUDA_ARCH__
    // Keeps the caller's loop scalar. Vector and scalar math differ in the last bit, so a loop of
    // both would map equal elements to different values.
    asm volatile("");
#endif
    return apply<on_either>(source[i]);
  }
  template <class Side>
  TILEFOLD_HOST_DEVICE T apply(const element_of<Source>& element) const {
    const auto result = call<T, Side>(f, element);
    static_assert(!is_maybe<plain<decltype(result)>>,
                  "tilefold: map and generate must give every element a value");
    return value_in(result);
  }
  TILEFOLD_EITHER_SIDE
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    visitor.code(*this);
    source.visit(visitor);
  }
};

template <class Positions, class... S>
struct zipped_at;
template <int... I, class... S>
struct zipped_at<positions<I...>, S...> {
  using value_type = tuple<element_of<S>...>;
  static constexpr int bytes = (S::bytes + ...);
  static constexpr int pack = power_of_two_below((S::pack | ...), 4);  // the largest
  tuple<S...> parts;

  TILEFOLD_HOST_DEVICE index_t size() const { return get<0>(parts).size(); }
  TILEFOLD_HOST_DEVICE value_type operator[](index_t i) const { return {{get<I>(parts)[i]}...}; }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    (get<I>(parts).visit(visitor), ...);
  }
};
template <class... S>
using zipped = zipped_at<positions_of<S...>, S...>;

/// Every element of `outer` with every element of `inner`, which changes fastest.
template <class Outer, class Inner>
struct paired {
  using outer_type = element_of<Outer>;
  using inner_type = element_of<Inner>;
  using value_type = tuple<outer_type, inner_type>;
  static constexpr int bytes = bytes_of<value_type>;
  static constexpr int pack = 1;
  Outer outer;
  Inner inner;

  TILEFOLD_HOST_DEVICE index_t size() const { return outer.size() * inner.size(); }
  TILEFOLD_HOST_DEVICE value_type operator[](index_t k) const {
    return {{outer[k / inner.size()]}, {inner[k % inner.size()]}};
  }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    outer.visit(visitor);
    inner.visit(visitor);
  }
};

/// The step that stores a sequence's elements.
template <class Items>
struct store_elements {
  Items from;
  element_of<Items>* to;
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE void operator()(index_t k) const { to[k] = from[k]; }
};

/// Visits a sequence only to have the compiler refuse callables that `Side` cannot run.
template <class Side>
struct side_check {
  template <class View>
  TILEFOLD_HOST_DEVICE void memory(const View&) const {}
  template <class T, class Source, class F>
  TILEFOLD_HOST_DEVICE auto code(const mapped<T, Source, F>& items) const {
    static_cast<void>(sizeof(call<T, Side>(items.f, items.source[0])));
    static_cast<void>(&mapped<T, Source, F>::template apply<Side>);
  }
};

/// Whether a fold's result can be stored in an output: a view, or a zip of one view a result.
template <class Result, class Output>
inline constexpr bool stores = false;
template <class Result, class T>
inline constexpr bool stores<Result, view<T>> =
    same<T, plain<T>> && converts<Result, T> &&
    (real<scalar_of<T>> ? real<scalar_of<Result>> : sizeof(T) >= sizeof(Result));
template <class Positions, class... Result, class... Output>
inline constexpr bool stores<members<Positions, Result...>, zipped_at<Positions, Output...>> =
    (stores<Result, Output> && ...);

/// On a GPU, a long value goes 16 bytes at a time where it can, since the cache takes each store
/// on its own.
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void assign(T& place, const T& value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) % 16 == 0 && sizeof(T) <= 256 && alignof(T) < 16) {
    if (detail::starts_pack(&place)) {
      const auto words = detail::bit_cast<vec<uint4, bytes_of<T> / 16>>(value);
      repeat<words.size()>([&](int w) { reinterpret_cast<uint4*>(&place)[w] = words[w]; });
      return;
    }
  }
#endif
  place = value;
}

template <class T, class Result>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void store(const view<T>& output, index_t i,
                                                const Result& result) {
  detail::assign(output[i], convert<T>(result));
}
template <int... I, class... S, class Results>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void store(const zipped_at<positions<I...>, S...>& output,
                                                index_t i, const Results& results) {
  (store(get<I>(output.parts), i, get<I>(results)), ...);
}

}  // namespace tilefold::detail
