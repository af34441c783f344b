// Spreads the uneven side of a Fourier sum over its grids, or reads it from them. A task is a run
// of one tile's points. Tasks add to a grid in turn, so the threads change no bit.
#pragma once

#include "../nufft/planner.hpp"
#include "nufft_patches.hpp"

namespace tilefold::detail {

template <real T, int Axes>
class uneven_side {
  using block = point_block<Axes>;
  using worker = patch_worker<T, Axes>;

 public:
  /// For the first `placed.size()` batches of `points`.
  uneven_side(const point_set<Axes>& points, std::vector<placement<Axes>> placed,
              const grid_plan<Axes>& chosen, const cpu_options& options)
      : points_(points),
        placed_(std::move(placed)),
        chosen_(chosen),
        options_(options),
        tiling_(chosen.lengths, chosen.window.width, cpu_fourier_costs<T>.taps_together),
        worker_(window_of<T>(chosen.window), tiling_),
        are_shared_(std::ranges::count(placed_, placed_[0]) == std::ssize(placed_) &&
                    points.batch_stride == 0),
        order_(points.count * (are_shared_ ? 1 : std::ssize(placed_))) {
    // A grid's cell adds up few tasks, however crowded its tile is.
    const index_t longest = greater<index_t>(points.count / 64, 8192);
    std::vector<index_t> starts;
    for (index_t batch = 0; batch < std::ssize(placed_); ++batch) {
      index_t* const order = &order_[are_shared_ ? 0 : batch * points.count];
      if (batch == 0 || !are_shared_) starts = sort_into_tiles(of(batch), order, options.threads);
      for (index_t tile = 0; tile < tiling_.tile_count; ++tile) {
        for (index_t first = starts[tile]; first < starts[tile + 1]; first += longest)
          tasks_.push_back({batch, tile, order + first, lesser(longest, starts[tile + 1] - first)});
      }
    }
    const index_t work = std::ssize(placed_) * points.count * (16 << 2 * (Axes - 1));
    threads_ = threads_for(lesser(std::ssize(tasks_), work / task_terms), options.threads);
  }

  /// The grids start as zeros.
  void spread(const signals<const T>& values, const fourier_grids<T, Axes>& grids) const {
    const index_t cells = round_up(tiling_.patch_cells, simd_step);
    const step_array<complex<T>> patches(cells * threads_);
    const step_array<complex<double>> all_totals(cells * threads_);
    const int chain = chosen_.template longest_chain<T>();
    run_in_turn(std::ssize(tasks_), threads_, options_, [&](index_t t, int thread, auto in_turn) {
      const task& own = tasks_[t];
      complex<T>* const patch = &patches[cells * thread];
      complex<double>* const totals = &all_totals[cells * thread];
      std::fill_n(patch, cells, complex<T>{});
      if (own.count > chain) std::fill_n(totals, cells, complex<double>{});
      for (index_t first = 0; first < own.count; first += chain) {
        spread_run(values, own, {first, lesser(first + chain, own.count)}, patch);
        if (own.count > chain) move_over(patch, totals, cells);
      }
      if (own.count > chain) move_over(totals, patch, cells);
      in_turn([&] {
        vectorised([&, grid = grids.of(own.batch)] {
          tiling_.for_each_run(own.tile, [&](index_t from, index_t to, int count) {
            add(&patch[from][0], &grid[to][0], 2 * count);
          });
        });
      });
    });
  }

  void interpolate(const fourier_grids<T, Axes>& grids, const signals<T>& output,
                   bool were_spread) const {
    const index_t cells = round_up(tiling_.patch_cells, simd_step);
    const step_array<complex<T>> patches(cells * threads_);
    run_tasks(std::ssize(tasks_), threads_, [&](index_t t) {
      const task& own = tasks_[t];
      complex<T>* const patch = &patches[cells * thread_number(threads_)];
      tiling_.for_each_run(own.tile, [&](index_t to, index_t from, int count) {
        std::copy_n(grids.of(own.batch) + from, count, patch + to);
      });
      for_each_block(own, {0, own.count}, output, [&](const block& points, auto order, int count) {
        typename worker::numbers results{};
        worker_.interpolate(points, count, results, patch);
        were_spread ? finish<true>(points, count, placed_[own.batch], results)
                    : finish<false>(points, count, placed_[own.batch], results);
        for (int k = 0; k < count; ++k) output.put(own.batch, order[k], results.read(k));
      });
    });
  }

 private:
  struct task {
    index_t batch, tile;
    const index_t* order;
    index_t count;
  };

  points_on_grid<Axes> of(index_t batch) const { return {points_, batch, placed_[batch], tiling_}; }

  /// Calls `f(block, numbers, count)`. The next block's points, and their places among `beside`,
  /// are on their way meanwhile.
  template <class Signals, class F>
  void for_each_block(const task& own, range part, const Signals& beside, const F& f) const {
    block staged;
    for (index_t first = part.begin; first < part.end; first += block::length) {
      const int count = static_cast<int>(lesser<index_t>(part.end - first, block::length));
      staged.fill(of(own.batch), own.order + first, count);
      for (index_t k = first + count; k < lesser(first + count + count, own.count); ++k) {
        if (!points_.is_even) __builtin_prefetch(points_.words(own.batch, own.order[k]), 0, 2);
        __builtin_prefetch(beside.place(own.batch, own.order[k]), 0, 2);
      }
      f(staged, own.order + first, count);
    }
  }

  void spread_run(const signals<const T>& values, const task& own, range part,
                  complex<T>* patch) const {
    const placement<Axes>& placed = placed_[own.batch];
    for_each_block(own, part, values, [&](const block& points, const index_t* order, int count) {
      typename worker::numbers staged;
      for (int k = 0; k < count; ++k) staged.write(k, values.at(own.batch, order[k]));
      pad(staged, count);
      widely_vectorised([&, placed] {
        simd_for(count, [&](int k) {
          staged.write(k, on_carrier(staged.read(k), points.points.read(k), placed));
        });
      });
      worker_.spread(points, count, staged, patch);
    });
  }

  template <bool WereSpread>
  void finish(const block& points, int count, const placement<Axes>& placed,
              typename worker::numbers& results) const {
    widely_vectorised([&, placed, window = chosen_.window.transform()] {
      simd_for(count, [&](int k) {
        const auto turn =
            off_carrier<T, WereSpread>(placed.centred(points.points.read(k)), placed, window);
        results.write(k, turned<complex<T>>(results.read(k), turn));
      });
    });
  }

  static void add(const T* from, T* to, int count) {
    simd_up_to(count, [&](int k) { to[k] += from[k]; });
  }
  /// Adds, and leaves zeros behind.
  template <class From, class To>
  static void move_over(complex<From>* from, complex<To>* to, index_t count) {
    widely_vectorised([count, from = &from[0][0], to = &to[0][0]] {
      simd_for(static_cast<int>(2 * count), [&](int k) {
        to[k] += static_cast<To>(from[k]);
        from[k] = 0;
      });
    });
  }

  const point_set<Axes>& points_;
  std::vector<placement<Axes>> placed_;
  const grid_plan<Axes>& chosen_;
  const cpu_options& options_;
  grid_tiling<Axes> tiling_;
  worker worker_;
  bool are_shared_;
  step_array<index_t> order_;
  std::vector<task> tasks_;
  int threads_ = 1;
};

}  // namespace tilefold::detail
