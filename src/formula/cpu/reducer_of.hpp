// Folds the interpreter's tiles with the library's folds, one component at a time.
#pragma once

#include "../ir/softmax.hpp"
#include "bars.hpp"
#include "fold_down.hpp"
#include "keep_best.hpp"
#include "reducer.hpp"
#include "scan_registers.hpp"
#include "weighted_lanes.hpp"

namespace tilefold::detail::engine {

template <class Fold>
class reducer_of final : public reducer {
  using value = value_of<Fold>;
  using totals = accumulator<Fold>;
  static constexpr bool has_scores = requires { typename Fold::step; };
  static constexpr bool keeps = requires(state_of<Fold> state) { state.indices; };
  static constexpr bool has_index = requires(state_of<Fold> state) { state.index; };
  static constexpr bool can_run_down = !has_scores && !keeps;
  using real_type = choose<same<Fold, softmax_mean<double>> || same<value, double>, double, float>;
  using lane_block = lane_states<choose<can_run_down, Fold, sum<real_type>>>;

  struct alignas(64) task_states {
    std::vector<totals> rows;
    std::vector<lane_block> lanes;               // of the open run, where lanes run down
    std::vector<real_type> shifts, weights;      // of a softmax's lanes
    typename survey_of<Fold>::type survey = {};  // of the weights
    range surveyed = {};                         // its columns
    bool has_totals = false;                     // whether `rows` have started
  };

 public:
  reducer_of(const typed_call& job, const result& out)
      : out_(out),
        first_(job.part_of(out).first),
        components_(job.components(out)),
        keep_(job.keep),
        shares_weights_(job.weight != no_node && job.where == no_node &&
                        job.nodes[job.weight].indices() == on_j),
        first_column_(job.first_column.value_or(0)),
        states_(job.carried ? static_cast<char*>(job.carried->states) : nullptr) {}

  index_t state_bytes() const override { return index_t{components_} * bytes_of<totals>; }
  void prepare(int threads, index_t task_rows, range rows, index_t parts) override {
    tasks_.resize(threads);
    blocks_ = runs_down ? ceil_div(task_rows, simd_step) : 0;
    for (task_states& own : tasks_) {
      own.rows.resize(task_rows * components_ + 64 / sizeof(totals));  // apart in the cache
      own.lanes.resize(blocks_ * components_);
      own.shifts.resize(has_scores ? blocks_ * simd_step : 0, -largest_finite<real_type>());
      own.weights.resize(own.shifts.size());
    }
    rows_ = rows;
    parts_ = parts;
    partials_.resize(parts > 1 ? (rows.end - rows.begin) * components_ * parts : 0);
  }
  void start(int thread, range rows) override {
    tasks_[thread].has_totals = false;
    if (!runs_down) start_totals(tasks_[thread], rows);
  }
  void add(int thread, index_t top, strips layout, const tile_terms& terms) override {
    task_states& own = tasks_[thread];
    if constexpr (has_scores) {
      add_scored(own.rows.data(), top, layout, terms);
    } else if constexpr (is_weighted<Fold>) {
      add_weighted(own, top, layout, terms);
    } else if (terms.partners.data != nullptr) {
      add_products(own.rows.data(), top, layout, terms);
    } else {
      alignas(64) value copy[most_lanes + simd_step];
      for (int c = 0; c < components_; ++c) {
        const lane_terms<value> some =
            filled_in(terms.values.of<value>(first_ + c), terms, stand_in(Fold{}), copy);
        runs_down ? add_down(&own.lanes[c * blocks_], top, layout, some)
                  : add_along(&own.rows[c], top, layout, some, terms.indices);
      }
    }
  }
  void add_product(int thread, index_t row, const weighted_tile& tile) override {
    if constexpr (has_scores || same<Fold, sum<real_type>>) {
      static_assert(sizeof(lane_block) == sizeof(real_type[simd_step]));
      task_states& own = tasks_[thread];
      add_weighted_columns<real_type>(
          tile,
          {reinterpret_cast<real_type*>(own.lanes.data()) + row, blocks_ * simd_step,
           has_scores ? &own.shifts[row] : nullptr, has_scores ? &own.weights[row] : nullptr});
    }
  }
  bool adds_rows() const override { return register_fold<Fold>; }
  void add_rows(int thread, index_t row, index_t first, std::span<const index_t> cuts,
                const tile_terms& terms) override {
    if constexpr (register_fold<Fold>) {
      alignas(64) value copy[most_lanes + simd_step];
      for (int c = 0; c < components_; ++c) {
        const lane_terms<value> some =
            filled_in(terms.values.of<value>(first_ + c), terms, stand_in(Fold{}), copy);
        fold_cut_lanes(&tasks_[thread].rows[row * components_ + c], components_, some.values, first,
                       terms.count, cuts, terms.ahead);
      }
    }
  }
  void end_run(int thread, range rows) override {
    task_states& own = tasks_[thread];
    if (!own.has_totals) start_totals(own, rows);
    for (int r = 0; r < rows.end - rows.begin; ++r) {
      for (int c = 0; c < components_; ++c) {
        [[maybe_unused]] const auto run =
            own.lanes[c * blocks_ + r / simd_step].read(r % simd_step);
        if constexpr (has_scores) {
          own.rows[r * components_ + c].add_run(Fold{}, {own.shifts[r], own.weights[r], run});
        } else if constexpr (can_run_down) {
          own.rows[r * components_ + c].add_run(Fold{}, run);
        }
      }
    }
    std::ranges::fill(own.lanes, lane_block{});
    std::ranges::fill(own.shifts, -largest_finite<real_type>());
    std::ranges::fill(own.weights, 0);
  }
  void end(int thread, range rows, index_t part) override {
    if (can_run_down && !tasks_[thread].has_totals && parts_ == 1 && states_ == nullptr)
      return finish_lanes(tasks_[thread].lanes.data(), rows);
    if (runs_down) end_run(thread, rows);
    const totals* own = tasks_[thread].rows.data();
    if constexpr (!keeps) {
      if (parts_ == 1 && states_ == nullptr) return finish_totals(own, rows);
    }
    for (index_t i = rows.begin; i < rows.end; ++i) {
      for (int c = 0; c < components_; ++c, ++own) {
        if (parts_ == 1) {
          deliver(i, c, own->result(Fold{}));
        } else {
          parts_of(i, c)[part] = own->result(Fold{});
        }
      }
    }
  }
  void merge() override {
    for (index_t i = rows_.begin; parts_ > 1 && i < rows_.end; ++i) {
      for (int c = 0; c < components_; ++c) {
        merge_parts(Fold{}, parts_of(i, c), 1, parts_);
        deliver(i, c, *parts_of(i, c));
      }
    }
  }
  void end_at(int thread, std::span<const int> targets, index_t first) override {
    const totals* own = tasks_[thread].rows.data();
    for (const int i : targets) {
      for (int c = 0; c < components_; ++c, ++own) deliver(first + i, c, own->result(Fold{}));
    }
  }
  void raise_bars(int thread, range rows, double share, double* bars) override {
    for (index_t row = rows.begin; row < rows.end; ++row) {
      for (int c = 0; c < components_; ++c) {
        const totals& own = tasks_[thread].rows[row * components_ + c];
        bars[row] = greater(bars[row], bar_of(Fold{}, own, share));
      }
    }
  }
  bool is_within(double tolerance, int thread, std::span<const double> bars,
                 double terms) const override {
    bool holds = true;
    if constexpr (same<Fold, sum<value>> || same<Fold, logsumexp<value>> || has_scores) {
      for (int c = 0; c < components_; ++c) {
        holds = holds && keeps_tolerance(tolerance, bars, terms, [&](std::size_t row) {
                  return tasks_[thread].rows[row * components_ + c].result(Fold{});
                });
      }
    }
    return holds;
  }
  state_sizes row_sizes() const override {
    return {round_up(index_t{components_} * bytes_of<state_of<Fold>>, 8),
            round_up(state_bytes(), 8)};
  }
  void advance(index_t i, const carry& of_row) override {
    for (int c = 0; c < components_; ++c) {
      const state_of<Fold> state = of_row.advance(Fold{}, c);
      if (of_row.finishes) finish(i, c, state);
    }
  }

 private:
  void start_totals(task_states& own, range rows) const {
    totals empty;
    empty.start(Fold{});
    std::fill_n(own.rows.data(), (rows.end - rows.begin) * components_, empty);
    own.has_totals = true;
  }

  void add_along(totals* own, index_t top, strips layout, lane_terms<value> terms,
                 [[maybe_unused]] const int* indices) const {
    widely_vectorised([=, this] {
      int start = 0;
      for (const strip run : layout) {
        totals& total = own[(run.outer - top) * components_];
        if constexpr (keeps) {
          terms.ahead->keep_up(run.count);
          keep_best(Fold{}, total.run, keep_, terms.from(start), run.count,
                    first_column_ + run.first);
        } else if (!has_index || !is_near) {
          add_lanes(Fold{}, total, terms.from(start), run.count, first_column_ + run.first);
        } else if constexpr (has_index) {
          add_unordered_lanes(Fold{}, total, terms.from(start), run.count, indices + start,
                              first_column_ + run.first);
        }
        start += run.count;
      }
    });
  }

  void add_products(totals* own, index_t top, strips layout, const tile_terms& given) const {
    if constexpr (same<Fold, sum<value>> && real<value>) {
      widely_vectorised([=, components = components_] {
        int start = 0;
        for (const strip run : layout) {
          for (int c = 0; c < components; ++c) {
            const value* const x = given.values.of<value>(c) + start;
            const value* const y = given.partners.of<value>(c) + start;
            own[(run.outer - top) * components + c].add_run(
                Fold{},
                fold_of_lanes(Fold{}, run.count, [&](int k) { return x[k] * y[k]; }, given.ahead));
          }
          start += run.count;
        }
      });
    }
  }

  void add_down(lane_block* own, index_t top, strips layout, lane_terms<value> terms) const {
    if constexpr (can_run_down) {
      const strip run = layout[0];  // the others differ only in their column
      widely_vectorised([=, first = own + (run.first - top) / simd_step,
                         j = first_column_ + run.outer, columns = static_cast<int>(layout.size())] {
        lane_block* next = first;
        if (columns == 1) {
          for (int k = 0; k < run.count; k += simd_step) {
            if (k % (8 * simd_step) == 0) terms.ahead->keep_up(index_t{8} * simd_step);
            next++->add(terms.from(k), j);
          }
          return;
        }
        for (int k = 0; k < run.count; k += simd_step) {
          terms.ahead->keep_up(index_t{columns} * simd_step);
          add_columns(*next++, lane_columns<value>{terms.from(k), run.count, columns, j});
        }
      });
    }
  }

  void finish_totals(const totals* own, range rows) const {
    const index_t components = components_;
    const index_t step = out_.row_stride * components;
    auto* const to =
        out_.to.template first<decltype(Fold{}.finish(Fold{}.identity()))>() + rows.begin * step;
    for (index_t c = 0; c < components; ++c) {
      for (index_t r = 0; r < rows.end - rows.begin; ++r)
        to[r * step + c] = Fold{}.finish(own[r * components + c].result(Fold{}));
    }
  }

  /// For rows that had one run, which spares them their totals. It empties the lanes.
  void finish_lanes(lane_block* own, range rows) const {
    if constexpr (can_run_down) {
      using T = decltype(Fold{}.finish(Fold{}.identity()));
      const index_t step = out_.row_stride * components_;
      for (int c = 0; c < components_; ++c) {
        for (index_t top = rows.begin; top < rows.end; top += most_lanes) {
          const index_t count = lesser<index_t>(rows.end - top, most_lanes);
          alignas(64) T results[most_lanes];
          widely_vectorised([&, first = own + (c * blocks_ + (top - rows.begin) / simd_step)] {
            for (index_t b = 0; b * simd_step < count; ++b) {
              simd_for(simd_step, [&](int k) {
                results[b * simd_step + k] = first[b].finish(k);
                first[b].clear(k);
              });
            }
          });
          copy_block(results, out_.to.template first<T>() + (top * step + c),
                     {{{count, 1, step}, {1, 0, 0}, {1, 0, 0}}});
        }
      }
    }
  }

  void add_weighted(task_states& own, index_t top, strips layout, const tile_terms& terms) const {
    using T = decltype(value::weight);
    alignas(64) T copy[most_lanes + simd_step];
    const bool has_one_weight = terms.partners.block_step == 0;
    const T* const weights = has_one_weight
                                 ? terms.partners.of<T>()
                                 : filled_in(terms.partners.of<T>(), terms, T{0}, copy).values;
    const auto values = [&](int c) { return terms.values.of<T>(first_ + c); };
    if (runs_down) {
      const strip run = layout[0];  // the others differ only in their column
      const auto columns = static_cast<int>(layout.size());
      for (int c = 0; c < components_; ++c) {
        lane_block* const states = &own.lanes[c * blocks_ + (run.first - top) / simd_step];
        has_one_weight ? add_one_weight_down(states, *weights,
                                             {values(c), terms.flags(), terms.ahead}, run.count)
                       : add_each_weight_down<Fold, T>(
                             states, {weights, values(c), run.count, columns}, terms.ahead);
      }
      return;
    }
    widely_vectorised([&] {
      int start = 0;
      for (const strip run : layout) {
        const auto lanes_of = [&](int c) {
          return weighted_lanes<T>{weights + start, values(c) + start, run.count, terms.ahead};
        };
        const range columns{run.first, run.first + run.count};
        if (!shares_weights_ || is_near || std::exchange(own.surveyed, columns) != columns)
          own.survey = Fold{}.survey(lanes_of(0));
        for (int c = 0; c < components_; ++c) {
          own.rows[(run.outer - top) * components_ + c].add_run(
              Fold{}, Fold{}.add_batch(Fold{}.identity(), lanes_of(c), own.survey));
        }
        start += run.count;
      }
    });
  }

  /// For softmax. A run's weights are found once, for all components.
  void add_scored(totals* own, index_t top, strips layout, const tile_terms& terms) const {
    using T = typename Fold::scalar;
    alignas(64) T copy[most_lanes + simd_step];
    const lane_terms<T> all = filled_in(terms.partners.of<T>(), terms, lowest<T>(), copy);
    widely_vectorised([&] {
      T weights[most_lanes];
      int start = 0;
      for (const strip run : layout) {
        const lane_terms<T> scores = all.from(start);
        const auto [shift, weight] = weigh(scores, run.count, weights);
        for (int c = 0; c < components_; ++c) {
          const T* const values = terms.values.of<T>(first_ + c) + start;
          const T total = fold_of_lanes(sum<T>{}, run.count, [&](int k) {
            return scalar::zero_unless(scores.present[k] != 0, weights[k] * values[k]);
          });
          own[(run.outer - top) * components_ + c].add_run(Fold{}, {shift, weight, total});
        }
        start += run.count;
      }
    });
  }

  state_of<Fold>* parts_of(index_t i, int c) {
    return &partials_[((i - rows_.begin) * components_ + c) * parts_];
  }

  void deliver(index_t i, int c, const state_of<Fold>& state) const {
    if (states_ == nullptr) return finish(i, c, state);
    reinterpret_cast<state_of<Fold>*>(states_ + place.state(i))[c] = state;
  }
  void finish(index_t i, int c, const state_of<Fold>& state) const {
    if constexpr (keeps) {
      const list_shape shape{keep_, components_};
      has(out_.fold, gives_index)
          ? write_kept(out_, shape, i, c, [&](int k) { return state.indices[k]; })
          : write_kept(out_, shape, i, c, [&](int k) { return state.values[k]; });
    } else {
      out_.to
          .template first<decltype(Fold{}.finish(state))>()[i * out_.row_stride * components_ + c] =
          Fold{}.finish(state);
    }
  }

  const result& out_;
  int first_, components_, keep_;  // of the term
  bool shares_weights_;            // whether all rows have the same
  index_t first_column_;
  char* states_;
  range rows_{};
  index_t parts_ = 1;
  index_t blocks_ = 0;  // of lanes, for each component
  std::vector<task_states> tasks_;
  std::vector<state_of<Fold>> partials_;
};

}  // namespace tilefold::detail::engine
