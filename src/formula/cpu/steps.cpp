#include "steps.hpp"

#include <cmath>

#include "fold_along.hpp"

namespace tilefold::detail::engine {
namespace {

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

/// Runs `Quick`, and returns whether any lane `IsRare`. Both take a lane's operands.
template <int Arity, class T, class Quick, class IsRare>
bool has_rare_lanes(const operands& given) {
  using mask = unsigned_like<T>;
  mask any = 0;
  widely_vectorised([&] {
    const operands on = given;
    mask rare[simd_step] = {};
    for (int c = 0; c < on.components; ++c) {
      T* to = on.result.of<T>(c);
      for (int block = 0; block < on.blocks; ++block, to += simd_step) {
        const operand_blocks<Arity, T, T> from(on, c, block);
        simd_for(simd_step, [&](int lane) {
          const T result = from.template at<Quick>(lane);
          rare[lane] = from.template at<IsRare>(lane) ? ~mask{0} : mask{rare[lane]};
          to[lane] = result;
        });
      }
    }
    any = merge_all(sum<mask>{}, rare);
  });
  return any != 0;
}

/// A function of one argument by `Quick`, which is at least twice as fast as the row's own `F`.
/// Only a lane that `IsRare` takes that.
template <class T, T (*Quick)(T), bool (*IsRare)(T), class F>
void each_usual(const operands& given) {
  const auto quick = [](T x, T, T) { return Quick(x); };
  const auto is_rare = [](T x, T, T) { return IsRare(x); };
  if (!has_rare_lanes<1, T, decltype(quick), decltype(is_rare)>(given)) return;
  const auto mend = [](T x, T usual, T) {
    return scalar::either(IsRare(x), [&] { return F{}(x, x, x); }, [&] { return usual; });
  };
  each_lane<2, T, T, T, decltype(mend)>(
      {given.result, given.x, given.result, given.result, given.components, given.blocks});
}

bool is_far_angle(float x) { return scalar::magnitude(x) > scalar::near_limit; }
template <class T>
bool is_negative(T x) {
  return x < 0;
}
/// Keeps negative lanes from `F`, where libmvec's logarithm would take them one by one.
template <class T, T (*F)(T)>
T unless_negative(T x) {
  return F(scalar::either(x < 0, [] { return T{1}; }, [&] { return x; }));
}

/// `F` takes the lanes in which the quick `Part` does not hold.
template <class T, T division<T>::* Part, class F>
void each_quotient(const operands& on) {
  const auto quick = [](T x, T y, T z) { return divided_quickly(x, y, z).*Part; };
  const auto is_left = [](T x, T y, T z) { return !divided_quickly(x, y, z).holds; };
  if (!has_rare_lanes<3, T, decltype(quick), decltype(is_left)>(on)) return;
  for (int c = 0; c < on.components; ++c) {
    for (int k = 0; k < on.blocks * simd_step; ++k) {
      on.result.of<T>(c)[k] =
          operand_blocks<3, T, T>(on, c, k / simd_step).template at<F>(k % simd_step);
    }
  }
}

/// `F` takes the root of x, or its inverse. A lane whose squares have overflowed or underflowed
/// starts again from its two points, in a type with more range.
template <class T, class F>
void each_length(const operands& on) {
  const auto is_rare = [](T squares, T = 0, T = 0) { return !are_ordinary_squares(squares); };
  if (!has_rare_lanes<1, T, F, decltype(is_rare)>({on.result, on.x, on.x, on.x, 1, on.blocks}))
    return;
  const bool inverts = F{}(T{4}, T{}, T{}) < 1;
  const auto mend = [&](int block, int lane) {
    choose<same<T, float>, double, long double> wide = 0;
    for (int c = 0; c < on.components; ++c) {
      const operand_blocks<3, T, T> from(on, c, block);
      const decltype(wide) apart = from.y[lane] - from.z[lane];
      wide += apart * apart;
    }
    on.result.of<T>()[block * simd_step + lane] =
        static_cast<T>(inverts ? 1 / std::sqrt(wide) : std::sqrt(wide));
  };
  // Most such lanes have one point twice, which a whole block can tell at once.
  const auto mend_block = [&](int block, const T* squares) {
    T gaps[simd_step] = {};
    for (int c = 0; c < on.components; ++c) {
      const operand_blocks<3, T, T> from(on, c, block);
      simd_for(simd_step, [&](int k) { gaps[k] += scalar::abs(from.y[k] - from.z[k]); });
    }
    T* const roots = on.result.of<T>() + index_t{block} * simd_step;
    simd_for(simd_step, [&, of_zero = inverts ? highest<T>() : T{}](int k) {
      roots[k] = squares[k] + gaps[k] == 0 ? T{of_zero} : T{roots[k]};
    });
    const auto is_left = [&](int k) { return flag{is_rare(squares[k])} & flag{gaps[k] != 0}; };
    if (fold_of_lanes(sum<flag>{}, simd_step, is_left) == 0) return;
    for (int k = 0; k < simd_step; ++k) {
      if (is_left(k) != 0) mend(block, k);
    }
  };
  widely_vectorised([&] {
    constexpr int run = 16;
    const auto has_rare = [&](const T* squares, int blocks) {
      return fold_of_lanes(sum<flag>{}, blocks * simd_step,
                           [&](int k) { return flag{is_rare(squares[k])}; }) > 0;
    };
    for (int block = 0; block < on.blocks; ++block) {
      const T* const squares = operand_blocks<1, T, T>(on, 0, block).x;
      if (on.x.block_step != 0 && block % run == 0 &&
          !has_rare(squares, lesser(on.blocks - block, run))) {
        block += run - 1;
      } else if (has_rare(squares, 1)) {
        mend_block(block, squares);
      }
    }
  });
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

template <op Code, int Arity, takes Arguments, int Traits, class F>
constexpr std::array<tile_step, 4> steps_of(F) {
  std::array<tile_step, 4> steps{};
  for_each_form<Arguments, F>([&]<class X, class T, class Result>(X, T, Result) {
    tile_step& step = steps[static_cast<std::size_t>(kind_of<T>)];
    if constexpr ((Traits & summed) != 0) {
      step = sum_components<Arity, T, F>;
    } else if constexpr ((Traits & rescales) != 0) {
      step = each_length<T, F>;
    } else if constexpr ((Code == op::sin || Code == op::cos) && same<T, float>) {
      constexpr auto near = Code == op::sin ? scalar::near_sin : scalar::near_cos;
      step = each_usual<T, near, is_far_angle, F>;
    } else if constexpr (Code == op::lgamma) {
      step = each_usual<T, unless_negative<T, scalar::lgamma_of_positive<T>>, is_negative<T>, F>;
    } else if constexpr (Code == op::digamma) {
      step = each_usual<T, unless_negative<T, digamma_of_positive<T>>, is_negative<T>, F>;
    } else if constexpr (Code == op::modulo_by) {
      step = each_quotient<T, &division<T>::rest, F>;
    } else if constexpr (Code == op::floor_divide_by) {
      step = each_quotient<T, &division<T>::whole, F>;
    } else {
      step = each_lane<Arity, X, T, Result, F>;
    }
  });
  return steps;
}

constexpr std::array<tile_step, 4> step_table[] = {
#define OP(id, name, arity, arguments, traits, cost, derivatives, ...) \
  steps_of<op::id, arity, takes::arguments, traits>(TILEFOLD_ROW_FUNCTION(__VA_ARGS__)),
#define ALIAS(...) {},
#define NODE(...) {},
#include "../ir/operators.def"
};

}  // namespace

tile_step step_for(op code, kind type) {
  return step_table[static_cast<std::size_t>(code)][static_cast<std::size_t>(type)];
}

}  // namespace tilefold::detail::engine
