// Folds the interpreter's tiles with the library's folds and tasks, one component at a time.
#include <tilefold/core/ranking.hpp>
#include <tilefold/cpu/row_tasks.hpp>
#include <tilefold/cpu/simd.hpp>

#include "../device/softmax.hpp"
#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

/// `present` is null where every term is.
struct tile_terms {
  lanes values, scores;
  const flag* present;
};

/// The states of one fold, for each thread's task and for each part of split rows.
class folder {
 public:
  virtual ~folder() = default;
  virtual index_t state_bytes() const = 0;
  /// Before `tasks` run. Short ragged rows have one part.
  virtual void prepare(int threads, index_t task_rows, range rows, index_t parts) = 0;
  virtual void start(int thread, range rows) = 0;
  virtual void add(int thread, index_t top, segments layout, const tile_terms& terms) = 0;
  virtual void end(int thread, range rows, index_t part) = 0;
  virtual void merge() = 0;

  /// Of one row, for a call in pieces. A row's states lie together, each fold's after the last's.
  virtual state_sizes row_sizes() const = 0;
  virtual void advance(index_t i, const carry& of_row) = 0;
  /// Where this fold's part of row i lies, among those of all folds.
  struct {
    state_sizes before, of_row;
    index_t state(index_t i) const { return i * of_row.state + before.state; }
    index_t total(index_t i) const { return i * of_row.total + before.total; }
  } place;
};

template <class Fold>
class folder_of final : public folder {
  using value = value_of<Fold>;
  using totals = accumulator<Fold>;

 public:
  folder_of(const request& job, const result& out)
      : out_(out),
        components_(job.components()),
        keep_(job.keep),
        first_column_(job.first_column.value_or(0)),
        states_(job.carried ? static_cast<char*>(job.carried->states) : nullptr) {}

  index_t state_bytes() const override { return index_t{components_} * bytes_of<totals>; }
  void prepare(int threads, index_t task_rows, range rows, index_t parts) override {
    totals_.resize(threads);
    for (auto& own : totals_)
      own.resize(task_rows * components_ + 64 / sizeof(totals));  // apart in the cache
    rows_ = rows;
    parts_ = parts;
    partials_.resize(parts > 1 ? (rows.end - rows.begin) * components_ * parts : 0);
  }
  void start(int thread, range rows) override {
    for (index_t k = 0; k < (rows.end - rows.begin) * components_; ++k)
      totals_[thread][k].start(Fold{});
  }
  void add(int thread, index_t top, segments layout, const tile_terms& terms) override {
    if constexpr (requires { typename Fold::step; }) {
      add_weighted(totals_[thread].data(), top, layout, terms);
    } else {
      for (int c = 0; c < components_; ++c) {
        totals* const own = totals_[thread].data() + c;
        if (terms.present == nullptr) {
          add_runs(own, top, layout, every_term{terms.values.of<value>(c)});
        } else {
          add_runs(own, top, layout, some_terms{terms.values.of<value>(c), terms.present});
        }
      }
    }
  }
  void end(int thread, range rows, index_t part) override {
    const totals* own = totals_[thread].data();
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
      for (int c = 0; c < components_; ++c)
        deliver(i, c, merge_parts(Fold{}, parts_of(i, c), 1, parts_));
    }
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
  struct every_term {
    const value* values;
    value read(int k) const { return values[k]; }
  };
  struct some_terms {
    const value* values;
    const flag* present;
    auto read(int k) const {
      const maybe<value> term(values[k], present[k] != 0);
      if constexpr (requires { Fold{}.neutral(); }) {
        return value_or(term, Fold{}.neutral());
      } else {
        return term;
      }
    }
  };

  template <class Terms>
  void add_runs(totals* own, index_t top, segments layout, Terms terms) const {
    vectorised([&] {
      int start = 0;
      for (const segment run : layout) {
        totals& total = own[(run.i - top) * components_];
        add_tile(Fold{}, total.run, terms, start, run.count, first_column_ + run.first);
        total.end_run(Fold{});
        start += run.count;
      }
    });
  }

  /// For softmax. A run's weights are found once, for all components.
  void add_weighted(totals* own, index_t top, segments layout, const tile_terms& terms) const {
    using T = typename Fold::scalar;
    const auto fold_of = [](auto fold, int count, auto term) {
      struct {
        decltype(term) read;
      } each{term};
      T state = fold.identity();
      add_tile(fold, state, each, 0, count, 0);
      return state;
    };
    vectorised([&] {
      T scores[most_lanes + simd_step];
      T weights[most_lanes + simd_step];
      int start = 0;
      for (const segment run : layout) {
        const flag* const present = terms.present == nullptr ? nullptr : terms.present + start;
        std::copy_n(terms.scores.of<T>() + start, run.count, scores);
        std::fill_n(scores + run.count, simd_step, lowest<T>());
        for (int k = 0; present != nullptr && k < run.count; ++k)
          scores[k] = present[k] != 0 ? scores[k] : lowest<T>();
        const T shift = clamp(fold_of(max<T>{}, run.count, [&](int k) { return scores[k]; }),
                              -largest_finite<T>(), largest_finite<T>());
        simd_for(run.count, [&](int k) { weights[k] = tilefold::exp(scores[k] - shift); });
        const T weight = fold_of(sum<T>{}, run.count, [&](int k) { return weights[k]; });
        for (int c = 0; c < components_; ++c) {
          const T* const values = terms.values.of<T>(c) + start;
          const auto weighed = [&](int k) { return weights[k] * values[k]; };
          const T total = present == nullptr ? fold_of(sum<T>{}, run.count, weighed)
                                             : fold_of(sum<T>{}, run.count, [&](int k) {
                                                 const T term = weighed(k);
                                                 return present[k] != 0 ? term : 0;
                                               });
          own[(run.i - top) * components_ + c].add_run(Fold{}, {shift, weight, total});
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
    if constexpr (requires { state.indices; }) {
      const index_t first = i * out_.row_stride * keep_;
      if (gives_index(out_.fold)) {
        std::copy_n(state.indices.components, keep_, out_.to.template first<index_t>() + first);
      } else {
        std::copy_n(state.values.components, keep_, out_.to.template first<value>() + first);
      }
    } else {
      out_.to
          .template first<decltype(Fold{}.finish(state))>()[i * out_.row_stride * components_ + c] =
          Fold{}.finish(state);
    }
  }

  const result& out_;
  int components_, keep_;
  index_t first_column_;
  char* states_;
  range rows_{};
  index_t parts_ = 1;
  std::vector<std::vector<totals>> totals_;
  std::vector<state_of<Fold>> partials_;
};

template <class T>
std::unique_ptr<folder> folder_for(const request& job, const result& out) {
  const auto with = [&]<class Fold>(Fold) -> std::unique_ptr<folder> {
    return std::make_unique<folder_of<Fold>>(job, out);
  };
  if (job.keep > 0) {
    constexpr int few = 16;  // which is faster than `most_kept`, and spares a fold for each count
    if (out.fold == fold_kind::min || out.fold == fold_kind::argmin) {
      return job.keep <= few ? with(smallest<T, few>{}) : with(smallest<T, most_kept>{});
    }
    return job.keep <= few ? with(largest<T, few>{}) : with(largest<T, most_kept>{});
  }
  if constexpr (real<T>) {
    if (job.score != no_node) return with(softmax_mean<T>{});
    if (out.fold == fold_kind::mean) return with(mean<T>{});
    if (out.fold == fold_kind::var) return with(var<T>{});
    if (out.fold == fold_kind::logsumexp) return with(logsumexp<T>{});
  }
  switch (out.fold) {
    case fold_kind::prod:
      return with(prod<T>{});
    case fold_kind::min:
      return with(min<T>{});
    case fold_kind::max:
      return with(max<T>{});
    case fold_kind::argmin:
      return with(argmin<T>{});
    case fold_kind::argmax:
      return with(argmax<T>{});
    default:
      return with(sum<T>{});
  }
}

std::vector<std::unique_ptr<folder>> folders_for(const request& job) {
  std::vector<std::unique_ptr<folder>> folders;
  state_sizes all{};
  for (const result& out : job.results) {
    folder& fold = *folders.emplace_back(
        with_number(job.term_kind(), [&]<class T>(T) { return folder_for<T>(job, out); }));
    fold.place.before = all;
    all = {all.state + fold.row_sizes().state, all.total + fold.row_sizes().total};
  }
  for (const auto& fold : folders) fold->place.of_row = all;
  return folders;
}

index_t rows_in_task(range columns) {
  constexpr index_t sharing_rows = 64;  // among which the cost of what depends on j alone is small
  return greater(task_terms / (columns.end - columns.begin + 1), sharing_rows);
}

/// Blocks of a segment's rows are tasks. A segment with many sources is split like a call of its
/// own.
template <class RunTask, class RunBlocks>
plan run_segments(const request& job, int most_rows, const cpu_options& options,
                  const RunTask& run_task, const RunBlocks& run_blocks) {
  const std::vector<index_t> of_i = copy_as<index_t>(job.segments[index_i]);
  const std::vector<index_t> of_j = copy_as<index_t>(job.segments[index_j]);
  std::vector<std::pair<range, range>> tasks;
  std::vector<task_shape> wide;
  const auto add = [&](range rows, range columns) {
    if (rows.begin < rows.end && columns.end - columns.begin > task_terms / 4)
      return wide.push_back({rows, columns, rows_in_task(columns), 0});
    const index_t each = lesser<index_t>(rows_in_task(columns), most_rows);
    for (index_t top = rows.begin; top < rows.end; top += each)
      tasks.push_back({{top, lesser(top + each, rows.end)}, columns});
  };
  add({0, of_i.front()}, {});
  for (std::size_t s = 1; s < of_i.size(); ++s) add({of_i[s - 1], of_i[s]}, {of_j[s - 1], of_j[s]});
  add({of_i.back(), job.rows}, {});

  plan chosen{.executor = "cpu", .kernel = "segments", .grid = std::ssize(tasks)};
  const int threads = threads_for(chosen.grid, options.threads);
  run_tasks(options.dry ? 0 : chosen.grid, threads, [&](index_t task) {
    run_task(tasks[task].first, tasks[task].second, 0, thread_number(threads));
  });
  for (const task_shape& shape : wide) chosen.grid += run_blocks(shape).grid;
  chosen.threads = threads_for(chosen.grid, options.threads);
  return chosen;
}

}  // namespace

state_sizes reduction_sizes(const request& job) { return folders_for(job)[0]->place.of_row; }

void advance_reduction(const request& job, const carry& step, const cpu_options& options) {
  const auto moved = []<class T>(T* first, index_t bytes) -> T* {
    return first == nullptr ? nullptr : const_cast<char*>(static_cast<const char*>(first)) + bytes;
  };
  for (const auto& fold : folders_for(job)) {
    const auto advance_row = [&](index_t i) {
      fold->advance(i, {moved(step.totals, fold->place.total(i)), step.starts,
                        moved(step.states, fold->place.state(i)),
                        moved(step.so_far, fold->place.state(i)), step.finishes});
    };
    run_each(options, advance_row, job.rows);
  }
}

plan reduce_on_cpu(const request& job, std::span<const index_t> offsets,
                   const cpu_options& wanted) {
  const cpu_options options{offsets.empty() ? threads_for_terms(job.rows, job.columns, wanted)
                                            : threads_for_terms(1, job.rows + job.columns, wanted),
                            wanted.dry};
  std::vector<walker> walkers =
      walkers_for(job, {job.term, job.where, job.score}, offsets, options.threads);
  const int length = walkers[0].length();
  const auto folders = folders_for(job);
  index_t state_bytes = 0;
  for (const auto& fold : folders) state_bytes += fold->state_bytes();
  const int most_rows = task_rows_for(state_bytes);

  const auto run_task = [&](range rows, range columns, index_t part, int thread) {
    walker& tiles = walkers[thread];
    for (const auto& fold : folders) fold->start(thread, rows);
    tiles.walk(rows, columns, [&](segments layout, int) {
      const tile_terms terms{tiles(job.term), job.score == no_node ? lanes{} : tiles(job.score),
                             job.where == no_node ? nullptr : tiles(job.where).of<flag>()};
      for (const auto& fold : folders) fold->add(thread, rows.begin, layout, terms);
    });
    for (const auto& fold : folders) fold->end(thread, rows, part);
  };
  const auto run_blocks = [&](const task_shape& shape) {
    const block_tasks tasks(shape, most_rows, length);
    const plan chosen =
        tasks.describe(job.columns > length / 2 ? "tiles" : "packed", length, state_bytes, options);
    if (options.dry) return chosen;
    for (const auto& fold : folders)
      fold->prepare(chosen.threads, tasks.task_rows, shape.rows, tasks.parts);
    run_tasks(chosen.grid, chosen.threads, [&](index_t task) {
      run_task(tasks.rows_of(task), tasks.columns_of(task), task % tasks.parts,
               thread_number(chosen.threads));
    });
    for (const auto& fold : folders) fold->merge();
    return chosen;
  };

  const range columns{0, job.columns};
  if (offsets.empty() && job.segments.empty())
    return run_blocks({{0, job.rows}, columns, rows_in_task(columns), 0});
  for (const auto& fold : folders) fold->prepare(options.threads, most_rows, {}, 1);
  if (!job.segments.empty()) return run_segments(job, most_rows, options, run_task, run_blocks);
  return run_ragged_tasks(
      ragged(counting{job.columns}, offsets), most_rows, length, options,
      [&](range rows, int thread) { run_task(rows, columns, 0, thread); }, run_blocks);
}

}  // namespace tilefold::detail::engine
