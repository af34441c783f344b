// The launch sequence of a Fourier sum through a grid. core/nufft_steps.hpp has the scheme.
#pragma once

#include "../kernels/nufft_interpolate.hpp"
#include "../kernels/nufft_spread.hpp"
#include "../nufft/planner.hpp"
#include "cufft.hpp"
#include "primitives.hpp"

namespace tilefold::detail {

template <class Launcher, real T, int Axes>
both_boxes<Axes> find_boxes(Launcher& launcher, const fourier_arrays<T, Axes>& sum) {
  const auto around = [&](const point_set<Axes>& points) {
    return fold_each<max<vec<double, 2 * Axes>>>(launcher, boxes_of<Axes>{points}, points.count);
  };
  return {around(sum.times), around(sum.frequencies)};
}

template <real T, class Launcher, int Axes>
auto fft_plan_for(const Launcher& launcher, const grid_plan<Axes>& chosen, index_t batches) {
  fft_shape shape{.axes = Axes, .batches = batches};
  for (int a = 0; a < Axes; ++a) shape.lengths[a] = chosen.lengths[a];
  return fft_plan_for<complex<T>>(launcher, shape);
}

/// A graph can wait neither for spans nor for a test of its results, and so has no tolerance.
template <real T, int Axes>
fourier_arrays<T, Axes> as_captured(fourier_arrays<T, Axes> sum) {
  sum.options.tol = 0;
  return sum;
}

/// Waits for the stream, and gives `fourier_arrays::cycles`.
template <class Launcher, real T, int Axes>
vec<double, Axes> read_cycles(Launcher& launcher, const fourier_arrays<T, Axes>& sum) {
  // This call may be the warm-up of a graph, which can make no plan of its own.
  if (const auto guess = grid_planner(as_captured(sum), gpu_fourier_costs<T>).plans().first)
    fft_plan_for<T>(launcher, *guess, sum.batches);
  const both_boxes<Axes> boxes = find_boxes(launcher, sum);
  batch_ptr<vec<double, Axes>> most;
  launcher.without_batches(
      [&] { most = fold_each<max<vec<double, Axes>>>(launcher, boxes, sum.batches); });
  return launcher.read(most.first());
}

/// One pass through the grid of one plan.
template <class Launcher, real T, int Axes>
class grid_sequence {
 public:
  grid_sequence(Launcher& launcher, const fourier_arrays<T, Axes>& sum,
                const grid_plan<Axes>& chosen)
      : launcher_(launcher),
        scope_(launcher.arena()),
        sum_(sum),
        chosen_(chosen),
        grids_{chosen.lengths, chosen.cells,
               take_scratch<complex<T>>(launcher, chosen.cells).first()} {}

  plan run_dft() {
    const auto steps = steps_of_dft(sum_, grids_);
    if (sum_.times.count < chosen_.cells) clear_grids();
    visit(steps[0]);
    transform();
    visit(steps[1]);
    return {.executor = "gpu", .kernel = "cuFFT", .reason = reason_for(sum_, chosen_)};
  }

  /// `direct()` runs instead where two uneven sides turn out to span too much. If the plan uses a
  /// tolerance, `has_cancelled` is set where the results may miss that.
  template <class Direct>
  plan run(const Direct& direct, unsigned* has_cancelled = nullptr) {
    const place_sides<Axes> placing{
        sum_.has_even_side() ? place_beside_modes(sum_) : placements<Axes>{},
        sum_.has_even_side() ? both_boxes<Axes>{} : find_boxes(launcher_, sum_),
        chosen_.lengths,
        chosen_.window.transform(),
        take_scratch<placements<Axes>>(launcher_, 1),
        take_scratch<unsigned>(launcher_, 1)};
    run_each(launcher_, placing, 1);
    placed_ = placing.placed;
    if (sum_.has_known_grid()) return run_passes(has_cancelled);
    launcher_.behind({placing.misfits, 1, Axes}, [&] {
      const scratch_scope scope(launcher_.arena());
      return direct();
    });
    return launcher_.behind({placing.misfits, 0, 0}, [&] { return run_passes(has_cancelled); });
  }

 private:
  using total_magnitudes = sum<vec<double, 2>>;

  plan run_passes(unsigned* has_cancelled) {
    const bool spreads = !sum_.times.is_even;
    const bool interpolates = !spreads || !sum_.frequencies.is_even;
    batch_ptr<vec<double, 2>> of_values;
    if (spreads || has_cancelled != nullptr) of_values = add_up(sum_.values, sum_.times.count);
    const mode_map<T, Axes> modes = corrected_modes();
    plan made;
    if (!spreads) {
      clear_grids();
    } else if (chosen_.window.width <= 8) {
      made = spread<8>(of_values);
    } else {
      made = chosen_.window.width <= 12 ? spread<12>(of_values) : spread<most_taps>(of_values);
    }
    if (interpolates) visit({spreads ? mode_step::correct : mode_step::put, sum_, grids_, modes});
    transform();
    if (interpolates) {
      made = chosen_.window.width <= 8 ? interpolate<8>(spreads) : interpolate<most_taps>(spreads);
    } else {
      visit({mode_step::take, sum_, grids_, modes});
    }
    if (has_cancelled != nullptr) {
      const auto& [first, stride, batch_stride, is_complex, adds] = sum_.output;
      const index_t count = sum_.frequencies.count;
      run_each(
          launcher_,
          test_cancellation{of_values, add_up({first, stride, batch_stride, is_complex}, count),
                            chosen_.least_ratio(count, is_complex), has_cancelled},
          1);
    }
    made.kernel = nufft_name;
    made.tile = chosen_.window.width;
    made.reason = reason_for(sum_, chosen_);
    return made;
  }

  batch_ptr<vec<double, 2>> add_up(const signals<const T>& numbers, index_t count) {
    return fold_each<total_magnitudes>(launcher_, magnitudes_of<T>{numbers}, count);
  }

  mode_map<T, Axes> corrected_modes() {
    mode_map<T, Axes> modes = modes_of(sum_, chosen_);
    launcher_.without_batches([&] {
      launcher_.behind({}, [&] {
        for (int a = 0; a < Axes; ++a) {
          const index_t count = modes.counts[a] / 2 + 1;
          modes.corrections[a] = take_scratch<T>(launcher_, count).first();
          run_each(
              launcher_,
              find_corrections<T>{chosen_.window.transform(),
                                  static_cast<double>(chosen_.lengths[a]), modes.corrections[a]},
              count);
        }
        return plan{};
      });
    });
    return modes;
  }

  void clear_grids() {
    const batch_ptr<T> parts{reinterpret_cast<T*>(grids_.first),
                             chosen_.cells * bytes_of<complex<T>>};
    run_each(launcher_, clear_words<T>{{parts, 2 * chosen_.cells}}, 2 * chosen_.cells);
  }

  void visit(const visit_modes<T, Axes>& step) {
    run_each(launcher_, in_own_batch<visit_modes<T, Axes>>{step}, step.modes.size());
  }

  void transform() {
    const scratch_scope scope(launcher_.arena());
    const auto fft = fft_plan_for<T>(launcher_, chosen_, sum_.batches);
    void* const work = launcher_.arena().take(fft->work_bytes(), 1).first();
    if (!launcher_.dry()) fft->run(launcher_, grids_.first, grids_.first, work);
  }

  /// Calls `f(points)` for rounds of a side's points, which are sorted by tile if those have
  /// `sides`.
  template <class F>
  void for_each_round(bool of_times, const std::optional<vec<int, Axes>>& sides, const F& f) {
    tiled_points<Axes> points{of_times ? sum_.times : sum_.frequencies, of_times, placed_,
                              chosen_.lengths, chosen_.window.width};
    const index_t most = greater<index_t>((1 << 26) / sum_.batches, 1);
    for (; points.first < points.all.count; points.first += most) {
      const scratch_scope scope(launcher_.arena());
      points.count = lesser(most, points.all.count - points.first);
      f(sides ? sorted(points, *sides) : points);
    }
  }

  tiled_points<Axes> sorted(tiled_points<Axes> points, const vec<int, Axes>& sides) {
    const auto bits_for = [](index_t count) {
      return static_cast<int>(std::bit_width(static_cast<sort_key>(count - 1)));
    };
    const vec<int, Axes> tiles = (chosen_.lengths + sides - 1) / sides;
    index_t all_tiles = 1;
    for (int a = 0; a < Axes; ++a) all_tiles *= tiles[a];
    if (all_tiles == 1) return points;
    points.number_bits = bits_for(points.count);
    points.keys = {take_scratch<sort_key>(launcher_, points.count),
                   points.number_bits + bits_for(all_tiles)};
    // CUB knows no gate, and so needs keys whatever that says.
    launcher_.behind({}, [&] {
      run_each(launcher_, make_tile_keys<Axes>{points, sides, tiles}, points.count);
      return plan{};
    });
    points.keys = sort_keys(launcher_, points.keys, points.count, points.number_bits);
    return points;
  }

  template <int Taps>
  plan spread(batch_ptr<const vec<double, 2>> of_values) {
    using kernel = spread_kernel<Axes, Taps>;
    const scratch_scope scope(launcher_.arena());
    const index_t count = sum_.times.count;
    const index_t blocks = launcher_.device().resident_threads() / kernel::most_threads + 1;
    const index_t longest = lesser(chosen_.template longest_chain<T>(), 512);
    const index_t run = round_up(clamp<index_t>(count / blocks, 1, longest), kernel::staged);
    vec<int, Axes> sides;
    double touched = static_cast<double>(ceil_div(count, run));  // cells of all the patches
    double tiles = 1;
    for (int a = 0; a < Axes; ++a) {
      sides[a] = kernel::extent(a) - chosen_.window.width + 1;
      tiles *= static_cast<double>(ceil_div(chosen_.lengths[a], sides[a]));
    }
    touched = (touched + lesser(tiles, static_cast<double>(count))) * kernel::most_threads *
              kernel::column;

    fixed_point_grid sums{chosen_.cells, needs_two_digits(touched) ? 2 : 1, {}, of_values};
    sums.words = take_zeros<index_t>(launcher_, sums.word_count());
    spread_job<T, Axes> job{{}, sum_.values, window_of<T>(chosen_.window)};
    for_each_round(true, sides, [&](const tiled_points<Axes>& points) {
      job.times = points;
      launcher_.run(kernel{static_cast<int>(run), sums}, job, ceil_div(points.count, run),
                    kernel::most_threads);
    });
    run_each(launcher_, round_grid<T>{sums, grids_.first}, chosen_.cells);
    plan made{.grid = ceil_div(count, run), .threads = kernel::most_threads};
    launcher_.describe(made, kernel{}, job);
    return made;
  }

  /// Each of so many adds errs by up to half a unit, and the values' norm is at least 2^60 units
  /// over the root of twice their count.
  bool needs_two_digits(double adds) const {
    const double noise = 0x1p-60 * std::sqrt(adds * static_cast<double>(sum_.times.count) / 3);
    const double gain =
        std::pow(0.5 + 0.5 * window_errors(chosen_.window).largest_correction, Axes);
    return noise * gain > greater(chosen_.error / 2, same<T, float> ? 0x1p-25 : 0x1p-54);
  }

  template <int Lanes>
  plan interpolate(bool were_spread) {
    using kernel = interpolation_kernel<Lanes>;
    // Unsorted points would each fetch their rows from memory, or with three axes from the far
    // cache.
    constexpr index_t cached_bytes = Axes == 3 ? 1 << 17 : 1 << 25;
    std::optional<vec<int, Axes>> sides;
    if (Axes > 1 && chosen_.cells * bytes_of<complex<T>> > cached_bytes)
      sides = filled<vec<int, Axes>>(Axes == 3 ? 8 : 32);
    interpolation_job<T, Axes> job{
        {},         grids_, sum_.output, window_of<T>(chosen_.window), chosen_.window.transform(),
        were_spread};
    for_each_round(false, sides, [&](const tiled_points<Axes>& points) {
      job.frequencies = points;
      launcher_.run(kernel{}, job, ceil_div(points.count, kernel::most_threads),
                    kernel::most_threads);
    });
    plan made{.lanes = Lanes,
              .grid = ceil_div(sum_.frequencies.count, kernel::most_threads),
              .threads = kernel::most_threads};
    launcher_.describe(made, kernel{}, job);
    return made;
  }

  Launcher& launcher_;
  scratch_scope scope_;
  const fourier_arrays<T, Axes>& sum_;
  const grid_plan<Axes>& chosen_;
  fourier_grids<T, Axes> grids_;
  batch_ptr<const placements<Axes>> placed_;
};

/// `direct()` runs the sum where no grid does.
template <class Launcher, real T, int Axes, class Direct>
plan run_on_grid(Launcher& launcher, const fourier_arrays<T, Axes>& sum, const Direct& direct) {
  if (sum.options.tol > 0 && is_capturing(launcher.stream()))
    return run_on_grid(launcher, as_captured(sum), direct);
  const auto [chosen, strict] = grid_planner(sum, gpu_fourier_costs<T>).plans();
  if (!chosen) {
    plan made = direct();
    if (!sum.has_even_side() && sum.has_known_grid()) made.reason = spans_too_much;
    return made;
  }
  if (chosen->window.width == 0) return grid_sequence(launcher, sum, *chosen).run_dft();
  if (!strict) return grid_sequence(launcher, sum, *chosen).run(direct);
  unsigned* has_cancelled = nullptr;
  launcher.without_batches([&] { has_cancelled = take_zeros<unsigned>(launcher, 1).first(); });
  const plan made = grid_sequence(launcher, sum, *chosen).run(direct, has_cancelled);
  if (launcher.dry() || launcher.read(has_cancelled) != 0)
    grid_sequence(launcher, sum, *strict).run(direct);
  return made;
}

}  // namespace tilefold::detail
