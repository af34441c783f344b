// Fourier sums at few frequencies on the CPU. SIMD lanes take neighbouring samples.
#pragma once

#include "../core/twiddles.hpp"
#include "columns.hpp"
#include "fourier_tiles.hpp"

namespace tilefold::detail {

/// Even times. A window is a box of samples, `lanes` by `side` by `side`, and a sample's phasor is
/// the product of one exact phasor for each edge.
template <class Job>
class boxed_times_window {
  using real_type = typename Job::real_type;
  using number = complex<real_type>;
  using sample = typename Job::sample_type;
  using result = typename Job::result_type;
  static constexpr int lanes = 128 / bytes_of<real_type>;  // as many sums as registers hold
  static constexpr int side = simd_step;
  static constexpr int layer = lanes * side;

 public:
  static constexpr const char* name = "even times";
  static constexpr int length = layer * side;

  static void add(const Job& given, range rows, range window, totals_of<Job>* totals) {
    const Job job = given;  // a copy, which no store to a tile can change
    const int count = static_cast<int>(window.end - window.begin);
    const int layers = (count + layer - 1) / layer;
    tile<sample, length> samples;
    stage_with_zeros(samples, job.values, window.begin, count, layers * layer);
    tile<twofold, lanes> lane_times;
    tile<twofold, side> row_times, layer_times;
    simd_each<lanes>([&](int k) { lane_times.write(k, scaled(k, job.times.step)); });
    simd_each<side>([&](int k) {
      row_times.write(k, scaled(k * lanes, job.times.step));
      layer_times.write(k, job.times.at(static_cast<double>(window.begin) + k * layer));
    });

    for (index_t i = rows.begin; i < rows.end; ++i) {
      auto frequency = job.frequencies[i];
      tile<number, side> row_turns, layer_turns;
      simd_each<side>([&](int k) {
        row_turns.write(k, phasor<real_type>(frequency, row_times.read(k)));
        layer_turns.write(k, phasor<real_type>(frequency, layer_times.read(k)));
      });
      tile<number, lanes> sums{};
      for (int s = 0; s < layers; ++s) {
        simd_each<lanes>([&](int k) {
          number sum{};
          repeat<side>([&](int m) {
            sum += turned<number>(samples.read(s * layer + m * lanes + k), row_turns.read(m));
          });
          sums.write(k, sums.read(k) + turned<number>(sum, layer_turns.read(s)));
        });
      }
      tile<result, lanes> parts;
      simd_each<lanes>([&](int k) {
        parts.write(k,
                    turned<result>(sums.read(k), phasor<real_type>(frequency, lane_times.read(k))));
      });
      totals[i - rows.begin].add_run(job.fold, sum_of_lanes(parts));
    }
  }
};

/// Even frequencies, in groups of a centre and `reach` on either side.
template <class Job>
class few_even_frequencies_window {
  using real_type = typename Job::real_type;
  using number = complex<real_type>;
  using result = typename Job::result_type;
  static constexpr int reach = 32 / bytes_of<real_type>, span = 2 * reach + 1;
  static constexpr int lanes = 32 / bytes_of<real_type>;
  static constexpr int batch = 8;  // samples of each lane for each store of its sums

 public:
  static constexpr const char* name = "even frequencies";
  static constexpr int length = 256;

  static void add(const Job& given, range rows, range window, totals_of<Job>* totals) {
    const Job job = given;  // a copy, which no store to a tile can change
    const sample_tiles<Job, length, batch * lanes> samples(job, window);
    tile<number, length> twiddles[reach];
    simd_for(samples.padded, [&](int j) {
      step_powers<real_type, reach> powers;
      powers.set(job.frequencies, samples.times.read(j));
      repeat<reach>([&](int m) { twiddles[m].write(j, powers.of[m]); });
    });

    for (index_t first = rows.begin; first < rows.end; first += span) {
      const int side = static_cast<int>(lesser<index_t>((rows.end - first) / 2, reach));
      const auto deliver = [&](int offset, const result& subtotal) {
        const index_t row = first + side + offset;
        if (row < rows.end) totals[row - rows.begin].add_run(job.fold, subtotal);
      };
      tile<number, length> centred;
      samples.turn(job.frequencies[first + side], centred);
      const auto centre = [&](int j, result& sum, result&) {
        if constexpr (vector<result>) {
          sum += centred.read(j);
        } else {
          sum += centred.read(j)[0];
        }
      };
      deliver(0, two_sums(samples.padded, centre).first);
      for (int m = 0; m < side; ++m) {
        const auto [along, across] = two_sums(samples.padded, [&](int j, result& a, result& b) {
          add_mirrored(a, b, centred.read(j), twiddles[m].read(j));
        });
        deliver(-1 - m, along - across);
        deliver(1 + m, along + across);
      }
    }
  }

 private:
  /// `add(j, one, other)` adds sample j to two sums.
  template <class Add>
  static std::pair<result, result> two_sums(int count, const Add& add) {
    tile<result, lanes> ones, others;
    simd_each<lanes>([&](int k) {
      ones.write(k, {});
      others.write(k, {});
    });
    for (int j = 0; j < count; j += batch * lanes) {
      simd_each<lanes>([&](int k) {
        result one{}, other{};
        repeat<batch>([&](int step) { add(j + step * lanes + k, one, other); });
        ones.write(k, ones.read(k) + one);
        others.write(k, others.read(k) + other);
      });
    }
    return {sum_of_lanes(ones), sum_of_lanes(others)};
  }
};

}  // namespace tilefold::detail
