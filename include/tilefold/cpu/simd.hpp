// The two loops that vectorise: one computes a tile of terms, the other folds it.
#pragma once

#include "../core/folds.hpp"
#include "tile.hpp"

#ifdef _OPENMP
#define TILEFOLD_SIMD(...) TILEFOLD_PRAGMA(omp simd __VA_ARGS__)
#else
#define TILEFOLD_SIMD(...)
#endif

namespace tilefold::detail {

// `flatten` compiles everything that `work` calls into the function, for its instruction set.
#if defined(__x86_64__) && !defined(__AVX2__) && defined(__OPTIMIZE__)
template <class Work>
__attribute__((target("avx512f,avx512dq,avx512vl,avx512bw,fma"),
               flatten)) void with_avx512(const Work& work) {
  work();
}
template <class Work>
__attribute__((target("avx2,fma"), flatten)) void with_avx2(const Work& work) {
  work();
}
/// Few processors need this version, and `cold` makes it quick to compile.
template <class Work>
__attribute__((cold, noinline, flatten)) void with_sse2(const Work& work) {
  work();
}

/// Runs `work` with AVX2 where the processor has it, though the build did not ask for it.
template <class Work>
void vectorised(const Work& work) {
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    with_avx2(work);
  } else {
    with_sse2(work);
  }
}

template <class Widest, class Other>
void by_processor(const Widest& widest, const Other& other) {
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw")) {
    with_avx512(widest);
  } else {
    vectorised(other);
  }
}
#else
template <class Work>
__attribute__((flatten)) void vectorised(const Work& work) {
  work();
}

template <class Widest, class Other>
void by_processor(const Widest&, const Other& other) {
  vectorised(other);
}
#endif

/// As `vectorised`, but with AVX-512 where there is that, unless the build names AVX2. A user's
/// callable is spared the time that one more version takes to compile.
template <class Work>
void widely_vectorised(const Work& work) {
  by_processor(work, work);
}

/// Calls `step(k)` for k up to `count`, rounded up to a whole SIMD step. The body is one call,
/// because OpenMP gives each of a loop's own variables an array, which stops the vectoriser.
template <class Step>
void simd_for(int count, const Step& step) {
  const int padded = (count + simd_step - 1) & -simd_step;
  TILEFOLD_SIMD()
  for (int k = 0; k < padded; ++k) step(k);
}

/// The same for exactly `count` steps, of which the last few may be scalar.
template <class Step>
void simd_up_to(int count, const Step& step) {
  TILEFOLD_SIMD()
  for (int k = 0; k < count; ++k) step(k);
}

/// The same for exactly `Count` steps.
template <int Count, class Step>
void simd_each(const Step& step) {
  TILEFOLD_SIMD()
  for (int k = 0; k < Count; ++k) step(k);
}

/// Adds `count` terms from `terms.read(start)` on, whose indices begin at `first`.
template <class Fold, class Terms>
void add_tile(const Fold& fold, state_of<Fold>& result, const Terms& terms, int start, int count,
              index_t first) {
  state_of<Fold> state = result;
  int k = 0;
  const auto add_up_to = [&](int end) {
    for (; k < end; ++k) add_term(fold, state, terms.read(start + k), first + k);
  };
  if constexpr (screening_fold<Fold>) {
    constexpr int screen = 2 * simd_step;
    const auto matters = [&](int at) {
      auto term = terms.read(at);
      return int{is_present(term)} & int{!fold.ignores(state, value_in(term))};
    };
    while (k + screen <= count) {
      int any = 0;
      TILEFOLD_SIMD(reduction(| : any))
      for (int lane = 0; lane < screen; ++lane) any |= matters(start + k + lane);
      if (any == 0) {
        k += screen;
      } else {
        add_up_to(k + screen);
      }
    }
  } else if constexpr (sizeof(state) <= 40) {
    if (count >= 2 * simd_step) {  // a state for each lane, so that no add waits for the last
      tile<state_of<Fold>, simd_step> lanes;
      for (int lane = 0; lane < simd_step; ++lane) lanes.write(lane, fold.identity());
      // Such a fold needs no index, so a lane's terms may lie apart.
      if constexpr (replayed_fold<Fold> && !ordered_fold<Fold>) {
        constexpr int batch = 4;
        for (; k + batch * simd_step <= count; k += batch * simd_step) {
          simd_for(simd_step, [&](int lane) {
            plain<decltype(terms.read(0))> own[batch];
            repeat<batch>([&](int n) { own[n] = terms.read(start + k + n * simd_step + lane); });
            lanes.write(lane, fold.add_all(lanes.read(lane), own, first));
          });
        }
      }
      for (; k + simd_step <= count; k += simd_step) {
        simd_for(simd_step, [&](int lane) {
          state_of<Fold> own = lanes.read(lane);
          add_term(fold, own, terms.read(start + k + lane), first + k + lane);
          lanes.write(lane, own);
        });
      }
      repeat<4>([&](int level) {
        const int half = simd_step >> (level + 1);
        for (int lane = 0; lane < half; ++lane) {
          lanes.write(lane, fold.merge(lanes.read(lane), lanes.read(lane + half)));
        }
      });
      state = fold.merge(state, lanes.read(0));
    }
  }
  add_up_to(count);
  result = state;
}

/// A mean takes a plain sum of the tile, unless that turns out to be large.
template <real T, class Terms>
void add_tile(const mean<T>& fold, state_of<mean<T>>& result, const Terms& terms, int start,
              int count, index_t first) {
  const struct {
    const Terms& given;
    T read(int k) const { return value_or(given.read(k), T{0}); }
  } values{terms};
  T total = 0;
  add_tile(sum<T>{}, total, values, start, count, first);
  if (scalar::abs(total) <= largest_summand<T>) {
    int present = 0;
    for (int k = 0; k < count; ++k) present += int{is_present(terms.read(start + k))};
    result = fold.merge(result, {present, total, 0});
  } else {
    add_tile<mean<T>, Terms>(fold, result, terms, start, count, first);
  }
}

}  // namespace tilefold::detail

#undef TILEFOLD_SIMD
