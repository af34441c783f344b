// The kernels for 32-bit terms in many bins. Each term goes to its bin by one integer atomic, with
// no rounding, so any order gives the same bits.
#pragma once

#include "counts.hpp"

namespace tilefold::detail {

/// A sum is held as 64-bit *digits*. Each takes the mantissas of `span` neighbouring exponents,
/// shifted into place, and has room for the carries of all terms. Most data uses two or three
/// digits, so only those take room in the cache. Integers have one.
struct exact_sums {
  static constexpr int mantissa_bits = 24;
  static constexpr int special_exponent = 255;  // of infinities and NaN
  int span;
  index_t cells;  // one for each component of each bin
  /// A plane of cells for each digit, one that flags the special terms, and a word with a bit for
  /// each plane that is in use.
  batch_view<index_t> words;

  /// The widest that so many terms cannot overflow.
  static constexpr int span_for(index_t terms) {
    int found = 64 - mantissa_bits;
    for (; terms > 0; terms /= 2) --found;
    return found;
  }
  TILEFOLD_HOST_DEVICE int digits() const { return (special_exponent + span - 1) / span; }
  TILEFOLD_HOST_DEVICE index_t word_count() const { return (digits() + 1) * cells + 1; }
  TILEFOLD_DEVICE index_t& planes_in_use() const { return words[words.size() - 1]; }
};

enum special_flags : unsigned char { has_plus_infinity = 1, has_minus_infinity = 2 };

TILEFOLD_DEVICE TILEFOLD_INLINE void set_bits(index_t& word, unsigned long long bits) {
  atomicOr(reinterpret_cast<unsigned long long*>(&word), bits);
}

template <class Walk>
struct exact_kernel {
  static constexpr const char* header = "exact_bins.hpp";
  static constexpr const char* name = "exact";
  static constexpr int most_threads = count_threads;
  using cache = count_cache<unsigned long long>;
  Walk walk;
  exact_sums sums;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    using value = typename Job::value_type;
    __shared__ cache crowded;
    const unsigned reciprocal = (1U << 16U) / sums.span + 1;  // exact for 8-bit dividends
    unsigned long long used = 0;
    const auto add_term = [&](index_t cell, scalar_of<value> term) {
      if (term == 0) return;
      int digit = 0;
      index_t amount = 0;
      if constexpr (real<scalar_of<value>>) {
        const auto bits = detail::bit_cast<unsigned>(term);
        const int exponent = static_cast<int>(bits >> 23U & 0xffU);
        if (exponent == exact_sums::special_exponent) {
          used |= 1ULL << sums.digits();
          return set_bits(sums.words[sums.digits() * sums.cells + cell],
                          (term < 0 ? 0 : has_plus_infinity) | (term > 0 ? 0 : has_minus_infinity));
        }
        const int mantissa = static_cast<int>(bits & 0x7fffffU) + (exponent > 0 ? 1 << 23 : 0);
        const int scale = greater(exponent, 1);
        digit = static_cast<int>(scale * reciprocal >> 16U);
        amount = index_t{term < 0 ? -mantissa : mantissa} << (scale - digit * sums.span);
      } else {
        amount = term;
      }
      used |= 1ULL << digit;
      crowded.add(sums.words, digit * sums.cells + cell, amount);
    };
    const auto add = [&]<class Item, int N>(const Item(&batch)[N], const auto& has) {
      index_t firsts[N];
      find_first_bins(job, job.rule, batch, has, firsts);
      TILEFOLD_ROLLED
      for (int step = 0; step < job.width(); ++step) {
        repeat<N>([&](int slot) {
          const index_t bin = firsts[slot] + step;
          if (bin < 0 || bin >= job.rule.bins) return;
          const value term = job.template term<on_device>(batch[slot], bin);
          repeat<components_of<value>>(
              [&](int c) { add_term(bin * components_of<value> + c, component(term, c)); });
        });
      }
    };
    crowded.start();
    walk(job.items, cache::run, add, [&] { crowded.flush(sums.words); });
    crowded.flush(sums.words);
    used = by_words(used, [](unsigned bits) { return or_of_lanes(bits); });
    if (lane_in_warp() == 0 && used != 0) set_bits(sums.planes_in_use(), used);
  }
};

/// The step that joins a cell's digits.
template <class Sink>
struct round_exact_sums {
  static constexpr const char* header = "exact_bins.hpp";
  Sink output;
  exact_sums sums;

  TILEFOLD_DEVICE void operator()(index_t cell) const {
    using T = typename Sink::value_type;
    total_of<T> total = 0;
    if constexpr (real<scalar_of<T>>) {
      const auto used = static_cast<unsigned long long>(sums.planes_in_use());
      const auto word = [&](int plane) {
        return (used >> plane & 1U) != 0 ? sums.words[plane * sums.cells + cell] : 0;
      };
      // From the top, so that digits which cancel do so before the small ones join.
      for (int digit = sums.digits() - 1; digit >= 0; --digit) {
        const index_t exponent = digit * sums.span - 150 + 1023;  // of its unit, as a double has it
        if (const index_t amount = word(digit); amount != 0)
          total += static_cast<double>(amount) * detail::bit_cast<double>(exponent << 52);
      }
      const index_t flags = word(sums.digits());
      if ((flags & has_plus_infinity) != 0) total += highest<double>();
      if ((flags & has_minus_infinity) != 0) total -= highest<double>();
    } else {
      total = sums.words[cell];
    }
    output.put(cell / components_of<T>, static_cast<int>(cell % components_of<T>), total);
  }
};

}  // namespace tilefold::detail
