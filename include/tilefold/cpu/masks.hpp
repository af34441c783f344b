// Compares a SIMD step of lanes into the bits of a mask, and keeps the lanes that a mask names.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>
#include <bit>
#include <memory>

#include "simd.hpp"
#include "step_array.hpp"

namespace tilefold::detail {

/// Bit k stands for lane k of a SIMD step.
using lane_mask = unsigned;

/// For any `count`, however far outside a step.
constexpr lane_mask first_lanes(index_t count) {
  return (1U << clamp<index_t>(count, 0, simd_step)) - 1;
}

#ifdef __x86_64__
/// For each mask of a register's lanes, the 32-bit words that they hold, in four bits each.
template <int Words>
inline constexpr auto words_in_masks = [] {
  std::array<unsigned, 1U << (8U / Words)> table{};
  for (unsigned mask = 0; mask < table.size(); ++mask) {
    for (unsigned word = 8; word-- > 0;)
      table[mask] = (mask >> word / Words & 1U) != 0 ? table[mask] << 4U | word : table[mask];
  }
  return table;
}();

template <class T>
__attribute__((target("avx2"))) void compress_with_avx2(lane_mask mask, const T* from, T* to) {
  constexpr int width = 32 / sizeof(T);
  TILEFOLD_PRAGMA(GCC unroll 4)
  for (int first = 0; first < simd_step; first += width) {
    const lane_mask own = mask >> first & first_lanes(width);
    const __m256i words = _mm256_srlv_epi32(_mm256_set1_epi32(words_in_masks<8 / width>[own]),
                                            _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    const __m256i all = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from + first));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_permutevar8x32_epi32(all, words));
    to += std::popcount(own);
  }
}
#endif

/// Each function reads a whole step.
struct plain_masks {
  static constexpr int register_bytes = 32;

  template <class T>
  static lane_mask below(const T* values, T limit) {
    return where([&](int k) { return values[k] < limit; });
  }
  template <class T>
  static lane_mask at_most(const T* values, T limit) {
    return where([&](int k) { return values[k] <= limit; });
  }
  /// Of flags that are 0 or 1.
  static lane_mask set(const int* flags) {
    return where([&](int k) { return flags[k]; });
  }
  /// Writes the mask's lanes side by side, and may spoil the rest of a step. `to` may be `from`, or
  /// lie before it.
  template <class T>
  static void compress(lane_mask mask, const T* from, T* to) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return compress_with_avx2(mask, from, to);
#endif
    for (int k = 0; k < simd_step; to += mask >> k++ & 1U) *to = from[k];
  }

 private:
  template <class Test>
  static lane_mask where(const Test& test) {
    lane_mask bits[simd_step];
    simd_each<simd_step>([&](int k) { bits[k] = static_cast<lane_mask>(test(k)) << k; });
    lane_mask all = 0;
    for (const lane_mask bit : bits) all |= bit;
    return all;
  }
};

#ifdef __x86_64__
#define TILEFOLD_AVX512 __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw")))
struct avx512_masks {
  static constexpr int register_bytes = 64;

  template <class T>
  static lane_mask below(const T* values, T limit) {
    return compared<_CMP_LT_OQ>(values, limit);
  }
  template <class T>
  static lane_mask at_most(const T* values, T limit) {
    return compared<_CMP_LE_OQ>(values, limit);
  }
  TILEFOLD_AVX512 static lane_mask set(const int* flags) {
    const __m512i all = _mm512_loadu_si512(flags);
    return _mm512_test_epi32_mask(all, all);
  }
  /// In a register, since some processors take a hundred cycles to compress into memory.
  template <class T>
  TILEFOLD_AVX512 static void compress(lane_mask mask, const T* from, T* to) {
    const __m512i first = _mm512_loadu_si512(from);
    if constexpr (sizeof(T) == 4) {
      _mm512_storeu_si512(to, _mm512_mask_compress_epi32(first, mask, first));
    } else {
      const __m512i second = _mm512_loadu_si512(from + 8);
      _mm512_storeu_si512(to, _mm512_mask_compress_epi64(first, mask, first));
      _mm512_storeu_si512(to + std::popcount(mask & 0xffU),
                          _mm512_mask_compress_epi64(second, mask >> 8U, second));
    }
  }

 private:
  template <int How>
  TILEFOLD_AVX512 static lane_mask compared(const float* values, float limit) {
    return _mm512_cmp_ps_mask(_mm512_loadu_ps(values), _mm512_set1_ps(limit), How);
  }
  template <int How>
  TILEFOLD_AVX512 static lane_mask compared(const double* values, double limit) {
    const __m512d all = _mm512_set1_pd(limit);
    return _mm512_kunpackb(_mm512_cmp_pd_mask(_mm512_loadu_pd(values + 8), all, How),
                           _mm512_cmp_pd_mask(_mm512_loadu_pd(values), all, How));
  }
};
#undef TILEFOLD_AVX512
#else
using avx512_masks = plain_masks;
#endif

/// As `widely_vectorised`, for `work(masks)`.
template <class Work>
void with_masks(const Work& work) {
  by_processor([&] { work(avx512_masks{}); }, [&] { work(plain_masks{}); });
}

template <class T>
void copy_step(const T* from, T* to) {
  simd_each<simd_step>([=](int k) { to[k] = from[k]; });
}

/// The least of `value(k)` over a step. None may be NaN.
template <int Count = simd_step, class Value>
auto least_of_step(const Value& value) {
  if constexpr (Count == 1) {
    return value(0);
  } else {
    decltype(value(0)) all[Count], half[Count / 2];
    simd_each<Count>([&](int k) { all[k] = value(k); });
    simd_each<Count / 2>([&](int k) { half[k] = lesser(all[k], all[k + Count / 2]); });
    return least_of_step<Count / 2>([&](int k) { return half[k]; });
  }
}

/// Keeps those of `count` values that `passes(step)` names, and returns how many they are.
template <class Masks, class T, class Passes>
index_t keep_where(Masks, T* values, index_t count, const Passes& passes) {
  index_t kept = 0;
  for (index_t first = 0; first < count; first += simd_step) {
    const lane_mask mask = passes(values + first) & first_lanes(count - first);
    Masks::compress(mask, values + first, values + kept);
    kept += std::popcount(mask);
  }
  return kept;
}

/// A place below `count` that follows no pattern in any data, and is the same on every run.
constexpr index_t sampled_place(index_t count, unsigned sample) {
  const unsigned share = (sample + static_cast<unsigned>(count)) * 0x9e3779b9U;
  return static_cast<index_t>(share * static_cast<unsigned long long>(count) >> 32U);
}

/// The value that would stand at `place` if they were sorted. It spoils them, and reads whole
/// steps, two at least. None may be NaN.
template <class Masks, class T>
T value_at_place(Masks masks, T* values, index_t count, index_t place) {
  constexpr int few = 2 * simd_step;
  while (count > few) {
    const auto sample = [&](unsigned number) { return values[sampled_place(count, number)]; };
    const T pivot = clamp(sample(0), lesser(sample(1), sample(2)), greater(sample(1), sample(2)));
    index_t below = 0;
    index_t at_most = 0;
    for (index_t first = 0; first < count; first += simd_step) {
      below += std::popcount(Masks::below(values + first, pivot) & first_lanes(count - first));
      at_most += std::popcount(Masks::at_most(values + first, pivot) & first_lanes(count - first));
    }
    if (place >= below && place < at_most) return pivot;
    const bool goes_down = place < below;
    place -= goes_down ? 0 : at_most;
    count = keep_where(masks, values, count, [&](const T* step) {
      return goes_down ? Masks::below(step, pivot) : ~Masks::at_most(step, pivot);
    });
  }
  // Each of the last few counts those that it is not below.
  using counter = unsigned_like<T>;
  counter counts[few] = {};
  for (index_t n = 0; n < count; ++n)
    simd_each<few>([&, own = values[n]](int k) { counts[k] += counter{own <= values[k]}; });
  T late[few];
  simd_each<few>([&, size = static_cast<counter>(count),
                  least = static_cast<counter>(place)](int k) {
    const T own = values[k];
    late[k] =
        (int{static_cast<counter>(k) < size} & int{counts[k] > least}) != 0 ? own : highest<T>();
  });
  return least_of_step<few>([&](int k) { return late[k]; });
}

}  // namespace tilefold::detail
