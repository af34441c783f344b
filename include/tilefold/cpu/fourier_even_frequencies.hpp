// Fourier sums at many even frequencies on the CPU. SIMD lanes take the twiddles of one sample.
#pragma once

#include "../core/twiddles.hpp"
#include "columns.hpp"
#include "fourier_tiles.hpp"

namespace tilefold::detail {

/// A window of samples, with their twiddles.
template <class Job>
class even_frequencies_window {
  using real_type = typename Job::real_type;
  using result = typename Job::result_type;
  using number = complex<real_type>;
  static constexpr int half = 2 * simd_step;
  static constexpr int batch = 4;  // samples for each store of the sums

 public:
  static constexpr const char* name = "even frequencies";
  static constexpr int length = 384 / bytes_of<real_type>;  // whose twiddles take 24 KB

  even_frequencies_window(const Job& job, range window)
      : frequencies_(job.frequencies),
        count_(static_cast<int>(window.end - window.begin)),
        samples_(job, window) {
    make_twiddles();
  }
  explicit even_frequencies_window(const Job& job)
      : even_frequencies_window(job, {0, job.values.size()}) {}

  static void add(const Job& job, range rows, range window, totals_of<Job>* totals) {
    const even_frequencies_window own(job, window);
    for (index_t first = rows.begin; first < rows.end; first += index_t{2} * half) {
      tile<result, 2 * half> sums;
      own.sum_group(first, sums, 0);
      const auto count = static_cast<int>(lesser(rows.end - first, index_t{2} * half));
      for (int k = 0; k < count; ++k)
        totals[first - rows.begin + k].add_run(job.fold, sums.read(k));
    }
  }

  /// At `count` frequencies from `first` on.
  template <int Lanes>
  void sum(const Job&, index_t first, int count, tile<result, Lanes>& sums) const {
    static_assert(Lanes % (2 * half) == 0);
    for (int k = 0; k < count; k += 2 * half) sum_group(first + k, sums, k);
  }

 private:
  template <class Sums>
  void sum_group(index_t first, Sums& sums, int place) const {
    tile<number, length> centred;
    samples_.turn(centre_of<half>(frequencies_, first), centred);
    tile<result, half> along, across;
    const auto add_batch = [&](int j, bool starts) {
      simd_each<half>([&](int m) {
        result one = starts ? result{} : along.read(m);
        result other = starts ? result{} : across.read(m);
        repeat<batch>([&](int k) {
          add_mirrored(one, other, centred.read(j + k), twiddles_[j + k].read(m));
        });
        along.write(m, one);
        across.write(m, other);
      });
    };
    add_batch(0, true);
    for (int j = batch; j < count_; j += batch) add_batch(j, false);
    simd_each<half>([&](int m) {
      sums.write(place + half - 1 - m, along.read(m) - across.read(m));
      sums.write(place + half + m, along.read(m) + across.read(m));
    });
  }

  /// Each is the product of two exact phasors, of which there are far fewer.
  void make_twiddles() {
    constexpr int near = 8;
    const even_axis axis = frequencies_;  // a copy, which no store to a tile can change
    tile<number, length> leaps[half / near - 1];
    for (int leap = 1; leap < half / near; ++leap) {
      twofold distance = scaled(leap * near, axis.step);
      simd_for(count_, [&](int j) {
        leaps[leap - 1].write(j, phasor<real_type>(distance, samples_.times.read(j)));
      });
    }
    for (int j = 0; j < round_up(count_, batch); ++j) {
      auto time = samples_.times.read(j);
      simd_each<near>([&](int m) {
        const number exact = twiddle<real_type>(axis, m, time);
        twiddles_[j].write(m, exact);
        repeat<half / near - 1>([&](int leap) {
          twiddles_[j].write((leap + 1) * near + m, turned<number>(exact, leaps[leap].read(j)));
        });
      });
    }
  }

  even_axis frequencies_;
  int count_;
  sample_tiles<Job, length> samples_;
  tile<number, half> twiddles_[length];
};

}  // namespace tilefold::detail
