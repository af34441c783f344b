// A trivially copyable tuple: the element of a zip, and the state of several folds.
#pragma once

#include "traits.hpp"

namespace tilefold::detail {

template <int... I>
struct positions {};
template <int N, int... I>
struct count_to : count_to<N - 1, N - 1, I...> {};
template <int... I>
struct count_to<0, I...> {
  using type = positions<I...>;
};
template <class... T>
using positions_of = typename count_to<sizeof...(T)>::type;

template <int I, class T>
struct member {
  T value;
};

template <class Positions, class... T>
struct members;
template <int... I, class... T>
struct members<positions<I...>, T...> : member<I, T>... {};

/// Build one as `tuple<A, B>{{a}, {b}}`.
template <class... T>
using tuple = members<positions_of<T...>, T...>;

template <int I, class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE const T& get(const member<I, T>& from) {
  return from.value;
}
template <int I, class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T& get(member<I, T>& from) {
  return from.value;
}

template <class T>
inline constexpr bool is_tuple = false;
template <class Positions, class... T>
inline constexpr bool is_tuple<members<Positions, T...>> = true;

}  // namespace tilefold::detail
