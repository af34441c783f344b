// Makes the interpreter's SIMD loops for a row of the table of functions.
#pragma once

#include "../device/arithmetic.hpp"
#include "../functions.hpp"
#include "wide.hpp"

namespace tilefold::detail::engine {

/// One block of one component of each operand.
template <int Arity, class X, class T>
struct operand_blocks {
  const X* x;
  const T *y, *z;

  operand_blocks(const operands& on, int c, int block)
      : x(on.x.of<X>(c) + index_t{block} * on.x.block_step),
        y(on.y.of<T>(c) + index_t{block} * on.y.block_step),
        z(on.z.of<T>(c) + index_t{block} * on.z.block_step) {}

  template <class F>
  auto at(int lane) const {
    return F{}(x[lane], Arity > 1 ? y[lane] : T{}, Arity > 2 ? z[lane] : T{});
  }
};

template <int Arity, class X, class T, class Result, class F>
void each_lane(const operands& given) {
  widely_vectorised([&] {
    const operands on = given;  // a copy, which no store to a lane can change
    for (int c = 0; c < on.components; ++c) {
      Result* to = on.result.of<Result>(c);
      for (int block = 0; block < on.blocks; ++block, to += simd_step) {
        const operand_blocks<Arity, X, T> from(on, c, block);
        simd_for(simd_step, [&](int lane) { to[lane] = from.template at<F>(lane); });
      }
    }
  });
}

/// A float32 sine or cosine by the polynomial `Near`, which is twice as fast as the library's `F`.
/// Only lanes with a huge argument take that.
template <float (*Near)(float), class F>
void each_angle(const operands& given) {
  flag any_far = 0;
  widely_vectorised([&] {
    const operands on = given;
    flag far[simd_step] = {};
    for (int c = 0; c < on.components; ++c) {
      for (index_t block = 0; block < on.blocks; ++block) {
        const float* const from = on.x.of<float>(c) + block * on.x.block_step;
        float* const to = on.result.of<float>(c) + block * simd_step;
        simd_for(simd_step, [&](int lane) {
          far[lane] |= flag{scalar::magnitude(from[lane]) > scalar::near_limit};
          to[lane] = Near(from[lane]);
        });
      }
    }
    for (const flag lane : far) any_far |= lane;
  });
  if (any_far == 0) return;
  const auto mend = [](float x, float near, float) {
    const auto far = bit_cast<unsigned>(F{}(x, x, x));
    const unsigned is_far = scalar::magnitude(x) > scalar::near_limit ? ~0U : 0;
    return bit_cast<float>((far & is_far) | (bit_cast<unsigned>(near) & ~is_far));
  };
  each_lane<2, float, float, float, decltype(mend)>(
      {given.result, given.x, given.result, given.result, given.components, given.blocks});
}

/// Sums the components from `first` to `end` in some blocks, whose chains of adds then overlap.
template <int Blocks, int Arity, class T, class F>
void sum_run(const operands& on, int first, int end, int block) {
  T run[Blocks][simd_step];
  const auto each = [&](int c, const auto& step) {
    repeat<Blocks>([&](int b) {
      const operand_blocks<Arity, T, T> from(on, c, block + b);
      simd_for(simd_step, [&](int lane) { step(run[b][lane], from.template at<F>(lane)); });
    });
  };
  each(first, [](T& sum, T term) { sum = term; });
  for (int c = first + 1; c < end; ++c) each(c, [](T& sum, T term) { sum = add(sum, term); });
  repeat<Blocks>([&](int b) {
    T* const to = on.result.of<T>() + index_t{block + b} * simd_step;
    if (first > 0) simd_for(simd_step, [&](int k) { run[b][k] = add(to[k], run[b][k]); });
    simd_for(simd_step, [&](int k) { to[k] = run[b][k]; });
  });
}

template <int Arity, class T, class F>
void sum_components(const operands& given) {
  widely_vectorised([&] {
    operands on = given;
    constexpr int together = 16 / sizeof(T);
    // Each summed function is symmetric. A block that stands for all is loaded once.
    if (Arity == 2 && on.y.block_step == 0) std::swap(on.x, on.y);
    operands shared = on;
    shared.x.block_step = 0;
    shared.y.block_step = simd_step;
    const bool shares = Arity == 2 && real<T> && on.x.block_step == 0 && on.y.block_step != 0;
    for (int first = 0; first < on.components; first += summed_run) {
      const int end = lesser(first + summed_run, on.components);
      int block = 0;
      for (; shares && block + together <= on.blocks; block += together)
        sum_run<together, Arity, T, F>(shared, first, end, block);
      for (; block + together <= on.blocks; block += together)
        sum_run<together, Arity, T, F>(on, first, end, block);
      for (; block < on.blocks; ++block) sum_run<1, Arity, T, F>(on, first, end, block);
    }
  });
}

template <int Arity, takes Arguments, int Traits, class F>
constexpr function compiled(std::string_view name, int cost, std::string_view definition,
                            std::string_view derivatives, F) {
  function row{name, Arity, Arguments, Traits, cost, definition, derivatives};
  const auto compile_for = [&]<class T>(T) {
    using first = choose<Arguments == takes::choice, flag, T>;
    using given = decltype(F{}(first{}, T{}, T{}));
    using result = choose<same<given, bool>, flag, given>;
    constexpr auto k = static_cast<std::size_t>(kind_of<T>);
    row.results[k] = kind_of<result>;
    if constexpr ((Traits & summed) != 0) {
      row.steps[k] = sum_components<Arity, T, F>;
    } else {
      row.steps[k] = each_lane<Arity, first, T, result, F>;
    }
  };
  if constexpr (Arguments == takes::flags || Arguments == takes::any) compile_for(flag{});
  if constexpr (Arguments != takes::flags) {
    if constexpr (Arguments != takes::reals) compile_for(index_t{});
    compile_for(float{});
    compile_for(double{});
  }
  return row;
}

/// Gives a sine's or a cosine's row its quicker step for float32.
template <float (*Near)(float), class F>
constexpr function with_near(function row, F) {
  row.steps[static_cast<std::size_t>(kind::float32)] = each_angle<Near, F>;
  return row;
}

}  // namespace tilefold::detail::engine
