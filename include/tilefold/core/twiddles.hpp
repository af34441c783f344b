// The arithmetic of an even axis, for the GPU and the CPU alike. The axis is cut into groups. Point
// m on either side of a group's centre is m + 1/2 steps away, so one *twiddle*, the phasor of that
// distance, serves every group, and its conjugate serves the other side.
#pragma once

#include "fourier_job.hpp"

namespace tilefold::detail {

/// Twiddle `m` of `axis`, at the point `other` of the other axis.
template <class T, class Point>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE complex<T> twiddle(const even_axis& axis, int m,
                                                        const Point& other) {
  return phasor<T>(scaled(m + 0.5, axis.step), other);
}

/// The centre of the group of `2 Half` points from `first` on.
template <int Half>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE twofold centre_of(const even_axis& axis, index_t first) {
  return axis.at(static_cast<double>(first) + (Half - 0.5));
}

/// The twiddles of a short axis, whose groups are a centre and `Reach` points on either side: the
/// phasors of 1 to `Reach` steps, multiplied out. The last has `Reach` times the error of the
/// first.
template <class T, int Reach>
struct step_powers {
  complex<T> of[Reach];

  template <class Point>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void set(const even_axis& axis, const Point& other) {
    of[0] = phasor<T>(axis.step, other);
    repeat<Reach - 1>([&](int m) { of[m + 1] = turned<complex<T>>(of[m / 2], of[(m + 1) / 2]); });
  }
};

/// The two samples that share a twiddle. Their sum takes its real part and their difference the
/// other, so a real sample costs one multiply-add.
template <class Sample>
struct mirrored {
  Sample sum, difference;
};
template <class Sample>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE mirrored<Sample> mirror_of(const Sample& after,
                                                                const Sample& before) {
  return {after + before, after - before};
}

/// Even times. A *stretch* is some groups, joined by Horner's rule and then turned by its own exact
/// phase, so no rounding outlives it.
template <class Job>
struct even_times {
  using real_type = typename Job::real_type;
  using sample = typename Job::sample_type;
  using number = complex<real_type>;
  static constexpr int half = 64 / bytes_of<real_type>;
  static constexpr int groups = 8;
  static constexpr int stretch = 2 * half * groups;

  /// The samples in mirrored pairs, with zeros up to a whole stretch.
  struct pairs {
    using value_type = mirrored<sample>;
    const Job* job;

    TILEFOLD_HOST_DEVICE TILEFOLD_INLINE value_type operator[](index_t k) const {
      const index_t m = k & (half - 1);
      const index_t middle = 2 * (k - m) + half;
      const sample after = at(middle + m);
      const sample before = at(middle - 1 - m);
      return mirror_of(after, before);
    }
    TILEFOLD_HOST_DEVICE TILEFOLD_INLINE sample at(index_t j) const {
      const index_t last = job->values.size() - 1;
      const sample value = job->values[lesser(j, last)];  // so that no load waits for a branch
      return j <= last ? value : sample{};
    }
    template <class Visitor>
    TILEFOLD_HOST_DEVICE auto visit(const Visitor&) const {}
  };

  /// The phasor from one group to the next.
  template <class Frequency>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static number stride(const Job& job, Frequency frequency) {
    return phasor<real_type>(scaled(2 * half, job.times.step), frequency);
  }

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static void add(number& total, const mirrored<sample>& pair,
                                                       const number& twiddle) {
    total[0] += component(pair.sum, 0) * twiddle[0];
    total[1] += component(pair.difference, 0) * twiddle[1];
    if constexpr (vector<sample>) {
      total[0] -= pair.difference[1] * twiddle[1];
      total[1] += pair.sum[1] * twiddle[0];
    }
  }
};

/// Even frequencies. A sample, turned to a group's centre, goes into `along` with a twiddle's real
/// part and into `across` with the other. Their sum and difference are the two results.
template <class Out, class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void add_mirrored(Out& along, Out& across,
                                                       const complex<T>& centred,
                                                       const complex<T>& twiddle) {
  if constexpr (vector<Out>) {
    along += centred * twiddle[0];
    across += complex<T>{-centred[1], centred[0]} * twiddle[1];
  } else {
    along += centred[0] * twiddle[0];
    across -= centred[1] * twiddle[1];
  }
}

}  // namespace tilefold::detail
