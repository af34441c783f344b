// Fourier sums through a grid on the CPU. core/nufft_steps.hpp has the scheme.
#pragma once

#include "../core/plan.hpp"
#include "grid_fft.hpp"
#include "nufft_points.hpp"

namespace tilefold::detail {

/// The fold of `term(k)` for k below `count`, in parts that the threads do not change.
template <class Fold, class Term>
state_of<Fold> fold_each(const cpu_options& options, const Fold& fold, index_t count,
                         const Term& term) {
  std::vector parts(ceil_div(count, task_terms), fold.identity());
  run_tasks(std::ssize(parts), threads_for(std::ssize(parts), options.threads), [&](index_t part) {
    state_of<Fold> own = fold.identity();
    for (index_t k = part * task_terms; k < lesser((part + 1) * task_terms, count); ++k)
      own = fold.merge(own, term(k));
    parts[part] = own;
  });
  return std::accumulate(parts.begin(), parts.end(), fold.identity(),
                         [&](const auto& a, const auto& b) { return fold.merge(a, b); });
}

template <real T, int Axes>
class grid_sum {
 public:
  /// It reads the points, if both sides are uneven and a grid could pay. `is_bounded` keeps its
  /// memory to what a dry run reports.
  grid_sum(const fourier_arrays<T, Axes>& sum, const cpu_options& options, bool is_bounded = false)
      : sum_(sum), options_(options) {
    const grid_planner<T, Axes> planner(sum_, cpu_fourier_costs<T>);
    const bool reads = !sum.has_even_side() && !options.dry && planner.could_pay();
    if (!reads || is_bounded) std::tie(chosen_, strict_) = planner.plans();
    if (!reads || (is_bounded && !chosen_)) return;
    const index_t most_room = is_bounded ? room() : highest<index_t>();
    find_spans();
    std::tie(chosen_, strict_) = planner.plans();
    if (chosen_ && room() > most_room) chosen_.reset();
    spans_too_much_ = !chosen_;
  }

  /// `direct()` runs the sum where no grid does.
  template <class Direct>
  plan run(const line_fft<T>& fft, const char* fft_name, const Direct& direct) const {
    if (chosen_ && fft) return run(*chosen_, fft, fft_name);
    plan made = direct();
    if (chosen_) made.reason = "a grid would be faster, but the build has no FFT library";
    if (spans_too_much_) made.reason = spans_too_much;
    return made;
  }

 private:
  plan run(const grid_plan<Axes>& chosen, const line_fft<T>& fft, const char* fft_name) const {
    const index_t points = greater(sum_.times.count, sum_.frequencies.count);
    // Many short signals share each call of the FFT, and still stay in the cache.
    const index_t together =
        clamp<index_t>((1 << 18) / greater(chosen.cells, points), 1, sum_.batches);
    const index_t cells = room() * together;
    const bool is_dft = chosen.window.width == 0;
    const plan made{
        .executor = "cpu",
        .kernel = is_dft ? fft_name : nufft_name,
        .tile = chosen.window.width,
        .grid = sum_.batches * ceil_div(chosen.cells, task_terms),
        .threads = threads_for(together * greater(chosen.cells, points) / task_terms + 1,
                               options_.threads),
        .scratch_bytes = cells * bytes_of<complex<T>> + (is_dft ? 0 : 12 * together * points),
        .reason = reason_for(sum_, chosen)};
    for (index_t first = 0; first < sum_.batches && !options_.dry; first += together) {
      const fourier_arrays<T, Axes> part = sum_.some(first, lesser(together, sum_.batches - first));
      run_part(part, first, chosen, fft);
      if (strict_ && has_cancelled(part, chosen)) run_part(part, first, *strict_, fft);
    }
    return made;
  }

  /// The cells that a signal may need.
  index_t room() const {
    return greater(room_for(chosen_.value()), strict_ ? room_for(*strict_) : 0);
  }

  static index_t room_for(const grid_plan<Axes>& chosen) {
    return chosen.cells * (rows_of_long_line(chosen.lengths) > 1 ? 2 : 1);
  }

  void find_spans() {
    const auto spans_of = [&](const point_set<Axes>& points, index_t batch) {
      return point_spans<Axes>(fold_each(options_, max<vec<double, 2 * Axes>>{}, points.count,
                                         [&](index_t k) { return as_box(points.at(batch, k)); }));
    };
    sum_.cycles = {};
    for (index_t batch = 0; batch < sum_.batches; ++batch) {
      for (const auto& [points, spans] :
           {std::pair(&sum_.times, &of_times_), {&sum_.frequencies, &of_frequencies_}}) {
        spans->push_back(batch > 0 && points->batch_stride == 0 ? spans->back()
                                                                : spans_of(*points, batch));
      }
      sum_.cycles = max<vec<double, Axes>>{}.merge(
          sum_.cycles, cycles_of(of_times_.back(), of_frequencies_.back()));
    }
  }

  void run_part(const fourier_arrays<T, Axes>& part, index_t first_batch,
                const grid_plan<Axes>& chosen, const line_fft<T>& fft) const {
    const index_t cells = chosen.cells * part.batches;
    const step_array<complex<T>> memory(room_for(chosen) * part.batches);
    fourier_grids<T, Axes> grids{chosen.lengths, chosen.cells, memory.data()};
    run_each(options_, [first = grids.first](index_t k) { first[k] = {}; }, cells);
    const auto transform = [&] {
      grids.first =
          transform_grids(grids, part.batches, grids.first + cells, fft, options_.threads);
    };
    const auto visit = [&](visit_modes<T, Axes> step) {
      step.grids = grids;
      for (index_t batch = 0; batch < part.batches; ++batch)
        run_each(options_, [=](index_t k) { step(batch, k); }, step.modes.size());
    };
    if (chosen.window.width == 0) {
      const auto steps = steps_of_dft(part, grids);
      visit(steps[0]);
      transform();
      return visit(steps[1]);
    }

    mode_map<T, Axes> modes = modes_of(part, chosen);
    std::vector<step_array<T>> corrections;
    for (int a = 0; a < Axes; ++a)
      modes.corrections[a] = corrections.emplace_back(corrections_along(chosen, modes, a)).data();
    std::vector<placement<Axes>> of_times;
    std::vector<placement<Axes>> of_frequencies;
    for (index_t batch = first_batch; batch < first_batch + part.batches; ++batch) {
      const placements<Axes> both = part.has_even_side()
                                        ? place_beside_modes(part)
                                        : place_both(of_times_[batch], of_frequencies_[batch],
                                                     chosen.lengths, chosen.window.transform());
      of_times.push_back(both.of_times);
      of_frequencies.push_back(both.of_frequencies);
    }

    const bool spreads = !part.times.is_even;
    const bool interpolates = !spreads || !part.frequencies.is_even;
    if (spreads)
      uneven_side<T, Axes>(part.times, of_times, chosen, options_).spread(part.values, grids);
    if (interpolates) visit({spreads ? mode_step::correct : mode_step::put, part, grids, modes});
    transform();
    if (!interpolates) return visit({mode_step::take, part, grids, modes});
    uneven_side<T, Axes>(part.frequencies, of_frequencies, chosen, options_)
        .interpolate(grids, part.output, spreads);
  }

  step_array<T> corrections_along(const grid_plan<Axes>& chosen, const mode_map<T, Axes>& modes,
                                  int axis) const {
    const index_t count = modes.counts[axis] / 2 + 1;
    step_array<T> table(count);
    const find_corrections<T> step{chosen.window.transform(),
                                   static_cast<double>(chosen.lengths[axis]), table.data()};
    const index_t tasks = ceil_div(count, task_terms);
    run_tasks(tasks, threads_for(tasks, options_.threads), [&](index_t task) {
      widely_vectorised([=, first = task * task_terms] {
        simd_for(static_cast<int>(lesser(count - first, task_terms)),
                 [&](int k) { step(first + k); });
      });
    });
    return table;
  }

  bool has_cancelled(const fourier_arrays<T, Axes>& part, const grid_plan<Axes>& chosen) const {
    for (index_t batch = 0; batch < part.batches; ++batch) {
      const auto total = [&](const auto& numbers, index_t count) {
        return fold_each(options_, sum<vec<double, 2>>{}, count,
                         [&](index_t k) { return magnitudes(numbers.at(batch, k)); });
      };
      if (may_have_cancelled(total(part.values, part.times.count),
                             total(part.output, part.frequencies.count),
                             chosen.least_ratio(part.frequencies.count, part.output.is_complex)))
        return true;
    }
    return false;
  }

  fourier_arrays<T, Axes> sum_;
  cpu_options options_;
  std::optional<grid_plan<Axes>> chosen_, strict_;
  std::vector<point_spans<Axes>> of_times_, of_frequencies_;
  bool spans_too_much_ = false;
};

}  // namespace tilefold::detail
