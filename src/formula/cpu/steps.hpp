// Makes the interpreter's SIMD loops for a row of the table of functions.
#pragma once

#include <tilefold/cpu/simd.hpp>

#include "../device/arithmetic.hpp"
#include "../functions.hpp"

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
  vectorised([&] {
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

template <int Arity, class T, class F>
void sum_components(const operands& given) {
  vectorised([&] {
    const operands on = given;
    for (int first = 0; first < on.components; first += summed_run) {
      const int end = lesser(first + summed_run, on.components);
      T* to = on.result.of<T>();
      for (int block = 0; block < on.blocks; ++block, to += simd_step) {
        T run[simd_step];
        const operand_blocks<Arity, T, T> lead(on, first, block);
        simd_for(simd_step, [&](int lane) { run[lane] = lead.template at<F>(lane); });
        for (int c = first + 1; c < end; ++c) {
          const operand_blocks<Arity, T, T> from(on, c, block);
          simd_for(simd_step,
                   [&](int lane) { run[lane] = add(run[lane], from.template at<F>(lane)); });
        }
        if (first > 0) simd_for(simd_step, [&](int lane) { run[lane] = add(to[lane], run[lane]); });
        simd_for(simd_step, [&](int lane) { to[lane] = run[lane]; });
      }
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

}  // namespace tilefold::detail::engine
