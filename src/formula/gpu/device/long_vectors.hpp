// Long vectors in a formula: how they are summed, and a form in which they take no registers.
#pragma once

#include "../../ir/arithmetic.hpp"
#include "lengths.hpp"

namespace tilefold::detail::engine {

/// A vector that computes each component where it is used.
template <class T, int N, class Component>
struct lazy_vec {
  Component component;

  TILEFOLD_DEVICE TILEFOLD_INLINE T operator[](index_t c) const {
    return component(static_cast<int>(c));
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE operator vec<T, N>() const {
    vec<T, N> all;
    repeat<N>([&](int c) { all[c] = component(c); });
    return all;
  }
};
template <class T, int N, class Component>
TILEFOLD_DEVICE TILEFOLD_INLINE lazy_vec<T, N, Component> lazily(Component component) {
  return {component};
}

/// A GPU's compiler would fuse one side's last product into a plain `x - y`, and a point would then
/// lie apart from itself.
template <real T>
TILEFOLD_DEVICE TILEFOLD_INLINE T subtract_unfused(T x, T y) {
#ifdef __CUDA_ARCH__
  if constexpr (same<T, float>) return __fsub_rn(x, y);
  if constexpr (same<T, double>) return __dsub_rn(x, y);
#endif
  return x - y;
}

template <real T>
TILEFOLD_DEVICE TILEFOLD_INLINE T plus_square(T sum, T x) {
  return scalar::fma(x, x, sum);
}

/// `sum_over`, where `added(sum, c)` adds a component. So the order of the roundings is the same in
/// every kernel, which a compiler's own choice of multiply-adds is not. Vectors that lie in
/// registers need `summed_run` copies of the loop.
template <real T, int N, int Copies, class Added>
TILEFOLD_DEVICE TILEFOLD_INLINE T long_sum(Added added) {
  return sum_of_runs<N>([&]<int Count>(int first) {
    T sum = -T{};
    TILEFOLD_COPIES(Copies)
    for (int c = 0; c < Count; ++c) sum = added(sum, first + c);
    return sum;
  });
}

/// `checked_root`, where `apart(c)` is a component of the difference. It reads the vectors again.
template <root Form, int N, int Copies, real T, class Apart>
TILEFOLD_DEVICE TILEFOLD_INLINE T checked_long_root(T squares, Apart apart) {
  const T usual = root_of<Form>(squares, squares);
  if (__builtin_expect(are_ordinary_squares(squares), 1)) return usual;
  asm volatile("" ::: "memory");
  const rescaling<T> by = rescaling_for(squares);
  return scaled_back<Form>(by, long_sum<T, N, Copies>([&](T sum, int c) {
                             return plus_square(sum, apart(c) * by.factor);
                           }));
}

}  // namespace tilefold::detail::engine
